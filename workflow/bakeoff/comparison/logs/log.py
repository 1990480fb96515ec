"""What a reader is given, the records that it yields, and the pieces that several harnesses' logs have alike.

A reader is a module with `FORMAT`, its harness's name; `recognises(source)`, which goes by content and raises nothing
for another harness's file; and `read(source, choice)`, which returns a list of `Log`. Each log is then `screened` of
costs that cannot be, and of the keys and paths in its error messages.
"""

import hashlib
import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypeVar

from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.core.metrics import DUST
from bakeoff.core.secrets import KEY, scrub_error
from bakeoff.inputs.table import is_json, json_documents, text_in, unfenced
from bakeoff.inputs.text import check_size, read_bytes


class NothingToCompareError(BakeoffError):
    """A sound log with no scores in it. Among the logs of a folder, it is only a warning."""


@dataclass(frozen=True)
class Source:
    """A file or a folder, read at most once and within the limits of size and nesting."""

    path: Path
    only: frozenset[Path] = frozenset()
    """Of a folder, the resolved paths within it that the user chose. If empty, all."""
    encoding: str | None = None

    @cached_property
    def content(self) -> bytes:
        return b"" if self.path.is_dir() else read_bytes(self.path)

    @cached_property
    def text(self) -> str:
        """Empty for a folder, an archive or Parquet."""
        return unfenced(text_in(self.path, self.content, self.encoding))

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
    """The mean score as the log itself gives it. A log whose episodes cannot give it is refused."""
    warnings: Sequence[str] = ()
    """They go into the report, so they name no folder."""
    times: Sequence[Any] = ()
    """When it ran, as the log writes that."""
    model: str = ""
    dataset: str = ""
    """These two are for the reader, where `design` has no `model` or there is no `task`."""
    attempt: tuple[str, str] | None = None
    """Where the harness retries a run into a new log: the id that the tries share, and when this one began."""
    judge: str | None = None
    """Where the log says that a model had a part in `metric`: the name of that scorer."""
    partial: bool = False
    """Whether `stated` is known to be of more episodes than these. A warning must say so."""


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


def mismatch(path: Path, stated: str, found: str) -> BakeoffError:
    return BakeoffError(
        f"{path}: its own totals give {stated}, but its entries give {found}, so one of the two is wrong. Give the log "
        "as its harness wrote it or, if you trust the entries, give them as a table of design, question_id and correct"
    )


def check_total(path: Path, what: str, stated: Any, found: int) -> None:
    if stated is not None and float(stated) != found:
        raise mismatch(path, f"{stated} {what}", str(found))


def share(value: Any, where: str) -> float:
    """A score, which must be true, false or a number from 0 to 1. Rounding does not keep it from full credit."""
    if not isinstance(value, int | float) or not -DUST <= value <= 1 + DUST:
        raise BakeoffError(f"{where}: the score is {value!r:.60}, and only a share from 0 to 1 can be compared")
    return float(round(value) if abs(value - round(value)) <= DUST else value)


def identity_of(asked: Any) -> str:
    return hashlib.sha256(json.dumps(asked, sort_keys=True).encode()).hexdigest()


def peek(file: Path) -> Any:
    """None for a file that is not there or cannot be read, since it may be any program's."""
    try:
        return Source(file).first if file.is_file() else None
    except (BakeoffError, OSError):
        return None


def documents_in(folder: Path, pattern: str) -> dict[Path, Any]:
    """The limit of size holds for the files together."""
    # macOS leaves a hidden ._NAME beside each file that it copies.
    files = sorted(file for file in folder.glob(pattern) if file.is_file() and not file.name.startswith("."))
    check_size(folder, sum(file.stat().st_size for file in files))
    documents = {file: Source(file).first for file in files}
    if broken := next((file for file, document in documents.items() if not isinstance(document, dict)), None):
        raise BakeoffError(f"{broken}: it holds no JSON object; if it was left unfinished, remove it")
    return documents


_OVERFLOW = re.compile(r"context_?(window|length)_?exceeded|maximum context length|prompt is too long", re.IGNORECASE)


