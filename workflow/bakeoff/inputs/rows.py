"""The rows of a user's table: finding them in a grid, the names of their columns, and their cells as plain values.

Nothing ambiguous is guessed.
"""

import ast
import datetime
import json
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any
from warnings import catch_warnings

from bakeoff.core.errors import BakeoffError
from bakeoff.inputs.text import check_count

Needs = Sequence[Sequence[str]]
"""The columns that must be there, each with the names that it may go by."""

_NAMES_SHOWN = 6


@lru_cache(maxsize=4096)
def column_name(header: str) -> str:
    """`Question ID`, `question-id` and `questionId` are all `question_id`."""
    plain = unicodedata.normalize("NFKC", header).strip('\ufeff\u200b" \t\n')
    return re.sub(r"[\s-]+", "_", re.sub(r"(?<=[a-z])(?=I[dD]\b)", "_", plain).lower())


def column_names(cells: Iterable[Any]) -> list[str]:
    return [column_name(str(cell)) if cell is not None else "" for cell in cells]


def lacking(names: Iterable[str], needs: Needs) -> list[str]:
    present = set(names)
    return [" or ".join(need) for need in needs if present.isdisjoint(need)]


class NoColumnsError(BakeoffError):
    """The file may yet be a table with other columns."""


def no_columns(path: Path, names: Sequence[str], needs: Needs) -> NoColumnsError:
    found = ", ".join(filter(None, names)) or "nothing"
    missing = lacking(names, [need if set(need) & set(names) else need[:_NAMES_SHOWN] for need in needs])
    is_data = any(re.fullmatch(r"[\d.,]+%?|true|false|yes|no|pass|fail", name) for name in names)
    advice = "; if that is a row of data, put a header above it" * is_data
    return NoColumnsError(f"{path}: no column {'; '.join(missing)} (found: {found:.200}){advice}")


def refuse_twins(path: Path, number: int, names: Iterable[str]) -> None:
    seen = set()
    for name in filter(None, names):
        if name in seen:
            raise BakeoffError(f'{path}, row {number}: two columns are called "{name}"; rename one')
        seen.add(name)


_TRUTH = {
    **dict.fromkeys("true t yes y correct pass passed ○ 〇 ◯ ✓ ✔ はい 正解 wahr vrai".split(), True),  # noqa: SIM905
    **dict.fromkeys("false f no n incorrect wrong fail failed × ✗ ✕ いいえ 不正解 falsch faux".split(), False),  # noqa: SIM905
}
_MISSING = {"na", "n/a", "#n/a", "<na>", "nan", "null", "none", "-"}
_SHEET_ERRORS = {"#N/A", "#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#ERROR!"}
_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""


@dataclass(frozen=True)
class Unreadable:
    """A cell that is an error only in a column that is used."""

    cause: str


def blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, float) and math.isnan(value))


def whole_text(text: str) -> str:
    """JSON can hold half of a character, which no table can."""
    return text.encode("utf-8", "replace").decode()


def unpacked(value: Any) -> Any:
    """A list or mapping that was written into a cell, as JSON, Python or numpy prints it. Else the value itself."""
    if not isinstance(value, str) or not (text := value.strip()).startswith(("[", "{")):
        return value
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    # numpy puts no commas in ['1' '2'], which Python would read as ['12'].
    text = re.sub(rf"""({_QUOTED})(\s+(?=['"]))?""", lambda found: found[1] + ("," if found[2] else ""), text)
    with suppress(ValueError, SyntaxError, RecursionError, MemoryError, TypeError), catch_warnings(action="ignore"):
        return ast.literal_eval(text)
    return value


def _inside(value: Any, key: str) -> Any:
    if isinstance(value, dict):
        return next((inner for name, inner in value.items() if column_name(str(name)) == key), None)
    if not isinstance(value, list):
        return None
    if key.isdecimal():
        return value[int(key)] if int(key) < len(value) else None
    found = [_inside(inner, key) for inner in value]
    return None if all(inner is None for inner in found) else found


