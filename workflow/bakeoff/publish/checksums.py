"""SHA256SUMS, in the format of `sha256sum`."""

import re
from pathlib import Path

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_file, write_text

FILE = "SHA256SUMS"


def write_checksums(folder: Path) -> None:
    files = sorted(path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("."))
    write_text(folder / FILE, "".join(f"{hash_file(path)}  {path.relative_to(folder)}\n" for path in files))


def parse(text: str) -> dict[str, str]:
    """The checksum of each name."""
    return {name: checksum for checksum, name in re.findall(r"^([0-9a-f]{64}) [ *](.+?)\r?$", text, re.MULTILINE)}


def verify(folder: Path) -> list[str]:
    """The names of the dataset's files, all of which are there and unchanged."""
    if not (folder / FILE).is_file() or not (listed := parse((folder / FILE).read_text("utf-8", "replace"))):
        raise BakeoffError(f"{folder} has no {FILE} that lists files, so it is no published study")
    for name in listed:
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise BakeoffError(f'{folder / FILE}: "{name}" leads out of the folder')
    if bad := [n for n, checksum in listed.items() if not (folder / n).is_file() or hash_file(folder / n) != checksum]:
        raise BakeoffError(f"{folder}: missing, or not matching {FILE}: {', '.join(bad)}")
    return list(listed)
