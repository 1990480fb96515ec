"""Calling a tool on a thread that can be left behind, since Python cannot stop a call that hangs."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from functools import partial
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeVar

from bakeoff.core.errors import BakeoffError
from bakeoff.study.config import Config

T = TypeVar("T")


class Deadline(NamedTuple):
    seconds: float
    tool: str
    question_id: str

    @property
    def missed(self) -> str:
        return (
            f'the tool "{self.tool}" did not return within {self.seconds:g} seconds in question '
            f'"{self.question_id}". That is not scored; mend the tool, or raise tool_timeout in config.yaml'
        )


class SetupDeadline(NamedTuple):
    """For a user's code that runs before and after an episode. A short `episode_timeout` does not hurry it."""

    config: Config
    what: str

    @property
    def seconds(self) -> float:
        return max(self.config.episode_seconds, self.config.tool_timeout)

    @property
    def missed(self) -> str:
        return f"{self.what} did not return within {self.seconds:g} seconds; mend it, or raise episode_timeout"


class Worker:
    """A daemon thread, where those of a ThreadPoolExecutor would keep the process from ending."""

    def __init__(self) -> None:
        self.stuck = False
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        threading.Thread(target=self._serve, daemon=True).start()

    def run(self, function: Callable[[], T], deadline: Deadline | SetupDeadline | None = None) -> T:
        outcome: Future[T] = Future()
        self._jobs.put((function, outcome))
        try:
            # Not `result`, whose TimeoutError may be the function's own.
            outcome.exception(deadline.seconds if deadline else None)
        except TimeoutError:
            assert deadline
            raise BakeoffError(deadline.missed) from None
        finally:
            self.stuck = not outcome.done()
        return outcome.result()

    def stop(self) -> None:
        self._jobs.put(None)

    def _serve(self) -> None:
        while job := self._jobs.get():
            function, outcome = job
            try:
                outcome.set_result(function())
            except BaseException as error:
                outcome.set_exception(error)


def on_new_thread(deadline: SetupDeadline, function: Callable[[], T]) -> T:
    worker = Worker()
    try:
        return worker.run(partial(copy_context().run, function), deadline)
    finally:
        worker.stop()


_idle: list[Worker] = []


def within(deadline: Deadline, function: Callable[[], T]) -> T:
    """For a tool that may run on any thread."""
    try:
        worker = _idle.pop()
    except IndexError:
        worker = Worker()
    try:
        return worker.run(partial(copy_context().run, function), deadline)
    finally:
        if worker.stuck:
            worker.stop()
        else:
            _idle.append(worker)
