"""What each output was made from, kept in made/ beside the outputs, and so copied and deleted with them.

Snakemake's own records are in .snakemake/, and its times do not survive a copy. An output counts as current only if
a stamp has its very content, with today's fingerprint and today's inputs.
"""

from collections.abc import Iterator, Mapping
from functools import cache
from math import inf
from pathlib import Path
from typing import Any

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_file, hash_value, read_json, write_json
from bakeoff.core.tables import EPISODES
from bakeoff.study.folder import Study
from bakeoff.study.layout import result_folders

FORMAT = 1
_FOLDER = "made"


def _content(path: Path) -> str | None:
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file() and not file.name.startswith("."))
        return hash_value({str(file.relative_to(path)): hash_file(file) for file in files})
    return hash_file(path) if path.exists() else None


def write_stamp(study: Study, log: Path, fingerprint: tuple[str, str], inputs: list[Path], outputs: list[Path]) -> None:
    """`fingerprint` is its name and its value. The job's log, which has a path of its own, names the stamp."""
    out, _, name = str(log.with_suffix(".json")).partition("/logs/")
    stamp: dict[str, Any] = {
        "format": FORMAT,
        "fingerprint": fingerprint,
        "inputs": {str(path): _content(study.path(path)) for path in inputs},
        "outputs": {str(path): _content(study.path(path)) for path in outputs},
    }
    if _has_timeouts(study, fingerprint[0], outputs):
        stamp["timed_out_after"] = study.config.episode_seconds
    write_json(study.path(out) / _FOLDER / name, stamp)


def _has_timeouts(study: Study, name: str, outputs: list[Path]) -> bool:
    """`episode_timeout` is in no fingerprint: raising it changes nothing but the episodes that it has ended."""
    return name.startswith("run/") and "timeout" in EPISODES.read(study.path(outputs[0]).parent)["status"]


def _stamps(*folders: Path) -> Iterator[dict[str, Any]]:
    """One that cannot be read vouches for nothing."""
    for file in (file for folder in folders for file in (folder / _FOLDER).rglob("*.json")):
        try:
            if (stamp := read_json(file))["format"] == FORMAT:
                yield stamp
        except (OSError, ValueError, KeyError, TypeError):
            continue


def stale_outputs(study: Study, fingerprints: Mapping[str, str]) -> set[str]:
    """By their paths from the study: all in results/ that no stamp vouches for, and all that a failed stamp lists."""
    content = cache(lambda name: _content(study.path(name)))
    stale, current = {str(path.relative_to(study.folder)) for path in study.results.rglob("*")}, set()
    for stamp in _stamps(*result_folders(study)):
        name, value = stamp["fingerprint"]
        stale.update(stamp["outputs"])
        if (
            fingerprints.get(name) == value
            and stamp.get("timed_out_after", inf) >= study.config.episode_seconds
            # A file that was deleted is Snakemake's to miss.
            and all(content(file) in (None, was) for file, was in (stamp["inputs"] | stamp["outputs"]).items())
        ):
            current.update(stamp["outputs"])
    return stale - current


def refuse_mixed(out: Path) -> None:
    """Of a results folder that an unfinished run has left with some files new and others old."""
    for stamp in _stamps(out):
        # The folder may have been moved or renamed since, so its own files go by their names alone.
        files = {Path(name): was for name, was in (stamp["inputs"] | stamp["outputs"]).items()}
        home = Path(next(iter(stamp["outputs"]))).parent
        own = {out / path.name: was for path, was in files.items() if path.parent == home}
        if out / "recommendation.parquet" in own and any(
            _content(path) not in (None, was) for path, was in own.items()
        ):
            raise BakeoffError(f"{out} holds files of two runs, of which one did not finish; run the study again")
