"""Pins of format 1, in journal/models/."""

from typing import Any


def upgraded_pin(stored: dict[str, Any]) -> dict[str, Any]:
    """Release 6f0b130 recorded no quirks, so what its requests carried is unknown."""
    return {**stored, "model": {"quirks": None, **stored["model"]}}
