"""What a reader is given, and the records that it yields.

A reader is a module with `FORMAT`, its harness's name; `recognises(source)`, which goes by content and raises nothing
for another harness's file; and `read(source, choice)`, which returns a list of `Log`.
"""

import hashlib
import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.core.metrics import DUST
from bakeoff.inputs.records import is_json, json_documents
from bakeoff.inputs.table import text_in
from bakeoff.inputs.text import read_bytes


class NothingToCompareError(BakeoffError):
    """A sound log with no scores in it. Among the logs of a folder, it is only a warning."""


@dataclass(frozen=True)
class Source:
    """A file or a folder, read at most once and within the limits of size and nesting."""

    path: Path
    only: frozenset[Path] = frozenset()
    """Of a folder, the resolved paths within it that the user chose. If empty, all."""

    @cached_property
    def content(self) -> bytes:
        return b"" if self.path.is_dir() else read_bytes(self.path)

    @cached_property
    def text(self) -> str:
        """Empty for a folder, an archive or Parquet."""
        return text_in(self.path, self.content)

    @cached_property
    def documents(self) -> list[Any]:
        """One for JSON, one a line for JSON Lines, and none for anything else."""
        return [document for _, document in json_documents(self.path, self.text)] if is_json(self.text) else []

    @property
    def first(self) -> Any:
        return self.documents[0] if self.documents else None


@dataclass(frozen=True)
class Choice:
    """The user's `--metric` and `--filter`."""

    metric: str | None = None
    filter: str | None = None


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    """Of a tool, its result."""
    tool_calls: Sequence[tuple[str, Any]] = ()
    """Of the assistant: the name and the arguments of each tool that it asks for."""
    tool: str = ""
    """Of a tool, with `args` and `ok`."""
    args: Any = None
    ok: bool = True
    tokens_in: int | None = None
    tokens_out: int | None = None


@dataclass(frozen=True)
class LoggedEpisode:
    """What is not known is None, never 0. Tokens and money are the agent's alone, and `tokens_in` has cached ones."""

    question_id: str
    score: float | None
    """From 0 to 1. None where the infrastructure failed, so that the episode is missing and not wrong."""
    repeat: int = 0
    """Any number that orders the repeats of a question."""
    error: str | None = None
    question: str | None = None
    identity: str | None = None
    """A hash of what was asked, where that says more than `question` does."""
    gold: Sequence[str] = ()
    answer: str | None = None
    tokens_in: int | None = None
    tokens_out: int | None = None
    tokens: int | None = None
    """Only where the log has no parts."""
    money: float | None = None
    seconds: float | None = None
    mishaps: Sequence[str] = ()
    """Kinds of core/health.py, such as `cut_short` or `step_limit`."""
    messages: Sequence[Message] = ()


@dataclass(frozen=True)
class Log:
    """One design's episodes on one task."""

    format: str
    path: Path
    """The file that holds the episodes, or the folder if they are in many."""
    metric: str
    episodes: Sequence[LoggedEpisode]
    design: Mapping[str, str] = field(default_factory=dict)
    """What the log says of its design, the most telling first, such as `model` and `solver`. Those values that differ
    between designs make their names. If it is empty, the file or its folder is the name."""
    task: str = ""
    """Ids are unique within it. A design's logs of several tasks are joined."""
    run: str = ""
    """Shared by the logs that one command wrote."""
    other_metrics: Collection[str] = ()
    """What `metric` could have been, by another `Choice`."""
    stated: float | None = None
    """The mean score as the log itself gives it."""
    warnings: Sequence[str] = ()
    """They go into the report, so they name no folder."""
    times: Sequence[Any] = ()
    """When it ran, as the log writes that."""
    model: str = ""
    dataset: str = ""
    """These two are for the reader, where `design` has no `model` or there is no `task`."""
    attempt: tuple[str, str] | None = None
    """Where the harness retries a run into a new log: the id that the tries share, and when this one began."""


def choose(path: Path, flag: str, found: Collection[str], wanted: str | None, usual: Sequence[str] = ()) -> str:
    """The one that the user named, the only one, or the first of `usual` that is there."""
    if wanted is not None:
        if wanted not in found:
            raise BakeoffError(f'{path}: --{flag} "{wanted}" is not in this log; {suggest(wanted, found)}')
        return wanted
    if not found:
        raise NothingToCompareError(f"{path}: it holds no scores, so there is nothing to compare")
    if len(found) == 1:
        return next(iter(found))
    if clear := next((name for name in usual if name in found), None):
        return clear
    raise BakeoffError(f"{path}: it has several {flag}s; choose one with --{flag}: {', '.join(sorted(found))}")


def share(value: Any, where: str) -> float:
    """A score, which must be true, false or a number from 0 to 1. Rounding does not keep it from full credit."""
    if not isinstance(value, int | float) or not -DUST <= value <= 1 + DUST:
        raise BakeoffError(f"{where}: the score is {value!r:.60}, and only a share from 0 to 1 can be compared")
    return float(round(value) if abs(value - round(value)) <= DUST else value)


def identity_of(asked: Any) -> str:
    return hashlib.sha256(json.dumps(asked, sort_keys=True).encode()).hexdigest()
