"""The entries of `tools`, the study's and each design's: what they name. `tools/offered.py` opens them."""

from collections.abc import Collection, Sequence
from typing import NoReturn

from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.study.config import Design, ToolEntry, is_own
from bakeoff.study.folder import Study
from bakeoff.study.plugins import Plugin
from bakeoff.tools.kinds import as_tools
from bakeoff.tools.tool import Tool

FOR_ANY_TASK = {"calculator": "bakeoff.tasks.calculator:calculator", "llm": "bakeoff.tasks.llm:LLM"}


def task_tools(study: Study) -> list[Tool]:
    with study.plugin.locating_errors():
        return as_tools(study.task.tools(), study.plugin.locating_errors)


def _task_names(study: Study) -> dict[str, str]:
    """By their lower case, since an entry's case does not count."""
    return {name.lower(): name for name in study.extended.tool_names() or (tool.name for tool in task_tools(study))}


def offered_names(study: Study, design: Design | None = None) -> list[str]:
    """Refuses the names that can be told to be unknown without running a tool's code or opening an environment."""
    own, entries = _task_names(study), study.config.tools
    known = own | {name: name for name in FOR_ANY_TASK}
    for entry in entries or ():
        if not (entry.use.lower() in known or is_own(entry.use)):
            hint = ". An environment's tools are always offered, and are not listed" * study.has_environment
            raise BakeoffError(f'config.yaml: unknown tool "{entry.use}"; {suggest(entry.use, known.values())}{hint}')
    for each in [design] if design else study.config.designs:
        listed = [*(entries or ()), *(each.tools or ())]
        if not (study.has_environment or any(is_own(entry.use) for entry in listed)):
            for entry in (entry for entry in listed if entry.use.lower() not in known):
                refuse_unknown(each, entry.use, known.values())
    if design and design.tools is not None:
        entries = design.tools
    return list(own.values()) if entries is None else [own.get(entry.use.lower(), entry.use) for entry in entries]


def refuse_unknown(design: Design, name: str, known: Collection[str]) -> NoReturn:
    raise BakeoffError(f'config.yaml: design "{design.name}": unknown tool "{name}"; {suggest(name, known)}')


def added_tools(study: Study, entries: Sequence[ToolEntry] | None) -> list[ToolEntry]:
    """The entries that bring code of their own, and do not only name a tool."""
    own = _task_names(study) if entries else {}
    return [
        entry
        for entry in entries or ()
        if is_own(entry.use) or (entry.use.lower() in FOR_ANY_TASK and entry.use.lower() not in own)
    ]


def tool_plugin(study: Study, entry: ToolEntry) -> Plugin:
    return Plugin.find(study.folder, FOR_ANY_TASK.get(entry.use.lower(), entry.use.removesuffix("()")), "tool")
