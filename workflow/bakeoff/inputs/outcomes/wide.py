"""A table with a row for each question and a column for each design."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from bakeoff.core.errors import BakeoffError
from bakeoff.core.tables import OUTCOMES
from bakeoff.inputs.outcomes.cells import read_share, refuse_p_for_pass
from bakeoff.inputs.outcomes.columns import DESIGNS, IDS, MONEY, names_in
from bakeoff.inputs.rows import FileRow, blank
from bakeoff.inputs.text import check_count

_OF_A_DESIGN = ("answer", "tokens", "tokens_in", "tokens_out", "seconds", "error", "status", *MONEY)
_ERRORS = ("error", "err")
# A cost, or a row's mean, may lie between 0 and 1 too.
_NO_DESIGN = re.compile(
    r"(.*_)?(answer|tokens?|seconds|latency|time|money|cost|usd|price|mean|average|avg|diff(erence|iculty)?|delta)(_.*)?"
    r"|.*_(error|status)"
    r"|gold|notes?|comments?|errors?|target|label|total|sum|weight|temperature"
)


def _is_score(row: FileRow, name: str) -> bool:
    try:
        read_share(row, name)
    except BakeoffError:
        return row.text(name).lower() in _ERRORS if isinstance(row.cells[name], str) else False
    return True


def _holds_scores(rows: Sequence[FileRow], name: str) -> bool:
    """By most of its cells, so that a mistyped one is an error and does not hide the design."""
    fits = [_is_score(row, name) for row in rows if not blank(row.cells.get(name))]
    return sum(fits) > len(fits) / 2


def _free(rows: Sequence[FileRow], columns: Mapping[str, str], by: Collection[str]) -> list[str]:
    taken = {*OUTCOMES.columns, *columns.values(), *IDS, *by}
    return [name for name in names_in(rows) if name not in taken - {"model"}]


def design_columns(rows: Sequence[FileRow], columns: Mapping[str, str], by: Collection[str]) -> list[str]:
    """None unless two hold scores. An empty column is a design that did not run."""
    free = [name for name in _free(rows, columns, by) if not _NO_DESIGN.fullmatch(name)]
    scored = [name for name in free if _holds_scores(rows, name)]
    # Where each row names its model, the columns are metrics.
    if len(scored) < 2 or any(name in free and name not in scored for name in DESIGNS):
        return []
    return [name for name in free if name in scored or all(blank(row.cells.get(name)) for row in rows)]


def passed_over(
    rows: Sequence[FileRow], columns: Mapping[str, str], designs: Sequence[str], by: Collection[str]
) -> list[str]:
    """A warning for the columns of scores whose names alone say that they are no design's."""
    known = _of_designs(designs)
    names = [name for name in _free(rows, columns, by) if name not in (*known, "error") and _holds_scores(rows, name)]
    warning = f"{rows[0].file.name}: not taken for designs, by their names: {', '.join(names):.200}"
    return [f"{warning}; rename any that is one"] if names else []


def _of_designs(designs: Sequence[str]) -> set[str]:
    return {*designs, *(f"{name.removesuffix('_correct')}_{measure}" for name in designs for measure in _OF_A_DESIGN)}


def lengthen(rows: Sequence[FileRow], columns: Mapping[str, str], designs: Sequence[str]) -> list[FileRow]:
    """A row for each design and question. An empty cell gives a missing episode."""
    # A cost or an answer that no design's name goes with is not each design's.
    unshared = {*_of_designs(designs), *_OF_A_DESIGN} - {"error"}
    check_count(rows[0].file, len(rows) * len(designs), "rows")
    long = []
    for column in designs:
        refuse_p_for_pass(rows, column)
        design = column.removesuffix("_correct")
        for row in rows:
            score = None if row.text(column).lower() in _ERRORS else read_share(row, column)
            if score is not None or row.text(columns["question_id"]):
                shared = {name: cell for name, cell in row.cells.items() if name not in unshared}
                measures = {name: row.cells[key] for name in _OF_A_DESIGN if (key := f"{design}_{name}") in row.cells}
                outcome = {"design": design, "correct": score} | ({"error": "no score"} if score is None else {})
                long.append(replace(row, cells=shared | measures | outcome))
    return long
