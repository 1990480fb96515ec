"""Finding the requests of an episode that was kept whole before requests were recorded.

The design's graph runs again on the recorded replies and results. No server is asked and no tool runs.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any
from uuid import UUID

from bakeoff.core.tables import Row
from bakeoff.core.task import Environment, Question
from bakeoff.episodes.assembly import Assembly, Built
from bakeoff.episodes.conversation import converse
from bakeoff.episodes.environment import open_environment
from bakeoff.episodes.finished import Finished
from bakeoff.episodes.ledger import Assignment, Ledger
from bakeoff.episodes.recording import NotRecorded, Recording
from bakeoff.episodes.requests import SentMessage, request_rows
from bakeoff.episodes.watcher import Watcher
from bakeoff.study.config import Budget
from bakeoff.study.designs import Entry
from bakeoff.study.folder import Study
from bakeoff.tools.kinds import as_tools
from bakeoff.tools.offered import DesignTools
from bakeoff.tools.tool import Tool


class _NothingOfItsOwn(Watcher):
    """A model or tool of the design's own is real, so the graph goes no further."""

    def on_other_model(self, run_id: UUID) -> None:
        self._stop()

    def on_own_tool(self, run_id: UUID, name: str, args: dict[str, Any]) -> None:
        self._stop()

    def _stop(self) -> None:
        self._ledger.fatal = self._ledger.fatal or NotRecorded()
        raise self._ledger.fatal


class Recovery:
    def __init__(self, study: Study, entry: Entry, assembly: Assembly, budget: Budget) -> None:
        self._study, self._entry, self._assembly, self._budget = study, entry, assembly, budget

    def requests(self, episode: Assignment, kept: Finished) -> list[Row]:
        """Of the calls whose request is certain. The episode stands without them, so no failure here stops a job."""
        calls = kept["model_calls"]
        sent: dict[int, list[SentMessage]] = {}
        # Without keys nothing shows what a user's design wrote, such as the date. A built-in one has a version.
        if calls and (Recording(calls, ()).has_keys or self._entry.plugin.built_in):
            for tools in self._environment_tools(episode.question, kept):
                with suppress(Exception):
                    sent |= self._run_again(self._assembly.graph_for(tools), episode, kept)
                if len(sent) == len(calls):
                    break
        return request_rows(episode.key._asdict(), sent)

    def _environment_tools(self, question: Question, kept: Finished) -> list[list[Tool]]:
        """What may have been offered. Even opening an environment that touches something real can change that thing.

        So each class of environment that the task names is asked for its tools, without running its `__init__`.
        """
        study, found = self._study, []
        if not any(turn.get("replayable") is False for turn in kept["turns"]):
            with suppress(Exception), open_environment(study, question) as environment:
                found.append(list(environment.tools.values()) if environment else [])
        else:
            for named in list(type(study.task).environment.__globals__.values()):
                if isinstance(named, type) and issubclass(named, Environment):
                    with suppress(Exception):
                        tools = as_tools(object.__new__(named).tools(), study.plugin.locating_errors)
                        # The toolbox would open environments in search of a tool that is missing.
                        if not DesignTools(study, self._entry.design).unknown(tools):
                            found.append(list(tools))
        return found

    def _run_again(self, built: Built, episode: Assignment, kept: Finished) -> dict[int, list[SentMessage]]:
        # What the graph wrote to a store, later episodes would find there.
        if built.agent.stores:
            return {}
        recording = Recording(kept["model_calls"], kept["tool_calls"])
        if not recording.has_keys:
            built = built._replace(begun_serially=[episode.question_id])
        later_turns = [turn["user"] for turn in kept["turns"][1:]]
        question = replace(episode.question, turns=later_turns, persona=None)
        ledger = Ledger(replace(episode, question=question), self._budget, recording=recording)
        status = None
        with suppress(Exception):
            status = converse(built, ledger, None, _NothingOfItsOwn)
        recorded = sorted([*kept["model_calls"], *kept["tool_calls"]], key=lambda call: call["step"])
        alike = status == kept["episodes"][0]["status"] and _course(ledger.calls) == _course(recorded)
        if not (recording.has_keys or alike):
            return {}
        return {recording.steps[call["journal_key"]]: call["sent"] for call in ledger.calls if "sent" in call}


def _course(calls: Sequence[Row]) -> list[tuple[Any, ...]]:
    return [(call["node"], call.get("tool"), call.get("args")) for call in calls]
