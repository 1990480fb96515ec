"""Rows with named fields: JSON in its usual layouts, JSON Lines and Parquet."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bakeoff.core.errors import BakeoffError
from bakeoff.inputs.columns import Needs, column_names, lacking, no_columns, refuse_twins
from bakeoff.inputs.grid import find_header, read_grid
from bakeoff.inputs.nested import Nesting
from bakeoff.inputs.rows import FileRow, blank
from bakeoff.inputs.text import MOST, check_count

MOST_NESTING = 50

_CHUNK = 2**22
_START = re.compile(r"[^\s\ufeff]")


def read_parquet(path: Path, content: bytes, needs: Needs, nesting: Nesting | None = None) -> list[FileRow]:
    from bakeoff.inputs.parquet import records_in

    records = records_in(path, content)
    numbered = list(enumerate(records, 1))
    return _rows(path, (nesting and nesting.flatten(numbered)) or numbered, needs)


def read_json(path: Path, text: str, needs: Needs, nesting: Nesting | None = None) -> list[FileRow]:
    documents = json_documents(path, text)
    if nesting and (flat := nesting.flatten(documents)):
        return _rows(path, flat, needs)
    return _whole(path, documents[0][1], needs) if len(documents) == 1 else _rows(path, documents, needs)


def _whole(path: Path, document: Any, needs: Needs) -> list[FileRow]:
    """One document: a list of rows, a single row, an object around a list, or a layout of pandas."""
    if isinstance(document, list):
        check_count(path, len(document), "rows")
        lines = list(enumerate(document, 1))
        if _all(document, list) and not lacking(find_header(lines, needs)[1], needs):
            if ragged := next((number for number, cells in lines if len(cells) != len(document[0])), None):
                raise BakeoffError(f"{path}, row {ragged}: not as many values as there are columns")
            return read_grid(path, lines, needs)
        return _rows(path, lines, needs)
    values = list(document.values())
    if not lacking(column_names(document), needs):
        if _all(values, dict):
            labels = dict.fromkeys(label for column in values for label in column)
            check_count(path, len(labels) * len(values), "values")
            return _whole(path, [{name: cells.get(at) for name, cells in document.items()} for at in labels], needs)
        if _all(values, list):
            if len(set(map(len, values))) > 1:
                raise BakeoffError(f"{path}: its columns are not of one length")
            check_count(path, len(values[0]), "rows")
            return _whole(path, [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)], needs)
    elif isinstance(document.get("columns"), list) and _all(document.get("data"), list):
        return _whole(path, [document["columns"], *document["data"]], needs)
    elif _all(values, dict) and not lacking(column_names(values[0]), needs):
        return _whole(path, values, needs)
    elif lists := [name for name, value in document.items() if _all(value, dict)]:
        fitting = [name for name in lists if not lacking(column_names(document[name][0]), needs)]
        if len(fitting) > 1:
            raise BakeoffError(f"{path}: {' and '.join(fitting)} both hold such a table; make them one list")
        return _whole(path, document[(fitting or lists)[0]], needs)
    return _rows(path, [(1, document)], needs)


def _all(values: Any, kind: type) -> bool:
    return isinstance(values, list) and bool(values) and all(isinstance(value, kind) for value in values)


def is_json(text: str) -> bool:
    return bool(re.match(r'\s*(\{\s*["}]|\[\s*[\[{\]])', text))


def json_documents(path: Path | str, text: str) -> list[tuple[int, Any]]:
    """Each with the line on which it starts."""
    _check_values(path, text)
    decoder, place, line = json.JSONDecoder(object_pairs_hook=_distinct_keys), 0, 1
    documents: list[tuple[int, Any]] = []
    while found := _START.search(text, place):
        line += text.count("\n", place, start := found.start())
        try:
            document, place = decoder.raw_decode(text, start)
            too_deep = _depth(document) > MOST_NESTING
        except json.JSONDecodeError as error:
            # A line that was cut short is only noticed on the next one.
            at = line if documents else error.lineno
            raise BakeoffError(f"{path}, row {at}: not valid JSON: {error.msg}") from None
        except ValueError as error:
            raise BakeoffError(f"{path}, row {line}: {error!s:.100}") from None
        except RecursionError:
            too_deep = True
        if too_deep:
            raise BakeoffError(f"{path}, row {line}: nested deeper than the limit of {MOST_NESTING}")
        documents.append((line, document))
        check_count(path, len(documents), "rows")
        line += text.count("\n", start, place)
    return documents


def _check_values(path: Path | str, text: str) -> None:
    """Before they are built, by the commas and brackets that stand outside strings."""
    if len(text) <= MOST["values"]:
        return
    text, values, in_string = text.replace("\\\\", "").replace('\\"', ""), 0, 0
    for start in range(0, len(text), _CHUNK):
        pieces = text[start : start + _CHUNK].split('"')
        values += sum(map("".join(pieces[in_string::2]).count, ",[{"))
        in_string = (in_string + len(pieces) - 1) % 2
        check_count(path, values, "values")


def _distinct_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(built := dict(pairs)) < len(pairs):
        raise ValueError(f'the key "{Counter(key for key, _ in pairs).most_common(1)[0][0]}" is given twice')
    return built


def _depth(value: Any) -> int:
    level, depth = [value], 0
    while level := [v for v in level if isinstance(v, list | dict)]:
        level, depth = [inner for v in level for inner in (v.values() if isinstance(v, dict) else v)], depth + 1
    return depth


def _rows(path: Path, records: Sequence[tuple[int, Any]], needs: Needs) -> list[FileRow]:
    check_count(path, len(records), "rows")
    rows = []
    for number, record in records:
        if not isinstance(record, dict):
            raise BakeoffError(f"{path}, row {number}: expected an object with named fields, found {record!r:.60}")
        refuse_twins(path, number, names := column_names(record))
        if not all(map(blank, record.values())):
            rows.append(
                FileRow(path, number, {name: v for name, v in zip(names, record.values(), strict=True) if name})
            )
    names = list(dict.fromkeys(name for row in rows for name in row.cells))
    if rows and lacking(names, needs):
        raise no_columns(path, names, needs)
    return rows
