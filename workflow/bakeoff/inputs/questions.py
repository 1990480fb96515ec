"""The questions in a user's table, whatever the task: their ids, items and splits."""

import datetime
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from decimal import Decimal
from typing import Any

from bakeoff.core.files import hash_text
from bakeoff.core.task import Question
from bakeoff.inputs.rows import FileRow, Unreadable, blank, unpacked

QUESTION = ["question", "input"]
SPLITS = {"dev": "dev", "development": "dev", "validation": "dev", "valid": "dev", "val": "dev", "test": "test"}
_IDS = ["question_id", "id", "_id", "qid"]
_LABELS = ["item_id", "split", "type", "language"]


def _column(rows: Sequence[FileRow], names: Sequence[str]) -> str | None:
    """The first of these names that the file fills."""
    return next((name for name in names if not all(blank(row.cells.get(name)) for row in rows)), None)


def read_questions(
    rows: Sequence[FileRow],
    fields: Callable[[FileRow], dict[str, Any]],
    used: Collection[str],
    texts: Sequence[str] = QUESTION,
) -> Iterator[Question]:
    """`fields` gives a row's gold and whatever else the task reads from the columns `used`. The rest go to `data`.

    Without an id column an id comes from the text, so that rows may be added or moved.
    """
    text_column, id_column = _column(rows, texts) or texts[0], _column(rows, _IDS)
    has_items, has_splits = (any(row.text(name) for row in rows) for name in ("item_id", "split"))
    asked: Counter[str] = Counter()
    first_rows: dict[str, FileRow] = {}
    splits: dict[str, str | None] = {}
    for row in rows:
        text = row.required(text_column)
        asked[text] += 1
        made_up = f"q-{hash_text(text)[:12]}" + (f"-{asked[text]}" if asked[text] > 1 else "")
        question_id = row.required(id_column) if id_column else made_up
        if (first := first_rows.setdefault(question_id, row)) is not row:
            raise row.fault(f'duplicate id "{question_id}", first in row {first.number}')
        item_id = row.required("item_id") if has_items else question_id
        split = SPLITS.get(row.required("split").lower()) if has_splits else None
        if has_splits and split is None:
            raise row.fault(f'split is "{row.text("split"):.40}"; write dev or test')
        if splits.setdefault(item_id, split) != split:
            raise row.fault(f'item "{item_id}" is in both dev and test')
        taken = (text_column, id_column, *_LABELS, *used)
        rest, own = {name: value_of(row, name) for name in row.cells if name not in taken}, fields(row)
        labels: dict[str, Any] = {name: row.text(name) or None for name in ("type", "language")}
        data = rest | own.pop("data", {})
        yield Question(question_id, text, data=data, split=split, item_id=item_id, **labels, **own)


def value_of(row: FileRow, column: str) -> Any:
    """A cell as a JSON value. A list or mapping that is written into it is read; other text stays text."""

    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return {str(key): plain(inner) for key, inner in value.items()}
        if isinstance(value, list | tuple | set):
            return [plain(inner) for inner in (sorted(value, key=str) if isinstance(value, set) else value)]
        if isinstance(value, str | datetime.date | datetime.time | datetime.timedelta | Decimal | bytes):
            return str(value).encode("utf-8", "replace").decode()
        return None if isinstance(value, Unreadable) or blank(value) else value

    cell = unpacked(row.cells.get(column))
    return row.text(column) or None if isinstance(cell, str) else plain(cell)
