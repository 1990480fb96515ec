"""Turning an entry of `designs` into its code and prompts, and refusing one that cannot run. Imports no graph."""

import ast
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NoReturn

from bakeoff.core.bundle import PACKAGE
from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.study import sources
from bakeoff.study.agents import Agent
from bakeoff.study.config import Design, is_own
from bakeoff.study.folder import Study, built_in_class, built_in_tasks
from bakeoff.study.plugins import Plugin
from bakeoff.study.tools import offered_names

BUILT_IN = [
    "react",
    "plan_execute",
    "supervisor",
    "draft_verify",
    "read_verify",
    "direct",
    "cot",
    "rewoo",
    "llm_compiler",
    "lazy_replan",
]
WITHOUT_TOOLS = ["direct", "cot"]
PLANNING = ["rewoo", "llm_compiler", "lazy_replan"]
"""Those whose node `planner` writes a `#E` plan."""

_DESIGNS = PACKAGE / "designs"
_PROMPTS = PACKAGE / "episodes" / "prompts"
_JSON_PROTOCOL = PACKAGE / "gateway" / "json_protocol.md"
_ADAPTER = Plugin(_DESIGNS / "shipped" / "adapter.py", "as shipped")

Prompt = Path | str
"""A Jinja file, or a text that is sent as it is."""


@dataclass(frozen=True)
class Entry:
    design: Design
    plugin: Plugin
    """For an agent as shipped, bakeoff's adapter."""
    prompts: dict[str, Prompt]
    uses_model: bool = True
    agent: Agent | None = None

    @property
    def verifies(self) -> bool:
        return "check" in sources.parameters(self.plugin.file, self.plugin.name)

    @cached_property
    def takes_models(self) -> bool:
        """Whether `build` has the parameter `models`. Of one that is imported or computed, any function may tell."""
        if self.agent or "models" in self.design.options:
            return False
        if given := sources.parameters(self.plugin.file, self.plugin.name):
            return "models" in given
        nodes = (node for file in self.plugin.own_files for node in ast.walk(sources.parse(file)))
        return any(isinstance(node, ast.arg) and node.arg == "models" for node in nodes)


def resolve(study: Study, design: Design) -> Entry:
    task, where = study.extended, f'config.yaml: design "{design.name}"'
    if design.as_shipped:
        offered_names(study, design)
        # Its prompts are its own, but for the one that lends tool calling to a model without any.
        name = _prompt_name(_JSON_PROTOCOL)
        prompts: dict[str, Prompt] = {name: study.path(study.config.prompts.get(name, _JSON_PROTOCOL))}
        return Entry(design, _ADAPTER, prompts, agent=Agent.find(study.folder, design))
    if design.use.partition(":")[0].endswith(".json"):
        raise BakeoffError(f"{where} is an agent as shipped; write agent: in place of use:")
    if design.use in task.for_designs.floors:
        entry = Entry(
            design, Plugin.find(study.folder, task.for_designs.floors[design.use], "build"), {}, uses_model=False
        )
    elif design.use in BUILT_IN or is_own(design.use):
        use = design.use if is_own(design.use) else f"bakeoff.designs.{design.use}:build"
        plugin = Plugin.find(study.folder, use, "build")
        entry = Entry(design, plugin, _prompts(study, design, plugin))
    else:
        _refuse_unknown(study, design)
    if not entry.uses_model and (design.model or design.roles):
        raise BakeoffError(f"{where} calls no model; remove its `{'model' if design.model else 'roles'}`")
    if entry.plugin.built_in:
        _check_options(entry, where)
    if entry.verifies and "check" not in (*task.design_arguments(_no_episode), *design.options):
        raise BakeoffError(f"{where} verifies citations, which the {study.task_name} task does not have")
    needed = task.for_designs.needs.get(design.use, ())
    if missing := [name for name in needed if name not in offered_names(study, design)]:
        raise BakeoffError(f"{where} needs the tool {missing[0]}; add it to `tools`")
    return entry


def resolve_all(study: Study) -> dict[str, Entry]:
    offered_names(study)
    entries = {design.name: resolve(study, design) for design in study.config.designs}
    shipped = {_prompt_name(path) for path in (*_DESIGNS.glob("*.md"), *_PROMPTS.glob("*.md"), _JSON_PROTOCOL)}
    known = shipped | _task_prompts(study).keys()
    if all(entry.plugin.built_in for entry in entries.values()) and (unknown := study.config.prompts.keys() - known):
        name = min(unknown)
        raise BakeoffError(f'config.yaml: unknown prompt "{name}"; {suggest(name, known)}')
    return entries


def user_prompt(study: Study) -> Path:
    """What the model that plays the user is told."""
    return study.path(given) if (given := study.config.prompts.get("user")) else _PROMPTS / "user.md"


def _no_episode() -> NoReturn:
    raise RuntimeError("no episode is running")


def _refuse_unknown(study: Study, design: Design) -> NoReturn:
    if owner := next(
        (name for name in built_in_tasks() if design.use in built_in_class(name).for_designs.floors), None
    ):
        raise BakeoffError(
            f'config.yaml: design "{design.use}" works with the tools of the {owner} task, '
            f"which the {study.task_name} task does not have"
        )
    known = [*BUILT_IN, *study.extended.for_designs.floors]
    raise BakeoffError(f'config.yaml: unknown design "{design.use}"; {suggest(design.use, known)}')


def _prompt_name(path: Path) -> str:
    """supervisor.writer.md is the prompt `writer` of supervisor.py."""
    return path.stem.rpartition(".")[2]


def _task_prompts(study: Study) -> dict[str, Prompt]:
    if not isinstance(system := study.task.system, str):
        raise BakeoffError(f"{study.plugin.file}: system should be the text of a prompt, found {system!r:.60}")
    files = {_prompt_name(path): path for path in (_JSON_PROTOCOL, *study.extended.prompt_files())}
    return {"system": system, **files}


def _prompts(study: Study, design: Design, plugin: Plugin) -> dict[str, Prompt]:
    """The task's prompts and those of each built-in file that the design uses; an own design may add any."""
    beside = (path for file in plugin.files() if file.parent == _DESIGNS for path in _DESIGNS.glob(f"{file.stem}.*.md"))
    prompts = _task_prompts(study) | {_prompt_name(path): path for path in sorted(beside)}
    if plugin.built_in and (unknown := design.prompts.keys() - prompts.keys()):
        name = min(unknown)
        raise BakeoffError(f'config.yaml: design "{design.name}" has no prompt "{name}"; {suggest(name, prompts)}')
    for name, given in (study.config.prompts | design.prompts).items():
        if not study.path(given).is_file():
            raise BakeoffError(f'config.yaml: prompt "{name}": there is no file {given}')
        if name in prompts or not plugin.built_in:
            prompts[name] = study.path(given)
    return prompts


def _check_options(entry: Entry, where: str) -> None:
    """The options of a built-in design are its keyword-only parameters, and all but `examples` are limits."""
    known = sources.parameters(entry.plugin.file, entry.plugin.name, keyword_only=True)
    for name, value in entry.design.options.items():
        if name not in known:
            raise BakeoffError(f'{where} has no option "{name}"; {suggest(name, known)}')
        if name == "examples":
            if type(value) is not bool:
                raise BakeoffError(f"{where}: {name} should be true or false, found {value!r}")
        elif type(value) is not int or value < 1:
            raise BakeoffError(f"{where}: {name} should be a whole number, 1 or more, found {value!r}")
