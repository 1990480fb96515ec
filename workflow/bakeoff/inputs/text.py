"""From a file's bytes to its text."""

import codecs
import re
from pathlib import Path

from bakeoff.core.errors import BakeoffError

MOST_BYTES = 500_000_000

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_JAPANESE = "×\u2010-\u27bf\u3000-\u30ff\u4e00-\u9fff\uff01-\uff5e"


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
    """UTF-8, UTF-16, a Japanese encoding or Windows-1252, to text whose lines end in \\n."""
    text = next(filter(None, (_decoded(content, encoding) for encoding in _encodings(content))), None)
    if text and 0 < text.count("\0") < len(text) / 50:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise BakeoffError(f"{path}, line {line}: it holds a NUL character; remove it")
    if content and (text is None or "\0" in text) and content not in _MARKS:
        raise BakeoffError(f"{path}: this is not text in an encoding that can be told; save it as UTF-8")
    return (text or "").replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")


def _encodings(content: bytes) -> list[str]:
    if marked := next((name for mark, name in _MARKS.items() if content.startswith(mark)), None):
        return [marked]
    start = content[:4000]
    if 50 * start.count(0) > len(start):
        return ["utf-16-le" if start[1::2].count(0) > start[::2].count(0) else "utf-16-be"]
    if b"\x1b$B" in content and content.isascii():
        return ["iso2022_jp"]
    return ["utf-8", "euc_jp", "cp932", "cp1252"]


def _decoded(content: bytes, encoding: str) -> str | None:
    """The older encodings accept each other's bytes, so the result must also look like their language."""
    try:
        text = content.decode(encoding)
    except UnicodeError:
        return None
    if encoding.startswith(("utf", "iso")):
        return text
    foreign = len(re.findall(r"[^\0-\x7f]", text))
    if encoding == "cp1252":
        # Western text has accents here and there. Runs of them are another script, and Ã or Â is damaged UTF-8.
        runs = sum(map(len, re.findall(r"[^\0-\x7f]{3,}", text)))
        return text if 4 * runs <= foreign and not re.search("[ÃÂ][\xa0-\xbf]|â€", text) else None
    # The ’s of Western text is a kanji in Shift_JIS, but stands against a Latin letter or a digit.
    apostrophe = b"\x92s".decode("cp932")
    words = "".join(re.findall(rf"[{_JAPANESE}]{{2,}}|(?<![A-Za-z])(?!{apostrophe})[{_JAPANESE}](?![A-Za-z])", text))
    if 2 * len(words) > foreign and any(map(_is_common, set(words))):
        return text
    # A byte that Windows-1252 does not have leaves no doubt.
    certain = encoding == "cp932" and re.search(b"[\x81\x8d\x8f\x90]", content)
    return text if certain and all(map(_is_common, set(re.findall(r"[^\0-\x7f]", text)))) else None


def _is_common(character: str) -> bool:
    """Kana, signs and the first level of kanji. Accented letters, misread, fall in the second level."""
    code = character.encode("cp932", "ignore")
    return len(code) == 2 and (code < b"\x83\x97" or b"\x87\x40" <= code <= b"\x98\x72")
