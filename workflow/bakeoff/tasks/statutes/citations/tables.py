"""The cells of Markdown tables, whose meaning lies in their row and column."""

import re
from typing import NamedTuple

_ROW = re.compile(r"^[^|\n]*+\|.*", re.MULTILINE)
_CELL = re.compile(r"[^|]+|(?<=\|)(?=\|)")


class Cell(NamedTuple):
    start: int
    end: int
    row: int
    header: "Cell | None"


def find_cells(text: str) -> list[Cell]:
    """Every cell in order. The first of consecutive rows is the header of the others."""
    cells: list[Cell] = []
    if "|" not in text:
        return cells
    headers: dict[int, Cell] = {}
    previous_end = -2
    for row, line in enumerate(_ROW.finditer(text)):
        is_header = line.start() != previous_end + 1
        if is_header:
            headers = {}
        for column, match in enumerate(_CELL.finditer(text, *line.span())):
            cells.append(Cell(*match.span(), row, headers.get(column)))
            if is_header:
                headers[column] = cells[-1]
        previous_end = line.end()
    return cells
