"""Running the episodes of one design under one condition."""

from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from math import inf
from typing import TypeVar, cast

from bakeoff.core.loop import serialise_parsing
from bakeoff.core.tables import Row
from bakeoff.episodes.clocks import ClockWatch
from bakeoff.episodes.design import Adapter, Job, RunAgain
from bakeoff.episodes.environment import open_environment
from bakeoff.episodes.finished import Finished, KeptEpisodes, finish
from bakeoff.episodes.ledger import Assignment, Key, Ledger
from bakeoff.episodes.progress import FLIGHTS
from bakeoff.episodes.turns import SimulatedUser, converse
from bakeoff.gateway.gateway import USER, Gateway
from bakeoff.gateway.journal import LimitReached
from bakeoff.gateway.retries import Unanswered, give_up
from bakeoff.inputs.prompts import Prompts
from bakeoff.migrations.episodes import may_have_shared_a_store
from bakeoff.study.designs import user_prompt
from bakeoff.tools.calling import CutOff

T = TypeVar("T")

_TRIES = 2


class Runner:
    def __init__(self, job: Job, adapter: Adapter, stamp: Row | None = None) -> None:
        """`stamp` goes into the row of each episode that runs."""
        serialise_parsing()
        study, config = job.setup.study, job.setup.config.under(job.condition)
        self._study, self._journal, self._gateway = study, job.journal, job.gateway
        self._adapter, self._budget, self._stamp = adapter, config.budget, stamp or {}
        self._job, self._kept = job, KeptEpisodes(job)
        self._running = job.setup.files.snapshots.running
        self._user = None
        if USER in job.gateway.connections:
            self._user = SimulatedUser(job.gateway, Prompts({"user": user_prompt(study)}, {}), config.user_turns)

    def run_all(self, episodes: Sequence[Assignment], on_done: Callable[[int], None]) -> list[Finished]:
        """`on_done` hears of each episode, with the tokens that it did not find in the journal.

        An episode that the server's errors keep from finishing is set aside, and tried again after the rest.
        """
        outcomes: dict[Key, Finished | Unanswered] = {}
        set_aside: Counter[Key] = Counter()
        reported: set[Key] = set()
        clocks = ClockWatch(self._job, [self._kept.code, self._kept.user, self._stamp], episodes)

        def run_one(episode: Assignment) -> None:
            try:
                with FLIGHTS.of(episode.question_id):
                    outcomes[episode.key] = self._kept_or_run(episode, clocks)
            except RunAgain:
                outcomes.pop(episode.key, None)
                return
            except Unanswered as error:
                outcomes[episode.key] = error
                set_aside[episode.key] += 1
                if error.outage:
                    raise give_up(_unanswered(outcomes)) from None
                return
            if episode.key not in reported:
                reported.add(episode.key)
                on_done(self._gateway.take_paid(episode.key))

        def is_due(episode: Assignment) -> bool:
            outcome = outcomes.get(episode.key)
            if isinstance(outcome, Unanswered):
                return not outcome.final and set_aside[episode.key] < _TRIES
            return outcome is None or self._is_outdated(outcome)

        while due := list(filter(is_due, episodes)):
            self._journal.hide(self._is_outdated)
            self._gateway.retry_briefly(not outcomes)
            slots = max((one.model.slots for one in self._gateway.of_design), default=0)
            with self._running():
                try:
                    side_by_side(self._gateway, run_one, due, slots)
                except LimitReached:
                    self._journal.sync()
                    raise
        if unanswered := _unanswered(outcomes):
            raise give_up(unanswered)
        self._gateway.confirm()
        self._journal.sync()
        return [self._named_and_dated(cast(Finished, outcomes[episode.key])) for episode in episodes]

    def _is_outdated(self, value: object) -> bool:
        """Whether it is an episode that ended on an error which has since gone away, or is declared no more."""
        return isinstance(value, dict) and not self._gateway.still_count(value.get("model_calls", ()))

    def _named_and_dated(self, finished: Finished) -> Finished:
        """Here and not in the ledger, so that it also reaches an episode that the journal holds whole."""
        for call in finished["model_calls"]:
            call["model"] = self._gateway.connection_of(call).name
        day = self._journal.last_day(call.get("journal_key", "") for call in finished["model_calls"])
        finished["episodes"] = [row | {"date": day} for row in finished["episodes"]]
        return finished

    def run(self, episode: Assignment, watch: Callable[[Row], None] | None = None) -> Finished:
        """In a fresh environment, even if the journal holds the episode whole."""
        with suppress(RunAgain), self._running(), open_environment(self._study, episode.question) as environment:
            return self._run_in(Ledger(episode, self._budget, watch, environment))
        return self.run(episode, watch)

    def _kept_or_run(self, episode: Assignment, clocks: ClockWatch) -> Finished:
        """An episode with an environment is kept whole, since running it again would run its tools again."""
        key, finished = self._kept.find(episode)
        if finished and self._still_counts(finished):
            return finished
        with open_environment(self._study, episode.question, self._kept.effects(key, episode)) as environment:
            if environment and not environment.replayable:
                # Once it has touched something real, the limit no longer stops it.
                self._gateway.check_limit()
            ledger = Ledger(episode, self._budget, None, environment)
            finished = self._run_in(ledger)
            if ledger.owner.abandoned and not ledger.irreversible:
                finished["timed_out_after"] = self._study.config.episode_seconds
            # Before the close, which may fail.
            if self._study.has_environment or not ledger.repeats:
                self._kept.keep(key, finished)
                self._gateway.withdraw_too(key, episode.question_id)
                self._journal.sync()
        clocks.compare(episode, finished)
        return finished

    def _still_counts(self, kept: Finished) -> bool:
        """Not one that now has more time, nor one that may have seen what other episodes wrote."""
        if kept.get("timed_out_after", inf) < self._study.config.episode_seconds:
            return False
        return self._study.has_environment or not (may_have_shared_a_store(kept) and self._adapter.has_store())

    def _run_in(self, ledger: Ledger) -> Finished:
        episode, environment = ledger.episode, ledger.environment
        tools = list(environment.tools.values()) if environment else []
        outline = self._adapter.prepare(tools)
        try:
            status = converse(self._adapter, ledger, tools, self._user, self._study.config.episode_seconds)
        finally:
            self._gateway.leave(episode.key)
        return finish(ledger, status, self._journal, outline, self._stamp, self._kept.code)


def side_by_side(gateway: Gateway, run: Callable[[T], None], work: Sequence[T], slots: int) -> None:
    """The first failure, or a signal, stops new calls; those in flight still finish and reach the journal.

    The limit cancels nothing: each episode meets it by itself, but for one that must not be left half done.
    """
    failures: list[Exception] = []

    def guarded(one: T) -> None:
        try:
            if not failures:
                run(one)
        except (LimitReached, CutOff) as error:
            failures.append(error)
        except Exception as error:
            failures.append(error)
            gateway.cancel()

    # Twice the slots, so that a request is ready whenever a slot comes free.
    with ThreadPoolExecutor(2 * slots or 1) as pool:
        try:
            list(pool.map(guarded, work))
        except BaseException:
            gateway.cancel()
            pool.shutdown(wait=False, cancel_futures=True)
            raise
    if others := [error for error in failures if not isinstance(error, LimitReached)]:
        raise others[0]
    if failures:
        gateway.confirm()
        raise failures[0]


def _unanswered(outcomes: dict[Key, Finished | Unanswered]) -> list[Unanswered]:
    """From a copy, since other threads may still be adding to it."""
    return [outcome for outcome in outcomes.copy().values() if isinstance(outcome, Unanswered)]
