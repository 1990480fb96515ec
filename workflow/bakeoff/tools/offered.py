"""Which tools a design is offered: all the study's and the environment's, or those that its own `tools` lists.

`study/tools.py` reads the entries of the config. Here their code is loaded, and their servers are started.
"""

from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext
from typing import NoReturn

from bakeoff.core.errors import BakeoffError
from bakeoff.provenance.code import tool_version
from bakeoff.study.config import Design, ToolEntry, is_own
from bakeoff.study.folder import Study
from bakeoff.study.tools import FOR_ANY_TASK, added_tools, task_tools, tool_plugin
from bakeoff.tools.kinds import as_tools
from bakeoff.tools.tool import Tool, by_name


def _chosen_of_task(study: Study) -> list[Tool]:
    """Those of the task's tools that the study offers, in the task's own order."""
    tools, entries = task_tools(study), study.config.tools
    if entries is None:
        return tools
    added = added_tools(study, entries)
    named = {entry.use.lower(): entry for entry in entries if entry not in added}
    if lacking := named.keys() - {tool.name.lower() for tool in tools}:
        _refuse_without_documents(min(lacking))
    return [_as_declared(tool, named[tool.name.lower()]) for tool in tools if tool.name.lower() in named]


def _as_declared(tool: Tool, entry: ToolEntry) -> Tool:
    """Where the code and the config both say whether it is deterministic, a no from either holds."""
    if entry.deterministic is not None and (tool.deterministic is not False or tool.of_mcp):
        tool.deterministic = entry.deterministic
    return tool


def _refuse_without_documents(name: str) -> NoReturn:
    raise BakeoffError(f'config.yaml: the tool "{name}" needs documents; name their folder as corpus.path')


def open_tools(study: Study) -> list[Tool]:
    """The study's, with the task's first."""
    added = (tool for entry in added_tools(study, study.config.tools) for tool in _open_entry(study, entry))
    return list(by_name([*_chosen_of_task(study), *added]).values())


def _open_entry(study: Study, entry: ToolEntry) -> list[Tool]:
    version = tool_version(study, entry)
    if entry.mcp:
        from bakeoff.tools.mcp_servers import server_tools

        tools = as_tools(server_tools(study.folder, entry, version, study.config.tool_timeout), nullcontext)
    else:
        plugin = tool_plugin(study, entry)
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


class DesignTools:
    """One design's tools. An environment brings further ones with each episode."""

    def __init__(
        self, study: Study, design: Design, may_open: Callable[[ToolEntry], bool] = lambda entry: True
    ) -> None:
        """An entry for which `may_open` is false gives no tools, and none of its code runs."""
        self._study, self._may_open = study, may_open
        self._names: list[str] | None = None
        self._not_offered: list[Tool] = []
        added = added_tools(study, study.config.tools)
        if design.tools is None:
            self._shared = [*_chosen_of_task(study), *(tool for entry in added for tool in self._open(entry))]
            return
        further = [entry for entry in design.tools if is_own(entry.use)]
        names = [entry.use.lower() for entry in design.tools if not is_own(entry.use)]
        offered, servers = _chosen_of_task(study), {entry.mcp.lower(): entry for entry in added if entry.mcp}
        further += [servers[name] for name in names if name in servers]
        self._names = [name for name in names if name not in servers]
        self._shared = self._named(offered)
        for entry in added:
            # The study's word on a tool, such as `deterministic: false`, holds unless the design has its own.
            same_entry = [same for same in further if same.use == entry.use]
            further = [other for other in further if other not in same_entry]
            if same_entry:
                self._shared += self._open(entry if same_entry[0].model_fields_set == {"use"} else same_entry[0])
            elif self._missing(self._shared):
                offered += (tools := self._open(entry))
                self._shared += self._named(tools)
        self._shared += [tool for entry in further for tool in self._open(entry)]
        # Those that the study does not offer give way to an environment's tool of the same name.
        of_task, built_in = task_tools(study), self._missing(self._shared)
        self._not_offered = self._named(of_task)
        self._not_offered += [
            tool for name in built_in if name in FOR_ANY_TASK for tool in self._open(ToolEntry(use=name))
        ]
        self.known = {*servers, *FOR_ANY_TASK, *(tool.name for tool in (*offered, *of_task, *self._shared))}
        for name in self.unknown(()):
            if name in (study.extended.tool_names() or ()):
                _refuse_without_documents(name)

    def _open(self, entry: ToolEntry) -> list[Tool]:
        return _open_entry(self._study, entry) if self._may_open(entry) else []

    def _named(self, tools: Collection[Tool]) -> list[Tool]:
        return [tool for tool in tools if self._names is None or tool.name.lower() in self._names]

    def _missing(self, tools: Sequence[Tool]) -> list[str]:
        return [name for name in self._names or () if name not in {tool.name.lower() for tool in tools}]

    def beside(self, of_environment: Collection[Tool]) -> dict[str, Tool]:
        """The environment's come first, then the study's, each in their own order, and then further ones."""
        tools = by_name([*self._named(of_environment), *self._shared])
        for tool in self._not_offered:
            tools.setdefault(tool.name, tool)
        return tools

    def unknown(self, of_environment: Collection[Tool]) -> list[str]:
        """The design's names that no tool has, in lower case."""
        return self._missing([*of_environment, *self._shared, *self._not_offered])
