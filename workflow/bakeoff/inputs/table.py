"""The one reader of users' tables: CSV, TSV, xlsx, JSON, JSON Lines and Parquet, told apart by their content."""

import csv
import io
import json
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from bakeoff.errors import BakeoffError
from bakeoff.inputs.rows import Row, column_name
from bakeoff.inputs.text import MOST_BYTES, check_size, decode, read_bytes

MOST_NESTING = 50
# The header is looked for this far down, below titles and notes.
_HEADER_ROWS = 50

Needs = Sequence[Sequence[str]]
Lines = Iterable[tuple[int, Sequence[Any]]]


def read_table(path: Path, needs: Needs) -> list[Row]:
    """`needs` lists the columns that must be there, each with the names that it may go by."""
    content = read_bytes(path)
    if content.startswith(b"PAR1"):
        rows = _records(path, enumerate(_parquet(path, content), 1), needs)
    elif content.startswith(b"PK\x03\x04"):
        rows = _workbook(path, content, needs)
    elif content.startswith((b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise BakeoffError(f"{path}: an old, locked or compressed file; save it as .xlsx or plain CSV")
    elif re.match(r'\s*(\{\s*["}]|\[\s*[\[{\]])', text := decode(content, path)):
        rows = _records(path, _json(path, text), needs)
    else:
        rows = _delimited(path, text, needs)
    if not rows:
        raise BakeoffError(f"{path}: it has no rows")
    return rows


def _lacking(names: Iterable[str], needs: Needs) -> list[str]:
    present = set(names)
    return [" or ".join(need) for need in needs if present.isdisjoint(need)]


def _no_columns(path: Path, names: Sequence[str], needs: Needs) -> BakeoffError:
    found = ", ".join(filter(None, names)) or "nothing"
    return BakeoffError(f"{path}: no column {'; '.join(_lacking(names, needs))} (found: {found:.200})")


def _names(cells: Iterable[Any]) -> list[str]:
    return [column_name(str(cell)) if cell is not None else "" for cell in cells]


def _refuse_twins(path: Path, number: int, names: Sequence[str]) -> None:
    if len(set(named := list(filter(None, names)))) < len(named):
        twin = next(name for name in named if named.count(name) > 1)
        raise BakeoffError(f'{path}, row {number}: two columns are called "{twin}"; rename one')


def _header(lines: Lines, needs: Needs) -> list[str]:
    """The row that has the most of the needed columns."""
    candidates = [_names(cells) for _, cells in islice(lines, _HEADER_ROWS)]
    return min(filter(any, candidates), key=lambda names: len(_lacking(names, needs)), default=[])


def _grid(path: Path, lines: Lines, header: list[str], decimal_comma: bool = False) -> list[Row]:
    rows: list[Row] = []
    begun = False
    for number, cells in lines:
        filled = [place for place, cell in enumerate(cells) if cell is not None and str(cell).strip()]
        # A header can come again where files were joined.
        if len(cells) == len(header) and _names(cells) == header:
            _refuse_twins(path, number, header)
            begun = True
        elif begun and filled:
            if filled[-1] >= len(header):
                raise BakeoffError(
                    f"{path}, row {number}: more cells than columns; quote a cell that holds the separator"
                )
            named = dict.fromkeys(header) | dict(zip(header, cells, strict=False))
            named.pop("", None)
            rows.append(Row(path, number, named, decimal_comma))
    return rows


def _delimited(path: Path, text: str, needs: Needs) -> list[Row]:
    csv.field_size_limit(MOST_BYTES)
    dialects: list[dict[str, Any]] = [{"delimiter": mark, "skipinitialspace": True} for mark in ",;\t|"]

    def lines(dialect: dict[str, Any], strict: bool) -> Iterator[tuple[int, list[str]]]:
        reader, number = csv.reader(io.StringIO(text), strict=strict, **dialect), 1
        try:
            for cells in reader:
                yield number, cells
                number = reader.line_num + 1
        except csv.Error:
            raise BakeoffError(
                f'{path}, row {number}: a quote (") is left open, or not doubled inside a cell'
            ) from None

    headers = [_header(lines(dialect, False), needs) for dialect in dialects]
    header, dialect = min(zip(headers, dialects, strict=True), key=lambda p: (len(_lacking(p[0], needs)), -len(p[0])))
    if _lacking(header, needs):
        raise _no_columns(path, header, needs) if header else BakeoffError(f"{path}: the file is empty")
    try:
        return _grid(path, lines(dialect, True), header, decimal_comma=dialect["delimiter"] == ";")
    except BakeoffError:
        if dialect["delimiter"] != "\t":
            raise
        # Many programs write tab-separated cells as they are, quotes and all.
        return _grid(path, lines({**dialect, "quoting": csv.QUOTE_NONE}, True), header)


def _workbook(path: Path, content: bytes, needs: Needs) -> list[Row]:
    import openpyxl

    def value(cell: Any) -> Any:
        # An id typed as 007 is kept as the number 7 with the format 000.
        padded = type(cell.value) is int and re.fullmatch("00+", cell.number_format or "")
        return str(cell.value).zfill(len(cell.number_format)) if padded else cell.value

    def lines(sheet: Any) -> list[tuple[int, list[Any]]]:
        sheet.reset_dimensions()
        return [(number, [value(cell) for cell in row]) for number, row in enumerate(sheet.iter_rows(), 1)]

    try:
        check_size(path, sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(content)).infolist()))
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        sheets = {sheet.title: lines(sheet) for sheet in book.worksheets}
    except (zipfile.BadZipFile, KeyError, ValueError, OSError, SyntaxError) as error:
        raise BakeoffError(f"{path}: not an .xlsx workbook that can be read ({error!s:.100})") from None
    headers = {title: _header(sheet, needs) for title, sheet in sheets.items()}
    fitting = [title for title, header in headers.items() if not _lacking(header, needs)]
    if not fitting:
        raise _no_columns(path, next(iter(headers.values()), []), needs)
    if len(fitting) > 1:
        raise BakeoffError(f"{path}: the sheets {' and '.join(fitting)} both hold such a table; keep one")
    return _grid(path, sheets[fitting[0]], headers[fitting[0]])


