"""Questions and episodes as rows of tables, and back."""

import json
import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from bakeoff.core.tables import EPISODES, KEY, QUESTIONS, TOOL_CALLS, TURNS, Row
from bakeoff.core.task import Episode, Question

_BATCH = 5000


def as_json(value: Any) -> str:
    """Raises ValueError for what would not come back as it went in, but for a tuple, which comes back as a list."""

    def check(part: Any) -> None:
        if isinstance(part, dict):
            if odd := [key for key in part if not isinstance(key, str)]:
                raise ValueError(f"the key {odd[0]!r} is not text; write it as {str(odd[0])!r}")
        elif isinstance(part, float) and math.isnan(part):
            raise ValueError("it holds NaN, which equals nothing; write None")
        for inner in part.values() if isinstance(part, dict) else part if isinstance(part, list | tuple) else ():
            check(inner)

    try:
        check(value)
        return json.dumps(value, ensure_ascii=False).encode().decode()
    except (TypeError, RecursionError) as error:
        raise ValueError(str(error)) from None


def question_row(question: Question, own_columns: Collection[str] = ()) -> Row:
    """The entries of `data` that are named in `own_columns` become columns."""
    gold, data = question.gold, question.data
    alternatives = list(gold) if isinstance(gold, list | tuple) else [gold]
    plain = isinstance(gold, list | tuple) and all(isinstance(part, str) for part in gold)
    own = {name: data[name] for name in own_columns if name in data}
    rest = {name: value for name, value in data.items() if name not in own} if own else data
    return {
        "split": question.split,
        "question_id": question.id,
        "item_id": question.item_id,
        "type": question.type,
        "language": question.language,
        "question": question.text,
        "gold": None if gold is None else [part if isinstance(part, str) else as_json(part) for part in alternatives],
        "gold_json": None if plain or gold is None else as_json(gold),
        "data": None if rest == {} else as_json(rest),
        "turns": list(question.turns) or None,
        "persona": question.persona,
        **own,
    }


def question_of(row: Row) -> Question:
    """Each call gives fresh copies of `gold` and `data`."""
    own = {name: value for name, value in row.items() if name not in QUESTIONS.columns and value is not None}
    data = json.loads(row.get("data") or "{}")
    return Question(
        id=row["question_id"],
        text=row["question"],
        gold=json.loads(row["gold_json"]) if row.get("gold_json") else deepcopy(row.get("gold")),
        data=data | deepcopy(own) if own else data,
        turns=list(row.get("turns") or ()),
        **{name: row.get(name) for name in ("persona", "split", "item_id", "type", "language")},
    )


@dataclass(frozen=True)
class Records:
    """All that scoring reads."""

    questions: pl.DataFrame
    episodes: pl.DataFrame
    tool_calls: pl.LazyFrame
    turns: pl.LazyFrame

    @classmethod
    def read(cls, out: Path, questions: pl.DataFrame) -> "Records":
        return cls(questions, EPISODES.read(out), TOOL_CALLS.scan(out), TURNS.scan_if_there(out))

    @property
    def asked(self) -> pl.DataFrame:
        """The episodes, each beside its question."""
        return self.episodes.join(self.questions.drop("split"), on="question_id", validate="m:1", maintain_order="left")

    def each(self, with_calls: bool = True) -> Iterator[tuple[Question, Episode]]:
        """In the order of `episodes`. The calls are read for a batch of episodes at a time."""
        asked = {row["question_id"]: row for row in self.questions.iter_rows(named=True)}
        for batch in self.episodes.iter_slices(_BATCH):
            calls = by_episode(self.tool_calls, batch) if with_calls else {}
            turns = by_episode(self.turns, batch)
            for row in batch.iter_rows(named=True):
                key, question = tuple(row[name] for name in KEY), question_of(asked[row["question_id"]])
                only_turn = {"user": question.text, "answer": row["answer"], "state": None}
                yield question, _episode(row, turns.get(key) or [only_turn], calls.get(key, []))


def by_episode(table: pl.LazyFrame, episodes: pl.DataFrame) -> dict[tuple[Any, ...], list[Row]]:
    """The rows of a table that belong to these episodes, by their key."""
    found = table.join(episodes.lazy().select(KEY), on=KEY, how="semi", maintain_order="left")
    grouped = defaultdict(list)
    for row in found.collect(engine="streaming").iter_rows(named=True):
        grouped[tuple(row.pop(name) for name in KEY)].append(row)
    return dict(grouped)


def _episode(row: Row, turns: list[Row], calls: list[Row]) -> Episode:
    return Episode(
        answer=row["answer"],
        status=row["status"],
        messages=[
            {"role": role, "content": turn[column]}
            for turn in turns
            for role, column in (("user", "user"), ("assistant", "answer"))
        ],
        tool_calls=[
            {name: call[name] for name in ("tool", "result", "ok")}
            | {"args": json.loads(call["args"]), "turn": call["turn"] or 0}
            for call in calls
        ],
        states=[json.loads(turn["state"] or "null") for turn in turns],
    )
