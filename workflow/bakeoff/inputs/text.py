"""From a file's bytes to its text."""

import codecs
import logging
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

import charset_normalizer

from bakeoff.core.errors import BakeoffError

MOST_BYTES = 500_000_000
# A row of outcomes takes about 2 KB of memory, and a value 100 bytes, however few they take in the file.
# The rows are as many as a spreadsheet has, since it may save its empty ones too.
MOST = {"rows": 2**20, "values": 20_000_000, "cells": 10_000_000}
NO_TEXT = (b"PAR1", b"PK\x03", b"%PDF")
"""What Parquet, xlsx and PDF files start with."""

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp932", "euc_jp", "iso2022_jp", "cp1252"]
_DECLARED = re.compile(rb"""<meta[^>]*charset\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
_AS_BROWSERS_READ = {"iso8859-1": "cp1252", "ascii": "cp1252", "shift_jis": "cp932"}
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


def read_text(path: Path, limit: int = MOST_BYTES) -> str:
    return decode(read_bytes(path, limit), path)


def read_page(path: Path) -> str:
    """A web page, which may say what its encoding is."""
    return _as_declared(content := read_bytes(path)) or decode(content, path)


def _as_declared(content: bytes) -> str | None:
    """An editor that saves a page as Unicode leaves its declaration as it was."""
    if b"\0" in content or not (found := _DECLARED.search(content[:4096])):
        return None
    with suppress(UnicodeDecodeError):
        return None if content.isascii() else content.decode("utf-8-sig")
    with suppress(LookupError, UnicodeDecodeError):
        name = codecs.lookup(found[1].decode()).name
        return content.decode(_AS_BROWSERS_READ.get(name, name))
    return None


def decode(content: bytes, path: Path | str) -> str:
    """UTF-8, UTF-16, UTF-32, a Japanese encoding or Windows-1252, to text whose lines end in \\n."""
    text, doubt = _text(content)
    if doubt:
        _log.warning("%s: %s", path, doubt)
    if text and 0 < text.count("\0") < len(text) / 50:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise BakeoffError(f"{path}, line {line}: it holds a NUL character; remove it")
    if text is None or "\0" in text:
        raise BakeoffError(f"{path}: this is not text in an encoding that can be told; save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")


def guessed_encodings(files: Iterable[Path]) -> list[str]:
    """Warnings for a report, which outlives the terminal."""
    contents = ((file.name, read_bytes(file)) for file in dict.fromkeys(files))
    texts = ((name, content) for name, content in contents if not content.startswith(NO_TEXT))
    doubts = ((name, _text(content)[1]) for name, content in texts if not _as_declared(content))
    return list(islice((f"{name}: {doubt}" for name, doubt in doubts if doubt), 5))


def _text(content: bytes) -> tuple[str | None, str | None]:
    """The text, and what to tell the user where its encoding was guessed."""
    # A freeze hashes the text, and the library takes UTF-8 that is rich in symbols for another encoding.
    # UTF-16 and ISO-2022-JP can be valid UTF-8 too, with NULs or this escape.
    if b"\0" not in content and not (b"\x1b$B" in content and content.isascii()):
        with suppress(UnicodeDecodeError):
            return content.decode("utf-8-sig"), None
    # The whole file is judged, because samples of it can miss the few characters that tell.
    match = charset_normalizer.from_bytes(
        content, cp_isolation=_ENCODINGS, steps=1, chunk_size=len(content), threshold=0.4
    ).best()
    if match is None:
        return None, None
    if not match.bom and (sample := re.search(r"[^\0\s -~].{0,20}", str(match))):
        return str(match), f"read as {match.encoding}, giving {sample[0]!r}; if that is garbled, save it as UTF-8"
    return str(match), None
