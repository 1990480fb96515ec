"""An episode's own environment, from its opening to its close."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from copy import deepcopy
from typing import Any, TypeVar

from bakeoff.core.errors import BakeoffError
from bakeoff.core.records import as_json
from bakeoff.core.task import Environment, Question
from bakeoff.core.tool import Tool, ToolResult, by_name
from bakeoff.study.folder import Study

T = TypeVar("T")

_USED = "_bakeoff_has_opened_it"


class OpenEnvironment:
    def __init__(self, study: Study, environment: Environment, run: Callable[[Callable[[], Any]], Any]) -> None:
        self._file, self._environment, self.run = study.plugin.file, environment, run
        self.tools = by_name(run(lambda: [Tool.of(tool, study.plugin.locating_errors) for tool in environment.tools()]))
        self.replayable = bool(environment.replayable) and all(tool.deterministic for tool in self.tools.values())

    def call(self, name: str, args: Mapping[str, Any]) -> ToolResult:
        result: ToolResult = self.run(lambda: self.tools[name](args))
        return result

    def state(self) -> str:
        """As JSON, so that a later call cannot change what was recorded."""
        state = self.run(self._environment.state)
        try:
            return as_json(state)
        except ValueError as error:
            raise BakeoffError(f"{self._file}: state() should return a JSON value: {error}") from None


@contextmanager
def open_environment(study: Study, question: Question) -> Iterator[OpenEnvironment | None]:
    """Its code runs on one thread of its own, since a connection to SQLite, for one, serves no other."""
    if not study.has_environment:
        yield None
        return
    with ThreadPoolExecutor(1) as thread:

        def run(function: Callable[[], T]) -> T:
            with study.plugin.locating_errors():
                return thread.submit(function).result()

        environment = run(lambda: study.task.environment(deepcopy(question)))
        environment = _checked(study, environment)
        try:
            yield OpenEnvironment(study, environment, run)
        except BaseException:
            # The first failure is the one to report.
            with suppress(BakeoffError):
                run(environment.close)
            raise
        run(environment.close)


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
