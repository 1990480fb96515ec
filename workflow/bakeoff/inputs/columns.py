"""The names of a table's columns, and whether the needed ones are there."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from bakeoff.core.errors import BakeoffError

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
    return NoColumnsError(f"{path}: no column {'; '.join(missing)} (found: {found:.200})")


def refuse_twins(path: Path, number: int, names: Iterable[str]) -> None:
    seen = set()
    for name in filter(None, names):
        if name in seen:
            raise BakeoffError(f'{path}, row {number}: two columns are called "{name}"; rename one')
        seen.add(name)
