"""Keeping addresses, paths and secrets out of results."""

from collections.abc import Mapping
from typing import Any

REMOVED = "removed"


def without_texts(settings: Mapping[str, Any]) -> dict[str, Any]:
    """For settings that bakeoff does not know, such as a user's options. Any text may be a secret, so none stays."""
    return {
        name: value if value is None or isinstance(value, bool | int | float) else REMOVED
        for name, value in settings.items()
    }
