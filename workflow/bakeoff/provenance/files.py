"""Which files a result depends on, and whether one that the journal keeps still stands.

A user's design, tool or environment depends on every file of the study's folder and of its own package, or else on its
`inputs`. So that an ordinary edit repeats no real effect, a tool that is not safe to run twice is spared the designs'
code and prompts, and notes for people. An agent as shipped is spared only those of them that its scripts never name.

A snapshot is the content of those files at one moment, without what the study's own runs have written. Nothing tells
who wrote a file, so time decides. A change between two runs is an edit. A change during a run is the run's own if the
file is new, a log, or one that runs wrote before; of any other file it may be either.
"""

import json
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from bakeoff.core.bundle import PACKAGE
from bakeoff.core.errors import BakeoffError, say
from bakeoff.core.files import hash_file, hash_text, hash_value, read_json, write_text
from bakeoff.core.task import defines
from bakeoff.migrations.files_read import FIRST, files_of
from bakeoff.provenance.code import Hashes, server_files
from bakeoff.provenance.excerpts import ASKING, SCORING, SHOWING, TaskCode
from bakeoff.provenance.output import RECORD
from bakeoff.study.agents import Agent
from bakeoff.study.config import SCRIPTS, Design, ToolEntry, is_own
from bakeoff.study.folder import CONFIG, LABELS, SHEETS, Study
from bakeoff.study.plugins import Plugin
from bakeoff.study.preregistration import FILE
from bakeoff.study.tools import tool_plugin
from bakeoff.study.training_card import CARD

FORMAT = 1
# While a run lasts, the path of the snapshot from its start. All its jobs go by that.
_RUNNING = "BAKEOFF_FILES"

