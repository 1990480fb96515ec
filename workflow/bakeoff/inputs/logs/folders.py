"""A log that is a folder of JSON files."""

from pathlib import Path
from typing import Any

from bakeoff.core.errors import BakeoffError
from bakeoff.inputs.logs.log import Source
from bakeoff.inputs.text import check_size


def peek(file: Path) -> Any:
    """None for a file that is not there or cannot be read, since it may be any program's."""
    try:
        return Source(file).first if file.is_file() else None
    except (BakeoffError, OSError):
        return None


def documents_in(folder: Path, pattern: str) -> dict[Path, Any]:
    """The limit of size holds for the files together."""
    # macOS leaves a hidden ._NAME beside each file that it copies.
    files = sorted(file for file in folder.glob(pattern) if file.is_file() and not file.name.startswith("."))
    check_size(folder, sum(file.stat().st_size for file in files))
    documents = {file: Source(file).first for file in files}
    if broken := next((file for file, document in documents.items() if not isinstance(document, dict)), None):
        raise BakeoffError(f"{broken}: it holds no JSON object; if it was left unfinished, remove it")
    return documents
