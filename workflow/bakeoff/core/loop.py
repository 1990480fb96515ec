"""The one event loop on which all of a user's async code runs, since its clients and locks serve no other."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")

_loops: list[asyncio.AbstractEventLoop] = []
_lock = threading.Lock()


class _Daemons(ThreadPoolExecutor):
    """A daemon thread for each call.

    asyncio's own pool, 6 threads on two cores, would hold back episodes and branches, and a call that hangs in it
    would keep the process from ending.
    """

    def submit(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        outcome: Future[T] = Future()

        def run() -> None:
            if outcome.set_running_or_notify_cancel():
                try:
                    outcome.set_result(function(*args, **kwargs))
                except BaseException as error:
                    outcome.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        return outcome


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        # A coroutine's sys.exit() reaches its caller, and also stops the loop, which others still need.
        with suppress(SystemExit, KeyboardInterrupt):
            loop.run_forever()


def _loop() -> asyncio.AbstractEventLoop:
    with _lock:
        if not _loops:
            _loops.append(loop := asyncio.new_event_loop())
            loop.set_default_executor(_Daemons())
            threading.Thread(target=_serve, args=[loop], daemon=True).start()
        return _loops[0]


def on_a_loop() -> bool:
    """Whether blocking this thread would hold up coroutines."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def on_the_shared_loop() -> bool:
    return on_a_loop() and asyncio.get_running_loop() in _loops


def start_async(coroutine: Coroutine[Any, Any, T]) -> Future[T]:
    """With the caller's context variables."""
    return asyncio.run_coroutine_threadsafe(coroutine, _loop())


def run_async(coroutine: Coroutine[Any, Any, T]) -> T:
    """With the caller's context variables. Not to be called from the loop itself."""
    return start_async(coroutine).result()


def settled(value: T | Awaitable[T]) -> T:
    """What a user's function gives, whether or not it is async."""

    async def result_of(awaitable: Awaitable[T]) -> T:
        return await awaitable

    return run_async(result_of(value)) if inspect.isawaitable(value) else value


class OneTask:
    """Awaits one thing after another in the same task, since an MCP session, for one, closes only where it opened."""

    def __init__(self) -> None:
        self._jobs: asyncio.Queue[tuple[Awaitable[Any], Future[Any]] | None] = asyncio.Queue()
        self._ended: Future[None] | None = None

    def settled(self, value: T | Awaitable[T]) -> T:
        if not inspect.isawaitable(value):
            return value
        outcome: Future[T] = Future()
        self._ended = self._ended or start_async(self._serve())
        _loop().call_soon_threadsafe(self._jobs.put_nowait, (value, outcome))
        ended: Future[Any] = Future()
        # `wait` does not hear of a future that is merely cancelled.
        self._ended.add_done_callback(lambda _: ended.set_result(None))
        wait([outcome, ended], return_when=FIRST_COMPLETED)
        if not outcome.done():
            raise RuntimeError("something that its async code had opened has broken down")
        return outcome.result()

    def stop(self) -> None:
        if self._ended:
            _loop().call_soon_threadsafe(self._jobs.put_nowait, None)

    async def _serve(self) -> None:
        while job := await self._jobs.get():
            awaitable, outcome = job
            try:
                outcome.set_result(await awaitable)
            except (Exception, SystemExit) as error:
                outcome.set_exception(error)
