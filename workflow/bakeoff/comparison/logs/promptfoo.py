"""promptfoo's JSON output, versions 2 and 3: a log for each column of its table.

promptfoo only numbers its tests, so an inserted one shifts the rest. An id is therefore a hash of the test's variables.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from bakeoff.comparison.logs.log import (
    Choice,
    Log,
    LoggedEpisode,
    NothingToCompareError,
    Source,
    check_total,
    choose,
    conversation,
    distinguishing_settings,
    identity_of,
    overflowed,
    parsed,
    share,
    text_of,
)
from bakeoff.core.errors import BakeoffError

Result = dict[str, Any]


def _questions_of(rows: Sequence[Result]) -> dict[int, LoggedEpisode]:
    """For each `testIdx`, an episode that holds only what was asked. The repeats of a test get one id."""
    stored = {(_test(row).get("options") or {}).get("storeOutputAs") for row in rows}
    first = {row["testIdx"]: row for row in reversed(rows)}
    groups: dict[Any, list[int]] = defaultdict(list)
    for index, row in sorted(first.items()):
        groups[row.get("repeatGroupId") or identity_of([_variables(row, stored), _rest(row)])].append(index)

    alike: dict[str, dict[str, list[list[int]]]] = defaultdict(lambda: defaultdict(list))
    for indexes in groups.values():
        row = first[indexes[0]]
        alike[identity_of(_variables(row, stored))[:12]][identity_of(_rest(row))[:6]].append(indexes)

    questions: dict[int, LoggedEpisode] = {}
    for stem, kinds in alike.items():
        for kind, copies in kinds.items():
            for copy, indexes in enumerate(copies, 1):
                name = stem + (f"-{kind}" if len(kinds) > 1 else "") + (f"-{copy}" if copy > 1 else "")
                row = first[indexes[0]]
                questions |= dict.fromkeys(indexes, _question(name, row, _variables(row, stored)))
    return questions


def _test(row: Result) -> dict[str, Any]:
    return row.get("testCase") or {}


def _variables(row: Result, stored: set[Any]) -> dict[str, str]:
    """As the CSV export writes them, without those that promptfoo fills from a design's own replies."""
    session = (row.get("response") or {}).get("sessionId")
    given = _test(row).get("vars", row.get("vars")) or {}
    texts = {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        for name, value in sorted(given.items())
        if value not in (None, "") and name not in stored and not name.startswith(("__", "_conversation"))
        if (name, value) != ("sessionId", session)
    }
    return {name: text.replace("\r\n", "\n") for name, text in texts.items()}


def _assertions(test: dict[str, Any]) -> list[Any]:
    return [
        [each.get("type"), each.get("value"), each.get("threshold"), _assertions(each)]
        for each in test.get("assert") or ()
    ]


def _rest(row: Result) -> list[Any]:
    """What tells apart tests with the same variables."""
    test = _test(row)
    options = test.get("options") or {}
    return [_assertions(test), test.get("description") or None, options.get("prefix"), options.get("suffix")]


def _question(name: str, row: Result, variables: dict[str, str]) -> LoggedEpisode:
    lines = variables.values() if len(variables) == 1 else [f"{key}: {value}" for key, value in variables.items()]
    assertions = _assertions(_test(row))
    return LoggedEpisode(
        question_id=name,
        score=None,
        question="\n".join(lines) or _test(row).get("description") or None,
        # A test whose assertions have changed is scored by another rule, so its results are no pair.
        identity=identity_of([variables, sorted(map(identity_of, assertions))]) if "assert" in _test(row) else None,
        gold=[
            text_of(value) if kind == "equals" else f"{kind}: {text_of(value)}"
            for kind, value, *_ in assertions
            if value is not None
        ],
    )


