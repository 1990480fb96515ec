"""Which files a result depends on, and whether one that the journal keeps still stands.

A user's design, tool or environment depends on every file of the study's folder and of its own package, or else on its
`inputs`. So that an ordinary edit repeats no real effect, a tool that is not safe to run twice is spared the designs'
code and prompts, and notes for people.
"""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from bakeoff.core.errors import BakeoffError
from bakeoff.core.task import defines
from bakeoff.core.terminal import say
from bakeoff.study.config import Design
from bakeoff.study.folder import CONFIG, Study
from bakeoff.study.plugins import Plugin
from bakeoff.study.preregistration import FILE
from bakeoff.study.sections import is_own
from bakeoff.study.snapshots import FIRST, Seen, Snapshots, files_at, listed, pattern_of
from bakeoff.study.task_code import ASKING, SCORING, SHOWING, TaskCode
from bakeoff.study.tool_config import ToolEntry
from bakeoff.study.tools import server_files, tool_plugin
from bakeoff.study.versions import Hashes

_OURS = (CONFIG, FILE, "labels.csv", "Snakefile", "workflow/profiles")
# By their endings too, since notes.db or todo.py may well be a tool's.
_FOR_PEOPLE = re.compile(r"(README|NOTES|TODO|LICENSE|CHANGELOG)[^.]*((\.\w+)?\.(md|txt|rst))?|\.git.*", re.IGNORECASE)


class _Path(NamedTuple):
    """The whole path of a file, a folder or a glob."""

    whole: str
    declared: bool
    """Whether it is an entry of `inputs`."""


class Dependence:
    """The files of one design, tool, task or scorer."""

    def __init__(self, files: "Dependencies", paths: Iterable[_Path]) -> None:
        self._files, self._paths, self._snapshots = files, set(paths), files.snapshots
        self._verdicts: dict[tuple[Any, ...], bool] = {}

    def _has(self, name: str, real: bool) -> bool:
        file = os.path.join(self._files.folder, name)  # noqa: PTH118
        found = [path for path in self._paths if pattern_of(path.whole).fullmatch(file)]
        if not found or self._files.apart.fullmatch(file):
            return _Path(file, declared=True) in found
        if not real or any(path.declared for path in found):
            return True
        folder, _, last = file.rpartition("/")
        # Deeper down, or where the code names it, notes.txt is data.
        for_people = _FOR_PEOPLE.fullmatch(last) and _Path(folder, False) in found and last not in self._files.code
        # A design or scorer may have been dropped or renamed. What a tool imports is in the tool's own version.
        dropped = last.endswith(".py") and not self._snapshots.now[1].get(name, Seen()).edited
        return not (for_people or dropped or file in self._files.of_designs)

    def contents(self, real: bool = False) -> Hashes:
        """With `real`, as a result knows them that must not be made twice."""
        now = self._snapshots.now[1] if self._paths else {}
        return {name: content for name, one in now.items() if (content := one.value(real)) and self._has(name, real)}

    @property
    def mark(self) -> dict[str, str]:
        """For a record of the journal."""
        return {"files": self._snapshots.now[0] if self._paths else FIRST}

    def stands(self, record: Mapping[str, Any], real: bool) -> bool:
        key = record.get("files", FIRST), tuple(record.get("read", {}).items()), real
        if key not in self._verdicts:
            self._verdicts[key] = not (self._paths and self.changed(record, real))
        return self._verdicts[key]

    def changed(self, record: Mapping[str, Any], real: bool) -> list[str]:
        now, then = self._snapshots.now[1], self._snapshots.stored(record.get("files", FIRST))
        # An older bakeoff kept the hashes of the files that it had seen an episode read.
        then = then | {
            name: Seen(counted=was, edited=was) for name, was in record.get("read", {}).items() if name in then
        }
        names = (
            n for n in now.keys() | then.keys() if now.get(n, Seen()).value(real) != then.get(n, Seen()).value(real)
        )
        return sorted(name for name in names if self._has(name, real))

    def tell_of_repeating(self, record: Mapping[str, Any]) -> None:
        if (key := ("told", record.get("files"))) not in self._verdicts:
            self._verdicts[key] = True
            say(
                f"bakeoff: {listed(self.changed(record, real=True))} changed, so your tools run again. "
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
        left = {*ASKING, *SCORING, *SHOWING, *task.prepared, *scorer}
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
                if not any(files_at(self._whole(given))):
                    raise BakeoffError(
                        f'{CONFIG}: {place}: "{given}" matches no file; name a file, a folder or a glob such as '
                        "prompts/*.md, from the study's folder"
                    )

    @cached_property
    def apart(self) -> re.Pattern[str]:
        """bakeoff's own files, and the code of the task and the scorer, which counts by the stage that uses it."""
        study, questions = self._study, self._config.questions.path
        files: list[Path | str] = [
            *_OURS,
            *([questions] if questions else []),
            *map(Path.absolute, study.plugin.own_files),
        ]
        files += map(Path.absolute, study.scorer.own_files if study.scorer else ())
        return re.compile("|".join(pattern_of(self._whole(file)).pattern for file in files), re.DOTALL)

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
        return paths
