"""Running the episodes of one design under one condition."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

from bakeoff.core.tables import Row
from bakeoff.core.task import Question
from bakeoff.episodes.assembly import Assembly
from bakeoff.episodes.connection import Connection
from bakeoff.episodes.conversation import converse
from bakeoff.episodes.environment import OpenEnvironment, open_environment
from bakeoff.episodes.finished import Finished, KeptEpisodes, finish, journal_key
from bakeoff.episodes.journal import Journal
from bakeoff.episodes.ledger import CURRENT, Assignment, Ledger
from bakeoff.episodes.templates import Prompts
from bakeoff.episodes.threads import serialise_parsing
from bakeoff.episodes.user import SimulatedUser
from bakeoff.models.client import ModelCard
from bakeoff.models.identity import identify
from bakeoff.study.designs import user_prompt
from bakeoff.study.setup import Setup, ran_with


class Runner:
    def __init__(
        self,
        setup: Setup,
        design: str,
        condition: str,
        card: ModelCard | None,
        questions: Sequence[Question],
        stamp: Row | None = None,
    ) -> None:
        """`card` is None for a design that calls no model. `stamp` goes into the row of each episode that runs."""
        self._stamp = stamp or {}
        serialise_parsing()
        study, config = setup.study, setup.config.under(condition)
        self._study, self._entry, self._budget = study, setup.entries[design], config.budget
        self._journal = Journal(study.journal / "calls" / condition / design, {question.id for question in questions})
        self._kept = KeptEpisodes(self._journal, study.folder)
        self._agent = Connection(study, config.model, card, self._journal) if card else None
        self._user = None
        if any(question.persona for question in questions):
            model = study.config.changed_model(study.config.user_model)
            connection = Connection(study, model, identify(study, model), self._journal)
            self._user = SimulatedUser(connection, Prompts({"user": user_prompt(study)}, {}), config.user_turns)
        self._connections = [found for found in (self._agent, self._user and self._user.connection) if found]
        self.assembly = Assembly(study, self._entry, condition, self._journal, self._agent)

        settings = setup.condition(condition, asdict(card) if card else None)
        self._ran_with = ran_with(setup.design(design), setup.tools, settings, study.extended.protocol())
        self._with_user = [setup.user, self._user.connection.card.digest] if self._user else None
        # A fix to a question's gold or labels undoes no episode, unless the environment may have read them.
        fields = ["gold", "type", "language", "item_id"]
        self._read = ["data", *filter(setup.running_code.mentions, fields)] if study.has_environment else []

    def run_all(self, episodes: Sequence[Assignment], on_done: Callable[[int], None]) -> list[Finished]:
        """`on_done` hears of each episode, with the tokens that it did not find in the journal.

        The first failure, or a signal, stops new calls; those in flight still finish and reach the journal.
        """
        failures: list[Exception] = []

        def run_one(episode: Assignment) -> Finished | None:
            if failures:
                return None
            try:
                finished = self._kept_or_run(episode)
            except Exception as error:
                failures.append(error)
                self._cancel()
                return None
            on_done(sum(connection.paid.pop(episode.key, 0) for connection in self._connections))
            return finished

        # Twice the slots, so that a request is ready whenever a slot comes free.
        with ThreadPoolExecutor(2 * self._agent.model.slots if self._agent else 1) as pool:
            try:
                finished = [done for done in pool.map(run_one, episodes) if done]
            except BaseException:
                self._cancel()
                pool.shutdown(wait=False, cancel_futures=True)
                raise
        if failures:
            raise failures[0]
        for connection in self._connections:
            connection.confirm()
        self._journal.sync()
        return finished

    def run(self, episode: Assignment, watch: Callable[[Row], None] | None = None) -> Finished:
        """In a fresh environment, even if the journal holds the episode whole."""
        with open_environment(self._study, episode.question) as environment:
            return self._run_in(environment, episode, watch)

    def _kept_or_run(self, episode: Assignment) -> Finished:
        """An episode with an environment is kept whole, since running it again would run its tools again."""
        user = self._with_user if episode.question.persona else None
        key, finished = self._kept.find(journal_key(episode, [self._ran_with, user], self._read))
        if finished:
            return finished
        with open_environment(self._study, episode.question) as environment:
            finished = self._run_in(environment, episode)
            # Before the close, which may fail.
            if self._study.has_environment:
                self._kept.keep(key, finished)
                for connection in self._connections:
                    connection.withdraw_too(key, episode.question_id)
                self._journal.sync()
        return finished

    def _run_in(
        self, environment: OpenEnvironment | None, episode: Assignment, watch: Callable[[Row], None] | None = None
    ) -> Finished:
        built = self.assembly.graph_for(environment.tools.values() if environment else ())
        ledger = Ledger(episode, self._budget, watch, environment)
        token = CURRENT.set(ledger)
        try:
            with self._entry.plugin.locating_errors():
                status = converse(built.graph, ledger, self._user)
        except Exception as error:
            # A design's own handling of an outage may fail in turn; the outage is the cause.
            raise ledger.fatal or error from None
        finally:
            CURRENT.reset(token)
            for connection in self._connections:
                connection.leave(episode)
        return finish(ledger, status, self._journal, built.outline, self._stamp)

    def _cancel(self) -> None:
        for connection in self._connections:
            connection.cancelled.set()
