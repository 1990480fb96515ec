"""From lines of cells to rows: the header is found below any titles, and a row of totals is no row."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from bakeoff.inputs.columns import Needs, column_names, lacking, refuse_twins
from bakeoff.inputs.rows import FileRow, blank
from bakeoff.inputs.text import check_count

Line = tuple[int, Sequence[Any]]

_HEADER_ROWS = 50
_TOTAL = re.compile(r"((grand|sub) ?)?totals?:?|(sum|average|mean):?|[合総小]?計|平均", re.IGNORECASE)


def find_header(lines: Iterable[Line], needs: Needs) -> tuple[int, list[str]]:
    """The number and names of the first line that has the most of the needed columns."""
    candidates = [(number, column_names(cells)) for number, cells in islice(lines, _HEADER_ROWS)]
    named = [(number, names) for number, names in candidates if any(names)]
    return min(named, key=lambda line: (len(lacking(line[1], needs)), sum(map(bool, line[1])) < 2), default=(0, []))


def read_grid(path: Path, lines: Sequence[Line], needs: Needs, decimal_comma: bool = False) -> list[FileRow]:
    start, header = find_header(lines, needs)
    refuse_twins(path, start, header)
    check_count(path, len(lines) * sum(map(bool, header)), "values")
    names = set(header) - {""}
    rows = []
    for number, cells in lines:
        if number <= start or not (filled := [cell for cell in cells if not blank(cell)]):
            continue
        # Where files were joined, the header comes again, and perhaps in another order.
        if column_names(filled[:1])[0] in names and not lacking(again := column_names(cells), needs):
            refuse_twins(path, number, header := again)
            continue
        named = dict.fromkeys(header) | dict(zip(header, cells, strict=False))
        named.pop("", None)
        row = FileRow(path, number, named, decimal_comma)
        if _TOTAL.fullmatch(label := str(filled[0]).strip()) and _only_numbers(filled[1:]):
            if lacking((name for name, cell in named.items() if not blank(cell)), needs):
                continue
            if all(blank(cell) for later, rest in reversed(lines) if later > number for cell in rest):
                raise row.fault(f'"{label}" looks like a row of totals; delete it, or move it up if it is none')
        if not all(map(blank, named.values())):
            rows.append(row)
    return rows


def _only_numbers(cells: Iterable[Any]) -> bool:
    return all(not isinstance(cell, str) or re.fullmatch(r"[\d\s.,%-]+", cell) for cell in cells)
