"""Reading Python files without running them: what they import, and what a function takes."""

import ast
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from bakeoff.errors import BakeoffError


@cache
def _parse(source: bytes, path: Path) -> ast.Module:
    try:
        return ast.parse(source, path)
    except SyntaxError as error:
        raise BakeoffError(f"{path}, line {error.lineno}: {error.msg}") from None


def parse(path: Path) -> ast.Module:
    return _parse(path.read_bytes(), path)


def with_imports(path: Path, package: str = "") -> list[Path]:
    """The file, and all that it imports from its own folder, which is `package` to those who import it."""
    found = [path]
    for file in found:
        for module in _imported(file):
            if module.startswith(package):
                stem = path.parent.joinpath(*module.removeprefix(package).split("."))
                candidates = (stem.with_name(f"{stem.name}.py"), stem / "__init__.py")
                found += [c for c in candidates if c.is_file() and c not in found]
    return found


def _imported(path: Path) -> Iterator[str]:
    for node in ast.walk(parse(path)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def parameters(path: Path, function: str) -> ast.arguments | None:
    """None where the name is not a plain function of the file."""
    definitions = (node for node in parse(path).body if isinstance(node, ast.FunctionDef))
    return next((node.args for node in definitions if node.name == function), None)


def constant(path: Path, name: str) -> list[str]:
    """The value of a top-level `name = [...]`; empty where there is none."""
    for node in parse(path).body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == name:
            return list(ast.literal_eval(node.value))
    return []