ERROR = 2
"""The `failureReason` of an error. That of a failed assertion is 1."""
_LONGEST_LABEL = 40
_GRADER_ERROR = re.compile(
    r"API (call |response )?error(:| \d{3})|Rate limit exceeded|Request (failed after|timed out)|No output$"
    r"|Could not (extract JSON from|perform remote grading)|Error parsing output:"
    r"|[\w -]{1,30} produced (a )?malformed response|Factuality checker output did not match"
    r"|Invalid category value:|LLM(-proposed| does not propose any) evaluation"
)
"""How the reason starts where a grader could not be reached or understood. Only newer versions mark it otherwise."""
_BY_A_MODEL = re.compile(
    r"rubric$|model-graded|factuality|g-eval|relevance$|context-|goal-success|select-best|^(not-)?(pi|similar|classifier)\b"
)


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
    questions = _questions_of(rows)
    # A named score belongs only to the tests that have an assertion for it.
    scored = {
        questions[row["testIdx"]].question_id for row in rows if metric in ("pass", "score") or metric in _scores(row)
    }
    judge = next((kind for row in rows for kind in _judges(_test(row), metric, metric in ("pass", "score"))), None)
    logs = []
    for column, design in zip(columns, _designs(columns, providers), strict=True):
        episodes: list[LoggedEpisode] = []
        repeats: Counter[str] = Counter()
        for row in sorted(column.rows, key=lambda row: row["testIdx"]):
            if (asked := questions[row["testIdx"]]).question_id in scored:
                where = f"{path}, test {row['testIdx'] + 1} of {column.provider}"
                episodes.append(_episode(row, replace(asked, repeat=repeats[asked.question_id]), metric, where))
                repeats[asked.question_id] += 1
        stated, warnings = _stated(column, metric, path)
        warnings = [f"{path.name}: {each}" for each in warnings]
        if episodes:
            log = Log(harness, path, metric, episodes, design, "", run, sorted(found - {metric}), stated, warnings)
            logs.append(replace(log, judge=judge))
    return logs


def _judges(test: dict[str, Any], metric: str, counts: bool) -> Iterator[str]:
    """The kinds of assertion by which a model has a part in the metric."""
    for each in test.get("assert") or ():
        is_part = counts or each.get("metric") == metric
        if is_part and _BY_A_MODEL.search(str(each.get("type"))):
            yield each["type"]
        yield from _judges(each, metric, is_part)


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
        words = distinguishing_settings(configs if len(configs) == len(group) else [{}] * len(group))
        for design, word in zip(group, words, strict=True):
            design["provider"] = f"{name} {word}".strip()
    return [{key: value for key, value in design.items() if value} for design in designs]


def _short(label: str) -> str:
    """A prompt with no label of its own has its text for one, after its file's name if it has a file."""
    if file := re.match(r"(?:\S*[/\\])?([^\s/\\:]+\.\w{1,6}(?::\w+)?)(?:: |$)", label):
        return file[1]
    return label if len(label) <= _LONGEST_LABEL and not re.search(r"[{\n]", label) else ""


def _is_ranked(rows: Sequence[Result]) -> bool:
    """These assertions fail a result after it was counted, and not every version corrects its totals."""
    return any(kind in ("select-best", "max-score") for row in rows for kind, *_ in _assertions(_test(row)))


def _stated(column: Column, metric: str, path: Path) -> tuple[float | None, list[str]]:
    warnings = []
    count = sum(column.totals.get(f"test{kind}Count") or 0 for kind in ("Pass", "Fail", "Error"))
    if count > len(column.rows):
        check_total(path, f"results of {column.provider}", count, len(column.rows))
    if free := sum((row.get("gradingResult") or {}).get("reason") == "No assertions" for row in column.rows):
        warnings.append(f"{free} results of {column.provider} have no assertions, so promptfoo passes any output")
    total = column.totals.get({"pass": "testPassCount", "score": "score"}.get(metric, ""))
    is_known = count and column.rows and not _is_ranked(column.rows)
    return total / len(column.rows) if is_known and total is not None else None, warnings


def _failures(grading: Result) -> list[Result]:
    """The assertions that failed, within their sets."""
    failed = [part for part in grading.get("componentResults") or () if part and not part.get("pass")]
    return [each for part in failed for each in _failures(part)] or [grading]


def _is_graders(failure: Result) -> bool:
    return bool((failure.get("metadata") or {}).get("graderError") or _GRADER_ERROR.match(str(failure.get("reason"))))


def _has_threshold(test: dict[str, Any]) -> bool:
    """Whether the test, or a set in it, may pass although an assertion fails."""
    return bool(test.get("assert")) and (test.get("threshold") is not None or any(map(_has_threshold, test["assert"])))


def _error(row: Result, metric: str) -> str | None:
    """`error` is also filled for a failed assertion, and older versions have no `failureReason`."""
    grading, reason = row.get("gradingResult") or {}, row.get("failureReason")
    failures = _failures(grading)
    if graders := list(filter(_is_graders, failures)):
        # The outcome stands only where the grader's verdict could not have changed it.
        fails_anyway = len(graders) < len(failures) and not _has_threshold(_test(row))
        if metric != "pass" or not (row["success"] or fails_anyway):
            return text_of(graders[0].get("reason") or row.get("error")) or "the grader failed"
    if not row["success"] and (reason == ERROR or not (reason or grading)):
        return text_of(row.get("error")) or "an error with no message"
    return None


