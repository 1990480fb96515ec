"""From promptfoo's rows, as version 3 of its output has them, to a log for each column of its table."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from bakeoff.inputs.logs.chat import conversation, overflowed, parsed, text_of
from bakeoff.inputs.logs.log import Choice, Log, LoggedEpisode, NothingToCompareError, choose, share
from bakeoff.inputs.logs.promptfoo_questions import Result, questions_of
from bakeoff.inputs.logs.settings import told_apart

ERROR = 2
"""The `failureReason` of an error. That of a failed assertion is 1."""
_LONGEST_LABEL = 40
_GRADER_ERROR = re.compile(r"API (call |response )?error\b|Could not extract JSON from|Rate limit exceeded")


@dataclass(frozen=True)
class Column:
    """A provider with a prompt."""

    provider: str
    prompt: str
    rows: list[Result] = field(default_factory=list)
    totals: dict[str, Any] = field(default_factory=dict)


def logs_of(
    harness: str, path: Path, columns: Sequence[Column], choice: Choice, providers: Sequence[Any] = (), run: str = ""
) -> list[Log]:
    rows = [row for column in columns for row in column.rows]
    if not rows:
        raise NothingToCompareError(f"{path}: it holds no results, so there is nothing to compare")
    found = {"pass", *(name for row in rows for name in _scores(row))}
    metric = choose(path, "metric", found, choice.metric, ["pass"])
    questions = questions_of(rows)
    # A named score belongs only to the tests that have an assertion for it.
    scored = {
        questions[row["testIdx"]].question_id for row in rows if metric in ("pass", "score") or metric in _scores(row)
    }
    logs = []
    for column, design in zip(columns, _designs(columns, providers), strict=True):
        episodes: list[LoggedEpisode] = []
        repeats: Counter[str] = Counter()
        for row in sorted(column.rows, key=lambda row: row["testIdx"]):
            if (asked := questions[row["testIdx"]]).question_id in scored:
                where = f"{path}, test {row['testIdx'] + 1} of {column.provider}"
                episodes.append(_episode(row, replace(asked, repeat=repeats[asked.question_id]), metric, where))
                repeats[asked.question_id] += 1
        stated, warnings = _stated(column, metric)
        warnings = [f"{path.name}: {each}" for each in warnings]
        if episodes:
            logs.append(
                Log(harness, path, metric, episodes, design, "", run, sorted(found - {metric}), stated, warnings)
            )
    return logs


def _scores(row: Result) -> dict[str, Any]:
    scores = (row.get("namedScores") or {}) | {"pass": row["success"], "score": row.get("score")}
    return {name: value for name, value in scores.items() if value is not None}


def _designs(columns: Sequence[Column], providers: Sequence[Any]) -> list[dict[str, str]]:
    labels = {column.prompt: _short(column.prompt) for column in columns}
    uses = Counter(labels.values())
    prompts = {
        label: short if short and uses[short] == 1 else f"{short or 'prompt'} {number}"
        for number, (label, short) in enumerate(labels.items(), 1)
    }
    designs = [{"provider": column.provider, "prompt": prompts[column.prompt]} for column in columns]
    twins = defaultdict(list)
    for design in designs:
        twins[design["provider"], design["prompt"]].append(design)
    for (name, _), group in twins.items():
        given = [p if isinstance(p, dict) else {"id": p} for p in providers]
        configs = [p.get("config") or {} for p in given if (p.get("label") or p.get("id")) == name]
        words = told_apart(configs if len(configs) == len(group) else [{}] * len(group))
        for design, word in zip(group, words, strict=True):
            design["provider"] = f"{name} {word}".strip()
    return [{key: value for key, value in design.items() if value} for design in designs]


def _short(label: str) -> str:
    """A prompt with no label of its own has its text for one, after its file's name if it has a file."""
    if file := re.match(r"(?:\S*[/\\])?([^\s/\\:]+\.\w{1,6}(?::\w+)?)(?:: |$)", label):
        return file[1]
    return label if len(label) <= _LONGEST_LABEL and not re.search(r"[{\n]", label) else ""


def _stated(column: Column, metric: str) -> tuple[float | None, list[str]]:
    warnings = []
    count = sum(column.totals.get(f"test{kind}Count") or 0 for kind in ("Pass", "Fail", "Error"))
    if count and count != len(column.rows):
        warnings.append(f"it counts {count} results of {column.provider}, but holds {len(column.rows)}")
    if free := sum((row.get("gradingResult") or {}).get("reason") == "No assertions" for row in column.rows):
        warnings.append(f"{free} results of {column.provider} have no assertions, so promptfoo passes any output")
    total = column.totals.get({"pass": "testPassCount", "score": "score"}.get(metric, ""))
    return total / count if count and total is not None else None, warnings


def _grader_failed(grading: Result) -> bool:
    """Whether nothing else failed. Sets of assertions nest, and some graders tell of it only in their reason."""
    if failed := [part for part in grading.get("componentResults") or () if part and not part.get("pass")]:
        return all(map(_grader_failed, failed))
    return bool((grading.get("metadata") or {}).get("graderError") or _GRADER_ERROR.match(str(grading.get("reason"))))


def _error(row: Result) -> str | None:
    """`error` is also filled for a failed assertion, and older versions have no `failureReason`."""
    grading, reason = row.get("gradingResult") or {}, row.get("failureReason")
    grader_failed = _grader_failed(grading)
    if not row["success"] and (reason == ERROR or grader_failed or not (reason or grading)):
        return text_of((grader_failed and grading.get("reason")) or row.get("error")) or "an error with no message"
    return None


def _episode(row: Result, asked: LoggedEpisode, metric: str, where: str) -> LoggedEpisode:
    response, error, score = row.get("response") or {}, _error(row), _scores(row).get(metric)
    mishaps = ["cut_short"] if response.get("finishReason") == "length" else []
    if error and not row.get("gradingResult") and overflowed(error):
        score, mishaps = 0, ["context_overflow"]
    elif error or score is None:
        score, error = None, error or f"it has no score for {metric}"
    # In some versions, the row's own tokenUsage has the grader's too.
    usage = response.get("tokenUsage") or {}
    tokens_in, tokens_out = usage.get("prompt"), usage.get("completion")
    total, parts = usage.get("total") or usage.get("cached") or 0, (tokens_in or 0) + (tokens_out or 0)
    # A cached reply has only a total, and some providers leave reasoning out of the parts.
    has_parts = tokens_in is not None and tokens_out is not None and parts >= max(total, 1)
    answer = None if response.get("output") is None else text_of(response["output"])
    cached = response.get("cached") or (usage.get("cached") and not parts)
    return replace(
        asked,
        score=None if score is None else share(score, where),
        error=error,
        answer=answer,
        tokens_in=tokens_in if has_parts else None,
        tokens_out=tokens_out if has_parts else None,
        tokens=None if has_parts else total or None,
        # promptfoo writes 0 where it knows no price.
        money=response.get("cost") or row.get("cost") or None,
        seconds=row["latencyMs"] / 1000 if row.get("latencyMs") and not cached else None,
        mishaps=mishaps,
        messages=conversation(_chat((row.get("prompt") or {}).get("raw"), answer)),
    )


def _chat(prompt: Any, answer: str | None) -> list[dict[str, Any]]:
    if not prompt:
        return []
    chat = parsed(prompt)
    if not (isinstance(chat, list) and all(isinstance(message, dict) and "role" in message for message in chat)):
        chat = [{"role": "user", "content": prompt}]
    return [*chat, *([] if answer is None else [{"role": "assistant", "content": answer}])]
