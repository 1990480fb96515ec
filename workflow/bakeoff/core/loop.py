"""The one event loop on which all of a user's async code runs, since its clients and locks serve no other."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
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

    async def wait(awaitable: Awaitable[T]) -> T:
        return await awaitable

    return run_async(wait(value)) if inspect.isawaitable(value) else value
