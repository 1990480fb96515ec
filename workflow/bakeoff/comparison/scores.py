"""The scores in a table's cells: truth in any spelling, verdicts in words, shares, and ratings on a stated scale."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

from bakeoff.comparison.logs.log import share
from bakeoff.core.errors import BakeoffError
from bakeoff.core.metrics import DUST
from bakeoff.inputs.rows import FileRow, blank

SCORE_NAMES = re.compile(
    r"(is_)?correct|pass(ed)?|success|(re)?solved|reward|acc(uracy)?|exact_match|em|f1|score([_.].+)?"
)
"""The columns that are taken for the score unasked."""
MAY_MEAN_RAN = "success"
"""It may only say that the run ended, so it does not outrank a verdict or a nested score."""
METRIC_NAMES = re.compile(
    r"(feedback|scores?|metrics?)\..+|pass(@|_at_)\d+|rouge.*|bleu.*|(precision|recall|ndcg|mrr)(@\d+)?"
    r"|(.+_)?(faithfulness|relevanc[ey]|correctness|similarity|groundedness|helpfulness|conciseness|coherence|fluency"
    r"|harmfulness|toxicity|hallucination)(_score)?|(.+_)?context(ual)?_(.+_)?(precision|recall)(_.+)?"
    r"|noise_sensitivity.*|.+/(score|value)"
)
"""Metrics of Ragas, LangSmith and the like, which are no design's names. For some, lower is better."""

# Inspect's correct, incorrect and partial. Its N, for no answer, is read as a no.
_LETTERS = {"C": 1.0, "I": 0.0, "P": 0.5}
_GOOD = "correct|right|pass(ed)?|success(ful)?|succeeded|(re)?solved"
_RIGHT = re.compile(rf"({_GOOD})( answer)?|[✅✓✔]|合格")
_WRONG = re.compile(
    rf"(incorrect|wrong|(not |un)({_GOOD}))( answer)?|fail(ed|ure)?|refus(al|ed)|not attempted|no answer"
    r"|[❌✗✘]|不合格"
)
_NO_SCORE = ("error", "err", "skipped")


def verdict_in(row: FileRow, column: str) -> float | None:
    """Of words that can only be a grade. A yes or a true may be the model's own answer."""
    words = re.sub(r"[\s_-]+", " ", row.text(column).lower()).strip(".!* ")
    return 1.0 if _RIGHT.fullmatch(words) else 0.0 if _WRONG.fullmatch(words) else None


def read_share(row: FileRow, column: str) -> float | None:
    """None where the episode has no score."""
    if (text := row.text(column)).upper() in _LETTERS:
        return _LETTERS[text.upper()]
    with suppress(BakeoffError):
        return None if (flag := row.flag(column)) is None else float(flag)
    if (number := _number(row, column)) is None:
        if (verdict := verdict_in(row, column)) is not None or text.lower() in _NO_SCORE:
            return verdict
    elif -DUST <= number <= 1 + DUST:
        return share(number, column)
    scale = "" if number is None else ". For ratings, state their scale, as in --scale 1:5 or --scale 0:100"
    raise row.fault(f'{column} is "{text:.40}"; write true or false, yes or no, C or I, or a share from 0 to 1{scale}')


def _number(row: FileRow, column: str) -> float | None:
    with suppress(BakeoffError):
        if (text := row.text(column)).startswith("-"):
            amount = replace(row, cells={column: text[1:]}).amount(column)
            return None if amount is None else -amount
        return row.amount(column)
    return None


def _is_score(row: FileRow, column: str) -> bool:
    try:
        read_share(row, column)
    except BakeoffError:
        return False
    return True


def _most(fits: Sequence[bool]) -> bool:
    """So that a mistyped cell is an error, and does not hide its column."""
    return sum(fits) > len(fits) / 2


def _filled(rows: Sequence[FileRow], column: str) -> list[FileRow]:
    return [row for row in rows if not blank(row.cells.get(column))]


def holds_scores(rows: Sequence[FileRow], column: str) -> bool:
    return _most([_is_score(row, column) for row in _filled(rows, column)])


def holds_verdicts(rows: Sequence[FileRow], column: str) -> bool:
    filled = _filled(rows, column)
    return _most([isinstance(row.cells[column], str) and verdict_in(row, column) is not None for row in filled])


def holds_numbers(rows: Sequence[FileRow], column: str) -> bool:
    return _most([_number(row, column) is not None for row in _filled(rows, column)])


def refuse_p_for_pass(rows: Sequence[FileRow], column: str) -> None:
    words = {row.text(column).upper(): row for row in reversed(rows)}
    if "P" in words and words.keys().isdisjoint("CI"):
        raise words["P"].fault(f'{column} is "P", which may be a pass or partial credit; write 1 or 0.5')


@dataclass(frozen=True)
class Scale:
    """The worst and the best rating that can be given, which the ratings themselves do not tell."""

    low: float
    high: float

    @classmethod
    def parse(cls, given: str | Sequence[float]) -> Self:
        with suppress(TypeError, ValueError):
            low, high = map(float, given.split(":") if isinstance(given, str) else given)
            if -math.inf < low < high < math.inf:
                return cls(low, high)
        raise BakeoffError(f'--scale "{given}": give the lowest and then the highest rating, as in 1:5 or 0:100')

    def __str__(self) -> str:
        return f"{self.low:g}:{self.high:g}"

    def as_shares(self, rows: Sequence[FileRow], column: str) -> list[FileRow]:
        shares = [self._share(row, column) for row in rows]
        if self.low < 1 < self.high and 0 < max((_number(row, column) or 0 for row in rows), default=0) <= 1:
            raise BakeoffError(
                f"{rows[0].file}: no {column} is above 1, so it may hold shares and not ratings on --scale {self}; "
                "put every column of scores on one scale"
            )
        return [replace(row, cells={**row.cells, column: own}) for row, own in zip(rows, shares, strict=True)]

    def _share(self, row: FileRow, column: str) -> float | None:
        number, text = _number(row, column), row.text(column)
        if number is None and _is_score(row, column) and read_share(row, column) is None:
            return None
        if number is None or text.endswith("%") or not self.low - DUST <= number <= self.high + DUST:
            raise row.fault(f'{column} is "{text:.40}", which is no rating on --scale {self}')
        return min(max((number - self.low) / (self.high - self.low), 0), 1)
