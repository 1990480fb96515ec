"""Inspect AI's logs. Its sample in one epoch is an episode, and an epoch is a repeat.

A log is a .json file, or an .eval file: a zip of a header, and a member for each episode. A sample's `model_usage`
includes the grader's, so the agent's part is worked out from its events.
"""

import copy
import io
import json
import math
import re
import sys
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from statistics import fmean
from typing import Any, NamedTuple

from bakeoff.comparison.logs.log import (
    Choice,
    Log,
    LoggedEpisode,
    Message,
    NothingToCompareError,
    Source,
    choose,
    identity_of,
    share,
)
from bakeoff.core.errors import BakeoffError
from bakeoff.inputs.table import json_documents
from bakeoff.inputs.text import check_count, check_size, decode

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_HEADERS = ("header.json", "_journal/start.json")
"""A run that was killed has only the second."""
_ZSTANDARD = 93
_DAMAGE = (zipfile.BadZipFile, zlib.error, zstd.ZstdError, EOFError, RuntimeError, ValueError, OSError)


def _is_archive(source: Source) -> bool:
    if not source.content.startswith(b"PK\x03"):
        return False
    try:
        return any(name in _HEADERS for name in zipfile.ZipFile(io.BytesIO(source.content)).namelist())
    except _DAMAGE:
        # A file that was cut short has lost its index, but not the name of its first member.
        return source.content.startswith((b"_journal/", b"header.json", b"samples/"), 30)


def _unpack(source: Source) -> tuple[Any, Iterator[Any]]:
    """The header and the samples, which are unpacked one at a time."""
    with _sound(source):
        archive = zipfile.ZipFile(io.BytesIO(source.content))
    # A retry appends a member of the same name, and the last one counts.
    members = {member.filename: member for member in archive.infolist()}
    check_size(f"{source.path}, unpacked", sum(member.file_size for member in members.values()))
    names = [name for name in members if name.startswith("samples/") and name.endswith(".json")]
    if any(name.endswith("/sample.json") for name in names):
        raise BakeoffError(f"{source.path}: its samples are split into chunks; give the log as `inspect eval` wrote it")
    header = _document(source, archive, next(members[name] for name in _HEADERS if name in members))
    return header, (_document(source, archive, members[name]) for name in names)


@contextmanager
def _sound(source: Source) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise BakeoffError(f"{source.path}: the archive is damaged ({error!s:.100}); copy the log again") from None


