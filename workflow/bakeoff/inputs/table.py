"""The one reader of users' tables: CSV, TSV, xlsx, JSON, JSON Lines and Parquet, told apart by their content."""

import re
from pathlib import Path

from bakeoff.core.errors import BakeoffError
from bakeoff.inputs.columns import Needs
from bakeoff.inputs.delimited import read_delimited
from bakeoff.inputs.nested import Nesting
from bakeoff.inputs.records import is_json, read_json, read_parquet
from bakeoff.inputs.rows import FileRow
from bakeoff.inputs.text import decode, read_bytes


def read_table(path: Path, needs: Needs, nesting: Nesting | None = None) -> list[FileRow]:
    return table_in(path, content := read_bytes(path), text_in(path, content), needs, nesting)


def text_in(path: Path, content: bytes) -> str:
    """Empty for Parquet and for an archive, such as xlsx."""
    if content.startswith((b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise BakeoffError(f"{path}: an old, locked or compressed file; unpack it, or save it as .xlsx or plain CSV")
    return "" if content.startswith((b"PAR1", b"PK\x03\x04")) else decode(content, path)


def table_in(path: Path, content: bytes, text: str, needs: Needs, nesting: Nesting | None = None) -> list[FileRow]:
    if content.startswith(b"PAR1"):
        rows = read_parquet(path, content, needs, nesting)
    elif content.startswith(b"PK\x03\x04"):
        from bakeoff.inputs.workbook import read_workbook

        rows = read_workbook(path, content, needs)
    else:
        text = _unfenced(text)
        rows = read_json(path, text, needs, nesting) if is_json(text) else read_delimited(path, text, needs)
    if not rows:
        raise BakeoffError(f"{path}: it has no rows")
    return rows


def _unfenced(text: str) -> str:
    """Without the Markdown fence of a table copied from a chat, or the comments above one. Rows keep their numbers."""
    if fenced := re.fullmatch(r"(\s*)```\w*(\n.*\n)```\s*", text, re.DOTALL):
        text = fenced[1] + fenced[2]
    return re.sub(r"\A(?:(?:#|//).*\n)+(?=[\[{])", lambda comments: "\n" * comments[0].count("\n"), text)
