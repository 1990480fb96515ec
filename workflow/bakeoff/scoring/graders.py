"""The models that grade: the judge, and a scorer's `models`. Their calls take the gateway's way, as a design's do.

The journal knows such a call by what was asked, and not by the episode. So answers that are alike get one grade, and a
grade is paid for once, whichever questions and designs the study gains or loses.
"""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextvars import copy_context
from functools import cached_property, partial
from typing import Any

import polars as pl

from bakeoff.core.bundle import PACKAGE
from bakeoff.core.errors import EpisodeOver, say
from bakeoff.core.files import hash_value
from bakeoff.core.records import Records
from bakeoff.core.tables import GRADING_CALLS, SEVERAL, Row
from bakeoff.core.task import Question
from bakeoff.episodes.ledger import CURRENT, LANE, Assignment, Key, Ledger, current, seed_of
from bakeoff.episodes.runner import side_by_side
from bakeoff.gateway.cards import size_managed_server
from bakeoff.gateway.episode import Episode
from bakeoff.gateway.gateway import Cards, Connection, Gateway
from bakeoff.gateway.journal import Account, Journal, Spending
from bakeoff.gateway.json_protocol import JsonProtocol
from bakeoff.gateway.messages import Reply, Request
from bakeoff.gateway.retries import Unanswered, give_up
from bakeoff.inputs.prompts import Prompts
from bakeoff.scoring.judge import material, read_grade, request_for
from bakeoff.scoring.scorers import Grading, not_graded
from bakeoff.study.config import BASE, Budget
from bakeoff.study.folder import Study
from bakeoff.study.prices import call_money

# Only `limit` bounds grading.
_NO_BUDGET = Budget(tokens=10**12, calls=10**9)
_PAUSE = 30.0
"""Seconds between lines of progress."""


class _GradingLedger(Ledger):
    def journal_key(self, request: object) -> str:
        """A scorer that asks the same thing twice, as for a vote, still gets two replies."""
        content = hash_value(request)
        return hash_value([content, self._count(content)])


class _SharedConnection(Connection):
    """Of two gradings that ask the same thing at once, the second waits, and finds the reply in the journal."""

    def __init__(self, *given: Any) -> None:
        super().__init__(*given)
        self._asking: dict[str, threading.Lock] = {}

    def reply(self, episode: Episode, request: Request) -> tuple[Reply, str]:
        with self._asking.setdefault(hash_value(request.content()), threading.Lock()):
            return super().reply(episode, request)


class GradingModels:
    """The `Graders` of scorers.py."""

    def __init__(self, study: Study, cards: Cards) -> None:
        self._study, self._seed = study, seed_of(study.config.seed)
        self._calls: dict[str, Row] = {}
        journal, spending = Journal(study.journal / "grades", None), Spending(study)
        size_managed_server(study)
        self._names = {one.key: study.model_name(one.model) for one in study.graders}
        # Calls go by the key, since two entries of one name may have different prices.
        connections = {
            one.key: _SharedConnection(study, one, cards(one), journal, one.key, Account(spending, BASE, one))
            for one in study.graders
        }
        prompts = Prompts({"json_protocol": PACKAGE / "gateway" / "json_protocol.md"}, {})
        self._gateway = Gateway(None, connections, JsonProtocol(prompts, None))

    @cached_property
    def models(self) -> Mapping[str, Any]:
        from bakeoff.designs.graph.chat_model import MeteredModel

        return {name: MeteredModel.of(self._gateway, one, {}) for name, one in self._study.scorer_models.items()}

    def judge_all(self, records: Records) -> list[Row]:
        shown: list[str | None] = []
        questions: dict[str, Question] = {}
        for question, episode in records.each(with_calls=False):
            shown.append(text := material(question, episode) if episode.status == "answered" else None)
            if text:
                questions.setdefault(text, question)
        # A question's answers follow each other, so that the server finds the start of each prompt in its cache.
        texts = sorted(questions)
        given = self.grade_all([(questions[text], partial(self._judge, text)) for text in texts])
        grades = dict(zip(texts, given, strict=True))
        return [grades[text] if text else {"correct": False} for text in shown]

    def _judge(self, shown: str) -> Row:
        judge = self._study.config.judge_model
        assert judge
        return read_grade(self._gateway.complete(current(), request_for(shown, self._study.rubric, judge, self._seed)))

    def grade_all(self, gradings: Sequence[Grading]) -> list[Row]:
        """One that the server's errors keep from finishing is tried again after the rest.

        If it fails again the job stops, since an outage says nothing about an answer.
        """
        done: dict[int, tuple[Row, list[Row]]] = {}
        unanswered: dict[int, Unanswered] = {}
        told = time.monotonic()

        def grade(number: int) -> None:
            nonlocal told
            if time.monotonic() - told >= _PAUSE:
                told = time.monotonic()
                say(f"bakeoff: {len(done)}/{len(gradings)} answers graded")
            try:
                done[number] = copy_context().run(self._grade, number, *gradings[number])
                unanswered.pop(number, None)
            except Unanswered as error:
                unanswered[number] = error
                if error.outage:
                    raise give_up(list(unanswered.copy().values())) from None

        for is_first in (True, False):
            self._gateway.retry_briefly(is_first)
            due = [number for number in range(len(gradings)) if number not in done]
            side_by_side(self._gateway, grade, due, max(one.model.slots for one in self._study.graders))
        if unanswered:
            raise give_up(list(unanswered.values()))
        self._gateway.confirm()
        for number, (question, _) in enumerate(gradings):
            for call in done[number][1]:
                self._calls.setdefault(
                    call["journal_key"], call | {"split": question.split, "question_id": question.id}
                )
        return [done[number][0] for number in range(len(gradings))]

    def _grade(self, number: int, question: Question, work: Callable[[], Row]) -> tuple[Row, list[Row]]:
        """The metrics, and the calls that led to them."""
        key = Key(question.split or "test", BASE, "", question.id, number)
        ledger = _GradingLedger(Assignment(key, question, self._seed), _NO_BUDGET)
        CURRENT.set(ledger)
        LANE.set(ledger.root)
        try:
            metrics = work()
        except EpisodeOver as over:
            metrics = not_graded(over)
        finally:
            self._gateway.leave(key)
            # A scorer's own `except` must not turn an outage or the limit into a grade.
            if ledger.fatal:
                raise ledger.fatal from None
        calls = [call for call in ledger.calls if "tool" not in call]
        names = sorted({self._names[call["model"]] for call in calls})
        return metrics | {"graded_by": SEVERAL.join(names) or None}, calls

    def calls(self) -> pl.DataFrame:
        in_dollars, rows = self._study.config.in_dollars, self._calls.values()
        return pl.concat(
            GRADING_CALLS.from_rows(row for row in rows if row["model"] == one.key).with_columns(
                model=pl.lit(self._names[one.key]), money=call_money(one.prices, in_dollars)
            )
            for one in self._study.graders
        )
