"""Keeping addresses, paths and secrets out of results."""

import re
from typing import Any

REMOVED = "removed"

_SECRETS = "key|token|secret|pass|password|auth|authorization|credential|host|url|endpoint"
_SECRET_NAME = re.compile(rf"(^|[_.-]|api)({_SECRETS})s?$")
_PLACE = re.compile(
    rf"\w://|(^|[\s=])(~|\.{{0,2}})/\S|\b\d{{1,3}}(\.\d{{1,3}}){{3}}\b|\blocalhost\b|[a-z]\w*:\d{{2,5}}\b|({_SECRETS})="
)


def scrub(value: Any, secret: bool = False) -> Any:
    """For settings that bakeoff does not know, such as the options of a user's design. Numbers stay."""
    if isinstance(value, dict):
        return {name: scrub(inner, secret or _names_a_secret(str(name))) for name, inner in value.items()}
    if isinstance(value, list):
        return [scrub(inner, secret) for inner in value]
    return REMOVED if isinstance(value, str) and (secret or _PLACE.search(value.lower())) else value


def _names_a_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()))
