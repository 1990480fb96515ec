"""Writing files so that a crash never leaves half of one, and hashing them."""

import hashlib
import json
import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from bakeoff.core.errors import BakeoffError, explain_os_error


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which becomes `path` only if the block succeeds."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        with partial.open("rb") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    except Exception as error:
        if message := explain_os_error(error, path):
            raise BakeoffError(message) from None
        # polars can report a full disk as a fault of the format.
        if partial.exists():
            require_writable(path.parent)
        raise
    finally:
        with suppress(OSError):
            partial.unlink()


def require_writable(folder: Path) -> None:
    """Only a write can tell of a quota, or of a filesystem that is mounted read-only."""
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(bytes(2**16))
    except OSError as error:
        raise BakeoffError(explain_os_error(error, folder.resolve()) or f"{folder}: {error.strerror}") from None


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8")


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, ensure_ascii=False, indent=2) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_text(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()


def hash_value(value: object) -> str:
    """The SHA-256 of a JSON value, whatever the order of its keys."""
    return hash_text(json.dumps(value, ensure_ascii=False, sort_keys=True, separators=(",", ":"), default=str))