def _document(source: Source, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Any:
    with _sound(source):
        content = _content(archive, member)
    where = f"{source.path}, {member.filename!r:.100}"
    documents = json_documents(where, decode(content, where))
    if len(documents) != 1:
        raise BakeoffError(f"{where}: expected one JSON document, found {len(documents)}; copy the log again")
    return documents[0][1]


def _content(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """Unpacks no more than the size that the member declares, which is what the limit was checked against."""
    if member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        content = archive.open(member).read(member.file_size + 1)
    elif member.compress_type == _ZSTANDARD:
        # zipfile puts no bound on what Zstandard yields, and stops after the first of a large member's frames.
        packed = copy.copy(member)
        packed.compress_type, packed.file_size = zipfile.ZIP_STORED, member.compress_size
        del packed.CRC
        content = zstd.ZstdFile(archive.open(packed)).read(member.file_size + 1)
    else:
        raise zipfile.BadZipFile(f"Inspect does not write compression method {member.compress_type}")
    if len(content) != member.file_size or zlib.crc32(content) != member.CRC:
        raise zipfile.BadZipFile(f"{member.filename!r} is not what the index says")
    return content


_OTHER_ROLES = ("grader", "judge", "user")
_SCORERS_WITHOUT_A_MODEL = ("match", "includes", "exact", "f1", "pattern", "answer", "choice")


class Usage(NamedTuple):
    tokens_in: int | None = None
    tokens_out: int | None = None
    money: float | None = None
    warning: str = ""


_UNKNOWN = Usage(warning="the log does not tell the agent's tokens from a grader's, so they are left out")
_REPLAYED = "replies came from Inspect's cache; their tokens are counted here, but not in Inspect's own total"


def _total_usage(usages: Iterable[Any]) -> Usage:
    known = [usage for usage in usages if usage]
    if not known:
        return Usage()
    tokens_in, tokens_out = map(sum, zip(*map(_tokens, known), strict=True))
    costs = [usage.get("total_cost") for usage in known]
    return Usage(tokens_in, tokens_out, None if None in costs else sum(costs))


def _tokens(usage: Any) -> tuple[int, int]:
    """Whether cached and reasoning tokens are within the other counts depends on the version and the provider."""
    read, written = usage.get("input_tokens") or 0, usage.get("output_tokens") or 0
    cached = (usage.get("input_tokens_cache_read") or 0) + (usage.get("input_tokens_cache_write") or 0)
    reasoning = usage.get("reasoning_tokens") or 0
    inputs = (read + cached, read) if cached <= read else (read + cached,)
    readings = [(tokens_in, tokens_out) for tokens_out in (written, written + reasoning) for tokens_in in inputs]
    return next((reading for reading in readings if sum(reading) == usage.get("total_tokens")), readings[0])


def _events(sample: Any) -> list[Any]:
    return list(_flat(sample.get("events") or (sample.get("transcript") or {}).get("events")))


def _judges(sample: Any, scores: dict[str, Any]) -> set[str]:
    """The scores that a model gave. Where one was called to grade, that may be any but the built-in rules."""
    called = any(not agents and call.get("role") != "user" for call, agents in _calls(_events(sample)))
    return {name for name in scores if "model_graded" in name or (called and name not in _SCORERS_WITHOUT_A_MODEL)}


def _agents_usage(spec: Any, sample: Any) -> Usage:
    events = _events(sample)
    if not (calls := list(_calls(events))):
        return _without_events(spec, sample)
    if any(event.get("intermediate") for event in events):
        # An agent with several attempts has each one graded, and those calls look like its own.
        graders = {call.get("model") for call, agents in calls if not agents and not call.get("role")}
        if any(agents and call.get("model") in graders for call, agents in calls):
            return _UNKNOWN
    paid = [(call, agents) for call, agents in calls if call.get("cache") != "read"]
    # Scoring a finished log again may add the grader's calls to the events alone.
    accounts = (_count(_used(call) for call, _ in paid), _count(_used(call) for call, agents in paid if agents))
    if sample.get("model_usage") and _count(sample["model_usage"].values()) not in accounts:
        return _UNKNOWN
    own = [call for call, agents in calls if agents]
    replayed = any(call.get("cache") == "read" for call in own)
    usage = _total_usage(map(_used, own))._replace(warning=_REPLAYED if replayed else "")
    if usage.money is None and usage.tokens_in is not None and len(own) == len(calls) and not replayed:
        return usage._replace(money=_total_usage((sample.get("model_usage") or {}).values()).money)
    return usage


def _used(call: Any) -> Any:
    return (call.get("output") or {}).get("usage")


def _count(usages: Iterable[Any]) -> int:
    return sum(usage.get("total_tokens") or 0 for usage in usages if usage)


def _flat(events: Any) -> Iterator[Any]:
    """Older logs keep the events of a tool or a subtask within its own."""
    for event in events or []:
        yield event
        yield from _flat(event.get("events"))


def _calls(events: list[Any]) -> Iterator[tuple[Any, bool]]:
    """Each model call, and whether it is the agent's. A scorer runs in a span or, in older logs, a step."""
    scoring_spans, in_scoring_step = set(), False
    for event in events:
        kind, of_scorer = event.get("event"), event.get("type") in ("scorer", "scorers")
        if kind == "span_begin" and (of_scorer or event.get("parent_id") in scoring_spans):
            scoring_spans.add(event["id"])
        elif kind == "step" and of_scorer:
            in_scoring_step = event["action"] == "begin"
        elif kind == "model":
            scoring = in_scoring_step or event.get("span_id") in scoring_spans
            yield event, not scoring and event.get("role") not in _OTHER_ROLES


def _without_events(spec: Any, sample: Any) -> Usage:
    by_model = sample.get("model_usage") or {}
    whole, last = _total_usage(by_model.values()), _total_usage([_used(sample)])
    if not by_model:
        return whole if last.tokens_in is None else _UNKNOWN
    if whole[:2] == last[:2]:
        return whole
    others = _total_usage(usage for role, usage in (sample.get("role_usage") or {}).items() if role in _OTHER_ROLES)
    if others.tokens_in is not None:
        parts: Any = (None if a is None or b is None else a - b for a, b in zip(whole[:3], others[:3], strict=True))
        return Usage(*parts)
    options = {scorer["name"]: scorer.get("options") or {} for scorer in spec.get("scorers") or []}
    scorers = sample.get("scores") or options or [""]
    by_role = ((spec.get("model_roles") or {}).get("grader") or {}).get("model")
    graders = [
        options.get(name, {}).get("model") or by_role for name in scorers if name not in _SCORERS_WITHOUT_A_MODEL
    ]
    if all(isinstance(grader, str) and grader in by_model and grader != spec["model"] for grader in graders):
        return _total_usage(usage for model, usage in by_model.items() if model not in graders)
    return _UNKNOWN


_LIMITS = {"context": "context_overflow", "message": "step_limit", "turn": "step_limit"}
_STOPS = {"max_tokens": "cut_short", "length": "cut_short", "model_length": "context_overflow"}


def _episode_of(sample: Any, usage: Usage) -> LoggedEpisode:
    """It has no score yet: the metric is chosen once every sample has been seen."""
    attachments = sample.get("attachments") or (sample.get("transcript") or {}).get("content") or {}
    asked, target, choices = sample["input"], sample.get("target"), sample.get("choices")
    if isinstance(asked, list):
        asked = "\n\n".join(_text(turn["content"], attachments) for turn in asked if turn["role"] == "user")
    question, output = _text(asked, attachments), sample.get("output") or {}
    reply = (output.get("choices") or [{}])[0]
    mishaps = [_STOPS.get(reply.get("stop_reason"))]
    if limit := sample.get("limit"):
        mishaps.append(_LIMITS.get(limit["type"], "budget_exhausted"))
    return LoggedEpisode(
        str(sample["id"]),
        None,
        sample.get("epoch", 1),
        error=_error(sample),
        question=question,
        # A task may shuffle its choices anew for each run.
        identity=identity_of([question, sorted(choices)]) if choices else None,
        gold=[str(gold) for gold in (target if isinstance(target, list) else [target]) if gold not in (None, "")],
        answer=_text(output.get("completion") or reply.get("message", {}).get("content"), attachments) or None,
        tokens_in=usage.tokens_in,
        tokens_out=usage.tokens_out,
        money=usage.money,
        seconds=sample.get("total_time"),
        mishaps=[kind for kind in dict.fromkeys(mishaps) if kind],
        messages=_conversation(sample.get("messages") or [], attachments),
    )


def _scores_of(sample: Any, only_scorer: str) -> dict[str, Any]:
    """By scorer, or by `scorer.key` where the value is a dict. In the oldest logs a sample does not name its scorer."""
    scores: dict[str, Any] = {}
    for scorer, score in (
        {only_scorer: sample["score"]} if sample.get("score") else sample.get("scores") or {}
    ).items():
        value = score.get("value")
        if isinstance(value, dict):
            scores |= {f"{scorer}.{key}": score | {"value": part} for key, part in value.items()}
        else:
            scores[scorer] = score
    return scores


def _error(sample: Any) -> str | None:
    if error := sample.get("error"):
        return str(error.get("message") or "an error" if isinstance(error, dict) else error)
    return "the sample was marked as invalid" if sample.get("invalidation") else None


def _text(content: Any, attachments: Any) -> str:
    if isinstance(content, list):
        shown = (part for part in content if part.get("type") != "reasoning")
        return "\n".join(_text(part.get("text", f"[{part.get('type')}]"), attachments) for part in shown)
    return str(_resolved(content or "", attachments))


def _resolved(value: Any, attachments: Any) -> Any:
    if isinstance(value, dict):
        return {key: _resolved(part, attachments) for key, part in value.items()}
    if isinstance(value, list):
        return [_resolved(part, attachments) for part in value]
    if isinstance(value, str) and value.startswith(("attachment://", "tc://")):
        return attachments.get(value.partition("://")[2], value)
    return value


def _conversation(turns: Any, attachments: Any) -> list[Message]:
    messages = []
    asked: dict[str, tuple[str, Any]] = {}
    for turn in turns:
        text = _text(turn.get("content"), attachments)
        if turn["role"] == "tool":
            tool, args = asked.get(turn.get("tool_call_id"), (turn.get("function") or "", None))
            error = turn.get("error") or turn.get("tool_error")
            said = error.get("message") if isinstance(error, dict) else error
            messages.append(Message("tool", text or said or "", tool=tool, args=args, ok=not error))
        else:
            calls = turn.get("tool_calls") or []
            made = [(call["function"], _resolved(call.get("arguments"), attachments)) for call in calls]
            asked |= {call.get("id"): pair for call, pair in zip(calls, made, strict=True)}
            messages.append(Message(turn["role"], text, tuple(made)))
    return messages


FORMAT = "Inspect AI"

_WORDS = {"c": 1.0, "p": 0.5, "i": 0.0, "n": 0.0, "yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_SECRET = re.compile("key|token|secret|passw|auth|header|://", re.IGNORECASE)
_NO_PART_OF_A_DESIGN = ("max_connections", "adaptive_connections", "max_retries", "timeout", "attempt_timeout", "batch")


def recognises(source: Source) -> bool:
    spec = source.first.get("eval") if isinstance(source.first, dict) else None
    return _is_archive(source) or (isinstance(spec, dict) and "task" in spec and "model" in spec)


def read(source: Source, choice: Choice) -> list[Log]:
    if _is_archive(source):
        return [_log(source, choice, *_unpack(source))]
    return [_log(source, choice, header, _with_usage(header)) for header in source.documents]


def _with_usage(header: Any) -> list[Any]:
    """The oldest logs keep the usage of a sample's last call alone. That is all of it where the run's total agrees."""
    samples: list[Any] = header.get("samples") or []
    last = [(sample.get("output") or {}).get("usage") for sample in samples]
    whole = _total_usage(((header.get("stats") or {}).get("model_usage") or {}).values())
    if whole.tokens_in is None or _total_usage(last)[:2] != whole[:2]:
        return samples
    return [{"model_usage": {"": usage}, **sample} for sample, usage in zip(samples, last, strict=True)]


def _log(source: Source, choice: Choice, header: Any, samples: Any) -> Log:
    spec, status, entries = header["eval"], header.get("status", "started"), _entries(header)
    found, notes, judges = {}, Counter[str](), set[str]()
    for sample in samples:
        usage = _agents_usage(spec, sample)
        episode, scores = _episode_of(sample, usage), _scores_of(sample, entries[0]["name"] if entries else "score")
        found[episode.question_id, episode.repeat] = episode, scores
        notes[usage.warning] += 1
        judges |= _judges(sample, scores)
    if not found:
        raise NothingToCompareError(
            f'{source.path}: it holds no samples, so there is nothing to compare (its status is "{status}"); '
            "run the task to its end, without --no-log-samples"
        )
    metrics = {name for _, scores in found.values() for name in scores}
    # A scorer of dicts gives a bare NaN where it has no score.
    metrics -= {name.rpartition(".")[0] for name in metrics}
    metric = _metric(source, choice, spec, metrics)
    episodes = [_scored(source, episode, metric, scores.get(metric) or {}) for episode, scores in found.values()]
    warnings = [f"in {count:,} of {len(found):,} episodes, {note}" for note, count in notes.items() if note]
    if status != "success":
        warnings.append(f'the run did not finish: its status is "{status}"')
        unreached = (key for key in _planned(source, spec) if key not in found)
        episodes += [LoggedEpisode(id_, None, epoch, "the run ended before this episode") for id_, epoch in unreached]
    reducers = spec.get("config", {}).get("epochs_reducer") or ["mean"]
    repeated = len({episode.repeat for episode in episodes}) > 1
    if repeated and "mean" not in reducers:
        warnings.append(f"Inspect reduced its epochs by {', '.join(reducers)}; here each epoch counts as a repeat")
    plain = [entry for entry in entries if not repeated or (entry.get("reducer") or reducers[0]) == "mean"]
    return Log(
        FORMAT,
        source.path,
        metric,
        sorted(episodes, key=lambda episode: (len(episode.question_id), episode.question_id, episode.repeat)),
        design=_design(header),
        task=spec["task"].rpartition("/")[2],
        run=spec.get("run_id", ""),
        attempt=(spec["task_id"], str(spec.get("created"))) if spec.get("task_id") else None,
        other_metrics=sorted(metrics - {metric}),
        stated=_stated(plain, metric, episodes),
        warnings=[f"{source.path.name}: {warning}" for warning in warnings],
        times=[spec.get("created"), (header.get("stats") or {}).get("completed_at")],
        judge=metric if metric in judges else None,
        partial=status != "success",
    )


def _entries(header: Any) -> list[Any]:
    """What the log says of each scorer. The oldest logs have one, with its metrics beside it."""
    results = header.get("results") or {}
    if results.get("scorer"):
        return [{**results["scorer"], "metrics": results.get("metrics") or {}}]
    return list(results.get("scores") or [])


def _metric(source: Source, choice: Choice, spec: Any, metrics: set[str]) -> str:
    """A scorer, or `scorer.key` where its value is a dict. Either part is enough where it leaves one."""

    def meant(name: str | None) -> set[str]:
        return metrics & {name} or {full for full in metrics if name in full.split(".", 1)}

    if choice.metric is not None and (fitting := meant(choice.metric)):
        return choose(source.path, "metric", fitting, None)
    # The headline in `results` is merely the first scorer, unless the task declared one.
    headline = spec.get("headline_metric") or {}
    scorer, key = headline.get("scorer"), headline.get("score")
    declared = list(meant(f"{scorer}.{key}") or meant(key or scorer))
    wanted = choice.metric if metrics else None
    return choose(source.path, "metric", metrics, wanted, declared if len(declared) == 1 else ())


def _scored(source: Source, episode: LoggedEpisode, metric: str, score: Any) -> LoggedEpisode:
    if episode.error:
        return episode
    value, reason = score.get("value"), score.get("reason")
    if isinstance(value, str):
        with suppress(ValueError):
            value = _WORDS[value.lower()] if value.lower() in _WORDS else float(value)
    if value is None or value != value or reason in ("grader_failed", "scoring_failed"):
        return replace(episode, error=f"{metric} gave no score" + (f": {reason}" if reason else ""))
    where = f"{source.path}, sample {episode.question_id}, {metric}"
    return replace(episode, score=share(value, where), answer=score.get("answer") or episode.answer)


def _planned(source: Source, spec: Any) -> list[tuple[str, int]]:
    ids, epochs = spec.get("dataset", {}).get("sample_ids") or [], spec.get("config", {}).get("epochs") or 1
    check_count(f"{source.path}, its samples and epochs", len(ids) * int(epochs), "rows")
    return [(str(id_), epoch) for id_ in ids for epoch in range(1, epochs + 1)]


def _stated(entries: list[Any], metric: str, episodes: Sequence[LoggedEpisode]) -> float | None:
    figures = [
        figure["value"]
        for entry in entries
        if metric in (entry["name"], f"{entry.get('scorer')}.{entry['name']}")
        for name, figure in (entry.get("metrics") or {}).items()
        if name in ("accuracy", "mean") and not (figure.get("params") or figure.get("options"))
    ]
    if not figures or not isinstance(figures[0], int | float) or not math.isfinite(figures[0]):
        return None
    by_question = defaultdict(list)
    for episode in episodes:
        if episode.score is not None:
            by_question[episode.question_id].append(episode.score)
    # Inspect averages each question first, which is not the mean of the episodes where some have failed.
    uneven = len(set(map(len, by_question.values()))) > 1
    return None if uneven and math.isclose(fmean(map(fmean, by_question.values())), figures[0]) else float(figures[0])


def _design(header: Any) -> dict[str, str]:
    spec, plan = header["eval"], header.get("plan") or {}
    steps = plan.get("steps") or []
    solvers = [spec["solver"]] if spec.get("solver") else [step["solver"] for step in steps]
    names = [name.rpartition("/")[2].rpartition("@")[2] for name in solvers]
    design = {"model": spec["model"], "solver": "+".join(name for name in names if name != "generate") or "generate"}
    roles = {role: model for role, model in (spec.get("model_roles") or {}).items() if role != "grader"}
    settings = {
        "task": spec.get("task_args"),
        "config": (spec.get("model_generate_config") or {}) | (plan.get("config") or {}),
        "role": {role: model.get("model") if isinstance(model, dict) else model for role, model in roles.items()},
        "solver": spec.get("solver_args"),
        "limit": {key: value for key, value in spec.get("config", {}).items() if key.endswith("_limit")},
        **{f"step {number}": step.get("params_passed", step.get("params")) for number, step in enumerate(steps, 1)},
    }
    for part, values in settings.items():
        for key, value in (values or {}).items():
            if value is not None and key not in _NO_PART_OF_A_DESIGN:
                design[f"{part}.{key}"] = f"{key}={_brief(key, value)}"
    return design


def _brief(key: str, value: Any) -> str:
    """A hash stands for a prompt, which is too long for a name, and for what may be a secret."""
    text = value if isinstance(value, str) else json.dumps(value)
    secret = not isinstance(value, int | float) and _SECRET.search(f"{key} {text}")
    return text if len(text) <= 24 and text.isprintable() and not secret else identity_of(value)[:6]
