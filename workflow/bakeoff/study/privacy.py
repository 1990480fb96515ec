"""Keeping addresses, paths and secrets out of results."""

import re
from typing import Any

REMOVED = "removed"

_SECRET_KEY = re.compile(r"(^|[_-])(api_?key|key|token|secret|password|auth(orization)?|host|url)$", re.IGNORECASE)
_PLACE = re.compile(r"\w://|(^|\s)(~|\.{0,2})/\S|\b\d{1,3}(\.\d{1,3}){3}\b|\blocalhost\b")


def scrub(value: Any, key: object = "") -> Any:
    """For settings that bakeoff does not know, such as the options of a user's design."""
    if isinstance(value, dict):
        return {name: scrub(inner, name) for name, inner in value.items()}
    if isinstance(value, list):
        return [scrub(inner, key) for inner in value]
    return REMOVED if isinstance(value, str) and (_SECRET_KEY.search(str(key)) or _PLACE.search(value)) else value
