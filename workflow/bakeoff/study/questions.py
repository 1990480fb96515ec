"""From a task's questions to questions.parquet: checking them, and drawing a sample."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from textwrap import indent
from typing import Any

import polars as pl

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_value
from bakeoff.core.records import question_row
from bakeoff.core.tables import QUESTIONS, Row, Table
from bakeoff.core.task import Question
from bakeoff.inputs.question_config import Counts, Questions
from bakeoff.inputs.questions import QUESTION, SPLITS, Roles, check_roles, needed, read_questions
from bakeoff.inputs.rows import FileRow, value_of
from bakeoff.inputs.table import read_table
from bakeoff.study.config import Config

_TEXTS = [*QUESTION, "text"]
_NO_SEPARATOR = "(?!)"
_OWN_ROLES = ["turns", "persona", "data"]


def file_questions(file: Path | None, settings: Questions) -> list[Question]:
    """Those of a task that has no `questions` method."""
    if file is None:
        raise BakeoffError("config.yaml: questions.path is missing, and the task has no method questions")
    check_roles(settings, _OWN_ROLES)
    roles = Roles(read_table(file, needed(settings, "question", _TEXTS), encoding=settings.encoding), settings)
    texts, golds = roles.question_columns(_TEXTS), roles.free(["gold", "answer", "target"])
    turns, persona, data = (next(iter(roles.take(role, roles.free([role]))), "") for role in _OWN_ROLES)
    roles.refuse_shown(roles.take("answer", golds[:1]))

    def fields(row: FileRow) -> dict[str, Any]:
        said, given = value_of(row, turns), value_of(row, data)
        if isinstance(said, str) and said.startswith("["):
            raise row.fault(f'{turns} looks like a list, but cannot be read; write it like ["First.", "Second."]')
        gold = [value_of(row, name) for name in roles.take("answer", [n for n in golds if n in row.cells][:1])]
        return {
            "text": roles.text(row, texts),
            "gold": gold[0] if len(gold) == 1 else gold or None,
            "turns": row.texts(turns, _NO_SEPARATOR),
            "persona": row.text(persona) or None,
            "data": given if isinstance(given, dict) else {} if given is None else {"data": given},
        }

    return list(read_questions(roles, fields, [*texts, *roles.free(["gold", *_OWN_ROLES])]))


def tabulate_questions(questions: Iterable[Question], table: Table, config: Config, source: Path) -> pl.DataFrame:
    rows: dict[str, Row] = {}
    splits: dict[str, str | None] = {}
    own_columns = table.columns.keys() - QUESTIONS.columns.keys()
    for question in questions:
        if not isinstance(question, Question):
            raise BakeoffError(f"{source}: questions() should give bakeoff.Question, but gave {question!r:.60}")
        try:
            row = question_row(_checked(question), own_columns)
            if rows.setdefault(row["question_id"], row) is not row:
                raise ValueError("another question has the same id")
            if (splits.setdefault(row["item_id"], row["split"]) or "test") != (row["split"] or "test"):
                raise ValueError(f'its item "{row["item_id"]}" is in both dev and test')
        except ValueError as error:
            raise BakeoffError(f'{source}: question "{question.id}": {error}') from None
    if not rows:
        raise BakeoffError(f"{source}: the task has no question")
    chosen = {item: split or "test" for item, split in splits.items()}
    if sample := config.questions.sample:
        chosen = _draw(chosen, any(splits.values()), sample, config.seed, config.questions.path or source)
    return table.from_rows(row | {"split": chosen[row["item_id"]]} for row in rows.values() if row["item_id"] in chosen)


def _checked(question: Question) -> Question:
    """Whole numbers serve as ids and labels."""
    texts: dict[str, Any] = {}
    for name in ("id", "text", "persona", "split", "item_id", "type", "language"):
        value, needed = getattr(question, name), name in ("id", "text")
        texts[name] = str(value) if type(value) is int else value
        if not (_is_text(texts[name]) or (not needed and value in (None, ""))):
            raise ValueError(f"{name} should be text that is not empty, found {value!r:.60}")
    turns = question.turns or ()
    if not isinstance(turns, list | tuple) or not all(map(_is_text, turns)):
        raise ValueError(f"turns should be a list of texts that are not empty, found {turns!r:.60}")
    if texts["split"] and texts["split"].lower() not in SPLITS:
        raise ValueError(f'split is "{texts["split"]:.40}"; write dev or test')
    texts |= {"item_id": texts["item_id"] or texts["id"], "split": SPLITS.get((texts["split"] or "").lower())}
    texts = {name: value or None for name, value in texts.items()}
    return replace(question, turns=turns, **texts)


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip().encode())


def _draw(splits: dict[str, str], has_splits: bool, sample: Counts, seed: int, source: Path) -> dict[str, str]:
    """Test is drawn from the front of one shuffled list and dev from its back, so raising a count moves no item."""
    items = sorted(splits, key=lambda item: hash_value([seed, item]))
    test = [item for item in items if splits[item] == "test"]
    dev = [item for item in reversed(items) if splits[item] == "dev"] if has_splits else test[sample.test :][::-1]
    if len(test) < sample.test or len(dev) < sample.dev:
        has = f"{len(dev)} dev and {len(test)} test" if has_splits else f"{len(items)} in all"
        raise BakeoffError(
            f"config.yaml: questions.sample asks for {sample.dev} dev and {sample.test} test items, "
            f"but {source} has {has}"
        )
    return dict.fromkeys(dev[: sample.dev], "dev") | dict.fromkeys(test[: sample.test], "test")


def repeated(questions: pl.DataFrame, same: Sequence[str]) -> list[str]:
    """A warning of items that agree in all of these columns."""
    items = questions.group_by(same).agg(pl.col("item_id").n_unique())["item_id"]
    if not (extra := int((items - 1).sum())):
        return []
    return [f"{extra} questions repeat another word for word, yet count as independent; give them one item_id."]


def shown_question(row: Row) -> Iterator[str]:
    """A row of questions.parquet, with each message whole."""
    yield f'Question "{row["question_id"]}", as the model gets it:'
    yield indent(row["question"], "    ")
    for turn in row["turns"] or ():
        yield from ("And then:", indent(turn, "    "))
    gold = row["gold_json"] or " or ".join(f'"{alternative}"' for alternative in row["gold"] or ())
    yield f"Its gold: {gold}" if gold else "It has no gold."


def shown_unused(names: Iterable[str]) -> str:
    return f"Unused columns, which the model never sees: {', '.join(names) or 'none'}."
