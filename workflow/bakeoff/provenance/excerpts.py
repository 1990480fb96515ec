"""The part of a task's code that one stage depends on.

A user's questions, environment and scorer share their files, yet a fix to `score` must run no episode and break no
freeze. So each stage goes by an excerpt, without the statements that it cannot reach. When in doubt, a statement stays.
A freeze hashes the excerpt, so a change to these rules needs a migration.

A file of bakeoff's own counts whole. Its excerpt only says which of its imports to follow.
"""

import ast
import hashlib
import inspect
import sys
from collections.abc import Collection, Iterable, Iterator
from copy import copy
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from bakeoff.core.bundle import PACKAGE
from bakeoff.core.task import Task
from bakeoff.provenance.code import Hashes, by_bytes, declared
from bakeoff.study import sources
from bakeoff.study.extended_task import ExtendedTask
from bakeoff.study.folder import task_class
from bakeoff.study.plugins import Plugin
from bakeoff.study.sources import is_shipped, parse

ANY = "*"
"""Stands for all names, where code looks one up by a computed text."""
_LOOKUPS = {"globals", "getattr", "vars", "dir", "eval", "exec", "getmembers", "__dict__"}


@dataclass(frozen=True, eq=False)
class Statement:
    """One at the top of the file, or directly inside a task's class."""

    node: ast.stmt
    text: bytes
    is_member: bool = False

    @cached_property
    def name(self) -> str | None:
        """What it defines."""
        match self.node:
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name) | ast.AnnAssign(target=ast.Name(id=name)):
                return name
            case ast.Assign(targets=[ast.Name(id=name)]):
                return name
            case ast.Import(names=[alias]) | ast.ImportFrom(names=[alias]) if alias.name != ANY:
                return (alias.asname or alias.name).partition(".")[0]
        return None

    @cached_property
    def sets(self) -> set[str]:
        """The attributes of `self` and the globals that it assigns, where other code may find them."""
        found: set[str] = set()
        for node in ast.walk(self.node):
            if isinstance(node, ast.Global):
                found.update(node.names)
            elif isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store):
                match ast.unparse(node).partition("[")[0].split("."):
                    case ["self" | "cls", name, *_] if self.is_member:
                        found.add(name)
                    case [name, *_] if name not in self.local_names:
                        found.add(name)
        return found

    @cached_property
    def local_names(self) -> set[str]:
        nodes = list(ast.walk(self.node)) if isinstance(self.node, ast.FunctionDef | ast.ClassDef) else []
        stored = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        return stored | {node.arg for node in nodes if isinstance(node, ast.arg)}

    @cached_property
    def names(self) -> set[str]:
        return {node.id for node in ast.walk(self.node) if isinstance(node, ast.Name)}

    @cached_property
    def attributes(self) -> set[str]:
        found = {node.attr for node in ast.walk(self.node) if isinstance(node, ast.Attribute)}
        return found | ({ANY} if _LOOKUPS & (found | self.names) else set())

    @property
    def is_inert(self) -> bool:
        """Whether it does nothing unless something refers to it."""
        match self.node:
            case ast.FunctionDef(decorator_list=decorators):
                return not decorators
            case ast.Import(names=[ast.alias(name=module)]) | ast.ImportFrom(module=str(module), level=0):
                return module.partition(".")[0] in sys.stdlib_module_names
        return bool(self.name) and not any(
            isinstance(n, ast.Call | ast.alias | ast.ClassDef) for n in ast.walk(self.node)
        )


def excerpt(path: Path, classes: Collection[str], wanted: Collection[str], left: Collection[str]) -> list[Statement]:
    """The statements that the names `wanted` need, and those that act by themselves.

    Of the latter, one is left out if it serves only the methods of `classes`, or the functions, named in `left`.
    """
    statements = _statements(parse(path), path, tuple(classes))

    def needed_by(roots: Iterable[Statement]) -> set[Statement]:
        found = list(roots)
        for statement in found:
            # An environment's `self.score`, or a local variable of that name, is not the task's method.
            names = statement.names - (statement.local_names & set(left))
            attributes = statement.attributes if statement.is_member else statement.attributes - set(left)
            found += [
                other
                for other in statements
                if (
                    other.name in names
                    or (other.is_member and other.name in attributes)
                    or other.sets & (names | attributes)
                )
                and other not in found
            ]
        return set(found)

    # In a file that the task only imports, a function called `score` is like any other.
    spared = {s for s in statements if s.name in left and classes and (s.is_member or s.is_inert)}
    optional = needed_by(spared)
    needed = needed_by(
        statement
        for statement in statements
        if (statement.name in wanted and statement not in spared)
        or (statement not in optional and (ANY in wanted or not statement.is_inert))
        or (getattr(statement.node, "decorator_list", None) and not statement.is_member)
    )
    return [statement for statement in statements if statement in needed]


