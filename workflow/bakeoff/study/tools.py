"""The tools of a study, as both the episodes and their replay get them."""

import functools
import inspect
from dataclasses import replace

import polars as pl

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_file, hash_value
from bakeoff.core.tool import Tool, Toolbox, ToolError
from bakeoff.study.config import ToolEntry
from bakeoff.study.folder import Study
from bakeoff.study.plugins import Plugin, is_own
from bakeoff.tasks.base import load_task
from bakeoff.tasks.search import Index


def open_toolbox(study: Study, corpus: pl.DataFrame, index: pl.DataFrame, own_tools: bool = True) -> Toolbox:
    config = study.config
    toolbox = load_task(config.task).toolbox(config.corpus, corpus, Index(index, corpus.height))
    if config.tools is None:
        return toolbox
    named = {entry.use for entry in config.tools if not is_own(entry.use)}
    if lacking := named - {tool.name for tool in toolbox.tools}:
        raise BakeoffError(f'config.yaml: the tool "{min(lacking)}" needs documents; name their folder as corpus.path')
    tools = [tool for tool in toolbox.tools if tool.name in named]
    tools += [_own(study, entry) for entry in config.tools if own_tools and is_own(entry.use)]
    names = [tool.name for tool in tools]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise BakeoffError(f'config.yaml: two tools are called "{twice}"; rename one')
    return replace(toolbox, tools=tools)


def _own(study: Study, entry: ToolEntry) -> Tool:
    plugin = Plugin.find(study, entry.use, "tool")
    given = plugin.load()
    # LangChain's @tool keeps the function as `func`, and may give it another name and description.
    function = getattr(given, "func", given)
    if not inspect.isfunction(function) or inspect.iscoroutinefunction(function):
        raise BakeoffError(f"{plugin.file}: the tool {plugin.name} should be a plain function, and not async")
    guarded = functools.wraps(function)(plugin.guarded(function, ToolError))
    guarded.__name__, guarded.__doc__ = (
        getattr(given, "name", plugin.name),
        getattr(given, "description", function.__doc__),
    )
    tool = Tool(guarded, entry.deterministic, version=hash_value([hash_file(path) for path in plugin.code]))
    with plugin.locating_errors():
        _ = tool.schema
    return tool
