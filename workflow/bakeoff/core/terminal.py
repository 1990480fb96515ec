"""A job's own lines on the terminal."""

import sys


def say(text: str) -> None:
    """In place of the live line of progress, which is then drawn again below it."""
    print("\r\x1b[K" * sys.stderr.isatty() + text, file=sys.stderr, flush=True)
