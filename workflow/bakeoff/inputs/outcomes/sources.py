"""From the user's paths to parts. A file is told by its content, and a folder by the files in it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bakeoff.core.errors import BakeoffError
from bakeoff.inputs.logs.formats import HARNESSES, read_logs
from bakeoff.inputs.logs.log import Log, NothingToCompareError, Source
from bakeoff.inputs.outcomes.from_logs import log_part
from bakeoff.inputs.outcomes.from_tables import results_in, study_part, table_part
from bakeoff.inputs.outcomes.parts import Given, Part, Wanted

MOST_FILES = 100_000
_LOGS = (".eval", ".json", ".jsonl")
_TABLES = (".csv", ".tsv", ".xlsx", ".parquet", ".json", ".jsonl")


@dataclass
class Found:
    parts: list[Part] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """The logs of a folder that have nothing to compare, and why."""


def find_parts(paths: Sequence[Given], wanted: Wanted) -> Found:
    found = Found()
    for given in paths:
        if not given.path.is_dir():
            source = Source(given.path)
            if (logs := read_logs(source, wanted.choice)) is None:
                found.parts.append(table_part(given, source, wanted, alone=len(paths) == 1 and not given.name))
            else:
                _add(found, given, logs, given.path)
        elif results := results_in(given.path):
            found.parts.append(study_part(given, results, wanted))
        else:
            _add_folder(found, given, wanted, alone=len(paths) == 1 and not given.name)
    found.parts = _last_attempts(found.parts)
    return found


def _last_attempts(parts: Sequence[Part]) -> list[Part]:
    """A retry's log holds all that the earlier tries finished."""
    tried = [(part, part.log.attempt) for part in parts if part.log and part.log.attempt]
    last: dict[tuple[str | None, str], tuple[Part, str]] = {}
    earlier = set()
    for part, (run, began) in sorted(tried, key=lambda pair: pair[1][1], reverse=True):
        kept, latest = last.setdefault((part.given.name, run), (part, began))
        if began < latest:
            earlier.add(id(part))
            kept.warnings.append(f"{part.file.name} is left out, since {kept.file.name} is its retry")
    return [part for part in parts if id(part) not in earlier]


def _add(found: Found, given: Given, logs: Sequence[Log], path: Path) -> None:
    """Among several designs in one file, one with no scores is skipped. A log that two paths lead to counts once."""
    seen = {(p.given.name, p.file.resolve(), p.log.task, str(p.log.design)) for p in found.parts if p.log}
    empty = []
    for log in logs:
        try:
            if (given.name, log.path.resolve(), log.task, str(log.design)) not in seen:
                found.parts.append(log_part(given, log))
        except NothingToCompareError as fault:
            empty.append((log, fault))
    if not logs:
        raise NothingToCompareError(f"{path}: it has no episodes, so there is nothing to compare")
    if len(empty) == len(logs):
        raise empty[0][1]
    for log, cause in empty:
        found.skipped[f"{' '.join(log.design.values()) or log.task} in {log.path.name}"] = _cause(cause, log.path)


def _cause(fault: BakeoffError, path: Path) -> str:
    """Warnings go into the report, which must not say where files are."""
    return str(fault).removeprefix(f"{path}: ").replace(f"{path.parent}/", "")


def _add_folder(found: Found, given: Given, wanted: Wanted, alone: bool) -> None:
    before, empty, tables = list(found.parts), {}, []
    pending, met, holds_logs = [given.path], 0, False
    while pending:
        path = pending.pop()
        if (met := met + 1) > MOST_FILES:
            raise BakeoffError(f"{given.path}: over the limit of {MOST_FILES:,} files; name the folder of the logs")
        try:
            logs = read_logs(Source(path), wanted.choice) if path.is_dir() or path.suffix in _LOGS else None
            if logs is not None:
                _add(found, given, logs, path)
                holds_logs = True
        except NothingToCompareError as fault:
            empty[path] = fault
            continue
        if logs is None and path.is_dir():
            pending += reversed(list(_inside(path)))
        elif logs is None and path.suffix.lower() in _TABLES:
            tables.append(path)
    if holds_logs:
        found.skipped |= {str(path.relative_to(given.path)): _cause(fault, path) for path, fault in empty.items()}
    elif empty:
        raise next(iter(empty.values()))
    elif not tables:
        raise BakeoffError(f"{given.path}: it holds no table, no study's results, and no log of {HARNESSES}")
    else:
        found.parts = before + [table_part(given, Source(path), wanted, alone and len(tables) == 1) for path in tables]


def _inside(folder: Path) -> Iterator[Path]:
    """Without hidden files, linked folders, and the reports of earlier comparisons."""
    for path in sorted(folder.iterdir()):
        is_passed_over = path.is_dir() and (path.is_symlink() or (path / "verdict.json").exists())
        if not path.name.startswith((".", "~$")) and not is_passed_over and (path.is_dir() or path.is_file()):
            yield path
