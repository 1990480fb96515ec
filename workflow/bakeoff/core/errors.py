"""The error that a user can mend."""

import difflib
from collections.abc import Iterable


class BakeoffError(Exception):
    """Shown without a traceback. The message names the file or key, what was wrong, and what to do."""


def suggest(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or else all of them."""
    names = sorted(known)
    folded = {name.lower(): name for name in names}
    if nearest := difflib.get_close_matches(word.lower(), folded, n=1):
        return f'did you mean "{folded[nearest[0]]}"?'
    return f"known: {', '.join(names) or 'none'}"