_NO_INPUT = re.compile(
    r"\.(git|hg|snakemake|tox|hypothesis|idea|vscode|ipynb_checkpoints|DS_Store|\w+_cache)|__pycache__|node_modules"
    r"|.*(\.egg-info|\.pyc|\.swp|~)|~\$.*|\.~lock\..*#|\..*\.[0-9a-f]{32}\.partial"
)
_MARKS_OF_OUTPUT = {"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", CARD}
_OUTPUT_IF_IGNORED = {"build", "dist", "target", "out", ".next", ".cache", "venv", ".venv", "env"}
_LOG = re.compile(r"(^|[/_.-])log(\.(txt|jsonl?|csv|\d+))?$|(^|/)logs/|\.out$")
_EMPTY = hash_text("")
_GLOB = {"**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
# In bytes. A large file is hashed only once it has been touched, and a huge one goes by its size and time alone.
_LARGE, _HUGE = 1_000_000, 100_000_000


class FileState(NamedTuple):
    content: str | None = None
    """None where there is no such file."""
    touched: str = ""
    counted: str | None = None
    """What it held before runs surely wrote it."""
    edited: str | None = None
    """What it held when it last changed between two runs. Only such a change may repeat a real effect."""
    written: bool = False
    printed: bool = False
    """Whether a run's output was sent to it, which makes it a log under any name."""

    def value(self, real: bool) -> str | None:
        """`real` is for a result that had a real effect, and so must not be made twice without good cause."""
        return self.edited if real else self.counted


Snapshot = dict[str, FileState]
"""By the path from the study, or the whole path of a file outside it."""


@cache
def _pattern_of(path: str) -> re.Pattern[str]:
    """Matches a file, all that is in a folder, or what a glob names."""
    parts = re.split(r"(\*\*/?|[*?])", path.rstrip("/"))
    return re.compile("".join(_GLOB.get(part) or re.escape(part) for part in parts) + "(/.*)?", re.DOTALL)


def _git_ignores(folder: Path) -> bool:
    """Read from the .gitignore files themselves, so that a copy without git behaves alike."""
    files = (file for parent in folder.parents if (file := parent / ".gitignore").is_file())
    lines = (line.strip().rstrip("/*") for file in files for line in file.read_text(errors="replace").splitlines())
    return any(fnmatch(folder.name, line.rpartition("/")[2]) for line in lines if not line.startswith(("#", "!")))


def _made_by_bakeoff(folder: Path, names: set[str]) -> set[str]:
    made = {"results", "journal"} if "config.yaml" in names else set()
    with suppress(ValueError, KeyError, TypeError):
        made |= {RECORD, *(Path(n).parts[0] for n in read_json(folder / RECORD)["files"])} if RECORD in names else set()
    return made


def _walk(path: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Builds and environments are left out, unless the walk starts there."""
    with suppress(OSError):
        if path.is_file():
            yield path
        elif path.is_dir() and (real := path.resolve()) not in above and real != PACKAGE:
            names = {child.name for child in path.iterdir()}
            if above and (names & _MARKS_OF_OUTPUT or (path.name in _OUTPUT_IF_IGNORED and _git_ignores(path))):
                return
            for name in sorted(names - _made_by_bakeoff(path, names)):
                if not _NO_INPUT.fullmatch(name):
                    yield from _walk(path / name, (*above, real))


def _files_at(path: str) -> Iterator[Path]:
    start = re.sub(r"[^/]*[*?].*", "", path)
    return (file for file in _walk(Path(start)) if _pattern_of(path).fullmatch(str(file)))


def _content(file: Path, old: FileState) -> tuple[str | None, str]:
    try:
        status = file.stat()
        touched = f"{status.st_size} {status.st_mtime_ns}"
        if status.st_size > _HUGE:
            return touched, ""
        touched = f"{touched} {status.st_ctime_ns}" if status.st_size > _LARGE else ""
        return old.content if touched and touched == old.touched else hash_file(file), touched
    except OSError:
        return None, ""


def _is_printed_to(file: Path) -> bool:
    with suppress(OSError):
        return any(os.path.samestat(file.stat(), os.fstat(stream)) for stream in (1, 2))
    return False


def _state_after(name: str, old: FileState, file: Path, run_ended: float | None) -> FileState:
    """`run_ended` is None unless a run has lasted since the file was seen."""
    content, touched = _content(file, old)
    now, is_log = old._replace(content=content, touched=touched), old.printed or bool(_LOG.search(name))
    if _is_printed_to(file):
        return now._replace(written=True, printed=True)
    if content == old.content:
        return now
    if run_ended and (old.written or is_log or (content and file.stat().st_mtime <= run_ended)):
        surely = old.written or is_log or old.content in (None, _EMPTY)
        return now._replace(counted=old.counted if surely else content, written=True)
    # Clearing away a run's output is no edit, and a shell makes the file for a log before the run starts.
    if (old.written and (is_log or content in (None, _EMPTY))) or (is_log and not old.content and content == _EMPTY):
        return now
    return FileState(content, touched, content, content)


class Snapshots:
    """They are kept in the journal, since what is kept there is valid only for the files that it was made with."""

    def __init__(self, folder: Path, paths: Iterable[str]) -> None:
        """`paths` are the whole paths of the files, folders and globs to look at."""
        self._folder, self._paths, self._home = folder, list(paths), folder / "journal" / "files"
        self._stored: dict[str, Snapshot] = {}
        self._now: tuple[str, Snapshot] | None = None

    def name_of(self, file: Path) -> str:
        return str(file).removeprefix(f"{self._folder}{os.sep}")

    @property
    def now(self) -> tuple[str, Snapshot]:
        """With its name. During a run it is that of the run's start."""
        if self._now is None and (name := self._running):
            self._now = name, self.stored(name)
        elif self._now is None:
            found = self._take()
            self._now = hash_value({name: [one.counted, one.edited] for name, one in found.items()}), found
        return self._now

    def stored(self, name: str) -> Snapshot:
        if name not in self._stored:
            self._stored[name] = self._read(name)[1]
        return self._stored[name]

    @contextmanager
    def running(self) -> Iterator[None]:
        """Held while a user's code may write."""
        if self._running or not self._paths:
            yield
            return
        name, before = self.now
        for new in (one for one in (FIRST, name) if not (self._home / f"{one}.json").exists()):
            self._write(new, before)
        self._write("last", before, running=True)
        os.environ[_RUNNING] = str(self._home / name)
        try:
            yield
        finally:
            del os.environ[_RUNNING]
            self._now, after = None, self._take(run_ended=math.inf)
            theirs = (
                file for file, one in before.items() if one.edited not in (None, _EMPTY) and not _LOG.search(file)
            )
            if doubtful := [file for file in theirs if before[file].content != after.get(file, FileState()).content]:
                say(
                    f"bakeoff: {_first_few(doubtful)} changed during the run, which may have written it. "
                    "If that was your edit, change it once more now, so that no earlier result stands."
                )
            # A full disk has its own message, and the next run makes up for this.
            with suppress(BakeoffError):
                self._write("last", after)

    @property
    def _running(self) -> str | None:
        path = Path(os.environ.get(_RUNNING, ""))
        return path.name if path.parent == self._home else None

    def _take(self, run_ended: float | None = None) -> Snapshot:
        running, last = self._read("last") if self._paths else (False, {})
        if running and not run_ended:
            # It was killed, soon after it last wrote to the journal.
            run_ended = 1 + max(file.stat().st_mtime for file in self._home.parent.rglob("[!.]*.json*"))
        names = {self.name_of(file) for path in self._paths for file in _files_at(path)} | last.keys()
        found = {n: _state_after(n, last.get(n, FileState()), self._folder / n, run_ended) for n in sorted(names)}
        return {name: one for name, one in found.items() if one != FileState()}

    def _read(self, name: str) -> tuple[bool, Snapshot]:
        path = self._home / f"{name}.json"
        if name == "last" and not path.exists():
            return False, {}
        try:
            if (stored := read_json(path))["format"] > FORMAT:
                raise BakeoffError(f"{path}: written by a newer bakeoff; upgrade bakeoff")
            return stored["running"], {file: FileState(*one) for file, one in stored["files"].items()}
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            raise BakeoffError(
                f"{path}: the file is missing or damaged. It says which files the journal's results were made with; "
                "restore it from a copy, or put first.json or last.json of that folder in its place"
            ) from None

    def _write(self, name: str, files: Snapshot, running: bool = False) -> None:
        # In ASCII, since a file's name need not be UTF-8.
        write_text(self._home / f"{name}.json", json.dumps({"format": FORMAT, "running": running, "files": files}))


def _first_few(names: list[str]) -> str:
    return ", ".join(names[:5]) + f" and {len(names) - 5:,} more" * (len(names) > 5)


_BAKEOFFS_FILES = (CONFIG, FILE, LABELS, SHEETS, "Snakefile", "workflow/profiles")
# By their endings too, since notes.db or todo.py may well be a tool's.
_FOR_PEOPLE = re.compile(r"(README|NOTES|TODO|LICENSE|CHANGELOG)[^.]*((\.\w+)?\.(md|txt|rst))?|\.git.*", re.IGNORECASE)
_IMPORT = re.compile(r"(?m)^\s*(?:from|import) [^(#\n]*(?:\([^)]*)?|import_module\(.*|\b[\w-]+\.py\b")


class _Path(NamedTuple):
    """The whole path of a file, a folder or a glob."""

    whole: str
    declared: bool
    """Whether it is an entry of `inputs`."""
    of_agent: bool = False
    """Whether an agent as shipped may read it. Its imports are not known."""


class Dependence:
    """The files of one design, tool, task or scorer."""

    def __init__(self, files: "Dependencies", paths: Iterable[_Path]) -> None:
        self._files, self._paths, self._snapshots = files, set(paths), files.snapshots
        self._verdicts: dict[tuple[Any, ...], bool] = {}

    def _has(self, name: str, real: bool) -> bool:
        file = os.path.join(self._files.folder, name)  # noqa: PTH118
        found = [path for path in self._paths if _pattern_of(path.whole).fullmatch(file)]
        if any(path.of_agent for path in found) and self._files.agents_may_read(file):
            return True
        if not found or self._files.counted_elsewhere.fullmatch(file):
            return any(path.declared and path.whole == file for path in found)
        if not real or any(path.declared for path in found):
            return True
        folder, _, last = file.rpartition("/")
        # Deeper down, or where the code names it, notes.txt is data.
        for_people = _FOR_PEOPLE.fullmatch(last) and any(path.whole == folder for path in found)
        for_people = for_people and last not in self._files.code
        # A design or scorer may have been dropped or renamed. What a tool imports is in the tool's own version.
        dropped = last.endswith(".py") and not self._snapshots.now[1].get(name, FileState()).edited
        return not (for_people or dropped or file in self._files.of_designs)

    def contents(self, real: bool = False) -> Hashes:
        """With `real`, as a result knows them that must not be made twice."""
        now = self._snapshots.now[1] if self._paths else {}
        return {name: content for name, one in now.items() if (content := one.value(real)) and self._has(name, real)}

    def frozen(self) -> list[list[str]]:
        """For a freeze, which must hold in another clone: without folders, logs, or the keys of one machine."""
        held = ((Path(name).name, one) for name, one in self.contents(real=True).items() if not _LOG.search(name))
        return sorted([name, one] for name, one in held if not name.startswith(".env"))

    @property
    def mark(self) -> dict[str, str]:
        """For a record of the journal."""
        return {"files": self._snapshots.now[0] if self._paths else FIRST}

    def stands(self, record: Mapping[str, Any], real: bool) -> bool:
        snapshot, known = files_of(record)
        key = snapshot, tuple(known.items()), real
        if key not in self._verdicts:
            self._verdicts[key] = not (self._paths and self.changed(record, real))
        return self._verdicts[key]

    def changed(self, record: Mapping[str, Any], real: bool) -> list[str]:
        snapshot, known = files_of(record)
        now, then = self._snapshots.now[1], self._snapshots.stored(snapshot)
        then = then | {name: FileState(counted=was, edited=was) for name, was in known.items() if name in then}
        names = (
            n
            for n in now.keys() | then.keys()
            if now.get(n, FileState()).value(real) != then.get(n, FileState()).value(real)
        )
        return sorted(name for name in names if self._has(name, real))

    def tell_of_repeating(self, record: Mapping[str, Any]) -> None:
        if (key := ("told", record.get("files"))) not in self._verdicts:
            self._verdicts[key] = True
            say(
                f"bakeoff: {_first_few(self.changed(record, real=True))} changed, so your tools run again. "
                f"`inputs` in {CONFIG} can name the only files that they read."
            )


class Dependencies:
    def __init__(self, study: Study) -> None:
        self._study, self._config, self.folder = study, study.config, study.folder.resolve()

    @cached_property
    def running_code(self) -> TaskCode:
        """The part of the task's code that an episode runs with."""
        study, task = self._study, self._study.extended
        scorer = [study.scorer.name] if study.scorer else []
        left = {*ASKING, *SCORING, *SHOWING, *task.own_tables.prepared, *scorer}
        return TaskCode(study.plugin, left, task.scoring_modules)

    @cached_property
    def snapshots(self) -> Snapshots:
        paths = [*self._of_scoring, *(path for design in self._config.designs for path in self._of_design(design))]
        return Snapshots(self.folder, {path.whole for path in paths})

    def of_design(self, design: Design) -> Dependence:
        """With its tools and the environment."""
        return Dependence(self, self._of_design(design))

    def of_tool(self, entry: ToolEntry | None) -> Dependence:
        """None for a tool of the task."""
        return Dependence(self, self._of_entry(entry) if entry and is_own(entry.use) else self._of_task)

    def of_task(self) -> Dependence:
        return Dependence(self, self._of_task)

    def of_scoring(self) -> Dependence:
        return Dependence(self, self._of_scoring)

    def of_inputs(self, inputs: Sequence[str]) -> Dependence:
        return Dependence(self, self._paths(inputs))

    @property
    def declared(self) -> dict[str, list[str]]:
        """Each `inputs` of the config, by its place."""
        places = {f"inputs of {design.name}": design.inputs for design in self._config.designs}
        return {place: inputs for place, inputs in ({"inputs": self._config.inputs} | places).items() if inputs}

    def check_inputs(self) -> None:
        for place, inputs in self.declared.items():
            for given in inputs:
                if not any(_files_at(self._whole(given))):
                    raise BakeoffError(
                        f'{CONFIG}: {place}: "{given}" matches no file; name a file, a folder or a glob such as '
                        "prompts/*.md, from the study's folder"
                    )

    @cached_property
    def counted_elsewhere(self) -> re.Pattern[str]:
        """bakeoff's own files, and the code of the task and the scorer, which counts by the stage that uses it."""
        named = [self._config.questions.path, self._config.judge.rubric if self._config.judge else None]
        files: list[Path | str] = [*_BAKEOFFS_FILES, *filter(None, named), *self._code_of_task]
        if (sheets := self.folder / SHEETS).exists():
            files += filter(None, sheets.read_text(encoding="utf-8").splitlines())
        return re.compile("|".join(_pattern_of(self._whole(file)).pattern for file in files), re.DOTALL)

    @cached_property
    def _code_of_task(self) -> list[Path]:
        """With the scorer's."""
        study = self._study
        return [
            file.absolute() for file in (*study.plugin.own_files, *(study.scorer.own_files if study.scorer else ()))
        ]

    @cached_property
    def _agents(self) -> dict[str, Agent]:
        return {one.name: Agent(self.folder, one) for one in self._config.designs if one.as_shipped}

    def agents_may_read(self, file: str) -> bool:
        """Of a file that would be spared as a note, as the rubric, or as the task's, the scorer's or a design's."""
        return file in self._named_by_agents

    @cached_property
    def _named_by_agents(self) -> set[str]:
        """The spared files that an agent's entry or any other script names, and those that they name in turn."""
        files = {str(self.folder / name) for name in self.snapshots.now[1]}
        spared = {*self.of_designs, *map(self._whole, self._code_of_task)}
        if self._config.judge and self._config.judge.rubric:
            spared.add(self._whole(self._config.judge.rubric))
        spared |= {file for file in files if _FOR_PEOPLE.fullmatch(Path(file).name)}
        found = {str(script) for agent in self._agents.values() for script in agent.scripts}
        unread = found | {file for file in files - spared if file.endswith(SCRIPTS)}
        texts = [str([agent.design.command, agent.design.options]) for agent in self._agents.values()]
        while unread or texts:
            texts += (Path(file).read_text("utf-8", "replace") for file in unread if Path(file).is_file())
            text = "\n".join(texts)
            words, modules = (set(re.findall(r"\w+", part)) for part in (text, " ".join(_IMPORT.findall(text))))
            unread, texts = set(), []
            for file in spared - found:
                # A package is imported by its folder's name.
                stem = Path(file.removesuffix("/__init__.py")).stem
                if set(re.findall(r"\w+", stem)) <= (modules if file.endswith(".py") else words):
                    unread.add(file)
            found |= unread
        return found

    @cached_property
    def _code_of_designs(self) -> list[Path]:
        uses = (design.use for design in self._config.designs if is_own(design.use))
        return [file.absolute() for use in uses for file in Plugin.find(self._study.folder, use, "build").own_files]

    @cached_property
    def code(self) -> str:
        """The text of the user's designs, task and tools, with the words that start their servers."""
        study, config = self._study, self._config
        files, words = [*self._code_of_designs, *study.plugin.own_files], list[str]()
        for entry in (one for tools in (config.tools, *(d.tools for d in config.designs)) for one in tools or ()):
            if is_own(entry.use):
                files += server_files(study.folder, entry) if entry.mcp else tool_plugin(study, entry).own_files
                words += [*entry.args, *entry.env.values()]
        texts = (file.read_text(encoding="utf-8", errors="replace") for file in files)
        return "\n".join([*texts, *words, str([config.task_options, *(design.options for design in config.designs)])])

    @cached_property
    def of_designs(self) -> set[str]:
        """Their code and prompts, which count for each design by itself."""
        designs, files = self._config.designs, list(self._code_of_designs)
        files += (script for agent in self._agents.values() for script in agent.scripts)
        files += [*self._config.prompts.values(), *(file for design in designs for file in design.prompts.values())]
        return set(map(self._whole, files))

    def _whole(self, given: Path | str) -> str:
        """By way of the study's real folder, wherever a link to that has led."""
        path = os.path.normpath(self.folder / Path(given).expanduser())
        linked = os.path.normpath(self._study.folder.absolute())
        return str(self.folder) + path.removeprefix(linked) if Path(path).is_relative_to(linked) else path

    def _paths(self, inputs: Sequence[str] | None, homes: Iterable[Path] = ()) -> list[_Path]:
        given = [self.folder, *map(Path.absolute, homes)] if inputs is None else map(Path, inputs)
        return [_Path(self._whole(one), inputs is not None) for one in given]

    def _of_entry(self, entry: ToolEntry) -> list[_Path]:
        if not entry.mcp:
            return self._paths(self._config.inputs, tool_plugin(self._study, entry).homes)
        given = (self._study.path(entry.cwd) / word for word in (*entry.args, *entry.env.values()))
        homes = [script.parent for script in server_files(self._study.folder, entry)]
        return self._paths(self._config.inputs, [*homes, *filter(os.path.isfile, given)])

    @cached_property
    def _of_task(self) -> list[_Path]:
        return [] if self._study.plugin.built_in else self._paths(self._config.inputs, self._study.plugin.homes)

    @cached_property
    def _of_scoring(self) -> list[_Path]:
        scorer = self._study.scorer
        return self._of_task + (self._paths(None, scorer.homes) if scorer else [])

    def _of_design(self, design: Design) -> list[_Path]:
        study, config = self._study, self._config
        paths = self._paths([*(config.inputs or ()), *(design.inputs or ())])
        # A design that lists its tools may name any of the study's.
        for entry in (*(config.tools or ()), *(design.tools or ())):
            paths += self._of_entry(entry) if is_own(entry.use) else ()
        if study.has_environment or defines(study.task, "tools"):
            paths += self._of_task
        if is_own(design.use):
            paths += self._paths(design.inputs, Plugin.find(study.folder, design.use, "build").homes)
        if agent := self._agents.get(design.name):
            paths += (path._replace(of_agent=True) for path in self._paths(design.inputs, agent.homes))
        return paths
