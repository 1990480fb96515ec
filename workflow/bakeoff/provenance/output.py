"""The folder that a command's `--out` names. It holds all that the last run wrote, or nothing of any run.

A record in the folder has the hash of each file that was written. No other file is ever replaced or deleted.
"""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import atomic, hash_file, read_json, write_json
from bakeoff.core.tables import EPISODES
from bakeoff.migrations.output import unrecorded_files

RECORD = ".bakeoff-output.json"
_PAGES = ("verdict.json", "report.md", "report.html", "gate.md")


@contextmanager
def writing(out: Path, command: str, inputs: Sequence[Path]) -> Iterator[Path]:
    """Yields an empty folder, whose files go to `out` only if the block succeeds."""
    discard_earlier(out, command, inputs)
    with tempfile.TemporaryDirectory(prefix="bakeoff-") as scratch:
        yield (draft := Path(scratch))
        files = {str(file.relative_to(draft)): hash_file(file) for file in sorted(draft.rglob("*")) if file.is_file()}
        if taken := next((name for name in files if os.path.lexists(out / name)), None):
            raise BakeoffError(
                f"{out / taken} would be overwritten, and is not as bakeoff wrote it; move it, or choose another --out"
            )
        write_json(out / RECORD, {"command": command, "files": files})
        try:
            # The pages last, so that a kill leaves no verdict without its tables.
            for name in sorted(files, key=_PAGES.__contains__):
                with atomic(out / name) as partial:
                    shutil.copyfile(draft / name, partial)
        except BaseException:
            discard_earlier(out, command, ())
            raise


def discard_earlier(out: Path, command: str, inputs: Sequence[Path]) -> None:
    """Deletes what this command last wrote there. Refuses a folder that it may not write to."""
    if out.exists() and not out.is_dir():
        raise BakeoffError(f"{out} is a file; give --out a folder")
    earlier = _earlier_files(out, command)
    is_study = EPISODES.path(out).exists() and EPISODES.path(out) not in earlier
    if is_study or any(map(_is_for_results, [out.resolve(), *out.resolve().parents])):
        raise BakeoffError(f"{out} is for a study's results, which would be overwritten; choose another --out")
    own = {file.resolve() for file in earlier} | ({out.resolve()} if earlier else set())
    # A study's folder stands for its results/.
    read = next((path for path in inputs if {path.resolve(), (path / "results").resolve()} & own), None)
    for file in earlier:
        if not read or (file.name in _PAGES and file.resolve() != read.resolve()):
            file.unlink()
    if read:
        raise BakeoffError(f"{read} is an input, and would be overwritten; choose another --out")
    (out / RECORD).unlink(missing_ok=True)
    for folder in sorted({file.parent for file in earlier} - {out}, reverse=True):
        with suppress(OSError):
            folder.rmdir()


def _is_for_results(folder: Path) -> bool:
    """Also before the study has run. Other programs have a config.yaml and results/ too."""
    config = folder.parent / "config.yaml"
    if folder.name != "results" or not config.is_file():
        return False
    return all(re.search(rb"\b%b[\"' ]*:" % key, config.read_bytes()) for key in (b"task", b"designs"))


def _earlier_files(out: Path, command: str) -> list[Path]:
    """Without those that were changed since, which are now the user's."""
    try:
        record = read_json(out / RECORD)
        writer, hashes = record["command"], {out / name: was for name, was in record["files"].items()}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return unrecorded_files(out, command)
    files = [file for file in hashes if file.resolve().is_relative_to(out.resolve()) and file.is_file()]
    if files and writer != command:
        raise BakeoffError(f"{out} holds what `bakeoff {writer}` wrote; choose another --out")
    return [file for file in files if hash_file(file) == hashes[file]]
