"""The part of a file that one use of a task depends on.

A task's questions, environment and scorer share a file, yet a fix to the scorer must not undo finished episodes.
So a statement is left out where only the methods that play no part need it. When in doubt, it stays.
"""

import ast
from collections.abc import Collection, Iterable, Iterator
from copy import copy
from dataclasses import dataclass
from pathlib import Path

from bakeoff.study.sources import parse


@dataclass(frozen=True, eq=False)
class Statement:
    """One at the top of the file, or directly inside a task's class."""

    node: ast.stmt
    text: bytes
    is_member: bool = False

    @property
    def defines(self) -> set[str]:
        match self.node:
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name) | ast.AnnAssign(target=ast.Name(id=name)):
                return {name}
            case ast.Assign(targets=[ast.Name(id=name)]):
                return {name}
            case ast.Import(names=[alias]) | ast.ImportFrom(names=[alias]):
                return {(alias.asname or alias.name).partition(".")[0]}
        return set()


def excerpt(path: Path, classes: Collection[str], kept: Collection[str], left: Collection[str]) -> list[Statement]:
    """The statements of a file, less the members of `classes` named in `left` and all that only they need."""
    statements = list(_statements(path, classes))

    def needed_by(roots: Iterable[Statement]) -> set[Statement]:
        found = list(roots)
        for statement in found:
            names, attributes = _uses(statement, left)
            found += [
                other
                for other in statements
                if other.defines & (names | attributes if other.is_member else names) and other not in found
            ]
        return set(found)

    optional = needed_by(statement for statement in statements if statement.defines & set(left))
    needed = needed_by(s for s in statements if s not in optional or (s.is_member and s.defines & set(kept)))
    return [statement for statement in statements if statement in needed]


def _uses(statement: Statement, left: Collection[str]) -> tuple[set[str], set[str]]:
    """An environment's `self.score`, or a local variable of that name, is not the task's method."""
    nodes = list(ast.walk(statement.node))
    names = {node.id for node in nodes if isinstance(node, ast.Name)}
    local = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    return names - (local & set(left)), attributes if statement.is_member else attributes - set(left)


def _statements(path: Path, classes: Collection[str]) -> Iterator[Statement]:
    lines = path.read_bytes().splitlines()

    def split(node: ast.stmt, is_member: bool) -> Iterator[Statement]:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                single = copy(node)
                single.names = [alias]
                yield Statement(single, ast.unparse(single).encode(), is_member)
        elif isinstance(node, ast.ClassDef) and node.name in classes:
            heading = ast.Expr(ast.Tuple([*node.decorator_list, *node.bases], ast.Load()))
            yield Statement(heading, ast.unparse(heading).encode())
            yield from (statement for member in node.body for statement in split(member, True))
        elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
            yield Statement(node, b"\n".join(lines[first - 1 : node.end_lineno]), is_member)

    return (statement for node in parse(path).body for statement in split(node, False))
