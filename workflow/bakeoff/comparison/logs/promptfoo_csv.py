"""promptfoo's CSV export: the variables, and then a group of columns for each provider with a prompt."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from bakeoff.comparison.logs.log import Choice, Log, Source, parsed
from bakeoff.comparison.logs.promptfoo import ERROR, Column, Result, logs_of
from bakeoff.core.errors import BakeoffError
from bakeoff.inputs.text import MOST_BYTES

FORMAT = "promptfoo CSV"

_HEADING = re.compile(r"\[(.+?)\] (.*)", re.DOTALL)
_IN_ONE_CELL = re.compile(r"\[(PASS|FAIL|ERROR)\]\s*(?:\((-?\d+\.\d\d)(?:, ([^\n]*))?\))?\s*(.*)", re.DOTALL)
"""Older versions put the status, the scores, the output and the reason in one cell."""
_GUARD = re.compile(r"^'(?=\s*[-+=@])")
"""What promptfoo puts before a cell that a spreadsheet would take for a formula."""
_FIRST_LINES = 20


def recognises(source: Source) -> bool:
    return _layout(source) is not None


def _lines(text: str, mark: str, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(MOST_BYTES)
    # A variable may start with a space, which is part of its question's id.
    spaced = f"{mark} Status{mark} Score" in text
    lines = enumerate(csv.reader(io.StringIO(text), delimiter=mark, skipinitialspace=spaced, strict=strict), 1)
    return ((number, cells) for number, cells in lines if "".join(cells).strip())


def _layout(source: Source) -> tuple[str, int, list[str], list[int]] | None:
    """The separator, the header with its row, and where each design's columns start."""
    if source.documents or not re.search(r"(?i:named scores)|\[(PASS|FAIL|ERROR)\]", source.text):
        return None
    for mark in ",;\t|":
        lines = list(islice(_lines(source.text, mark), _FIRST_LINES))
        for place, (number, cells) in enumerate(lines):
            header = [cell.strip() for cell in cells]
            below = [cells for _, cells in lines[place + 1 :]]
            starts = [
                at
                for at, name in enumerate(header)
                if [after.lower() for after in header[at + 1 : at + 4]] == ["status", "score", "named scores"]
                or (_HEADING.match(name) and any(_IN_ONE_CELL.match("".join(row[at : at + 1])) for row in below))
            ]
            if starts and not any(map(_IN_ONE_CELL.match, header)):
                return mark, number, header, starts
    return None


def read(source: Source, choice: Choice) -> list[Log]:
    layout = _layout(source)
    assert layout is not None
    mark, top, header, starts = layout
    columns = [Column(m[1], m[2]) if (m := _HEADING.match(header[at])) else Column("", header[at]) for at in starts]
    try:
        lines = [(number, cells) for number, cells in _lines(source.text, mark, strict=True) if number > top]
    except csv.Error:
        raise BakeoffError(f'{source.path}: a quote (") is left open, or not doubled inside a cell') from None
    for index, (number, cells) in enumerate(lines):
        where = f"{source.path}, row {number}"
        if [cell.strip() for cell in cells] == header:
            continue
        if len(cells) <= starts[-1] or "".join(cells[len(header) :]).strip():
            raise BakeoffError(f"{where}: {len(cells)} cells for {len(header)} columns; export the file again")
        cells = [_GUARD.sub("", cell) for cell in cells]
        variables = {name: cell for name, cell in zip(header[: starts[0]], cells, strict=False) if name}
        test = {"description": variables.pop("Description", None), "vars": variables}
        for column, start, end in zip(columns, starts, [*starts[1:], len(header)], strict=True):
            group = dict(zip(map(str.lower, header[start + 1 : end]), cells[start + 1 : end], strict=False))
            if row := _result(cells[start], group, where):
                column.rows.append(row | {"testIdx": index, "testCase": test})
    return [_with_doubt(log) for log in logs_of(FORMAT, source.path, columns, choice)]


def _result(output: str, cells: dict[str, str], where: str) -> Result | None:
    named: Any
    if "status" in cells:
        status, score, reason = cells["status"].strip().upper(), cells.get("score"), cells.get("grader reason")
        named = parsed(cells.get("named scores")) or {}
    elif found := _IN_ONE_CELL.match(output):
        status, score, listed, rest = found.groups()
        named = {name: float(value) for name, value in re.findall(r"(.+?): (-?\d+\.\d\d)(?:, |$)", listed or "")}
        output, *reasons = re.split(r"\s*(?:Pass|Fail) Reason: ", rest, maxsplit=1)
        reason = reasons[0] if reasons else cells.get("grader reason")
    else:
        status, score, reason, named = output.strip(), None, None, {}
    if not status and not output.strip():
        return None
    if status not in ("PASS", "FAIL", "ERROR"):
        raise BakeoffError(f"{where}: the status is {status!r:.40}, and not PASS, FAIL or ERROR; export the file again")
    return {
        "success": status == "PASS",
        "failureReason": {"PASS": 0, "FAIL": 1, "ERROR": ERROR}[status],
        "score": _number(score),
        "namedScores": named,
        "error": output,
        "gradingResult": {"reason": reason} if status != "ERROR" else None,
        "response": {"output": output} if status != "ERROR" else None,
    }


def _number(cell: str | None) -> float | str | None:
    """Text stays text, and is refused only if this score is the metric."""
    try:
        return float(cell.replace(",", ".")) if cell and cell.strip() else None
    except ValueError:
        return cell


def _with_doubt(log: Log) -> Log:
    repeats = Counter(episode.question_id for episode in log.episodes)
    if len(set(repeats.values())) == 1 and all(episode.question for episode in log.episodes):
        return log
    doubt = "rows with the same variables are read as repeats; if their assertions differ, give the JSON output"
    return replace(log, warnings=[*log.warnings, f"{log.path.name}: {doubt}"])
