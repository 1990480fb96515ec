"""What the questions of a user's file have in common, whatever the task: ids, items and splits."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_text, hash_value
from bakeoff.core.tables import QUESTIONS
from bakeoff.inputs.rows import FileRow, blank
from bakeoff.study.config import Counts

QUESTION = ["question", "input"]
_IDS = ["question_id", "id", "_id", "qid"]
_SPLITS = {"dev": "dev", "development": "dev", "validation": "dev", "valid": "dev", "val": "dev", "test": "test"}


def _column(rows: Sequence[FileRow], names: Sequence[str]) -> str | None:
    """The first of these names that the file fills."""
    return next((name for name in names if not all(blank(row.cells.get(name)) for row in rows)), None)


def read_questions(
    rows: Sequence[FileRow], key: Callable[[FileRow], dict[str, Any]], sample: Counts | None, seed: int
) -> pl.DataFrame:
    """`key` reads a row's gold. Without an id column an id comes from the text, so that rows may be added or moved."""
    text_column, id_column = _column(rows, QUESTION) or QUESTION[0], _column(rows, _IDS)
    has_items, has_splits = (any(row.text(name) for row in rows) for name in ("item_id", "split"))
    asked: Counter[str] = Counter()
    first_rows: dict[str, FileRow] = {}
    splits: dict[str, str] = {}
    questions = []
    for row in rows:
        text = row.required(text_column)
        asked[text] += 1
        made_up = f"q-{hash_text(text)[:12]}" + (f"-{asked[text]}" if asked[text] > 1 else "")
        question_id = row.required(id_column) if id_column else made_up
        if (first := first_rows.setdefault(question_id, row)) is not row:
            raise row.fault(f'duplicate id "{question_id}", first in row {first.number}')
        item_id = row.required("item_id") if has_items else question_id
        if (split := _SPLITS.get(row.required("split").lower()) if has_splits else "test") is None:
            raise row.fault(f'split is "{row.text("split"):.40}"; write dev or test')
        if splits.setdefault(item_id, split) != split:
            raise row.fault(f'item "{item_id}" is in both dev and test')
        labels = {name: row.text(name) or None for name in ("type", "language")}
        questions.append(
            {"split": split, "question_id": question_id, "item_id": item_id, "question": text, **labels, **key(row)}
        )
    if sample:
        splits = _draw(splits, has_splits, sample, seed, rows[0])
    return QUESTIONS.from_rows(q | {"split": splits[q["item_id"]]} for q in questions if q["item_id"] in splits)


def _draw(splits: dict[str, str], has_splits: bool, sample: Counts, seed: int, row: FileRow) -> dict[str, str]:
    """Test is drawn from the front of one shuffled list and dev from its back, so raising a count moves no item."""
    items = sorted(splits, key=lambda item: hash_value([seed, item]))
    test = [item for item in items if splits[item] == "test"]
    dev = [item for item in reversed(items) if splits[item] == "dev"] if has_splits else test[sample.test :][::-1]
    if len(test) < sample.test or len(dev) < sample.dev:
        has = f"{len(dev)} dev and {len(test)} test" if has_splits else f"{len(items)} in all"
        raise BakeoffError(
            f"config.yaml: questions.sample asks for {sample.dev} dev and {sample.test} test items, "
            f"but {row.file} has {has}"
        )
    return dict.fromkeys(dev[: sample.dev], "dev") | dict.fromkeys(test[: sample.test], "test")


def repeated(questions: pl.DataFrame) -> list[str]:
    items = questions.group_by("question").agg(pl.col("item_id").n_unique())["item_id"]
    if not (extra := int((items - 1).sum())):
        return []
    return [f"{extra} questions repeat another word for word, yet count as independent; give them one item_id."]