def _episode(row: Result, asked: LoggedEpisode, metric: str, where: str) -> LoggedEpisode:
    response, error, score = row.get("response") or {}, _error(row, metric), _scores(row).get(metric)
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


FORMAT = "promptfoo"


def recognises(source: Source) -> bool:
    return _summary(source.first) is not None or _is_row(source.first)


def _summary(document: Any) -> dict[str, Any] | None:
    """The command wraps it, and the library returns it bare."""
    match document:
        case {"results": {"results": list(), "version": _} as summary}:
            return dict(summary)
        case {"results": list(), "version": _, "stats": {"successes": _}}:
            return dict(document)
    return None


def _is_row(document: Any) -> bool:
    """Its JSON Lines output has the rows alone."""
    return isinstance(document, dict) and {"promptIdx", "testIdx", "testCase", "success"} <= document.keys()


def read(source: Source, choice: Choice) -> list[Log]:
    summary = _summary(source.first) or {"results": source.documents}
    if summary["results"] and "promptIdx" in summary["results"][0]:
        columns = _numbered(summary, source.path)
    elif (summary.get("table") or {}).get("body"):
        columns = _of_table(summary["table"])
    else:
        columns = _unnumbered(summary["results"])
    rows = [row for column in columns for row in column.rows]
    if rows and not _is_ranked(rows):
        passed = sum(bool(row["success"]) for row in rows)
        check_total(source.path, "passes", (summary.get("stats") or {}).get("successes"), passed)
    providers = (source.first.get("config") or {}).get("providers")
    run = str(source.first.get("evalId") or "")
    logs = logs_of(FORMAT, source.path, columns, choice, providers if isinstance(providers, list) else (), run)
    return [replace(log, times=[summary.get("timestamp")]) for log in logs]


def _column(head: Any, row: Result) -> Column:
    head = head if isinstance(head, dict) else {"label": head}
    provider, prompt = row.get("provider") or {}, row.get("prompt") or {}
    name = provider if isinstance(provider, str) else provider.get("label") or provider.get("id")
    label = head.get("label") or head.get("display") or prompt.get("label") or prompt.get("display")
    return Column(head.get("provider") or name or "", label or "", totals=head.get("metrics") or {})


def _numbered(summary: dict[str, Any], path: Path) -> list[Column]:
    heads, columns = dict(enumerate(summary.get("prompts") or ())), {}
    for row in summary["results"]:
        if (place := row["promptIdx"]) not in columns:
            columns[place] = _column(heads.get(place), row)
        columns[place].rows.append(row)
    for column in columns.values():
        [((index, _), count)] = Counter((row["testIdx"], row.get("repeatIndex")) for row in column.rows).most_common(1)
        if count > 1:
            raise BakeoffError(
                f"{path}: {column.provider} has {count} results for test {index + 1} with one prompt; "
                "if providers share that name, give each a label of its own and run promptfoo again"
            )
    return [columns[place] for place in sorted(columns)]


def _of_table(table: dict[str, Any]) -> list[Column]:
    """In version 2, only the table says which test and which of two providers of one name a result belongs to."""
    columns = []
    for place, head in enumerate(table["head"]["prompts"]):
        rows = [
            _of_cell(cell, index, {"vars": dict(zip(table["head"]["vars"], line["vars"], strict=False))}, line)
            for index, line in enumerate(table["body"])
            for cell in line["outputs"][place : place + 1]
            if cell
        ]
        if rows:
            columns.append(_column(head, rows[0]))
            columns[-1].rows.extend(rows)
    return columns


def _of_cell(cell: dict[str, Any], index: int, shown: dict[str, Any], line: dict[str, Any]) -> Result:
    grading, text = cell.get("gradingResult"), cell.get("text") or ""
    output = text.removeprefix(f"{grading.get('reason')}\n---\n") if grading else text if cell["pass"] else None
    return cell | {
        "testIdx": index,
        "testCase": shown | (line.get("test") or {}),
        "success": cell["pass"],
        "error": text.partition("\n---\n")[0],
        "prompt": {"raw": cell.get("prompt")},
        "response": {"output": output, "tokenUsage": cell.get("tokenUsage"), "cached": cell.get("cached")},
    }


def _unnumbered(rows: list[Result]) -> list[Column]:
    columns: dict[tuple[str, str], Column] = {}
    for index, row in enumerate(rows):
        column = _column(None, row)
        columns.setdefault((column.provider, column.prompt), column).rows.append(row | {"testIdx": index})
    return list(columns.values())
