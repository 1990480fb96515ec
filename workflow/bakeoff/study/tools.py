"""The entries of `tools`, the study's and each design's: what they name, and how a freeze knows them.

What an MCP server is known by in fingerprints and a freeze. Nothing here starts one.
"""

import ast
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.core.files import hash_value
from bakeoff.study import sources
from bakeoff.study.config import Design
from bakeoff.study.folder import Study
from bakeoff.study.plugins import Plugin
from bakeoff.study.sections import is_own
from bakeoff.study.tool_config import ToolEntry
from bakeoff.study.versions import by_bytes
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


# A file of another kind may be one that the server writes, such as its database.
_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".jar")


def _scripts(words: Iterable[str], folders: Sequence[Path]) -> list[Path]:
    """The scripts that these words name, and what a Python one imports from beside it."""
    named = (folder / Path(word).expanduser() for word in words if word.endswith(_SCRIPTS) for folder in folders)
    files = []
    for script in dict.fromkeys(path.resolve() for path in named if path.is_file()):
        roots = [script.parent, *(folder.resolve() for folder in folders)] if script.suffix == ".py" else []
        files += [script, *(file for root in roots for file in sources.with_imports([script], root))]
    return list(dict.fromkeys(files))


def server_files(folder: Path, entry: ToolEntry) -> list[Path]:
    home, words = folder / entry.cwd.expanduser(), [entry.command, *entry.args]
    after = list(zip(entry.args, entry.args[1:], strict=False))
    modules = [word.replace(".", "/") for flag, word in after if flag == "-m"]
    folders = [home, *(home / Path(word).expanduser() for flag, word in after if flag == "--directory")]
    return _scripts([*words, *(f"{name}{end}" for name in modules for end in (".py", "/__main__.py"))], folders)


def server_content(folder: Path, entry: ToolEntry) -> str:
    """One hash, so that it shows no path or secret. Of an absolute path only the last name counts."""
    said = [Path(word).name if word.startswith(("/", "~")) else word for word in (entry.command, *entry.args)]
    return hash_value([said, entry.env, list(by_bytes(server_files(folder, entry)).values())])


def client_content(folder: Path, plugin: Plugin) -> list[str] | None:
    """Where a user's code has an MCP client of its own, the hashes of the scripts that it names."""
    imported = (name for file in plugin.own_files for name in sources.imported(file, folder))
    if not any(name.startswith("langchain_mcp_adapters") for name in imported):
        return None
    nodes = (node for file in plugin.own_files for node in ast.walk(sources.parse(file)))
    texts = [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    scripts = _scripts((text for text in texts if len(text) < 250 and "\n" not in text), [folder, plugin.file.parent])
    return list(by_bytes(scripts).values())
