"""Reading Python files without running them: what they import, and what a function takes."""

import ast
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from bakeoff.core.errors import BakeoffError


@cache
def _parse(source: bytes, path: Path) -> ast.Module:
    try:
        return ast.parse(source, path)
    except SyntaxError as error:
        raise BakeoffError(f"{path}, line {error.lineno}: {error.msg}") from None


def parse(path: Path) -> ast.Module:
    return _parse(path.read_bytes(), path)


def with_imports(files: Iterable[Path], folder: Path, package: str = "") -> list[Path]:
    """The files, and all that they import from `folder`, which is `package` to those who import it."""
    found = list(files)
    for file in found:
        for module in _imported(file, folder, package):
            if module.startswith(package):
                parts = module.removeprefix(package).split(".")
                stems = [folder.joinpath(*parts[: depth + 1]) for depth in range(len(parts))]
                candidates = [c for stem in stems for c in (stem.with_name(f"{stem.name}.py"), stem / "__init__.py")]
                found += [c for c in candidates if c.is_file() and c not in found]
    return found


def _imported(path: Path, folder: Path, package: str) -> Iterator[str]:
    for node in ast.walk(parse(path)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            relative = node.level and path.is_relative_to(folder)
            above = path.relative_to(folder).parts[: -node.level] if relative else ()
            module = [*above, *filter(None, [node.module])]
            yield from ((package if relative else "") + ".".join([*module, alias.name]) for alias in node.names)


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
