"""CSV and TSV, with whichever separator gives the needed columns."""

import csv
import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from bakeoff.core.errors import BakeoffError
from bakeoff.inputs.columns import Needs, lacking, no_columns
from bakeoff.inputs.grid import Line, find_header, read_grid
from bakeoff.inputs.rows import FileRow, blank
from bakeoff.inputs.text import MOST_BYTES, check_count


def read_delimited(path: Path, text: str, needs: Needs) -> list[FileRow]:
    csv.field_size_limit(MOST_BYTES)
    headers = {mark: find_header(_lines(path, text, mark), needs) for mark in ",;\t|"}
    mark = min(headers, key=lambda mark: (len(lacking(headers[mark][1], needs)), -len(headers[mark][1])))
    start, header = headers[mark]
    if lacking(header, needs):
        raise no_columns(path, header, needs) if header else BakeoffError(f"{path}: the file is empty")
    # Titles are not held to the rules of quoting.
    body = "\n" * (start - 1) + text.split("\n", start - 1)[-1]
    lines = _tabbed(path, body, len(header)) if mark == "\t" else list(_lines(path, body, mark, strict=True))
    _refuse_shifted(path, [line for line in lines if line[0] > start], header, needs)
    return read_grid(path, lines, needs, decimal_comma=mark == ";")


def _lines(path: Path, text: str, mark: str, **dialect: Any) -> Iterator[Line]:
    reader, number = csv.reader(io.StringIO(text), delimiter=mark, skipinitialspace=True, **dialect), 1
    values = 0
    try:
        for count, cells in enumerate(reader):
            check_count(path, count, "rows")
            check_count(path, values := values + len(cells), "values")
            yield number, cells
            number = reader.line_num + 1
    except csv.Error:
        raise BakeoffError(f'{path}, row {number}: a quote (") is left open, or not doubled inside a cell') from None


def _tabbed(path: Path, text: str, width: int) -> list[Line]:
    """Many programs write tab-separated cells as they are, so that a quote is only a character."""
    plain = list(_lines(path, text, "\t", quoting=csv.QUOTE_NONE))
    is_table = all(len(cells) == width for _, cells in plain if cells)
    try:
        quoted = list(_lines(path, text, "\t", strict=True))
    except BakeoffError:
        if is_table:
            return plain
        raise
    # Two stray quotes would swallow the rows between them.
    swallowed = any("\t" in cell and "\n" in cell for _, cells in quoted for cell in cells)
    return plain if is_table and swallowed else quoted


def _refuse_shifted(path: Path, lines: Sequence[Line], header: Sequence[str], needs: Needs) -> None:
    """A separator that was not quoted pushes cells to the right, which an empty last column can hide."""
    lines = [(number, cells) for number, cells in lines if not all(map(blank, cells))]
    last = max(place for place, name in enumerate(header) if name)
    usual = max(len(header), min((len(cells) for _, cells in lines), default=0))
    may_be_empty = not any(header[last] in need for need in needs)
    for number, cells in lines:
        beyond = len(header) if len(cells) <= usual else last if may_be_empty else last + 1
        if not all(map(blank, cells[beyond:])):
            raise BakeoffError(f"{path}, row {number}: more cells than columns; quote a cell that holds the separator")
