"""promptfoo's JSON output, versions 2 and 3."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from bakeoff.core.errors import BakeoffError
from bakeoff.inputs.logs.log import Choice, Log, Source
from bakeoff.inputs.logs.promptfoo_questions import Result
from bakeoff.inputs.logs.promptfoo_rows import Column, logs_of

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
