"""An episode's own environment, from its opening to its close."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import deepcopy
from typing import Any, TypeVar

from bakeoff.core.errors import BakeoffError
from bakeoff.core.records import as_json
from bakeoff.core.task import Environment, Question
from bakeoff.core.tool import Tool, ToolResult, by_name
from bakeoff.episodes.deadline import Deadline, Worker, within
from bakeoff.study.folder import Study

T = TypeVar("T")

_USED = "_bakeoff_has_opened_it"


class _Thread:
    """An environment's code runs on one thread of its own, since a connection to SQLite, for one, serves no other."""

    def __init__(self, study: Study, question_id: str) -> None:
        self._study, self._question_id, self.worker = study, question_id, Worker()

    def run(self, function: Callable[[], T], tool: str | None = None) -> T:
        """A call to a tool has a deadline."""
        deadline = Deadline(self._study.config.tool_timeout, tool, self._question_id) if tool else None
        with self._study.plugin.locating_errors():
            return self.worker.run(function, deadline)

    def close(self, environment: Environment) -> None:
        """Where a tool hangs, another thread tries for a moment, since closing may be what ends a real process."""
        if not self.worker.stuck:
            self.run(environment.close)
            return
        with suppress(Exception):
            within(Deadline(min(self._study.config.tool_timeout, 10), "close", self._question_id), environment.close)


class OpenEnvironment:
    def __init__(self, study: Study, environment: Environment, thread: _Thread) -> None:
        self._file, self._environment, self.run = study.plugin.file, environment, thread.run
        self.used = False
        guard = study.plugin.locating_errors
        self.tools = by_name(self.run(lambda: [Tool.of(tool, guard) for tool in environment.tools()]))
        self.replayable = bool(environment.replayable) and all(tool.deterministic for tool in self.tools.values())

    def call(self, name: str, args: Mapping[str, Any]) -> ToolResult:
        self.used = True
        return self.run(lambda: self.tools[name](args), name)

    def state(self) -> str:
        """As JSON, so that a later call cannot change what was recorded."""
        state = self.run(self._environment.state)
        try:
            return as_json(state)
        except ValueError as error:
            raise BakeoffError(f"{self._file}: state() should return a JSON value: {error}") from None


@contextmanager
def open_environment(study: Study, question: Question) -> Iterator[OpenEnvironment | None]:
    if not study.has_environment:
        yield None
        return
    thread = _Thread(study, question.id)
    try:
        environment = _checked(study, thread.run(lambda: study.task.environment(deepcopy(question))))
        try:
            yield OpenEnvironment(study, environment, thread)
        except BaseException:
            # The first failure is the one to report.
            with suppress(BakeoffError):
                thread.close(environment)
            raise
        thread.close(environment)
    finally:
        thread.worker.stop()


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
