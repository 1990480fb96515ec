"""Making the interpreter safe for episodes that run in threads."""

import ast
import functools
import sys
import threading
from typing import Any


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
