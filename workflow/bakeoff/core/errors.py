"""What a user is told: the error that they can mend, and a job's own lines on the terminal."""

import difflib
import errno
import os
import re
import sys
from collections.abc import Iterable

from bakeoff.core.secrets import scrub

_ADVICE = {
    **dict.fromkeys(
        [errno.ENOSPC, errno.EDQUOT, errno.EFBIG], "make room on that disk, and run the same command again"
    ),
    **dict.fromkeys([errno.EROFS, errno.EACCES, errno.EPERM], "change its permissions, or work on a copy elsewhere"),
}


class BakeoffError(Exception):
    """Shown without a traceback. The message names the file or key, what was wrong, and what to do."""

    def __str__(self) -> str:
        return scrub(super().__str__())


def suggest(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or else all of them."""
    names = sorted(known)
    folded = {name.lower(): name for name in names}
    if nearest := difflib.get_close_matches(word.lower(), folded, n=1):
        return f'did you mean "{folded[nearest[0]]}"?'
    return f"known: {', '.join(names) or 'none'}"


def first_cause(error: BaseException) -> BaseException:
    """A task group wraps an error in a group, whose own text says nothing."""
    return first_cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def explain_os_error(error: BaseException, path: object = None) -> str | None:
    """A plain message where the disk or its permissions are at fault. polars gives the error only as text."""
    number = error.errno if isinstance(error, OSError) else None
    if number is None and (written := re.search(r"\(os error (\d+)\)", str(error))):
        number = int(written[1])
    if number not in _ADVICE:
        return None
    return f"{path or getattr(error, 'filename', None) or 'cannot write'}: {os.strerror(number)}; {_ADVICE[number]}"


def say(text: str) -> None:
    """In place of the live line of progress, which is then drawn again below it."""
    print("\r\x1b[K" * sys.stderr.isatty() + text, file=sys.stderr, flush=True)


class EpisodeOver(Exception):
    """Ends an episode through the model's or the design's doing."""

    def __init__(self, status: str) -> None:
        super().__init__(f"the episode ends with {status}")
        self.status = status
