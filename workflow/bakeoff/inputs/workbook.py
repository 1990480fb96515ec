"""An .xlsx workbook, with each cell as its sheet shows it."""

import io
import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

import openpyxl

from bakeoff.core.errors import BakeoffError
from bakeoff.inputs.rows import FileRow, Line, Needs, Unreadable, find_header, lacking, no_columns, read_grid
from bakeoff.inputs.text import check_count, check_size


def read_workbook(path: Path, content: bytes, needs: Needs) -> list[FileRow]:
    try:
        with warnings.catch_warnings(action="ignore"):
            sheets = _sheets(path, content)
    except BakeoffError:
        raise
    except Exception as error:  # openpyxl has no error of its own: a damaged part raises anything.
        raise BakeoffError(f"{path}: not an .xlsx workbook that can be read ({error!s:.100})") from None
    headers = {title: find_header(lines, needs)[1] for title, lines in sheets.items()}
    fitting = [title for title, header in headers.items() if not lacking(header, needs)]
    if not fitting:
        raise no_columns(path, min(headers.values(), key=lambda names: len(lacking(names, needs)), default=[]), needs)
    if len(fitting) > 1:
        raise BakeoffError(f"{path}: the sheets {' and '.join(fitting)} both hold such a table; keep one")
    return read_grid(path, sheets[fitting[0]], needs)


def _sheets(path: Path, content: bytes) -> dict[str, list[Line]]:
    archive = zipfile.ZipFile(io.BytesIO(content))
    check_size(f"{path}, unpacked", sum(entry.file_size for entry in archive.infolist()))
    parts = [archive.read(name) for name in archive.namelist() if name.endswith((".xml", ".rels"))]
    if any(b"<!ENTITY" in part.replace(b"\0", b"") for part in parts):
        raise BakeoffError(f"{path}: it declares XML entities, which are never expanded; save it again as .xlsx")
    # openpyxl would take minutes to count them.
    for tags, unit in [((b"<c ", b"<c>", b"<c/"), "cells"), ((b"<si>", b"<si/"), "cells"), ((b"<row",), "rows")]:
        check_count(path, max((sum(map(part.count, tags)) for part in parts), default=0), unit)
    # A library that cannot calculate stores 0 for each formula, and asks the next spreadsheet to calculate.
    uncalculated = any(re.search(rb'fullCalcOnLoad="(1|true)"', part) for part in parts)
    has_formulas = any(re.search(rb"<(\w+:)?f[ >]", part) for part in parts)
    values = _cells(path, content, data_only=True)
    formulas = _cells(path, content, data_only=False) if has_formulas else values
    return {
        title: [
            (number, [_shown(cell, typed.data_type == "f", uncalculated) for cell, typed in zip(*pair, strict=True)])
            for number, pair in enumerate(zip(rows, formulas[title], strict=True), 1)
        ]
        for title, rows in values.items()
    }


def _cells(path: Path, content: bytes, data_only: bool) -> dict[str, list[Any]]:
    sheets: dict[str, list[Any]] = {}
    count = size = 0
    for sheet in openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=data_only).worksheets:
        # Some programs declare a size that is smaller than the sheet.
        sheet.reset_dimensions()
        sheets[sheet.title] = []
        for row in sheet.iter_rows():
            check_count(path, count := count + len(row) + 1, "cells")
            # A text that many cells share is stored once.
            size += sum(len(cell.value) for cell in row if isinstance(cell.value, str))
            check_size(f"{path}, unpacked", size)
            sheets[sheet.title].append(row)
    return sheets


def _shown(cell: Any, is_formula: bool, uncalculated: bool) -> Any:
    value = cell.value
    if is_formula and ((value is None and cell.data_type != "str") or (uncalculated and value == 0)):
        return Unreadable("is a formula that was never calculated; open the file in a spreadsheet, and save it")
    if isinstance(value, str):
        return value.replace("_x000D_", "\r")
    if type(value) not in (int, float):
        return value
    if re.fullmatch(r"[0#.,]+ ?%", cell.number_format or ""):
        return f"{value * 100:.12g}%"
    # An id typed as 007 is kept as the number 7 with the format 000.
    if value % 1 == 0 and re.fullmatch("00+", cell.number_format or ""):
        return str(int(value)).zfill(len(cell.number_format))
    # A spreadsheet shows 15 digits, so 0.1 + 0.2 is 0.3.
    return float(f"{value:.15g}") if isinstance(value, float) else value
