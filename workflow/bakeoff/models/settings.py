"""The settings that a model's requests carry, and where they fall short of the config. Nothing here calls a server."""

from collections.abc import Collection
from typing import Any

from bakeoff.models import ollama_request, openai_request
from bakeoff.models.calls import Request
from bakeoff.models.sent import SEED, record
from bakeoff.study.model_config import Model


def settings_sent(model: Model, quirks: Collection[str]) -> dict[str, Any]:
    request = Request([], model.max_output, SEED)
    if model.provider == "ollama":
        return record(ollama_request.body_of(model, request))
    return record(openai_request.body_of(model, request, quirks))


def departures(model: Model, name: str, sent: dict[str, Any] | None) -> list[str]:
    """A sentence for each setting that the requests lack, unless the user's `extra_body` removed it."""
    found = []
    if sent is None or model.provider == "ollama":
        return []
    if sent["temperature"] is None and "temperature" not in model.extra_body:
        found.append(f"{name} refuses temperature {model.temperature:g}, so none is sent: it samples at its own.")
    if not {"seed", "random_seed"} & {*sent, *model.extra_body}:
        found.append(f"{name} refuses a seed, so none is sent.")
    if model.think and not any(word in field for field in sent for word in ("think", "reasoning")):
        found.append(f"{name} is not told of model.think; give the service's own field in model.extra_body.")
    return found
