"""Compare agent designs on the same questions, model, tools and budget.

import bakeoff

results = bakeoff.run("my-study")
print(results.verdict)
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bakeoff.api.compare import compare
    from bakeoff.api.results import Results, load, run
    from bakeoff.core.errors import BakeoffError
    from bakeoff.core.task import Environment, Episode, Question, Task
    from bakeoff.tools.tool import Tool, ToolError

__all__ = [
    "BakeoffError",
    "Environment",
    "Episode",
    "Question",
    "Results",
    "Task",
    "Tool",
    "ToolError",
    "compare",
    "load",
    "run",
]

# Light ones first: each is imported only if the name was not found before it.
_MODULES = ["core.errors", "core.task", "tools.tool", "api.results", "api.compare"]


def __getattr__(name: str) -> Any:
    for module in _MODULES if name in __all__ else ():
        if found := getattr(importlib.import_module(f"bakeoff.{module}"), name, None):
            return found
    raise AttributeError(f"module 'bakeoff' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
