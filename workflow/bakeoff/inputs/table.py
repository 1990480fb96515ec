"""The one reader of users' tables: CSV, TSV, xlsx, JSON, JSON Lines and Parquet, told apart by their content.

`read_table` is the way in. A file gives either lines of cells, whose header `read_grid` finds below any titles, or
records with named fields. The readers of xlsx and Parquet stand apart, since their libraries are slow to import.
"""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bakeoff.core.errors import BakeoffError
from bakeoff.inputs.rows import (
    FileRow,
    Line,
    Needs,
    blank,
    column_name,
    column_names,
    find_header,
    lacking,
    no_columns,
    read_grid,
    refuse_twins,
)
from bakeoff.inputs.text import MOST, MOST_BYTES, check_count, decode, read_bytes

Numbered = list[tuple[int, Any]]

_GROUPS = {"data", "paragraphs", "qas", "qa_pairs", "questions", "examples"}
_IDS = {"id", "_id", "qid", "question_id"}


class NoRowsError(BakeoffError):
    """The file has a header and nothing else."""


@dataclass(frozen=True)
class Nesting:
    questions: Collection[str]
    """The names that a question's text may go by."""
    passages: Collection[str]
    """Of the fields around a whole file's questions, those that belong to each. The others describe the file."""

    def flatten(self, records: Sequence[tuple[int, Any]]) -> Numbered | None:
        """Each question with the fields of the groups around it; None where no group has any to hand down."""
        if any(self._is_question(record) for _, record in records):
            return None
        whole = len(records) == 1
        found = [(number, *pair) for number, record in records for pair in self._within(record, {}, whole)]
        if not any(outer for _, outer, _ in found):
            return None
        return [(count if whole else line, _merged(*pair)) for count, (line, *pair) in enumerate(found, 1)]

    def _is_question(self, value: Any) -> bool:
        return isinstance(value, dict) and any(name in self.questions for name in column_names(value))

    def _within(self, value: Any, outer: dict[str, Any], whole: bool = False) -> Iterator[tuple[Any, Any]]:
        if isinstance(value, list):
            # Beside questions, an entry that lacks its text is a fault for the reader to name.
            are_questions = any(map(self._is_question, value))
            for inner in value:
                yield from [(outer, inner)] if are_questions else self._within(inner, outer)
        elif isinstance(value, dict):
            fields = {column_name(key): inner for key, inner in value.items()}
            if not (groups := [name for name, inner in fields.items() if name in _GROUPS and _is_group(inner)]):
                # DROP keeps its passages under their ids.
                yield from (pair for inner in value.values() if whole for pair in self._within_passage(inner))
                return
            group = max(groups, key=lambda name: any(map(self._is_question, fields[name])))
            kept = [name for name in fields if (name in self.passages if whole else name not in _IDS) and name != group]
            yield from self._within(fields[group], outer | {name: fields[name] for name in kept})

    def _within_passage(self, value: Any) -> Iterator[tuple[Any, Any]]:
        return self._within(value if isinstance(value, dict) and not self._is_question(value) else None, {})


def _is_group(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(inner, dict) for inner in value)


def _merged(outer: dict[str, Any], question: Any) -> Any:
    if not isinstance(question, dict):
        return question
    own = column_names(question)
    return {name: value for name, value in outer.items() if name not in own} | question


def read_table(path: Path, needs: Needs, nesting: Nesting | None = None, encoding: str | None = None) -> list[FileRow]:
    return table_in(path, content := read_bytes(path), text_in(path, content, encoding), needs, nesting)


def text_in(path: Path, content: bytes, encoding: str | None = None) -> str:
    """Empty for Parquet and for an archive, such as xlsx."""
    if content.startswith((b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise BakeoffError(f"{path}: an old, locked or compressed file; unpack it, or save it as .xlsx or plain CSV")
    return "" if content.startswith((b"PAR1", b"PK\x03\x04")) else decode(content, path, encoding)


def table_in(path: Path, content: bytes, text: str, needs: Needs, nesting: Nesting | None = None) -> list[FileRow]:
    if content.startswith(b"PAR1"):
        rows = _read_parquet(path, content, needs, nesting)
    elif content.startswith(b"PK\x03\x04"):
        from bakeoff.inputs.workbook import read_workbook

        rows = read_workbook(path, content, needs)
    else:
        text = unfenced(text)
        rows = _read_json(path, text, needs, nesting) if is_json(text) else _read_delimited(path, text, needs)
    if not rows:
        raise NoRowsError(f"{path}: it has no rows")
    return rows


def unfenced(text: str) -> str:
    """Without the Markdown fence of a table copied from a chat, or the comments above one. Rows keep their numbers."""
    if fenced := re.fullmatch(r"(\s*)```\w*(\n.*\n)```\s*", text, re.DOTALL):
        text = fenced[1] + fenced[2]
    return re.sub(r"\A(?:(?:#|//).*\n)+(?=[\[{])", lambda comments: "\n" * comments[0].count("\n"), text)


def _read_delimited(path: Path, text: str, needs: Needs) -> list[FileRow]:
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


MOST_NESTING = 50

_CHUNK = 2**22
_START = re.compile(r"[^\s\ufeff]")


def _read_parquet(path: Path, content: bytes, needs: Needs, nesting: Nesting | None = None) -> list[FileRow]:
    from bakeoff.inputs.parquet import records_in

    records = records_in(path, content)
    numbered = list(enumerate(records, 1))
    return rows_of(path, (nesting and nesting.flatten(numbered)) or numbered, needs)


def _read_json(path: Path, text: str, needs: Needs, nesting: Nesting | None = None) -> list[FileRow]:
    documents = json_documents(path, text)
    if nesting and (flat := nesting.flatten(documents)):
        return rows_of(path, flat, needs)
    return _whole(path, documents[0][1], needs) if len(documents) == 1 else rows_of(path, documents, needs)


def _whole(path: Path, document: Any, needs: Needs) -> list[FileRow]:
    """One document: a list of rows, a single row, an object around a list, or a layout of pandas."""
    if isinstance(document, list):
        check_count(path, len(document), "rows")
        lines = list(enumerate(document, 1))
        if _all(document, list):
            if lacking(header := find_header(lines, needs)[1], needs):
                raise no_columns(path, header, needs)
            if ragged := next((number for number, cells in lines if len(cells) != len(document[0])), None):
                raise BakeoffError(f"{path}, row {ragged}: not as many values as there are columns")
            return read_grid(path, lines, needs)
        return rows_of(path, lines, needs)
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
    return rows_of(path, [(1, document)], needs)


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


def rows_of(path: Path, records: Sequence[tuple[int, Any]], needs: Needs) -> list[FileRow]:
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
