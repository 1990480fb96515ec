"""Keeping a study's secrets out of all that leaves the process.

`load_study` says what they are. Tables, messages and the terminal lose them for good. The journal holds a stand-in,
which is filled in again on reading, so that a resumed episode goes as the first run did.
"""

import json
import re
import sys
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, TextIO, cast
from urllib.parse import quote, quote_plus
from zlib import crc32

if TYPE_CHECKING:
    import polars as pl

KEY, ADDRESS = "[key]", "[address]"
_ADDRESS = re.compile(r"\b\w{1,20}://\S+|\b\d{1,3}(\.\d{1,3}){3}(:\d+)?|\[[\da-f]*:[\da-f:]+\]:\d+", re.IGNORECASE)
_ANY_KEY = re.compile(r"(?i:(?<=bearer ))[^\s\"']{8,}|(?<=Basic )(?![a-z]+\b)[\w+/]{8,}=*|\bsk-[\w*.-]{8,}")
_RANDOM = re.compile(r"(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{16}|\bsk-\S{8}")


class Secret(NamedTuple):
    place: str
    """Where the config gives it."""
    value: str
    declared: bool
    """Whether that place is one for a credential. Any other may hold one too, or just a setting."""

    @property
    def is_unmistakable(self) -> bool:
        """Whether no answer holds it by chance. A dummy key, such as `ollama` or `not-needed`, may be a word."""
        text = self.value
        mixed = re.search(r"\d", text) and re.search("[A-Za-z]", text)
        fewest = 8 if mixed else 20 if text.isalpha() else 12
        return (self.declared and len(text) >= fewest) or bool(_RANDOM.search(text))

    @property
    def spellings(self) -> list[str]:
        in_json = json.dumps(self.value)[1:-1]
        escaped = [in_json, json.dumps(in_json)[1:-1], in_json.replace("/", "\\/")]
        return [self.value, quote(self.value, safe=""), quote_plus(self.value), *escaped]


_stand_ins: dict[str, str] = {}
"""For each spelling of each unmistakable secret, the longest first."""
_in_errors: dict[str, str] = {}
"""What replaces each further pattern in an error."""


def keep_secret(secrets: Collection[Secret], hosts: Iterable[str] = ()) -> None:
    """A process runs one study at a time, so these take the place of any before."""
    global _stand_ins, _in_errors
    found: dict[str, str] = {}
    for secret in secrets:
        for number, spelling in enumerate(secret.spellings if secret.is_unmistakable else ()):
            stand_in = f"[key {crc32(f'{secret.place} {number}'.encode()):08x}]"
            while stand_in in found.values():
                stand_in = f"{stand_in[:-1]}+]"
            found.setdefault(spelling, stand_in)
    _stand_ins = {spelling: found[spelling] for spelling in sorted(found, key=len, reverse=True)}
    possible = {text for one in secrets if len(one.value) >= (4 if one.declared else 6) for text in one.spellings}
    _in_errors = {rf"(?<!\w){re.escape(text)}(?!\w)": KEY for text in sorted(possible, key=len, reverse=True)}
    _in_errors |= {rf"{re.escape(host)}(:\d+)?": ADDRESS for host in hosts}


def scrub(text: str) -> str:
    for spelling in _stand_ins:
        text = text.replace(spelling, KEY)
    return text


def scrub_error(text: str) -> str:
    """For the words of a server or an exception. No score rests on them, so any likely key or address goes."""
    text = _ADDRESS.sub(ADDRESS, _ANY_KEY.sub(KEY, scrub(text)))
    for pattern, replacement in _in_errors.items():
        text = re.sub(pattern, replacement, text)
    return text.encode("utf-8", "replace").decode()


def scrub_table(frame: "pl.LazyFrame", but: Collection[str]) -> "pl.LazyFrame":
    import polars as pl

    def scrubbed(column: pl.Expr, kind: object) -> pl.Expr:
        if isinstance(kind, pl.List):
            return column.list.eval(scrubbed(pl.element(), kind.inner))
        if isinstance(kind, pl.Struct):
            return column.struct.with_fields(scrubbed(pl.field(one.name), one.dtype) for one in kind.fields)
        for spelling in _stand_ins if kind == pl.String else ():
            column = column.str.replace_all(spelling, KEY, literal=True)
        return column

    if not _stand_ins:
        return frame
    columns = enumerate(frame.collect_schema().items())
    return frame.with_columns(scrubbed(pl.nth(at), kind) for at, (name, kind) in columns if name not in but)


def with_stand_ins(value: Any) -> Any:
    """Of a JSON value."""
    return _replaced(value, _stand_ins.items())


def without_stand_ins(value: Any) -> Any:
    return _replaced(value, [(stand_in, spelling) for spelling, stand_in in _stand_ins.items()])


def _replaced(value: Any, pairs: Collection[tuple[str, str]]) -> Any:
    if pairs and isinstance(value, dict):
        return {_replaced(name, pairs): _replaced(inner, pairs) for name, inner in value.items()}
    if pairs and isinstance(value, list | tuple):
        return [_replaced(inner, pairs) for inner in value]
    for old, new in pairs if isinstance(value, str) else ():
        value = value.replace(old, new)
    return value


class _Scrubbed:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(scrub(text) if isinstance(text, str) else text)
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def scrub_output() -> None:
    """From now on, also what a user's code or a library prints."""
    sys.stdout, sys.stderr = (cast(TextIO, _Scrubbed(stream)) for stream in (sys.stdout, sys.stderr))
