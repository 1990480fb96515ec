"""Where what a server is sent falls short of what the config or a design asks for. Nothing here calls a server."""

from collections.abc import Collection
from typing import Any

from bakeoff.models import ollama_request, openai_request
from bakeoff.models.calls import Request
from bakeoff.models.client import ModelCard
from bakeoff.models.sent import SEED, record
from bakeoff.study.model_config import Model


def unhonoured(model: Model, request: Request, card: ModelCard | None = None) -> list[str]:
    """Which of `tools`, `tool_choice`, `response_format`, `stop` and `max_output` the server cannot be made to obey.

    The card adds what the server has shown of itself. `Reply.unhonoured` also has what it showed in that very call.
    """
    quirks = card.quirks if card else ()
    if model.provider == "ollama":
        return ollama_request.unhonoured_in(ollama_request.body_of(model, request), request, quirks)
    return openai_request.unhonoured_in(openai_request.body_of(model, request, quirks), request)


def settings_sent(model: Model, quirks: Collection[str]) -> dict[str, Any]:
    request = Request([], model.max_output, SEED)
    if model.provider == "ollama":
        return record(ollama_request.body_of(model, request))
    return record(openai_request.body_of(model, request, quirks))


def departures(model: Model, card: ModelCard) -> list[str]:
    """A sentence for each setting that the requests lack, unless the user's `extra_body` removed it."""
    sent, found = card.sent, []
    if sent is None or model.provider == "ollama":
        return []
    if sent["temperature"] is None and "temperature" not in model.extra_body:
        found.append(f"{card.name} refuses temperature {model.temperature:g}, so none is sent: it samples at its own.")
    if not {"seed", "random_seed"} & {*sent, *model.extra_body}:
        found.append(f"{card.name} refuses a seed, so none is sent.")
    if model.think and not any(word in name for name in sent for word in ("think", "reasoning")):
        found.append(f"{card.name} is not told of model.think; give the service's own field in model.extra_body.")
    return found
