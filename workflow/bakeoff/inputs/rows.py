"""A row of a user's table, and its cells as text, truth, numbers or lists. Nothing ambiguous is guessed."""

import ast
import datetime
import math
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from bakeoff.errors import BakeoffError

_TRUE = {"true", "t", "yes", "y", "1", "1.0", "1,0", "1.00", "correct", "pass", "○", "〇", "✓", "はい", "wahr", "vrai"}
_FALSE = {
    "false",
    "f",
    "no",
    "n",
    "0",
    "0.0",
    "0,0",
    "0.00",
    "incorrect",
    "wrong",
    "fail",
    "×",
    "✗",
    "いいえ",
    "falsch",
    "faux",
}
_MISSING = {"na", "n/a", "#n/a", "nan", "null", "none", "-"}


@lru_cache(maxsize=4096)
def column_name(header: str) -> str:
    """`Question ID`, `question-id` and `questionId` are all `question_id`."""
    name = re.sub(r"(?<=[a-z])(?=I[dD]\b)", "_", unicodedata.normalize("NFKC", header).strip('\ufeff\u200b" \t\n'))
    return re.sub(r"[\s-]+", "_", name.lower())


@dataclass(frozen=True)
class Row:
    file: Path
    number: int
    cells: Mapping[str, Any]
    decimal_comma: bool = False
    """Whether the file is of a kind that writes 1,5 for one and a half."""

    def fault(self, cause: str) -> BakeoffError:
        return BakeoffError(f"{self.file}, row {self.number}: {cause}")

    def text(self, column: str) -> str:
        """Empty where the cell is."""
        return self._as_text(column, self.cells.get(column))

    def required(self, column: str) -> str:
        if not (text := self.text(column)):
            raise self.fault(f"{column} is empty")
        return text

    def flag(self, column: str) -> bool | None:
        word = unicodedata.normalize("NFKC", self.text(column)).lower()
        if word in _TRUE or word in _FALSE:
            return word in _TRUE
        if word and word not in _MISSING:
            raise self.fault(f'{column} is "{word:.40}"; write true or false, yes or no, 1 or 0')
        return None

    def amount(self, column: str, *, whole: bool = False) -> float | None:
        """A number that is not negative. `whole` marks a count, for which 3,890 can only be thousands."""
        given = self.cells.get(column)
        text = re.sub(r"(?<=\d)[ '’_](?=\d{3})", "", unicodedata.normalize("NFKC", self.text(column)))
        if not text or text.lower() in _MISSING:
            return None
        if isinstance(given, str):
            text = self._plain_number(column, text, whole)
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not 0 <= value < 1e15:
            raise self.fault(f'{column} is "{self.text(column):.40}"; write a number, 0 or more')
        return value

    def texts(self, column: str, separator: str) -> list[str]:
        """A list, a list written out as `["a", "b"]`, or text to split at the pattern `separator`."""
        value = self.cells.get(column)
        if isinstance(value, str) and re.fullmatch(r"\[.*\]", value.strip(), re.DOTALL):
            try:
                value = ast.literal_eval(value.strip())
            except (ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
                value = self.cells[column]
        parts = value if isinstance(value, list) else re.split(separator, self._as_text(column, value))
        return [text for part in parts if (text := self._as_text(column, part))]

    def _plain_number(self, column: str, text: str, whole: bool) -> str:
        if whole and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
            raise self.fault(f'{column} is "{text}", which may be thousands or a decimal; leave the point out')
        if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", text) and (whole or not self.decimal_comma or "." in text):
            return text.replace(",", "")
        if re.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+,\d+|[1-9]\d{0,2}(\.\d{3}){2,}|\d+,\d+", text):
            return text.replace(".", "").replace(",", ".")
        return text

    def _as_text(self, column: str, value: Any) -> str:
        if value is None or (isinstance(value, float) and math.isnan(value)):
            return ""
        if isinstance(value, datetime.date | datetime.time):
            raise self.fault(f"{column} holds the date {value}; format the cell as text, and type it again")
        if isinstance(value, list | dict | bytes):
            raise self.fault(f"{column} should be one value, found {value!r:.60}")
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        # A Mac writes が as two characters, and JSON can hold half of one.
        return unicodedata.normalize("NFC", str(value).encode("utf-8", "replace").decode()).strip()
