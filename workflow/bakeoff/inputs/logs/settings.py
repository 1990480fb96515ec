"""Words for the settings that tell apart designs of one name."""

from collections.abc import Mapping, Sequence
from typing import Any

_TEXTS = ("model", "reasoning_effort", "effort", "verbosity", "version", "parser_name")


def showable(settings: Mapping[str, Any]) -> dict[str, str]:
    """Numbers and a few known texts. Any other text may be an API key, and names go into reports."""
    return {
        key: f"{key}={value}"
        for key, value in settings.items()
        if isinstance(value, int | float) or (key in _TEXTS and isinstance(value, str))
    }


def told_apart(settings: Sequence[Mapping[str, Any]]) -> list[str]:
    """For each, the settings that not all of them share, or else its number. Nothing for a single one."""
    shown = [showable(each).values() for each in settings]
    words = [" ".join(word for word in own if not all(word in other for other in shown)) for own in shown]
    return words if len(set(words)) == len(words) else [str(number) for number in range(1, len(words) + 1)]
