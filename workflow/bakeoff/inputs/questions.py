"""The questions in a user's table, whatever the task: their ids, items and splits."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from typing import Any

from bakeoff.core.files import hash_text
from bakeoff.core.task import Question
from bakeoff.inputs.roles import LABELS, Roles
from bakeoff.inputs.rows import FileRow, value_of

SPLITS = {"dev": "dev", "development": "dev", "validation": "dev", "valid": "dev", "val": "dev", "test": "test"}
_IDS = ["question_id", "id", "_id", "qid"]


def read_questions(
    roles: Roles, fields: Callable[[FileRow], dict[str, Any]], used: Collection[str]
) -> Iterator[Question]:
    """`fields` gives a row's text, gold and whatever else the task reads. Columns that are not `used` go to `data`.

    Without an id column an id comes from the text, so that rows may be added or moved.
    """
    id_column = roles.first("id", _IDS)
    columns = {label: roles.first(label, [label]) for label in LABELS}
    item_column, split_column = columns.pop("item_id"), columns.pop("split")
    taken = {id_column, *roles.free(LABELS), *used}
    asked: Counter[str] = Counter()
    first_rows: dict[str, FileRow] = {}
    splits: dict[str, str | None] = {}
    for row in roles.rows:
        text = (own := fields(row))["text"]
        asked[text] += 1
        made_up = f"q-{hash_text(text)[:12]}" + (f"-{asked[text]}" if asked[text] > 1 else "")
        question_id = row.required(id_column) if id_column else made_up
        if (first := first_rows.setdefault(question_id, row)) is not row:
            raise row.fault(f'duplicate id "{question_id}", first in row {first.number}{_or_ignore(id_column)}')
        item_id = row.required(item_column) if item_column else question_id
        split = _split(row, split_column) if split_column else None
        if splits.setdefault(item_id, split) != split:
            raise row.fault(f'item "{item_id}" is in both dev and test')
        labels: dict[str, Any] = {label: (name and row.text(name)) or None for label, name in columns.items()}
        data = {name: value_of(row, name) for name in row.cells if name not in taken} | own.pop("data", {})
        yield Question(question_id, data=data, split=split, item_id=item_id, **labels, **own)


def _split(row: FileRow, column: str) -> str:
    if (split := SPLITS.get(row.required(column).lower())) is None:
        raise row.fault(f'{column} is "{row.text(column):.40}"; write dev or test{_or_ignore(column)}')
    return split


def _or_ignore(column: str | None) -> str:
    return f" (questions.ignore: [{column}] does without the column)"
