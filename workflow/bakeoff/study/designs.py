"""Turning an entry of `designs` into its code and prompts, and refusing one that cannot run. Imports no graph."""

import ast
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from bakeoff.core.bundle import PACKAGE
from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.designs import BUILT_IN
from bakeoff.study import sources
from bakeoff.study.config import Design
from bakeoff.study.folder import Study
from bakeoff.study.plugins import Plugin, is_own
from bakeoff.tasks.catalog import SOURCES, TASKS

DESIGNS = PACKAGE / "designs"


@dataclass(frozen=True)
class Entry:
    design: Design
    file: Path
    code: list[Path]
    prompts: dict[str, Path]
    uses_model: bool = True
    plugin: Plugin | None = None
    """Set for a user's own design."""

    @property
    def function(self) -> str:
        return self.plugin.name if self.plugin else "build"

    def locating_errors(self) -> AbstractContextManager[None]:
        return self.plugin.locating_errors() if self.plugin else nullcontext()

    @property
    def verifies(self) -> bool:
        signature = sources.parameters(self.file, self.function)
        return signature is not None and "check" in [given.arg for given in (*signature.args, *signature.kwonlyargs)]


def resolve(study: Study, design: Design) -> Entry:
    task = SOURCES[study.config.task]
    if design.use in task.designs:
        file = TASKS / task.designs[design.use]
        entry = Entry(design, file, [file], {}, uses_model=False)
    elif design.use in BUILT_IN:
        file = DESIGNS / f"{design.use}.py"
        code = sources.with_imports([file], DESIGNS, "bakeoff.designs.")
        entry = Entry(design, file, code, _prompts(study, design, code))
    elif is_own(design.use):
        plugin = Plugin.find(study, design.use, "build")
        code = sources.with_imports(plugin.code, DESIGNS, "bakeoff.designs.")
        entry = Entry(design, plugin.file, code, _prompts(study, design, code), plugin=plugin)
    elif any(design.use in other.designs for other in SOURCES.values()):
        raise BakeoffError(
            f'config.yaml: design "{design.use}" looks up captions, which the {task.name} task does not have'
        )
    else:
        raise BakeoffError(
            f'config.yaml: unknown design "{design.use}"; {suggest(design.use, [*BUILT_IN, *task.designs])}'
        )
    if not entry.plugin:
        _check_options(entry)
    if entry.verifies and not task.has_check:
        raise BakeoffError(
            f'config.yaml: design "{design.name}" verifies citations, which the {task.name} task does not have'
        )
    offered = task.tool_names if study.config.tools is None else [tool.use for tool in study.config.tools]
    needed = [] if entry.plugin else sources.constant(entry.file, "NEEDS")
    if missing := [name for name in needed if name not in offered]:
        raise BakeoffError(f'config.yaml: design "{design.name}" needs the tool {missing[0]}; add it to `tools`')
    return entry


def resolve_all(study: Study) -> dict[str, Entry]:
    known = SOURCES[study.config.task].tool_names
    for tool in study.config.tools or ():
        if tool.use not in known and not is_own(tool.use):
            raise BakeoffError(f'config.yaml: unknown tool "{tool.use}"; {suggest(tool.use, known)}')
    entries = {design.name: resolve(study, design) for design in study.config.designs}
    shipped = {path.stem.rpartition(".")[2] for path in PACKAGE.rglob("*.md")}
    if not any(entry.plugin for entry in entries.values()) and (unknown := study.config.prompts.keys() - shipped):
        name = min(unknown)
        raise BakeoffError(f'config.yaml: unknown prompt "{name}"; {suggest(name, shipped)}')
    return entries


def _prompts(study: Study, design: Design, code: list[Path]) -> dict[str, Path]:
    """The task's prompts and those of each built-in file that the design uses; an own design may add any."""
    paths = [*PACKAGE.glob("episodes/prompts/*.md"), *TASKS.glob(f"{study.config.task}/prompts/*.md")]
    paths += [prompt for path in code if path.parent == DESIGNS for prompt in DESIGNS.glob(f"{path.stem}.*.md")]
    files = {path.stem.rpartition(".")[2]: path for path in paths}
    if not is_own(design.use) and (unknown := design.prompts.keys() - files.keys()):
        name = min(unknown)
        raise BakeoffError(f'config.yaml: design "{design.name}" has no prompt "{name}"; {suggest(name, files)}')
    for name, given in (study.config.prompts | design.prompts).items():
        if not study.path(given).is_file():
            raise BakeoffError(f'config.yaml: prompt "{name}": there is no file {given}')
        if name in files or is_own(design.use):
            files[name] = study.path(given)
    return files


def _check_options(entry: Entry) -> None:
    """The options of a built-in design are its keyword-only parameters, and all are limits."""
    signature = sources.parameters(entry.file, entry.function)
    assert isinstance(signature, ast.arguments)
    known = [parameter.arg for parameter in signature.kwonlyargs]
    where = f'config.yaml: design "{entry.design.name}"'
    for name, value in entry.design.options.items():
        if name not in known:
            raise BakeoffError(f'{where} has no option "{name}"; {suggest(name, known)}')
        if type(value) is not int or value < 1:
            raise BakeoffError(f"{where}: {name} should be a whole number, 1 or more, found {value!r}")
