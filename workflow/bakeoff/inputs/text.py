"""From a file's bytes to its text."""

import codecs
import re
from pathlib import Path

from bakeoff.errors import BakeoffError

MOST_BYTES = 500_000_000

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_JAPANESE = "\u3000-\u30ff\u4e00-\u9fff\uff01-\uff5e"


def check_size(path: Path, size: int, limit: int = MOST_BYTES) -> None:
    if size > limit:
        raise BakeoffError(f"{path}: {size / 1e6:,.0f} MB is over the limit of {limit / 1e6:,.0f} MB")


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


def decode(content: bytes, path: Path) -> str:
    """UTF-8, UTF-16, Shift_JIS, EUC-JP or Windows-1252, with any line ending, to text whose lines end in \\n."""
    text = next(filter(None, (_decoded(content, encoding) for encoding in _encodings(content))), None)
    if content and (text is None or "\0" in text) and content not in _MARKS:
        raise BakeoffError(f"{path}: this is not text in an encoding that can be told; save it as UTF-8")
    return (text or "").replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")


def _encodings(content: bytes) -> list[str]:
    if marked := next((name for mark, name in _MARKS.items() if content.startswith(mark)), None):
        return [marked]
    start = content[:4000]
    if b"\0" in start:
        return ["utf-16-le" if start[1::2].count(0) > start[::2].count(0) else "utf-16-be"]
    return ["utf-8", "euc_jp", "cp932", "cp1252"]


def _decoded(content: bytes, encoding: str) -> str | None:
    """The older encodings accept each other's bytes, so the result must also look like their language."""
    try:
        text = content.decode(encoding)
    except UnicodeError:
        return None
    if encoding.startswith("utf"):
        return text
    foreign = len(re.findall(r"[^\0-\x7f]", text))
    if encoding == "cp1252":
        # Western text has accents here and there. Runs of them are another script, and Ã or Â is damaged UTF-8.
        runs = sum(map(len, re.findall(r"[^\0-\x7f]{3,}", text)))
        return text if 4 * runs <= foreign and not re.search("[ÃÂ][\xa0-\xbf]|â€", text) else None
    words = re.findall(rf"[{_JAPANESE}]{{2,}}|(?<![A-Za-z])[{_JAPANESE}](?![A-Za-z])", text)
    return text if 2 * sum(map(len, words)) > foreign and re.search("[ぁ-ヿ第条法]|[一-鿿]{2}", text) else None
