"""Making the interpreter safe for episodes that run in threads."""

import ast
import functools
import threading
from typing import Any


@functools.cache
def serialise_parsing() -> None:
    """In Python 3.11 and early 3.12, `ast.parse` raises SystemError if another thread parses meanwhile.

    langchain-ollama parses every argument of a tool call, and the calculator every expression.
    """
    parse, lock = ast.parse, threading.RLock()

    @functools.wraps(parse)
    def in_turn(*args: Any, **kwargs: Any) -> Any:
        with lock:
            return parse(*args, **kwargs)

    ast.parse = in_turn