@dataclass(frozen=True)
class FileRow:
    file: Path
    number: int
    cells: Mapping[str, Any]
    decimal_comma: bool = False
    """Whether the file is of a kind that writes 1,5 for one and a half."""

    def fault(self, cause: str) -> BakeoffError:
        return BakeoffError(f"{self.file}, row {self.number}: {cause}")

    def cell(self, column: str) -> Any:
        """Dots reach inside a cell: `question.stem`, `answers.0`, or `choices.text` for that of each choice."""
        if column in self.cells or "." not in column:
            return self.cells.get(column)
        outer, _, key = column.rpartition(".")
        return _inside(unpacked(self.cell(outer)), key)

    def text(self, column: str) -> str:
        """Empty where the cell is."""
        return self.as_text(column, self.cell(column))

    def required(self, column: str) -> str:
        if not (text := self.text(column)):
            raise self.fault(f"{column} is empty")
        if text in _SHEET_ERRORS:
            raise self.fault(f"{column} is {text}, a spreadsheet's error; put the value in its place")
        return text

    def flag(self, column: str) -> bool | None:
        word = unicodedata.normalize("NFKC", self.text(column)).lower()
        if word in _TRUTH:
            return _TRUTH[word]
        if number := re.fullmatch(r"([01])(?:[.,]0+)?|(100|0)(?:[.,]0+)? ?%", word):
            return (number[1] or number[2]) != "0"
        if word and word not in _MISSING:
            raise self.fault(f'{column} is "{word:.40}"; write true or false, yes or no, 1 or 0')
        return None

    def amount(self, column: str, *, whole: bool = False) -> float | None:
        """A number that is not negative. `whole` marks a count, for which 3,890 can only be thousands."""
        given = self.cells.get(column)
        text = re.sub(r"(?<=\d)[ '’_](?=\d{3})", "", unicodedata.normalize("NFKC", self.text(column)))
        if not text or text.lower() in _MISSING:
            return None
        percent = text.endswith("%") and not whole
        if isinstance(given, str):
            text = self._plain_number(column, text.rstrip(" %") if percent else text, whole)
        try:
            value = float(text) / (100 if percent else 1)
        except ValueError:
            value = math.nan
        if not 0 <= value < 1e15:
            raise self.fault(f'{column} is "{self.text(column):.40}"; write a number, 0 or more')
        return value

    def texts(self, column: str, separator: str) -> list[str]:
        """A list, a list written out as `["a", "b"]`, or text to split at the pattern `separator`."""
        listed = unpacked(self.cell(column))
        parts = listed if isinstance(listed, list) else re.split(separator, self.text(column))
        return [text for part in parts if (text := self.as_text(column, part))]

    def _plain_number(self, column: str, text: str, whole: bool) -> str:
        if whole and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
            raise self.fault(f'{column} is "{text}", which may be thousands or a decimal; leave the point out')
        if not whole and not self.decimal_comma and re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
            raise self.fault(f'{column} is "{text}", which may be thousands or a decimal; write it with no comma')
        if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", text) and (whole or not self.decimal_comma or "." in text):
            return text.replace(",", "")
        if re.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+,\d+|[1-9]\d{0,2}(\.\d{3}){2,}|\d+,\d+", text):
            return text.replace(".", "").replace(",", ".")
        return text

    def as_text(self, column: str, value: Any) -> str:
        """Of a value that was found in this column."""
        if blank(value):
            return ""
        if isinstance(value, Unreadable):
            raise self.fault(f"{column} {value.cause}")
        if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
            raise self.fault(f"{column} holds the date or time {value}; format the cell as text, and type it again")
        if isinstance(value, list | tuple | set | dict | bytes):
            raise self.fault(f"{column} should be one value, found {value!r:.60}")
        if isinstance(value, float):
            value = int(value) if value.is_integer() and abs(value) < 1e16 else format(Decimal(repr(value)), "f")
        # A Mac writes が as two characters.
        text = unicodedata.normalize("NFC", whole_text(str(value)).replace("\xa0", " "))
        return text.replace("\r\n", "\n").replace("\r", "\n").strip().strip("\ufeff\u200b")


def value_of(row: FileRow, column: str) -> Any:
    """A cell as a JSON value. A list or mapping that is written into it is read; other text stays text."""

    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return {str(key): plain(inner) for key, inner in value.items()}
        if isinstance(value, list | tuple | set):
            return [plain(inner) for inner in (sorted(value, key=str) if isinstance(value, set) else value)]
        if isinstance(value, str | datetime.date | datetime.time | datetime.timedelta | Decimal | bytes):
            return whole_text(str(value))
        return None if isinstance(value, Unreadable) or blank(value) else value

    cell = unpacked(row.cell(column))
    return row.text(column) or None if isinstance(cell, str) else plain(cell)


Line = tuple[int, Sequence[Any]]

_HEADER_ROWS = 50
_TOTAL = re.compile(r"((grand|sub) ?)?totals?:?|(sum|average|mean):?|[合総小]?計|平均", re.IGNORECASE)


def find_header(lines: Iterable[Line], needs: Needs) -> tuple[int, list[str]]:
    """The number and names of the first line that has the most of the needed columns."""
    candidates = [(number, column_names(cells)) for number, cells in islice(lines, _HEADER_ROWS)]
    named = [(number, names) for number, names in candidates if any(names)]
    return min(named, key=lambda line: (len(lacking(line[1], needs)), sum(map(bool, line[1])) < 2), default=(0, []))


def read_grid(path: Path, lines: Sequence[Line], needs: Needs, decimal_comma: bool = False) -> list[FileRow]:
    start, header = find_header(lines, needs)
    refuse_twins(path, start, header)
    check_count(path, len(lines) * sum(map(bool, header)), "values")
    names = set(header) - {""}
    rows = []
    for number, cells in lines:
        if number <= start or not (filled := [cell for cell in cells if not blank(cell)]):
            continue
        # Where files were joined, the header comes again, and perhaps in another order.
        if column_names(filled[:1])[0] in names and not lacking(again := column_names(cells), needs):
            refuse_twins(path, number, header := again)
            continue
        named = dict.fromkeys(header) | dict(zip(header, cells, strict=False))
        named.pop("", None)
        row = FileRow(path, number, named, decimal_comma)
        if _TOTAL.fullmatch(label := str(filled[0]).strip()) and _only_numbers(filled[1:]):
            if lacking((name for name, cell in named.items() if not blank(cell)), needs):
                continue
            if all(blank(cell) for later, rest in reversed(lines) if later > number for cell in rest):
                raise row.fault(f'"{label}" looks like a row of totals; delete it, or move it up if it is none')
        if not all(map(blank, named.values())):
            rows.append(row)
    return rows


def _only_numbers(cells: Iterable[Any]) -> bool:
    return all(not isinstance(cell, str) or re.fullmatch(r"[\d\s.,%-]+", cell) for cell in cells)
