"""Which exceptions of a graph end its episode, and which stop the job.

One that a reply may have caused is the episode's, since every rerun would read that reply again.
"""

import json
import re

from langchain_core.exceptions import OutputParserException
from langchain_core.tools import ToolException
from langgraph.errors import GraphRecursionError, InvalidUpdateError
from pydantic import ValidationError

from bakeoff.core.errors import BakeoffError
from bakeoff.core.health import IGNORED
from bakeoff.episodes.ledger import EpisodeOver, Ledger
from bakeoff.tools.tool import Guard

# What code raises on data that it did not expect. Any other exception is a bug or an outage.
_OF_DATA = (
    ValueError,
    LookupError,
    AttributeError,
    TypeError,
    ArithmeticError,
    AssertionError,
    SyntaxError,
    ToolException,
)
_WHATEVER_THE_DATA = (NameError, ImportError, NotImplementedError, InvalidUpdateError)
_HINTS = {
    "KeyError": "If that key of the state should hold the question, name it as the design's `input`.",
    "'NoneType' object": "If that is the graph's context, have `build` return graph.bind(context=…).",
}


class DesignStopped(BakeoffError):
    """By an exception that other replies or results of tools might have spared it."""


def status_after(error: BaseException, guard: Guard, ledger: Ledger) -> str:
    if isinstance(error, EpisodeOver):
        return error.status
    status = _status(error, ledger)
    try:
        with guard():
            raise error
    except BakeoffError as located:
        if status is None:
            if isinstance(error, BakeoffError):
                raise
            hints = (hint for sign, hint in _HINTS.items() if sign in str(located))
            kind = DesignStopped if ledger.calls and not isinstance(error, _WHATEVER_THE_DATA) else BakeoffError
            raise kind("\n".join([str(located), *hints])) from None
        # Results must not say where files are.
        ledger.error = re.sub(r"^.*?([^/]+\.py)", r"\1", str(located), count=1)
    return status


def _status(error: BaseException, ledger: Ledger) -> str | None:
    from langchain.agents.middleware import PIIDetectionError
    from langchain.agents.middleware.model_call_limit import ModelCallLimitExceededError
    from langchain.agents.middleware.tool_call_limit import ToolCallLimitExceededError
    from langchain.agents.structured_output import StructuredOutputError

    # The question alone may set it off.
    if isinstance(error, PIIDetectionError):
        return "design_error"
    if not ledger.model_calls:
        return None
    if isinstance(error, GraphRecursionError | ModelCallLimitExceededError | ToolCallLimitExceededError):
        return "step_limit"
    if isinstance(error, ValidationError | OutputParserException | StructuredOutputError | json.JSONDecodeError):
        return "model_error"
    if not isinstance(error, _OF_DATA):
        return None
    # `with_structured_output` gives None for a reply without the call that was asked for.
    skipped = any(row.get("finding") == f"{IGNORED}: tool_choice" for row in ledger.rows)
    return "model_error" if skipped else "design_error"
