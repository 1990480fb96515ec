"""The tools that all episodes of a study share: the task's, and those that the config names."""

from collections.abc import Sequence
from copy import copy
from pathlib import Path
from typing import Any

from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.core.files import hash_value
from bakeoff.core.tool import Tool, by_name
from bakeoff.study.folder import Study
from bakeoff.study.plugins import Plugin
from bakeoff.study.sections import is_own
from bakeoff.study.tool_config import ToolEntry

_FOR_ANY_TASK = {"calculator": "bakeoff.tasks.calculator:calculator", "llm": "bakeoff.tasks.llm:LLM"}


def _task_tools(study: Study) -> list[Tool]:
    with study.plugin.locating_errors():
        return [Tool.of(given, study.plugin.locating_errors) for given in study.task.tools()]


def _task_names(study: Study) -> list[str]:
    return list(study.extended.tool_names() or (tool.name for tool in _task_tools(study)))


def offered_names(study: Study) -> list[str]:
    own = _task_names(study)
    if study.config.tools is None:
        return own
    for entry in study.config.tools:
        if not (entry.use in own or entry.use in _FOR_ANY_TASK or is_own(entry.use)):
            hint = ". An environment's tools are always offered, and are not listed" * study.has_environment
            raise BakeoffError(
                f'config.yaml: unknown tool "{entry.use}"; {suggest(entry.use, {*own, *_FOR_ANY_TASK})}{hint}'
            )
    return [entry.use for entry in study.config.tools]


def added_tools(study: Study) -> list[ToolEntry]:
    """The entries of the config's `tools` that are not the task's."""
    own = _task_names(study)
    return [entry for entry in study.config.tools or () if entry.use not in own]


def tool_plugin(study: Study, entry: ToolEntry) -> Plugin:
    return Plugin.find(study.folder, _FOR_ANY_TASK.get(entry.use, entry.use), "tool")


def open_tools(study: Study, own_code: bool = True) -> list[Tool]:
    """The task's come first, in its own order. Without `own_code`, a user's tools are left out."""
    tools, added = _task_tools(study), added_tools(study)
    if study.config.tools is not None:
        named = {entry.use for entry in study.config.tools if entry not in added}
        if lacking := named - {tool.name for tool in tools}:
            raise BakeoffError(
                f'config.yaml: the tool "{min(lacking)}" needs documents; name their folder as corpus.path'
            )
        tools = [tool for tool in tools if tool.name in named]
    tools += [_open(study, entry) for entry in added if own_code or not is_own(entry.use)]
    return list(by_name(tools).values())


def _open(study: Study, entry: ToolEntry) -> Tool:
    plugin = tool_plugin(study, entry)
    tool = copy(Tool.of(plugin.load(), plugin.locating_errors, plugin.name))
    tool.deterministic = tool.deterministic and entry.deterministic
    tool.version = hash_value(list(plugin.code.values()))
    return tool


def tools_by_content(study: Study, entries: Sequence[ToolEntry] | None) -> list[Any] | None:
    """For the freeze and the manifest."""

    def content(entry: ToolEntry) -> Any:
        if entry.use in _task_names(study):
            return entry.use
        plugin = tool_plugin(study, entry)
        return [plugin.name, entry.deterministic, list(plugin.code.values())]

    return None if entries is None else list(map(content, entries))


def tool_files(study: Study) -> list[Path]:
    return [file for entry in added_tools(study) for file in tool_plugin(study, entry).files()]
