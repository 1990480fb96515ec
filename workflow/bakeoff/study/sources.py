"""Reading Python files without running them: what they import, and what a function takes."""

import ast
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from bakeoff.core.bundle import PACKAGE
from bakeoff.core.errors import BakeoffError

_OURS = f"{PACKAGE}{os.sep}"
_OWN_IMPORT = re.compile(r"^ *from (bakeoff[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def is_shipped(file: Path) -> bool:
    return str(file).startswith(f"{PACKAGE}{os.sep}")


@cache
def _parse(source: bytes, path: Path) -> ast.Module:
    try:
        return ast.parse(source, path)
    except SyntaxError as error:
        raise BakeoffError(f"{path}, line {error.lineno}: {error.msg}") from None


def parse(path: Path) -> ast.Module:
    return _parse(path.read_bytes(), path)


def with_imports(
    files: Iterable[Path],
    root: Path,
    package: str = "",
    excerpts: Mapping[Path, Sequence[ast.AST]] = {},
    stop: Sequence[str] = (),
) -> list[Path]:
    """The files, and all that they import from `root`, a folder on the import path.

    Only modules whose names start with `package` are followed, and none that start with one of `stop`. Of a file in
    `excerpts`, only those statements count.
    """
    found = list(files)
    seen, stops, in_package = set(map(str, found)), tuple(stop), root == PACKAGE.parent
    for file in found:
        if in_package and str(file).startswith(_OURS) and file not in excerpts:
            imports = _shipped_imports(file)
        else:
            imports = [(module, _files_of(module, root)) for module in imported(file, root, excerpts.get(file))]
        for module, paths in imports:
            if module.startswith(package) and not module.startswith(stops):
                found += [path for path in paths if str(path) not in seen]
                seen.update(map(str, paths))
    return found


@cache
def _shipped_imports(file: Path) -> list[tuple[str, list[Path]]]:
    """Every job asks this of a hundred files, and parsing them all would take most of its time."""
    statements = _OWN_IMPORT.findall(file.read_text(encoding="utf-8"))
    modules = [f"{module}.{name}" for module, names in statements for name in re.findall(r"\w+", names)]
    # Most names come from the same few files, and one of them is enough.
    return list({tuple(paths := _shipped_files_of(module)): (module, paths) for module in modules}.values())


@cache
def _shipped_files_of(module: str) -> list[Path]:
    above = module.rpartition(".")[0]
    stem = os.path.join(PACKAGE.parent, *module.split("."))  # noqa: PTH118
    own = [Path(name) for name in (f"{stem}.py", f"{stem}/__init__.py") if os.path.isfile(name)]  # noqa: PTH113
    return [*_shipped_files_of(above), *own] if above else []


def _files_of(module: str, root: Path) -> list[Path]:
    """bakeoff's own __init__.py names all that is public, and imports it only on request."""
    parts = module.split(".")
    # Nearly every name is a library's, and a user's files are asked about often.
    top = os.path.join(root, parts[0])  # noqa: PTH118
    if not (os.path.isdir(top) or os.path.isfile(f"{top}.py")):  # noqa: PTH112, PTH113
        return []
    stems = [root.joinpath(*parts[: depth + 1]) for depth in range(len(parts))]
    candidates = [path for stem in stems for path in (stem.with_name(f"{stem.name}.py"), stem / "__init__.py")]
    return [path for path in candidates if path.is_file() and path != PACKAGE / "__init__.py"]


@cache
def _imports(statement: ast.AST) -> list[ast.Import | ast.ImportFrom]:
    return [node for node in ast.walk(statement) if isinstance(node, ast.Import | ast.ImportFrom)]


def imported(path: Path, root: Path, statements: Sequence[ast.AST] | None = None) -> Iterator[str]:
    """The full name of all that a file imports, inside its functions too."""
    for statement in [parse(path)] if statements is None else statements:
        for node in _imports(statement):
            module: list[str] = []
            if isinstance(node, ast.ImportFrom):
                relative = node.level and path.is_relative_to(root)
                module += [*(path.relative_to(root).parts[: -node.level] if relative else ()), node.module or ""]
            yield from (".".join(filter(None, [*module, alias.name])) for alias in node.names)


def package_files(*modules: str, stop: Sequence[str] = ()) -> list[Path]:
    """The files of these modules of bakeoff, and of all its modules that they import."""
    files = [_files_of(module, PACKAGE.parent)[-1] for module in modules]
    if lost := [name for name, file in zip(modules, files, strict=True) if module_name(file) != name]:
        raise ModuleNotFoundError(lost[0])
    return with_imports(files, PACKAGE.parent, "bakeoff.", stop=stop)


def modules_imported_by(path: Path, function: str) -> list[str]:
    """Those of bakeoff that are imported inside this top-level function."""
    (node,) = (node for node in parse(path).body if isinstance(node, ast.FunctionDef) and node.name == function)
    names = (name for name in imported(path, PACKAGE.parent, [node]) if name.startswith("bakeoff."))
    return list(dict.fromkeys(module_name(_shipped_files_of(name)[-1]) for name in names))


def module_name(file: Path) -> str:
    """Of a file of bakeoff."""
    return ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")


def parameters(path: Path, function: str, keyword_only: bool = False) -> list[str]:
    """Empty where the name is not a plain function of the file."""
    for node in parse(path).body:
        if isinstance(node, ast.FunctionDef) and node.name == function:
            return [given.arg for given in (*(() if keyword_only else node.args.args), *node.args.kwonlyargs)]
    return []


def constant(path: Path, name: str, default: Any) -> Any:
    """The value of a top-level `name = ...`."""
    for node in parse(path).body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == name:
            return ast.literal_eval(node.value)
    return default
