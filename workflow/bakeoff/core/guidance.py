"""What a task may give designs beside tools: a check of an answer, and shapes for a small model's replies."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Checked:
    """What `check(answer)` found out about one citation."""

    name: str
    exists: bool
    opened: bool
    """Whether a tool has returned its full text in this episode."""
    tool: str
    args: Mapping[str, str]
    """With `tool`, the call that opens it."""


Check = Callable[[str], list[Checked]]


@dataclass(frozen=True)
class Constraints:
    """Narrows the JSON schemas to which a model without native tool calling is held, so that it stays on the task."""

    first_tools: Sequence[str]
    """An episode must begin with the first of these that it is offered."""
    arguments: Mapping[str, dict[str, Any]]
    """Stricter schemas, by the name of the argument."""
    answer: dict[str, Any]
    render: Callable[[Any], str]
    """Turns a value of the `answer` schema, which may be cut short, into the text of an answer."""
