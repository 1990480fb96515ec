"""Inspect's .eval file: a zip of a header, and a member for each episode."""

import copy
import io
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bakeoff.core.errors import BakeoffError
from bakeoff.inputs.logs.log import Source
from bakeoff.inputs.records import json_documents
from bakeoff.inputs.text import check_size, decode

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_HEADERS = ("header.json", "_journal/start.json")
"""A run that was killed has only the second."""
_ZSTANDARD = 93
_DAMAGE = (zipfile.BadZipFile, zlib.error, zstd.ZstdError, EOFError, RuntimeError, ValueError, OSError)


def is_archive(source: Source) -> bool:
    if not source.content.startswith(b"PK\x03"):
        return False
    try:
        return any(name in _HEADERS for name in zipfile.ZipFile(io.BytesIO(source.content)).namelist())
    except _DAMAGE:
        # A file that was cut short has lost its index, but not the name of its first member.
        return source.content.startswith((b"_journal/", b"header.json", b"samples/"), 30)


def unpack(source: Source) -> tuple[Any, Iterator[Any]]:
    """The header and the samples, which are unpacked one at a time."""
    with _sound(source):
        archive = zipfile.ZipFile(io.BytesIO(source.content))
    # A retry appends a member of the same name, and the last one counts.
    members = {member.filename: member for member in archive.infolist()}
    check_size(f"{source.path}, unpacked", sum(member.file_size for member in members.values()))
    names = [name for name in members if name.startswith("samples/") and name.endswith(".json")]
    if any(name.endswith("/sample.json") for name in names):
        raise BakeoffError(f"{source.path}: its samples are split into chunks; give the log as `inspect eval` wrote it")
    header = _document(source, archive, next(members[name] for name in _HEADERS if name in members))
    return header, (_document(source, archive, members[name]) for name in names)


@contextmanager
def _sound(source: Source) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise BakeoffError(f"{source.path}: the archive is damaged ({error!s:.100}); copy the log again") from None


def _document(source: Source, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Any:
    with _sound(source):
        content = _content(archive, member)
    where = f"{source.path}, {member.filename!r:.100}"
    documents = json_documents(where, decode(content, where))
    if len(documents) != 1:
        raise BakeoffError(f"{where}: expected one JSON document, found {len(documents)}; copy the log again")
    return documents[0][1]


def _content(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """Unpacks no more than the size that the member declares, which is what the limit was checked against."""
    if member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        content = archive.open(member).read(member.file_size + 1)
    elif member.compress_type == _ZSTANDARD:
        # zipfile puts no bound on what Zstandard yields, and stops after the first of a large member's frames.
        packed = copy.copy(member)
        packed.compress_type, packed.file_size = zipfile.ZIP_STORED, member.compress_size
        del packed.CRC
        content = zstd.ZstdFile(archive.open(packed)).read(member.file_size + 1)
    else:
        raise zipfile.BadZipFile(f"Inspect does not write compression method {member.compress_type}")
    if len(content) != member.file_size or zlib.crc32(content) != member.CRC:
        raise zipfile.BadZipFile(f"{member.filename!r} is not what the index says")
    return content
