"""The threads and the one event loop on which a user's code runs, and leaving them behind when an episode times out.

All async code shares the loop, since its clients and locks serve no other. So the loop knows whose code it is running:
an episode that blocks it costs the others no time.
"""

import ast
import asyncio
import concurrent.futures.thread
import ctypes
import functools
import inspect
import sys
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from contextvars import Context, ContextVar, copy_context
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")

_loops: list["_Loop"] = []
_lock = threading.Lock()
# Longer than any step of a coroutine that does not block.
_BLOCKING = 0.1
LOOP_THREAD = "bakeoff's event loop"
LEFT_BEHIND = threading.Event()
"""Set once this process has abandoned an episode."""


class Abandoned(BaseException):
    """Raised in code whose episode has ended without it. No `except Exception` catches it."""


@dataclass(eq=False)
class Owner:
    """The threads and tasks of one episode."""

    held_up: Callable[[float], None]
    """Hears, in a coroutine's context, how long it has just had to wait for other owners."""
    abandoned: bool = False
    awaits: bool = False
    on_the_loop: float = 0.0
    """The seconds for which it has had the loop."""
    threads: set[threading.Thread] = field(default_factory=set)
    _tasks: set[asyncio.Task[Any]] = field(default_factory=set)

    def check(self) -> None:
        if self.abandoned:
            raise Abandoned

    async def as_task(self, coroutine: Coroutine[Any, Any, T]) -> T:
        """Only these are cancelled. Another task that began in its context may be a session that others use."""
        task = asyncio.current_task()
        assert task
        self._tasks.add(task)
        try:
            if self.abandoned:
                task.cancel()
            return await coroutine
        finally:
            self._tasks.discard(task)

    def is_held_up(self) -> bool:
        return self.awaits and _loop().holder[0] not in (self, None)

    def stop(self) -> None:
        """As far as Python allows: a thread that sleeps, or is in compiled code, hears of it when it comes back."""
        LEFT_BEHIND.set()
        with _lock:
            for thread in self.threads:
                _interrupt(thread)
        if tasks := list(self._tasks):
            loop, free = _loop(), threading.Event()
            for task in tasks:
                loop.call_soon_threadsafe(task.cancel, context=Context())
            loop.call_soon_threadsafe(free.set, context=Context())
            while not free.wait(_BLOCKING):
                loop.take_from(self)
        # Python would wait at its exit for every thread of a pool, also for a daemon.
        pooled: Any = concurrent.futures.thread._threads_queues
        for thread in [thread for thread in list(pooled) if thread.daemon]:
            pooled.pop(thread, None)


OWNER: ContextVar[Owner | None] = ContextVar("owner", default=None)


def _interrupt(thread: threading.Thread) -> None:
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(Abandoned))


@contextmanager
def owned_thread() -> Iterator[None]:
    """For a thread that serves nothing else."""
    threads = owner.threads if (owner := OWNER.get()) else set()
    with _lock:
        threads.add(threading.current_thread())
    try:
        yield
    finally:
        with _lock:
            threads.discard(threading.current_thread())


class _Daemons(ThreadPoolExecutor):
    """A daemon thread for each call.

    asyncio's own pool, 6 threads on two cores, would hold back episodes and branches, and a call that hangs in it
    would keep the process from ending.
    """

    def submit(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return start_thread(partial(function, *args, **kwargs))


def start_thread(function: Callable[[], T], outcome: Future[T] | None = None) -> Future[T]:
    """A daemon, with the caller's context variables. It cannot be cancelled."""
    outcome = outcome or Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            with owned_thread():
                result = function()
        except BaseException as error:
            outcome.set_exception(error)
        else:
            outcome.set_result(result)

    threading.Thread(target=copy_context().run, args=[run], daemon=True).start()
    return outcome


class _Loop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        super().__init__()
        self.holder: tuple[Owner | None, float] = (None, 0.0)
        """Whose callback is running, and since when."""
        self._owners_seconds = 0.0
        self._handing_over = threading.Lock()
        self.set_default_executor(_Daemons())
        self._start()

    def _start(self) -> None:
        self._thread = threading.Thread(target=self._serve, name=LOOP_THREAD, daemon=True)
        self._thread.start()

    def _serve(self) -> None:
        while True:
            # A coroutine's sys.exit() reaches its caller, and also stops the loop, which others still need.
            with suppress(SystemExit, KeyboardInterrupt):
                self.run_forever()

    def call_soon(self, callback: Any, *args: Any, context: Context | None = None) -> asyncio.Handle:  # type: ignore[override]
        return super().call_soon(self._watched(callback, self.time(), context), *args, context=context)

    def call_soon_threadsafe(self, callback: Any, *args: Any, context: Context | None = None) -> asyncio.Handle:  # type: ignore[override]
        return super().call_soon_threadsafe(self._watched(callback, self.time(), context), *args, context=context)

    def call_at(self, when: float, callback: Any, *args: Any, context: Context | None = None) -> asyncio.TimerHandle:  # type: ignore[override]
        return super().call_at(when, self._watched(callback, when, context), *args, context=context)

    def _watched(self, callback: Any, due: float, context: Context | None) -> Any:
        if (owner := OWNER.get() if context is None else context.get(OWNER)) is None:
            return callback
        owner.awaits, others_before = True, self._owners_seconds - owner.on_the_loop

        def run(*args: Any) -> None:
            began = self.time()
            waited = min(began - due, self._owners_seconds - owner.on_the_loop - others_before)
            if waited > 0 and not owner.abandoned:
                owner.held_up(waited)
            self.holder = owner, began
            try:
                callback(*args)
            finally:
                with self._handing_over:
                    if still_serves := threading.current_thread() is self._thread:
                        self._release()
                while not still_serves:
                    with suppress(Abandoned):
                        threading.Event().wait()

        return run

    def _release(self) -> None:
        (owner, began), self.holder = self.holder, (None, 0.0)
        assert owner
        owner.on_the_loop += (seconds := self.time() - began)
        self._owners_seconds += seconds

    def take_from(self, owner: Owner) -> None:
        """If its code blocks the loop's thread, the loop goes on in another."""
        with self._handing_over:
            if self.holder[0] is not owner or self.time() - self.holder[1] < _BLOCKING:
                return
            self._release()
            if task := asyncio.current_task(self):
                asyncio._leave_task(self, task)
            blocked, self._thread_id = self._thread, None
            self._start()
            _interrupt(blocked)


def _loop() -> _Loop:
    with _lock:
        if not _loops:
            _loops.append(_Loop())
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


@functools.cache
def serialise_parsing() -> None:
    """Before Python 3.11.8, `ast.parse` raises SystemError if another thread parses meanwhile (CPython gh-106905).

    The calculator parses every expression, and LangGraph the source of a graph's nodes.
    """
    if sys.version_info >= (3, 11, 8):
        return
    parse, lock = ast.parse, threading.RLock()

    @functools.wraps(parse)
    def in_turn(*args: Any, **kwargs: Any) -> Any:
        with lock:
            return parse(*args, **kwargs)

    ast.parse = in_turn
