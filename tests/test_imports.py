"""Which part of the package may import which."""

import ast

import pytest

from bakeoff.core.bundle import PACKAGE

GROUND = {"errors", "files", "bundle", "contract", "stress"}
MAY_IMPORT = {
    "inputs": {"study"},
    "study": {"inputs.text"},
    "tasks": {"study", "inputs"},
    "runtime": {"study", "inputs.text"},
    "designs": {"runtime.prompts", "runtime.ledger", "runtime.parallel"},
    "audit": {"study", "tasks.base"},
    "analysis": {"study.tables", "study.plan", "study.config"},
    "report": {"study", "tasks.statutes.support.measured"},
    "publish": {"study", "report"},
    "pipeline": {"study", "inputs", "tasks", "runtime", "designs", "audit", "analysis", "report", "publish"},
}
NO_IO = {"bakeoff.core.files", "pathlib", "os", "io"}


def imports(part):
    for path in (PACKAGE / part).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((path.name, f"{prefix}{alias.name}.") for alias in node.names)


def test_every_part_has_its_rule():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == {*MAY_IMPORT, "commands"}


@pytest.mark.parametrize("part", MAY_IMPORT)
def test_a_part_imports_only_what_it_may(part):
    allowed = tuple(f"bakeoff.{name}." for name in (part, *GROUND, *MAY_IMPORT[part]))
    assert [
        found for found in imports(part) if found[1].startswith("bakeoff.") and not found[1].startswith(allowed)
    ] == []


@pytest.mark.parametrize("part", ["analysis", "designs"])
def test_statistics_and_designs_touch_no_file(part):
    assert [found for found in imports(part) if found[1].startswith(tuple(f"{name}." for name in NO_IO))] == []
