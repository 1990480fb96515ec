"""A task: its questions, the environment in which each is worked on, and how an episode is scored.

At the end is what a task may give designs beside tools: a check of an answer, and shapes for a small model's replies.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

Score = bool | float | Mapping[str, bool | float | str | None] | None


@dataclass(frozen=True)
class Question:
    """One case of a task. A design sees only its messages: `text`, then `turns`, then what the `persona` says.

    >>> Question(id="c1", text="My kettle leaks.", turns=["It was order A7."], data={"orders": {"A7": "paid"}}).id
    'c1'
    """

    id: str
    text: str
    gold: Any = None
    """The right answer, as any JSON value."""
    data: Any = field(default_factory=dict)
    """What the environment and the scorer need, as any JSON value."""
    turns: Sequence[str] = ()
    """Further fixed messages of the user."""
    persona: str | None = None
    """Who the user is and what they want. If it is given, a model plays the user after the fixed turns."""
    split: str | None = None
    """`dev` or `test`; by default `test`."""
    item_id: str | None = None
    """Shared by questions that are not independent, such as translations; by default the `id`."""
    type: str | None = None
    language: str | None = None


@dataclass(frozen=True)
class Episode:
    """The record of one design on one question, as a scorer reads it. It does not say which design that was."""

    answer: str
    """The design's last reply; empty unless the status is `answered`."""
    status: str
    messages: list[dict[str, str]]
    """What the user and the design said to each other, each as `role` and `content`."""
    tool_calls: list[dict[str, Any]]
    """In order, each as `tool`, `args`, `result`, `ok` and `turn`."""
    states: list[Any]
    """The environment's state after each turn."""

    @property
    def state(self) -> Any:
        return self.states[-1]


class Environment:
    """What the tools of one episode act on. Its methods and tools are called in order.

    The sync ones run on one thread, and the async ones on one event loop.
    """

    replayable: bool = False
    """Set it to True if the tools touch nothing real. Only then do they ever run twice for one episode."""

    def tools(self) -> Iterable[Any]:
        """Functions or methods, sync or async, LangChain tools or toolkits, or `Tool`s."""
        return ()

    def state(self) -> Any:
        """A JSON value, recorded after each turn."""
        return None

    def close(self) -> None:
        """Called once the episode has ended, also after a failure."""


class Task:
    """Subclass this, and name the subclass as `task` in config.yaml. `task_options` go to its constructor."""

    system: str = "You are a helpful assistant."
    """The system prompt, which is sent as it is written."""

    _questions_of_file: Callable[[], list[Question]]

    def questions(self) -> Iterable[Question]:
        """By default those of `questions.path`, with every other column in `data`."""
        return self._questions_of_file()

    def environment(self, question: Question) -> Environment | None:
        """A fresh one at each call. Without this method, episodes have none."""
        return None

    def tools(self) -> Iterable[Any]:
        """Tools that change nothing, and so serve all episodes alike. The config's `tools` chooses among them."""
        return ()

    def score(self, question: Question, episode: Episode) -> Score:
        """A bool, a share from 0 to 1, or a dict of named metrics with `correct` among them. None for no score."""
        raise NotImplementedError


def defines(task: Task, method: str) -> bool:
    return getattr(type(task), method) is not getattr(Task, method)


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