@cache
def _statements(module: ast.Module, path: Path, classes: tuple[str, ...]) -> list[Statement]:
    lines = path.read_bytes().splitlines()

    def split(node: ast.stmt, is_member: bool) -> Iterator[Statement]:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                single = copy(node)
                single.names = [alias]
                yield Statement(single, ast.unparse(single).encode(), is_member)
        elif isinstance(node, ast.ClassDef) and node.name in classes:
            heading = ast.Expr(ast.List([*node.decorator_list, *node.bases], ast.Load()))
            yield Statement(heading, ast.unparse(heading).encode())
            yield from (statement for member in node.body for statement in split(member, True))
        elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
            yield Statement(node, b"\n".join(lines[first - 1 : node.end_lineno]), is_member)

    return [statement for node in module.body for statement in split(node, False)]


# The names of a task's interface, by the stage that uses them.
ASKING = {"questions", "question", "warnings", "preview", "sources", "fetch"}
RUNNING = {"system", "environment", "tools", "prompt_variables", "constraints", "design_arguments"}
SCORING = {"score", "grade", "explain"}
SHOWING = {"panels", "manifest"}


class TaskCode:
    """The code of a task, without the methods named in `left` and all that only they need."""

    def __init__(self, plugin: Plugin, left: Collection[str], stop: Collection[str] = ()) -> None:
        self._plugin, self._left, self._stop = plugin, left, stop

    @cached_property
    def files(self) -> list[Path]:
        nodes = {file: [statement.node for statement in found] for file, found in self._excerpts.items()}
        return sources.with_imports(self._excerpts, PACKAGE.parent, "bakeoff.", nodes, list(self._stop))

    @cached_property
    def _excerpts(self) -> dict[Path, list[Statement]]:
        plugin, left = self._plugin, self._left
        excerpts: dict[Path, list[Statement]] = {}
        kind, own = task_class(plugin), {path.resolve(): path for path in plugin.own_files}
        classes: dict[Path, list[str]] = {plugin.file: []}
        for base in kind.__mro__:
            file = Path(getattr(inspect.getmodule(base), "__file__", None) or "").resolve()
            if file in own or (issubclass(base, Task) and base not in (Task, ExtendedTask)):
                classes.setdefault(own.get(file, file), []).append(base.__name__)
        # On a plain task, a method with one of the further names is just a method.
        interface = {*dir(ExtendedTask), *kind.own_tables.prepared} if issubclass(kind, ExtendedTask) else {*dir(Task)}
        left = {name for name in left if name in interface or name not in ASKING | RUNNING | SCORING | SHOWING}
        wanted, grown = set[str](), interface - set(left)
        files = list(classes)
        # Until no file's excerpt imports or refers to anything further.
        while grown != wanted or set(files) != set(excerpts):
            wanted = grown
            excerpts = {file: excerpt(file, classes.get(file, ()), wanted, left) for file in files}
            if not plugin.built_in:
                nodes = {file: [statement.node for statement in found] for file, found in excerpts.items()}
                # What a new file imports is known only once it has an excerpt.
                files = sources.with_imports(files, *plugin.import_root, {file: [] for file in own.values()} | nodes)
                imported = (name for file in nodes for name in sources.imported(file, Path(), nodes[file]))
                attributes = (statement.attributes for found in excerpts.values() for statement in found)
                grown = wanted.union(*attributes, (name.rpartition(".")[2] for name in imported))
        return {file: excerpts[file] for file in files}

    @property
    def own(self) -> Hashes:
        """The hash of the excerpt of each of the user's files."""
        if self._plugin.built_in:
            return {}
        files = [file for file in self._excerpts if not is_shipped(file)]
        texts = (b"\n".join(statement.text for statement in self._excerpts[file]) for file in files)
        return {name: hashlib.sha256(text).hexdigest() for name, text in zip(by_bytes(files), texts, strict=True)}

    @property
    def shipped(self) -> Hashes:
        return by_bytes(filter(is_shipped, self.files))

    @property
    def by_bytes(self) -> Hashes:
        return self.shipped | self.own

    @property
    def declared(self) -> Hashes:
        """The version of the built-in task that it is, or derives from."""
        files = [self._plugin.file] if self._plugin.built_in else self._excerpts
        tasks = [file for file in files if is_shipped(file) and file.name == "task.py"]
        return declared(tasks[0]) if tasks else {}

    def mentions(self, attribute: str) -> bool:
        own = (found for file, found in self._excerpts.items() if not is_shipped(file))
        return any(attribute in statement.attributes for found in own for statement in found)
