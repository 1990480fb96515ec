"""The calls that an agent makes at import, as to build an index. A team pays for them once, and not for each question.

Every import has the same keys in the journal, so only the first is paid for. It counts towards the study's `limit`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import Context

from bakeoff.core.task import Question
from bakeoff.episodes.design import Job
from bakeoff.episodes.ledger import LANE, Assignment, Ledger
from bakeoff.gateway.messages import Reply, Request
from bakeoff.gateway.slots import Slots
from bakeoff.study.config import Budget

_IMPORT = Question("(import)", "(import)")
_NO_BUDGET = Budget(tokens=10**15, calls=10**15)


def _assignment(job: Job) -> Assignment:
    return Assignment.of(_IMPORT, job.condition, job.entry.design.name, 0, job.setup.config.seed)


@contextmanager
def first_import(job: Job) -> Iterator[None]:
    """Held around a job's first import. Jobs take turns, so that each finds what the one before it has paid for."""
    key = _assignment(job).key
    turns = Slots(job.setup.study.journal / "slots" / f"import-{key.condition}-{key.design}", 1)
    try:
        with turns.hold(key):
            job.journal.read([_IMPORT.id])
            yield
    finally:
        turns.leave(key)


class StartUp:
    """One import, with a ledger that belongs to no episode."""

    def __init__(self, job: Job) -> None:
        self._job, self._ledger = job, Ledger(_assignment(job), _NO_BUDGET)

    def complete(self, asked: Request) -> Reply:
        gateway, ledger = self._job.gateway, self._ledger

        def run() -> Reply:
            LANE.set(ledger.root)
            try:
                with ledger.running(ledger.branch(by_arrival=True)):
                    return gateway.complete(ledger, gateway.for_agent(ledger, asked, ledger.episode.seed))
            finally:
                gateway.leave(ledger.key)

        return Context().run(run)
