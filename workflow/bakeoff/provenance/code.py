"""What code is known by: a user's by its bytes, and bakeoff's own by the version that it declares.

A built-in design, task or tool has a `VERSION`, which is raised when its requests or results change, so that a
refactoring breaks no freeze. An MCP server is known by its command and the scripts that this names.
"""

import ast
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from bakeoff.core.bundle import PACKAGE
from bakeoff.core.files import hash_file, hash_value
from bakeoff.migrations.frozen import hashes_of_version
from bakeoff.study import sources
from bakeoff.study.agents import Agent
from bakeoff.study.config import SCRIPTS, ToolEntry
from bakeoff.study.folder import Study
from bakeoff.study.plugins import Plugin
from bakeoff.study.sources import is_shipped
from bakeoff.study.tools import added_tools, tool_plugin

Hashes = dict[str, str]


def declared(file: Path) -> Hashes:
    """Of a built-in file. A freeze holds its stem, so renaming it changes every frozen study that uses it."""
    version = sources.constant(file, "VERSION", 1)
    return dict(hashes_of_version(file, version) or {sources.module_name(file): f"{file.stem} version {version}"})


def by_bytes(files: Iterable[Path]) -> Hashes:
    """Under names that say nothing of where the study or the package is."""
    hashes: Hashes = {}
    for path in files:
        name = PACKAGE.name + str(path).removeprefix(str(PACKAGE)) if is_shipped(path) else path.name
        hashes[f"{name} ({len(hashes)})" if name in hashes else name] = hash_file(path)
    return hashes


def code_of(plugin: Plugin) -> Hashes:
    """As a freeze knows it."""
    return declared(plugin.file) if plugin.built_in else by_bytes(plugin.own_files)


def borrowed_designs(plugin: Plugin) -> Hashes:
    """The versions of the built-in designs that a user's files import."""
    names = (name for file in plugin.own_files for name in sources.imported(file, PACKAGE.parent))
    stems = (name.split(".")[2] for name in names if name.startswith("bakeoff.designs."))
    files = (PACKAGE / "designs" / f"{stem}.py" for stem in stems)
    return {name: value for file in files if file.is_file() for name, value in declared(file).items()}


def tools_by_content(study: Study, entries: Sequence[ToolEntry] | None) -> list[Any] | None:
    """For the freeze and the manifest."""
    added = added_tools(study, entries)

    def content(entry: ToolEntry) -> Any:
        if entry not in added:
            return entry.use
        if entry.mcp:
            return [entry.use, entry.deterministic, [_server_content(study.folder, entry)]]
        plugin = tool_plugin(study, entry)
        scripts = _client_content(study.folder, plugin)
        of_client = [] if scripts is None else [bool(entry.deterministic), scripts]
        name = plugin.name + "()" * entry.use.endswith("()")
        # Frozen blocks hold a tool that says nothing as they hold a deterministic one.
        return [name, entry.deterministic is not False, list(code_of(plugin).values()), *of_client]

    return None if entries is None else list(map(content, entries))


def tool_version(study: Study, entry: ToolEntry) -> str:
    """What the journal knows the tools of an entry by."""
    if entry.mcp:
        return _server_content(study.folder, entry)
    plugin = tool_plugin(study, entry)
    return hash_value([*code_of(plugin).values(), *(_client_content(study.folder, plugin) or ())])


def tool_files(study: Study) -> list[Path]:
    lists = [study.config.tools, *(design.tools for design in study.config.designs)]
    entries = [entry for listed in lists for entry in listed or ()]
    plugins = (tool_plugin(study, entry) for entry in added_tools(study, entries) if not entry.mcp)
    return list(dict.fromkeys(file for plugin in plugins for file in plugin.files()))


def _scripts(words: Iterable[str], folders: Sequence[Path]) -> list[Path]:
    """The scripts that these words name, and what a Python one imports from beside it."""
    named = (folder / Path(word).expanduser() for word in words if word.endswith(SCRIPTS) for folder in folders)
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


def _server_content(folder: Path, entry: ToolEntry) -> str:
    """One hash, so that it shows no path or secret. Of an absolute path only the last name counts."""
    said = _without_folders([entry.command, *entry.args])
    return hash_value([said, entry.env, list(by_bytes(server_files(folder, entry)).values())])


def _without_folders(words: Iterable[str]) -> list[str]:
    return [Path(word).name if word.startswith(("/", "~")) else word for word in words]


def agent_code(agent: Agent) -> Hashes:
    """Its scripts and its command, under names that give neither away. Its other files are in files.py."""
    scripts = {f"script {number}": hash_file(file) for number, file in enumerate(agent.scripts, 1)}
    words = agent.design.command or [str(agent.design.agent)]
    return scripts | {"command": hash_value(_without_folders(words))}


def _client_content(folder: Path, plugin: Plugin) -> list[str] | None:
    """Where a user's code has an MCP client of its own, the hashes of the scripts that it names."""
    imported = (name for file in plugin.own_files for name in sources.imported(file, folder))
    if not any(name.startswith("langchain_mcp_adapters") for name in imported):
        return None
    nodes = (node for file in plugin.own_files for node in ast.walk(sources.parse(file)))
    texts = [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    scripts = _scripts((text for text in texts if len(text) < 250 and "\n" not in text), [folder, plugin.file.parent])
    return list(by_bytes(scripts).values())
