"""From a file's bytes to its text.

A guess can be wrong, and so it is shown: a short Windows-1252 file may pass for Shift_JIS, and English with a few
Japanese words for Windows-1252. A word or two of EUC-JP can be valid UTF-8, and is then read so with no warning.
"""

import codecs
import logging
import math
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from charset_normalizer import CharsetMatch, from_bytes

from bakeoff.core.errors import BakeoffError

MOST_BYTES = 500_000_000
# A row of outcomes takes about 2 KB of memory, and a value 100 bytes, however few they take in the file.
# The rows are as many as a spreadsheet has, since it may save its empty ones too.
MOST = {"rows": 2**20, "values": 20_000_000, "cells": 10_000_000}
NO_TEXT = (b"PAR1", b"PK\x03", b"%PDF")
"""What Parquet, xlsx and PDF files start with."""

_UNICODE = ["ascii", "utf_8", "utf_16", "utf_32"]
_GUESSED = ["cp932", "euc_jp", "iso2022_jp", "cp1252", "utf_16_le", "utf_16_be"]
_MOST_CHAOS = 0.4
# Windows and browsers mean these supersets by the older names.
_SUPERSETS = {"iso8859-1": "cp1252", "ascii": "cp1252", "shift_jis": "cp932"}
_DECLARED = re.compile(rb"""<meta[^>]*charset\s*=\s*["']?(?!utf)([\w-]+)""", re.IGNORECASE)
_REMEDY = "save it as UTF-8, or name its encoding"
_log = logging.getLogger(__name__)


def check_size(path: Path | str, size: int, limit: int = MOST_BYTES) -> None:
    if size > limit:
        raise BakeoffError(f"{path}: {size / 1e6:,.0f} MB is over the limit of {limit / 1e6:,.0f} MB")


def check_count(path: Path | str, count: int, unit: str) -> None:
    if count > MOST[unit]:
        raise BakeoffError(f"{path}: over the limit of {MOST[unit]:,} {unit}; leave out what is not needed")


def read_bytes(path: Path, limit: int = MOST_BYTES) -> bytes:
    try:
        check_size(path, path.stat().st_size, limit)
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise BakeoffError(f"{path}: {error.strerror}") from None
    # A pipe has no size until it has been read.
    check_size(path, len(content), limit)
    return content


def read_text(path: Path, limit: int = MOST_BYTES, encoding: str | None = None) -> str:
    return decode(read_bytes(path, limit), path, encoding)


def read_page(path: Path, encoding: str | None = None) -> str:
    """A web page, which may say what its encoding is."""
    return decode(content := read_bytes(path), path, encoding or _declared(content))


def decode(content: bytes, path: Path | str, encoding: str | None = None) -> str:
    """To text whose lines end in \\n. `encoding` replaces only the guess: a file in Unicode is read as that."""
    match = _best_match(content, encoding)
    text = str(match or "")
    if 0 < text.count("\0") < len(text) / 50:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise BakeoffError(f"{path}, line {line}: it holds a NUL character; remove it")
    if encoding and (match is None or "\0" in text):
        raise BakeoffError(f"{path}: this is not text in {encoding}; name another encoding, or save it as UTF-8")
    doubt = None if encoding else _doubt(match)
    if match is None or "\0" in text or (doubt and match.chaos >= _MOST_CHAOS):
        raise BakeoffError(f"{path}: this is not text in an encoding that can be told; {_REMEDY}")
    if doubt:
        _log.warning("%s: %s", path, doubt)
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")


def guessed_encodings(files: Iterable[Path]) -> list[str]:
    """Warnings for a report, which outlives the terminal."""
    contents = ((file.name, read_bytes(file)) for file in dict.fromkeys(files))
    texts = ((name, content) for name, content in contents if not (content.startswith(NO_TEXT) or _declared(content)))
    doubts = ((name, _doubt(_best_match(content, None))) for name, content in texts)
    return list(islice((f"{name}: {doubt}" for name, doubt in doubts if doubt), 5))


def _best_match(content: bytes, encoding: str | None) -> CharsetMatch | None:
    """The library's best, except that UTF-8 wins wherever it fits: it finds symbols and emoji too chaotic."""
    matches = from_bytes(
        content,
        cp_isolation=[*_UNICODE, *([_codec(encoding)] if encoding else _GUESSED)],
        threshold=math.inf,
        # An editor that saves a file as UTF-8 leaves its declaration as it was.
        preemptive_behaviour=False,
        steps=8,
        chunk_size=8192,
    )
    return max(matches, key=_is_utf_8, default=None)


def _is_utf_8(match: CharsetMatch) -> bool:
    """UTF-16 with no mark and ISO-2022-JP can be valid UTF-8 too, with NULs or this escape."""
    if match.encoding not in ("ascii", "utf_8"):
        return False
    return "\0" not in (text := str(match)) and not (text.isascii() and "\x1b$B" in text)


def _doubt(match: CharsetMatch | None) -> str | None:
    if match and match.encoding in _GUESSED and (sample := re.search(r"[^\0-\x7f].{0,20}", str(match))):
        return f"read as {match.encoding}, giving {sample[0]!r}; if that is garbled, {_REMEDY}"
    return None


def _codec(encoding: str) -> str:
    try:
        name = codecs.lookup(encoding).name
    except LookupError:
        raise BakeoffError(f'unknown encoding "{encoding}"; write one such as cp1252, cp932 or utf-16-le') from None
    return _SUPERSETS.get(name, name)


def _declared(content: bytes) -> str | None:
    """None also where the page's bytes do not fit what it declares, so that the guess decides."""
    if found := _DECLARED.search(content[:4096]):
        with suppress(BakeoffError, LookupError, UnicodeError):
            content.decode(encoding := _codec(found[1].decode()))
            return encoding
    return None