def _parquet(path: Path, content: bytes) -> list[dict[str, Any]]:
    import polars as pl

    try:
        return pl.read_parquet(io.BytesIO(content)).to_dicts()
    except (pl.exceptions.PolarsError, OSError) as error:
        raise BakeoffError(f"{path}: not a Parquet file that can be read ({error!s:.100})") from None


def _json(path: Path, text: str) -> list[tuple[int, Any]]:
    """One document or many; a document may be a row, a list of rows, or an object around one such list."""
    decoder, documents, place, line = json.JSONDecoder(object_pairs_hook=_distinct_keys), [], 0, 1
    blank = re.compile(r"[\s\ufeff]*")
    while (start := blank.match(text, place).end()) < len(text):  # type: ignore[union-attr]
        line += text.count("\n", place, start)
        try:
            document, place = decoder.raw_decode(text, start)
            too_deep = _depth(document) > MOST_NESTING
        except json.JSONDecodeError as error:
            raise BakeoffError(f"{path}, row {error.lineno}: not valid JSON: {error.msg}") from None
        except ValueError as error:
            raise BakeoffError(f"{path}, row {line}: {error!s:.100}") from None
        except RecursionError:
            too_deep = True
        if too_deep:
            raise BakeoffError(f"{path}, row {line}: nested deeper than the limit of {MOST_NESTING}")
        documents.append((line, document))
        line += text.count("\n", start, place)
    (_, only), *more = documents
    return documents if more else list(enumerate(only if isinstance(only, list) else [only], 1))


def _distinct_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(built := dict(pairs)) < len(pairs):
        raise ValueError(f'the key "{Counter(key for key, _ in pairs).most_common(1)[0][0]}" is given twice')
    return built


def _depth(value: Any) -> int:
    level, depth = [value], 0
    while level := [v for v in level if isinstance(v, list | dict)]:
        level, depth = [inner for v in level for inner in (v.values() if isinstance(v, dict) else v)], depth + 1
    return depth


def _records(path: Path, records: Iterable[tuple[int, Any]], needs: Needs) -> list[Row]:
    rows = []
    for number, record in records:
        if not isinstance(record, dict):
            raise BakeoffError(f"{path}, row {number}: expected an object with named fields, found {record!r:.60}")
        _refuse_twins(path, number, names := _names(record))
        if any(value not in (None, "") for value in record.values()):
            rows.append(Row(path, number, dict(zip(names, record.values(), strict=True))))
    names = list(dict.fromkeys(name for row in rows for name in row.cells))
    if rows and _lacking(names, needs):
        inner = [v for v in rows[0].cells.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
        if len(rows) == len(inner) == 1:
            return _records(path, enumerate(inner[0], 1), needs)
        raise _no_columns(path, names, needs)
    return rows
