"""Which part of the package may import which."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter

import pytest

from bakeoff.core.bundle import PACKAGE
from bakeoff.study import sources

DESIGN_NAMES = ("designs.BUILT_IN", "designs.PLANNING", "designs.WITHOUT_TOOLS")
MAY_IMPORT = {
    "core": set(),
    "inputs": {"study.config", "study.question_config", "study.sections"},
    "study": {"inputs", "designs.BUILT_IN"},
    "models": {"study"},
    "episodes": {"study", "models", "inputs.text"},
    "designs": {"episodes.templates", "episodes.ledger", "episodes.parallel"},
    "audit": {"study", *DESIGN_NAMES, "episodes.conditions", "episodes.deadline", "episodes.environment"},
    "analysis": {"study.analysis_plan", "study.config", "study.wave_order"},
    "report": {"study"},
    "publish": {"study", "report"},
    "tasks": {"study", "inputs", "audit", "report"},
    "pipeline": {"study", *DESIGN_NAMES, "models", "episodes", "audit", "analysis", "report", "publish"},
    "api": {"study", "inputs", "analysis", "report"},
    "distill": {"inputs", "study.training_card", "models.managed"},
    "runtime": {"episodes"},
}
NO_IO = {"bakeoff.core.files", "pathlib", "os", "io"}


def imports(part):
    for path in (PACKAGE / part).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((path.name, f"{prefix}{alias.name}.") for alias in node.names)


def test_every_part_has_its_rule():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == {*MAY_IMPORT, "cli"}


@pytest.mark.parametrize("part", MAY_IMPORT)
def test_a_part_imports_only_what_it_may(part):
    allowed = tuple(f"bakeoff.{name}." for name in (part, "core", *MAY_IMPORT[part]))
    assert [
        found for found in imports(part) if found[1].startswith("bakeoff.") and not found[1].startswith(allowed)
    ] == []


@pytest.mark.parametrize("part", ["analysis", "designs"])
def test_statistics_and_designs_touch_no_file(part):
    assert [found for found in imports(part) if found[1].startswith(tuple(f"{name}." for name in NO_IO))] == []


def test_no_modules_import_each_other_in_a_circle():
    def at_run_time(file):
        body = sources.parse(file).body
        return [node for node in body if not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING")]

    files = {sources.module_name(file): file for file in PACKAGE.rglob("*.py") if file.name != "__init__.py"}
    graph = {
        module: {name.rpartition(".")[0] for name in sources.imported(file, PACKAGE.parent, at_run_time(file))}
        for module, file in files.items()
    }
    assert set(TopologicalSorter(graph).static_order()) >= files.keys()


def outside_tasks():
    files = (file for pattern in ("*.py", "*.js", "*.html") for file in PACKAGE.rglob(pattern))
    return {str(file.relative_to(PACKAGE)): file.read_text() for file in files if PACKAGE / "tasks" not in file.parents}


def test_only_the_tasks_know_of_laws_and_articles():
    pattern = re.compile(r"(?<![a-z])(laws?|articles?|statutes?)(?![a-z])", re.IGNORECASE)
    # The explorer's cards are <article> elements.
    speaking = [name for name, text in outside_tasks().items() if pattern.search(text.replace('"article.episode"', ""))]
    assert speaking == ["cli/commands.py"]


def test_nothing_outside_the_tasks_goes_by_a_tasks_name():
    assert [name for name, text in outside_tasks().items() if re.search(r"""["'](qa|statutes)["']""", text)] == []


def test_a_task_can_be_written_without_importing_any_heavy_library():
    code = (
        "import bakeoff, sys; bakeoff.Task, bakeoff.Environment; print({'polars', 'langchain_core'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_the_quick_reading_of_bakeoffs_own_imports_finds_what_parsing_does():
    for file in PACKAGE.rglob("*.py"):
        parsed = {name for name in sources.imported(file, PACKAGE.parent) if name.startswith("bakeoff.")}
        found = {path for _, paths in sources._shipped_imports(file) for path in paths}
        assert {path for module in parsed for path in sources._files_of(module, PACKAGE.parent)} <= found, file
