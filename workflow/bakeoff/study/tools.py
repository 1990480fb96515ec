"""The entries of `tools`, the study's and each design's: what they name, and how a freeze knows them."""

from collections.abc import Collection, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NoReturn

from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.core.files import hash_value
from bakeoff.core.tool import Tool, by_name
from bakeoff.core.tool_kinds import as_tools
from bakeoff.study.config import Design
from bakeoff.study.folder import Study
from bakeoff.study.mcp_scripts import client_content, server_content
from bakeoff.study.plugins import Plugin
from bakeoff.study.sections import is_own
from bakeoff.study.tool_config import ToolEntry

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


def chosen_of_task(study: Study) -> list[Tool]:
    """Those of the task's tools that the study offers, in the task's own order."""
    tools, entries = task_tools(study), study.config.tools
    if entries is None:
        return tools
    added = added_tools(study, entries)
    named = {entry.use.lower(): entry for entry in entries if entry not in added}
    if lacking := named.keys() - {tool.name.lower() for tool in tools}:
        refuse_lacking(min(lacking))
    return [_as_declared(tool, named[tool.name.lower()]) for tool in tools if tool.name.lower() in named]


def _as_declared(tool: Tool, entry: ToolEntry) -> Tool:
    """Where the code and the config both say whether it is deterministic, a no from either holds."""
    if entry.deterministic is not None and (tool.deterministic is not False or tool.of_mcp):
        tool.deterministic = entry.deterministic
    return tool


def refuse_lacking(name: str) -> NoReturn:
    raise BakeoffError(f'config.yaml: the tool "{name}" needs documents; name their folder as corpus.path')


def open_tools(study: Study) -> list[Tool]:
    """The study's, with the task's first."""
    added = (tool for entry in added_tools(study, study.config.tools) for tool in open_entry(study, entry))
    return list(by_name([*chosen_of_task(study), *added]).values())


def open_entry(study: Study, entry: ToolEntry) -> list[Tool]:
    if entry.mcp:
        from bakeoff.study.mcp_tools import server_tools

        version = server_content(study.folder, entry)
        tools = as_tools(server_tools(study.folder, entry, version, study.config.tool_timeout), nullcontext)
    else:
        plugin = tool_plugin(study, entry)
        version = hash_value([*plugin.code.values(), *(client_content(study.folder, plugin) or ())])
        given, is_factory = plugin.load(), entry.use.endswith("()")
        with plugin.locating_errors():
            tools = as_tools(
                given() if is_factory else given, plugin.locating_errors, None if is_factory else plugin.name
            )
    if not tools:
        raise BakeoffError(f'config.yaml: "{entry.use}" gives no tool')
    for tool in tools:
        tool.version, tool.entry = version, entry
    return [_as_declared(tool, entry) for tool in tools]


def tools_by_content(study: Study, entries: Sequence[ToolEntry] | None) -> list[Any] | None:
    """For the freeze and the manifest."""
    added = added_tools(study, entries)

    def content(entry: ToolEntry) -> Any:
        if entry not in added:
            return entry.use
        if entry.mcp:
            return [entry.use, entry.deterministic, [server_content(study.folder, entry)]]
        plugin = tool_plugin(study, entry)
        scripts = client_content(study.folder, plugin)
        of_client = [] if scripts is None else [bool(entry.deterministic), scripts]
        name = plugin.name + "()" * entry.use.endswith("()")
        # As frozen blocks hold it, from when a tool was deterministic unless it said otherwise.
        return [name, entry.deterministic is not False, list(plugin.code.values()), *of_client]

    return None if entries is None else list(map(content, entries))


def tool_files(study: Study) -> list[Path]:
    lists = [study.config.tools, *(design.tools for design in study.config.designs)]
    entries = [entry for listed in lists for entry in listed or ()]
    plugins = (tool_plugin(study, entry) for entry in added_tools(study, entries) if not entry.mcp)
    return list(dict.fromkeys(file for plugin in plugins for file in plugin.files()))
