"""The user's last word on a request's fields, and the record of what is then sent."""

from collections.abc import Mapping
from typing import Any

from bakeoff.study.privacy import REMOVED

_OF_THE_CALL = ("model", "messages", "stream")
_GROUPS = ("options", "chat_template_kwargs", "reasoning", "thinking")
_SEEDS = ("seed", "random_seed")
_SETTINGS = (
    *("temperature", "top_p", "top_k", "min_p", "presence_penalty", "frequency_penalty", "repeat_penalty"),
    *("max_tokens", "max_completion_tokens", "num_predict", "num_ctx", "truncate", "shift"),
    *("think", "enable_thinking", "reasoning_effort", "effort", "enabled", "type"),
)
_LEVELS = ("none", "minimal", "low", "medium", "high", "xhigh", "max", "enabled", "disabled")

SEED = -1
"""Stands for an episode's seed in the body that is given to `record`."""


def with_extra(body: Mapping[str, Any], extra: Mapping[str, Any]) -> dict[str, Any]:
    """Objects are merged key by key, and null removes a key."""
    merged = dict(body)
    for name, value in extra.items():
        if value is None:
            merged.pop(name, None)
        elif isinstance(value, Mapping) and isinstance(body.get(name), Mapping):
            merged[name] = with_extra(body[name], value)
        else:
            merged[name] = value
    return merged


def record(body: Mapping[str, Any]) -> dict[str, Any]:
    """The settings in a request, fit to publish: any value that is not known to be a setting may be a secret.

    The temperature is always there, as None if it is not sent. Ollama's `options` stand beside the other fields.
    """
    found: dict[str, Any] = {"temperature": None}
    for name, value in body.items():
        if name in _GROUPS and isinstance(value, Mapping):
            prefix = "" if name == "options" else f"{name}."
            known = {key: inner for key, inner in value.items() if key in (*_SETTINGS, *_SEEDS)}
            found |= {prefix + key: _public(key, inner) for key, inner in known.items()}
            found |= {name: REMOVED} if len(known) < len(value) else {}
        elif name not in _OF_THE_CALL:
            found[name] = _public(name, value)
    return found


def _public(name: str, value: Any) -> Any:
    if name in _SEEDS:
        return "by episode" if value == SEED else "fixed"
    return value if name in _SETTINGS and (isinstance(value, int | float) or value in _LEVELS) else REMOVED
