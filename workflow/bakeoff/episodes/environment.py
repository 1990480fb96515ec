"""An episode's own environment, from its opening to its close."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import copy_context
from copy import deepcopy
from typing import Any, TypeVar

from bakeoff.core.errors import BakeoffError
from bakeoff.core.loop import OneTask
from bakeoff.core.records import as_json
from bakeoff.core.task import Environment, Question
from bakeoff.study.folder import Study
from bakeoff.tools.calling import Deadline, Effects, SetupDeadline, Worker, load_result, store_result, within
from bakeoff.tools.kinds import as_tools
from bakeoff.tools.tool import ToolResult, by_name, graph_signals

T = TypeVar("T")

_USED = "_bakeoff_has_opened_it"


def _in_callers_context(function: Callable[[], T]) -> Callable[[], T]:
    """Its variables, by which `interrupt()` finds its graph and a store its episode, go over the thread's own."""
    context = copy_context()

    def in_context() -> T:
        tokens = [variable.set(value) for variable, value in context.items()]
        try:
            return function()
        finally:
            for token in tokens:
                token.var.reset(token)

    return in_context


class _Thread:
    """An environment's code runs on one thread of its own, since a connection to SQLite, for one, serves no other."""

    def __init__(self, study: Study, question_id: str) -> None:
        self._study, self._question_id, self.worker = study, question_id, Worker()
        self._task = OneTask()

    def run(self, function: Callable[[], T]) -> T:
        deadline = SetupDeadline(self._study.config, f'the environment of question "{self._question_id}"')
        with self._study.plugin.locating_errors():
            return self.worker.run(lambda: self._task.settled(function()), deadline)

    def stop(self) -> None:
        self.worker.stop()
        self._task.stop()

    def call(self, tool: str, function: Callable[[], ToolResult]) -> ToolResult:
        deadline = Deadline(self._study.config.tool_timeout, tool, self._question_id)
        return self.worker.run(_in_callers_context(function), deadline)

    def close(self, environment: Environment) -> None:
        """Where a tool hangs, another thread tries for a moment, since closing may be what ends a real process."""
        if not self.worker.stuck:
            self.run(environment.close)
            return
        with suppress(Exception):
            deadline = Deadline(min(self._study.config.tool_timeout, 10), "close", self._question_id)
            close: Callable[[], object] = environment.close
            within(deadline, lambda: self._task.settled(close()))


class OpenEnvironment:
    def __init__(self, study: Study, environment: Environment, thread: _Thread, effects: Effects | None) -> None:
        self._file, self._environment, self._thread = study.plugin.file, environment, thread
        self.used = False
        given = thread.run(environment.tools)
        self.tools = by_name(thread.run(lambda: as_tools(given, study.plugin.locating_errors)))
        safe = bool(environment.replayable) and all(tool.deterministic is not False for tool in self.tools.values())
        for tool in self.tools.values():
            tool.deterministic = safe
        self.replayable: bool | None = safe
        """False where it may touch something real. None once a call has needed the graph, which replay lacks."""
        self._effects = None if safe else effects

    def timed_call(
        self, name: str, args: Mapping[str, Any], supplied: Mapping[str, Any], call_id: str | None
    ) -> tuple[ToolResult, float]:
        """With its seconds. Where it is not replayable, a call that an earlier try made is not made again."""
        made: list[tuple[ToolResult, float]] = []

        def make() -> dict[str, Any] | None:
            began = time.perf_counter()
            result = self.call(name, args, supplied, call_id)
            made.append((result, seconds := time.perf_counter() - began))
            stored = self._effects and not self.tools[name].needs_graph and store_result(result)
            return stored | {"seconds": seconds, "state": self.state()} if stored else None

        if not self._effects:
            make()
        elif earlier := self._effects.once([name, args], make):
            self.used = True
            return load_result(earlier), earlier["seconds"]
        return made[0]

    def call(
        self, name: str, args: Mapping[str, Any], supplied: Mapping[str, Any] = {}, call_id: str | None = None
    ) -> ToolResult:
        self.used, tool = True, self.tools[name]
        alone = not tool.needs_graph
        try:
            return self._thread.call(name, lambda: tool(args, supplied, call_id))
        except graph_signals():
            # What it did before the interrupt is in no record.
            alone = False
            raise
        finally:
            if self.replayable and not alone:
                self.replayable = None

    def state(self) -> str:
        """As JSON, so that a later call cannot change what was recorded."""
        if self._effects and self._effects.resumed:
            return str(self._effects.resumed["state"])
        state = self._thread.run(_in_callers_context(self._environment.state))
        try:
            return as_json(state)
        except ValueError as error:
            raise BakeoffError(f"{self._file}: state() should return a JSON value: {error}") from None


@contextmanager
def open_environment(
    study: Study, question: Question, effects: Effects | None = None
) -> Iterator[OpenEnvironment | None]:
    if not study.has_environment:
        yield None
        return
    thread = _Thread(study, question.id)
    try:
        environment = _checked(study, thread.run(lambda: study.task.environment(deepcopy(question))))
        try:
            yield OpenEnvironment(study, environment, thread, effects)
        except BaseException:
            # The first failure is the one to report.
            with suppress(BakeoffError):
                thread.close(environment)
            raise
        thread.close(environment)
    finally:
        thread.stop()


def _checked(study: Study, environment: object) -> Environment:
    where = f"{study.plugin.file}: environment() should return"
    if not isinstance(environment, Environment):
        raise BakeoffError(f"{where} a bakeoff.Environment, but returned {environment!r:.60}")
    if hidden := [name for name in ("tools", "state", "close") if not callable(getattr(environment, name))]:
        raise BakeoffError(
            f"{study.plugin.file}: the attribute `{hidden[0]}` hides the method {hidden[0]}(); rename it"
        )
    mark = object()
    if vars(environment).setdefault(_USED, mark) is not mark:
        raise BakeoffError(f"{where} a fresh one at each call, or episodes see each other's writes")
    return environment
