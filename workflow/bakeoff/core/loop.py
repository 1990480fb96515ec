"""The one event loop on which all of a user's async code runs, since its clients and locks serve no other."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")

# Threads are made as they are needed. asyncio's own limit, 6 on two cores, would hold back episodes and branches.
_MOST_THREADS = 1024

_loops: list[asyncio.AbstractEventLoop] = []
_lock = threading.Lock()


def _loop() -> asyncio.AbstractEventLoop:
    with _lock:
        if not _loops:
            _loops.append(loop := asyncio.new_event_loop())
            loop.set_default_executor(ThreadPoolExecutor(_MOST_THREADS))
            threading.Thread(target=loop.run_forever, daemon=True).start()
        return _loops[0]


def on_a_loop() -> bool:
    """Whether blocking this thread would hold up coroutines."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def run_async(coroutine: Coroutine[Any, Any, T]) -> T:
    """With the caller's context variables. Not to be called from the loop itself."""
    return asyncio.run_coroutine_threadsafe(coroutine, _loop()).result()
