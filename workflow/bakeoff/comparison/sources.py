"""From the user's paths to parts. A file is told by its content, and a folder by the files in it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

from bakeoff.comparison.from_logs import log_part
from bakeoff.comparison.from_tables import results_in, study_part, table_part
from bakeoff.comparison.logs import (
    bfcl,
    harbor,
    inspect_ai,
    lm_eval,
    promptfoo,
    promptfoo_csv,
    swe_bench,
    tau2,
    tau_bench,
    terminal_bench,
)
from bakeoff.comparison.logs.harbor import job_of
from bakeoff.comparison.logs.log import Choice, Log, NothingToCompareError, Source, screened
from bakeoff.comparison.parts import Given, Part, Wanted
from bakeoff.core.errors import BakeoffError
from bakeoff.inputs.rows import NoColumnsError


class Reader(Protocol):
    FORMAT: str

    def recognises(self, source: Source) -> bool: ...

    def read(self, source: Source, choice: Choice) -> list[Log]: ...


READERS: list[Reader] = [
    inspect_ai,
    lm_eval,
    harbor,
    promptfoo,
    promptfoo_csv,
    tau_bench,
    tau2,
    terminal_bench,
    swe_bench,
    bfcl,
]
HARNESSES = "Inspect AI, lm-evaluation-harness, promptfoo, tau-bench, tau2, SWE-bench, Terminal-Bench, Harbor or BFCL"


def _is_our_table(source: Source) -> bool:
    """Rows with our own columns may keep those of the harness that they came from."""
    row = source.first[0] if isinstance(source.first, list) and source.first else source.first
    return isinstance(row, dict) and {"question_id", "correct"} <= row.keys()


def _read_logs(source: Source, choice: Choice) -> list[Log] | None:
    """None if it is no harness's."""
    if _is_our_table(source):
        return None
    if (reader := next((reader for reader in READERS if reader.recognises(source)), None)) is None:
        return None
    try:
        return list(map(screened, reader.read(source, choice)))
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise BakeoffError(
            f"{source.path}: it looks like a log of {reader.FORMAT}, but is not as that writes one ({cause!s:.150}). "
            "If it is whole, export its scores as a table of design, question_id and correct"
        ) from None


MOST_FILES = 100_000
_LOGS = (".eval", ".json", ".jsonl")
_TABLES = (".csv", ".tsv", ".xlsx", ".parquet", ".json", ".jsonl")


@dataclass
class Found:
    parts: list[Part] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """What may be a design's, but has nothing to compare, and why."""
    warnings: list[str] = field(default_factory=list)


def find_parts(paths: Sequence[Given], wanted: Wanted) -> Found:
    found = Found()
    for given, source in _sources(paths, wanted.encoding):
        alone = len(paths) == 1 and not given.name
        if given.path.is_dir() and (results := results_in(given.path)):
            found.parts.append(study_part(given, results, wanted))
        elif (logs := _logs_in(source, wanted)) is not None:
            _add(found, given, logs, given.path)
        elif given.path.is_dir():
            _add_folder(found, given, wanted, alone)
        else:
            found.parts.append(table_part(given, source, wanted, alone))
    found.parts = _last_attempts(found.parts)
    for part in found.parts:
        found.skipped |= {f"{design} in {part.file.name}": "it has no scores" for design in part.unscored}
    if all(part.log for part in found.parts):
        read = {part.metric.partition(",")[0] for part in found.parts}
        unused = [ours for ours, theirs in wanted.columns.items() if ours != "correct" or {theirs} != read]
        found.warnings += [f"--{ours.replace('_', '-')} is for tables, and is not used for logs" for ours in unused]
    return found


def _sources(paths: Sequence[Given], encoding: str | None) -> Iterator[tuple[Given, Source]]:
    """What `job/*` or `job/task*` expands to is one job, and not a design for each of its episodes."""
    jobs = {given: job and Given(job, given.name) for given in paths for job in [job_of(given.path)]}
    chosen = defaultdict(set)
    for given, job in jobs.items():
        chosen[job].add(given.path.resolve())
    for given in paths:
        if not (job := jobs[given]):
            yield given, Source(given.path, encoding=encoding)
        elif only := chosen.pop(job, None):
            yield job, Source(job.path, frozenset(only))


def _logs_in(source: Source, wanted: Wanted) -> list[Log] | None:
    """A log that is also a flat table may be given with the column of its scores, which is then its metric."""
    if (column := wanted.columns.get("correct")) and not wanted.choice.metric:
        with suppress(BakeoffError):
            return _read_logs(source, replace(wanted.choice, metric=column))
    return _read_logs(source, wanted.choice)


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
    """Its logs or, if it has none, its tables."""
    unread: dict[Path, BakeoffError] = {}
    tables, has_parts = [], False
    for path, logs in _walk(given.path, wanted):
        try:
            if isinstance(logs, NothingToCompareError):
                raise logs
            if logs is None:
                tables.append(path)
            else:
                _add(found, given, logs, path)
                has_parts = True
        except NothingToCompareError as fault:
            unread[path] = fault
    if has_parts:
        found.warnings += _beside_logs(given.path, tables)
    elif not unread:
        for path in tables:
            try:
                source = Source(path, encoding=wanted.encoding)
                found.parts.append(table_part(given, source, wanted, alone and len(tables) == 1))
                has_parts = True
            except NoColumnsError as fault:
                unread[path] = fault
    if not has_parts:
        nothing = BakeoffError(f"{given.path}: it holds no table, no study's results, and no log of {HARNESSES}")
        raise next(iter(unread.values()), nothing)
    found.skipped |= {str(path.relative_to(given.path)): _cause(fault, path) for path, fault in unread.items()}


def _walk(folder: Path, wanted: Wanted) -> Iterator[tuple[Path, list[Log] | NothingToCompareError | None]]:
    """Each log with what it holds, and with None each file that may be a table."""
    pending, met = list(_inside(folder))[::-1], 0
    while pending:
        path = pending.pop()
        if (met := met + 1) > MOST_FILES:
            raise BakeoffError(f"{folder}: over the limit of {MOST_FILES:,} files; name the folder of the logs")
        source = Source(path, encoding=wanted.encoding)
        try:
            logs = _logs_in(source, wanted) if path.is_dir() or path.suffix.lower() in _LOGS else None
        except NothingToCompareError as fault:
            yield path, fault
            continue
        if logs is not None:
            yield path, logs
        elif path.is_dir():
            pending += list(_inside(path))[::-1]
        elif path.suffix.lower() in _LOGS and (path.suffix == ".eval" or not path.stat().st_size):
            yield path, NothingToCompareError(f"{path}: it is empty or damaged, so there is nothing to compare")
        elif path.suffix.lower() in _TABLES:
            yield path, None


def _beside_logs(folder: Path, files: Sequence[Path]) -> list[str]:
    """Harnesses keep JSON of all kinds beside their logs, but seldom a table."""
    tables = [str(file.relative_to(folder)) for file in files if file.suffix.lower() not in _LOGS]
    advice = "a table among logs is read only if it is given by name"
    return [f"{advice}, so these are left out: {', '.join(tables):.200}"] if tables else []


def _inside(folder: Path) -> Iterator[Path]:
    """Without hidden files, linked folders, and the reports of earlier comparisons."""
    for path in sorted(folder.iterdir()):
        is_passed_over = path.is_dir() and (path.is_symlink() or (path / "verdict.json").exists())
        if not path.name.startswith((".", "~$")) and not is_passed_over and (path.is_dir() or path.is_file()):
            yield path
