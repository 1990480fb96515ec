"""A table with a row for each question and a column for each design."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from bakeoff.core.errors import BakeoffError
from bakeoff.core.tables import OUTCOMES
from bakeoff.inputs.outcomes.cells import read_share, refuse_p_for_pass
from bakeoff.inputs.outcomes.columns import IDS, MONEY, names_in
from bakeoff.inputs.rows import FileRow, blank

_OF_A_DESIGN = ("answer", "tokens", "tokens_in", "tokens_out", "seconds", *MONEY)
# A cost, or a row's mean, may lie between 0 and 1 too.
_NO_DESIGN = re.compile(
    r"(.*_)?(answer|tokens?|seconds|latency|time|money|cost|usd|price|mean|average|avg|diff(erence|iculty)?|delta)(_.*)?"
    r"|gold|target|label|total|sum|weight|temperature"
)


def _holds_scores(rows: Sequence[FileRow], name: str) -> bool:
    """By most of its cells, so that a mistyped one is an error and does not hide the design."""
    filled = [row for row in rows if not blank(row.cells.get(name))]
    faults = 0
    for row in filled:
        try:
            read_share(row, name)
        except BakeoffError:
            faults += 1
    return faults < len(filled) / 2


def lengthen(rows: Sequence[FileRow], columns: Mapping[str, str], by: Collection[str]) -> list[FileRow]:
    """A row for each design and question, or none if there are not two such columns. An empty cell gives no row."""
    taken = {*OUTCOMES.columns, *columns.values(), *IDS, *by}
    scored = [n for n in names_in(rows) if n not in taken and not _NO_DESIGN.fullmatch(n) and _holds_scores(rows, n)]
    if len(scored) < 2:
        return []
    designs = {name: name.removesuffix("_correct") for name in scored}
    own = {*scored, *(f"{design}_{measure}" for design in designs.values() for measure in _OF_A_DESIGN)}
    long = []
    for column, design in designs.items():
        refuse_p_for_pass(rows, column)
        for row in rows:
            if (score := read_share(row, column)) is not None:
                # A cost or an answer that no design's name goes with is not each design's.
                shared = {
                    name: cell for name, cell in row.cells.items() if name not in own and name not in _OF_A_DESIGN
                }
                measures = {name: row.cells[key] for name in _OF_A_DESIGN if (key := f"{design}_{name}") in row.cells}
                long.append(replace(row, cells=shared | measures | {"design": design, "correct": score}))
    return long
