"""labels.csv: every grade that a person has given, one a line. Of an answer's grades the latest stands.

Only `id`, `grade`, `time` and `batch` are read, and a spreadsheet changes none of them. So the file may be sorted,
saved in another dialect or merged by git. Its other columns are for people, and are kept.
"""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import atomic
from bakeoff.inputs.rows import FileRow, blank
from bakeoff.inputs.table import NoRowsError, table_in, text_in
from bakeoff.inputs.text import read_bytes
from bakeoff.study.folder import LABEL_ID

WORDS = {True: "pass", False: "fail", None: "undone"}
_COLUMNS = ["id", "grade", "question_id", "question", "answer", "batch", "time", "source"]
_EXCERPT = 300
_CONFLICT_MARK = re.compile(r"(?m)^(?:[<|>]{7}(?: .*)?|={7})$")
# What a spreadsheet takes for a formula, a number, a truth value or a date such as "March 5".
_NOT_TEXT = re.compile(
    r"(?i)[\W\d]|(?:true|false)\s*$|(?:jan|feb|ma|apr|ju|aug|sep|o[ck]t|nov|de)\w*[ ./-]+\d|\w{3,5}\d+$"
)


@dataclass(frozen=True)
class Label:
    id: str
    """Of the answer that it grades."""
    grade: bool | None
    """None takes the answer's earlier grade back."""
    cells: Mapping[str, str]
    """The columns for people."""
    batch: int = 1
    time: datetime | None = None


def as_text_cell(text: str) -> str:
    """For a CSV file, which has no other way to say that a cell is text."""
    return f"'{text}" if _NOT_TEXT.match(text) else text


def excerpt(text: str) -> str:
    """On one line, since git merges by lines."""
    line = " ".join(re.sub(r"[\0-\x1f]", " ", text).split())
    return as_text_cell(line if len(line) <= _EXCERPT else f"{line[:_EXCERPT]}…")


def loose_text(row: FileRow, column: str) -> str:
    """Whatever a spreadsheet has made of the cell."""
    return "" if blank(cell := row.cells.get(column)) else str(cell).strip()


def id_in(row: FileRow) -> str | None:
    found = re.fullmatch(LABEL_ID, loose_text(row, "id").lstrip("'").lower())
    return found[0] if found else None


def grade_in(row: FileRow) -> bool | None:
    word = row.text("grade").lower()
    try:
        return True if word == "p" else None if word == WORDS[None] else row.flag("grade")
    except BakeoffError:
        raise row.fault(f'grade is "{word:.40}"; write pass or fail') from None


def read_labels(path: Path) -> list[Label]:
    if not path.exists() or not (content := read_bytes(path)).strip():
        return []
    try:
        rows = table_in(path, content, _CONFLICT_MARK.sub("", text_in(path, content)), [["id"], ["grade"]])
    except NoRowsError:
        return []
    labels = [_label(row) for row in rows]
    untimed: dict[str, bool | None] = {}
    for row, label in zip(rows, labels, strict=True):
        if label.time is None and untimed.setdefault(label.id, label.grade) != label.grade:
            raise row.fault(f"{label.id} has two grades, and no time says which is the later; delete one of them")
    return in_order(labels)


def in_order(labels: Iterable[Label]) -> list[Label]:
    """From the first given to the last. One without a time was typed into the file, and counts as given just now."""
    return sorted(labels, key=lambda label: label.time or datetime.max.replace(tzinfo=UTC))


def _label(row: FileRow) -> Label:
    if not (answer := id_in(row)):
        raise row.fault(f'"{loose_text(row, "id"):.40}" is no id of `bakeoff label`; put it back, or delete the row')
    time = None
    with suppress(ValueError):
        time = datetime.fromisoformat(loose_text(row, "time"))
        time = time if time.tzinfo else time.replace(tzinfo=UTC)
    cells = {name: loose_text(row, name) for name in row.cells if name not in ("id", "grade", "batch", "time")}
    return Label(answer, grade_in(row), cells, int(row.amount("batch", whole=True) or 1), time)


def standing(labels: Iterable[Label]) -> dict[str, bool]:
    """By the answer's id, in the order in which they were given."""
    grades: dict[str, bool] = {}
    for label in labels:
        grades.pop(label.id, None)
        if label.grade is not None:
            grades[label.id] = label.grade
    return grades


def with_times(labels: Iterable[Label]) -> list[Label]:
    """Each without a time gets one after all before it, even if another machine's clock was ahead."""
    last, timed = datetime.now(UTC), []
    for label in labels:
        last = max(last, label.time) if label.time else last + timedelta(microseconds=1)
        timed.append(label if label.time else replace(label, time=last))
    return timed


def write_labels(path: Path, labels: Sequence[Label]) -> None:
    rows = [
        {name: as_text_cell(cell) if cell.startswith(tuple("=+-@")) else cell for name, cell in label.cells.items()}
        | {"id": label.id, "grade": WORDS[label.grade], "batch": str(label.batch)}
        | {"time": f"{label.time.astimezone(UTC):%Y-%m-%dT%H:%M:%S.%fZ}" if label.time else ""}
        for label in labels
    ]
    write_csv(path, list(dict.fromkeys([*_COLUMNS, *(name for row in rows for name in row)])), rows)


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, str]]) -> None:
    """With the mark by which Excel knows UTF-8."""
    with atomic(path.resolve()) as partial, partial.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, columns, lineterminator="\n", delimiter="\t" if path.suffix == ".tsv" else ",")
        writer.writeheader()
        writer.writerows(rows)
