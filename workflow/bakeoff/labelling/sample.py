"""The answers that a person grades, in their order, and the column `human` that the grades give.

The sample is of whole items, with every design's answers under every condition. Only an unbroken start of the order
counts, since whoever skips the hard answers has no random sample.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from bakeoff.core import tables
from bakeoff.core.errors import say
from bakeoff.core.files import hash_text, hash_value
from bakeoff.core.records import Records
from bakeoff.labelling.labels import Label, read_labels, standing
from bakeoff.study.analysis_plan import labelling_order
from bakeoff.study.folder import LABELS, Study


@dataclass(frozen=True)
class Answer:
    """All that a person sees, which names no design and no score. Episodes that look the same share one."""

    question_id: str
    question: str
    gold: Sequence[str]
    messages: Sequence[str]
    """What followed the question: the design's reply, and in a conversation the user's and its own in turn."""

    @cached_property
    def id(self) -> str:
        """It starts with a letter, so that no spreadsheet takes it for a number."""
        return f"k{hash_value([self.question, sorted(self.gold), self.messages]):.16}"


@dataclass
class Item:
    answers: list[Answer] = field(default_factory=list)
    """By question, and shuffled within each."""
    episodes: dict[tuple[Any, ...], str | None] = field(default_factory=dict)
    """The id of each one's answer, by its key; None where it gave none."""


@dataclass(frozen=True)
class Sample:
    """Of one split."""

    items: Sequence[Item]

    @cached_property
    def answers(self) -> dict[str, Answer]:
        return {answer.id: answer for item in self.items for answer in item.answers}

    def labelled(self, grades: Mapping[str, bool]) -> int:
        """The number of items that count."""
        if self.answers.keys().isdisjoint(grades):
            return 0
        whole = (all(answer.id in grades for answer in item.answers) for item in self.items)
        return next((number for number, done in enumerate(whole) if not done), len(self.items))

    def waiting(self, grades: Mapping[str, bool]) -> str | None:
        """A message, where grades of later items do not count yet."""
        done = self.labelled(grades)
        counted = {answer.id for item in self.items[: done + 1] for answer in item.answers}
        if later := len((self.answers.keys() & grades.keys()) - counted):
            return (
                f"{later:,} of the grades in {LABELS} do not count yet, because item {done + 1:,} of the order has an "
                "answer without one, such as a changed answer; `bakeoff label`, or a new sheet, asks for it first"
            )
        return None

    def batches(self, labels: Sequence[Label]) -> set[int]:
        """A label whose answer has since changed was looked at all the same."""
        asked = {answer.question_id for answer in self.answers.values()}
        return {
            label.batch
            for label in labels
            if label.id in self.answers or label.cells.get("question_id", "").lstrip("'") in asked
        }


def samples_of(study: Study, out: Path) -> dict[str, Sample]:
    """By split."""
    records, seed = Records.read(out, study.table(tables.QUESTIONS)), study.config.seed
    golds = dict(records.questions.select("question_id", "gold").rows())
    splits: dict[str, dict[str, Item]] = {}
    keys = records.episodes.select(tables.KEY).rows()
    for key, (question, episode) in zip(keys, records.each(with_calls=False), strict=True):
        item = splits.setdefault(key[0], {}).setdefault(question.item_id or question.id, Item())
        item.episodes[key] = None
        if episode.status == "answered":
            said = [(message["content"] or "").strip() for message in episode.messages[1:]]
            answer = Answer(question.id, question.text, golds[question.id] or [], said)
            item.answers.append(answer)
            item.episodes[key] = answer.id
    for item in (item for items in splits.values() for item in items.values()):
        distinct = {answer.id: answer for answer in item.answers}.values()
        item.answers = sorted(distinct, key=lambda answer: (answer.question_id, hash_text(f"{seed} {answer.id}")))
    return {split: Sample([items[name] for name in labelling_order(items, seed)]) for split, items in splits.items()}


def with_labels(study: Study, out: Path, outcomes: pl.DataFrame) -> tuple[pl.DataFrame, int]:
    """Fills `human`. The number is that of the batches in which the last split was labelled."""
    if study.elsewhere:
        # A published study has no labels.csv, and its answers do not change.
        given = tables.OUTCOMES.scan_if_there(out).select(*tables.KEY, "human").collect()
        taken = tables.RECOMMENDATION.scan_if_there(out).select(pl.max("batches_taken")).collect().item()
        return outcomes.update(given, on=tables.KEY), taken or 1
    if not study.has_labels:
        if study.path(LABELS).exists():
            say(f"bakeoff: warning: {LABELS} holds no grade that was given with `bakeoff label`, so it is not used")
        return outcomes, 1
    labels = read_labels(study.path(LABELS))
    grades, samples = standing(labels), samples_of(study, out)
    human = {
        key: float(answer is not None and grades[answer])
        for sample in samples.values()
        for item in sample.items[: sample.labelled(grades)]
        for key, answer in item.episodes.items()
    }
    for message in filter(None, (sample.waiting(grades) for sample in samples.values())):
        say(f"bakeoff: warning: {message}")
    column = pl.Series("human", map(human.get, outcomes.select(tables.KEY).rows()), pl.Float64)
    return outcomes.with_columns(column), len(samples[max(samples)].batches(labels)) or 1