def conversation(chat: Iterable[Mapping[str, Any]]) -> list[Message]:
    messages: list[Message] = []
    calls: dict[Any, tuple[str, Any]] = {}
    for message in chat:
        role, text = message.get("role"), text_of(message.get("content"))
        if role == "assistant":
            asked = [(call.get("id"), _call(call.get("function") or call)) for call in message.get("tool_calls") or ()]
            calls.update(asked)
            usage = message.get("usage") or {}
            tokens_in, tokens_out = usage.get("prompt_tokens"), usage.get("completion_tokens")
            messages.append(Message(role, text, [c for _, c in asked], tokens_in=tokens_in, tokens_out=tokens_out))
        elif role == "tool":
            name, args = calls.get(message.get("tool_call_id", message.get("id")), (message.get("name") or "", None))
            messages.append(Message(role, text, tool=name, args=args, ok=not message.get("error")))
        elif text:
            messages.append(Message("system" if role in ("system", "developer") else "user", text))
    return messages


def _call(call: Mapping[str, Any]) -> tuple[str, Any]:
    return call.get("name") or "", parsed(call.get("arguments"))


def parsed(value: Any) -> Any:
    """JSON that is kept as text. A model may have written it, so what is not valid stays text."""
    try:
        documents = json_documents("", value) if isinstance(value, str) and is_json(value) else []
    except BakeoffError:
        return value
    return documents[0][1] if len(documents) == 1 else value


def text_of(content: Any) -> str:
    """Of a text, a list of parts, or a structured output."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list) and any(isinstance(part, dict) and part.get("type") == "text" for part in content):
        return "\n".join(part.get("text") or f"[{part.get('type')}]" for part in content if isinstance(part, dict))
    return json.dumps(content, ensure_ascii=False)


def last_reply(messages: Sequence[Message]) -> str | None:
    return next((m.text for m in reversed(messages) if m.role == "assistant" and m.text), None)


def call_text(name: str, arguments: Any) -> str:
    return f"{name}({json.dumps(arguments, ensure_ascii=False)})"


def overflowed(error: str) -> bool:
    """Whether a conversation outgrew the model's context, which is the design's failure and not the server's."""
    return bool(_OVERFLOW.search(error))


_TEXTS = ("model", "reasoning_effort", "effort", "verbosity", "version", "parser_name")


def showable(settings: Mapping[str, Any]) -> dict[str, str]:
    """Numbers and a few known texts. Any other text may be an API key, and names go into reports."""
    return {
        key: f"{key}={value}"
        for key, value in settings.items()
        if isinstance(value, int | float) or (key in _TEXTS and isinstance(value, str))
    }


def distinguishing_settings(settings: Sequence[Mapping[str, Any]]) -> list[str]:
    """For each, the settings that not all of them share, or else its number. Nothing for a single one."""
    shown = [showable(each).values() for each in settings]
    words = [" ".join(word for word in own if not all(word in other for other in shown)) for own in shown]
    return words if len(set(words)) == len(words) else [str(number) for number in range(1, len(words) + 1)]


_Costly = TypeVar("_Costly", LoggedEpisode, Message)

_COSTS = ("tokens_in", "tokens_out", "tokens", "money", "seconds")
_MOST = 1e15
_PRIVATE = {
    KEY: re.compile(r"(?i)\b(sk-|hf_|AIza)[\w*.-]{8,}|(?<=key=)[^\s\"']{8,}"),
    "[folder]/": re.compile(r"(?<![\w.\]/\\])(~?/|[A-Za-z]:\\+)([^\s/\\\"']+[/\\]+)+"),
}


def screened(log: Log) -> Log:
    odd = [episode.question_id for episode in log.episodes if _impossible(episode)]
    warning = (
        f"{log.path.name}: in {len(odd):,} of its episodes a cost is not a number of 0 or more, and is left out "
        f"(first: {min(odd, default=''):.80})"
    )
    episodes = [
        replace(
            _with_possible_costs(episode),
            error=episode.error and redacted(episode.error),
            messages=list(map(_with_possible_costs, episode.messages)),
        )
        for episode in log.episodes
    ]
    return replace(log, episodes=episodes, warnings=[*log.warnings, *[warning] * bool(odd)])


def _impossible(costly: LoggedEpisode | Message) -> list[str]:
    costs = {name: cost for name in _COSTS if (cost := getattr(costly, name, None)) is not None}
    return [name for name, cost in costs.items() if type(cost) not in (int, float) or not 0 <= cost < _MOST]


def _with_possible_costs(costly: _Costly) -> _Costly:
    for name in _impossible(costly):
        costly = replace(costly, **{name: None})  # type: ignore[arg-type]
    return costly


def redacted(error: str) -> str:
    """A log's keys are in no config, so more is taken for one."""
    error = scrub_error(error)
    for mask, pattern in _PRIVATE.items():
        error = pattern.sub(mask, error)
    return error
