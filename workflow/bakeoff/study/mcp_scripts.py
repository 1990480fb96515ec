"""What an MCP server is known by in fingerprints and a freeze. Nothing here starts one."""

import ast
from collections.abc import Iterable, Sequence
from pathlib import Path

from bakeoff.core.files import hash_value
from bakeoff.study import sources
from bakeoff.study.plugins import Plugin
from bakeoff.study.tool_config import ToolEntry
from bakeoff.study.versions import by_bytes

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
