"""Which part of the package may import which."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter

import pytest

from bakeoff.core.bundle import PACKAGE
from bakeoff.study import sources

# From the top down, as in docs/architecture.md. A part imports only from the lines below its own.
LAYERS = [
    "cli",
    "api",
    "pipeline",
    "publish distill tasks labelling",
    "report comparison runtime",
    "scoring",
    "designs",
    "analysis episodes",
    "tools",
    "gateway",
    "provenance",
    "study",
    "migrations",
    "inputs",
    "core",
]
LEVEL = {part: level for level, line in enumerate(LAYERS) for part in line.split()}
# A study must know the names of its task's tools. These two files import only `core`.
LOW_TOOLS = ("bakeoff.tools.tool.", "bakeoff.tools.kinds.")
NO_IO = {"bakeoff.core.files", "pathlib", "os", "io"}


def imports(part):
    for path in (PACKAGE / part).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((path.name, f"{prefix}{alias.name}.") for alias in node.names)


def test_every_part_has_its_layer():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == LEVEL.keys()


@pytest.mark.parametrize("part", LEVEL)
def test_a_part_imports_only_from_below(part):
    below = [other for other in LEVEL if LEVEL[other] > LEVEL[part]]
    allowed = (*(f"bakeoff.{name}." for name in (part, *below)), *(LOW_TOOLS if part == "study" else ()))
    assert [
        found for found in imports(part) if found[1].startswith("bakeoff.") and not found[1].startswith(allowed)
    ] == []


def test_the_tools_that_a_study_knows_import_only_the_core():
    ours = [name for file, name in imports("tools") if file in ("tool.py", "kinds.py") and name.startswith("bakeoff.")]
    assert [name for name in ours if not name.startswith(("bakeoff.core.", *LOW_TOOLS))] == []


@pytest.mark.parametrize("part", ["gateway", "episodes"])
def test_the_gateway_and_the_episodes_know_no_framework(part):
    assert [found for found in imports(part) if found[1].startswith(("langchain", "langgraph"))] == []


def test_nor_do_they_load_one_through_another_part():
    files = [file for part in ("gateway", "episodes") for file in (PACKAGE / part).rglob("*.py")]
    modules = ", ".join(map(sources.module_name, files))
    code = (
        f"import sys, {modules}; print([name for name in sys.modules if name.startswith(('langchain', 'langgraph'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_only_the_migrations_name_a_release():
    pages = [*PACKAGE.rglob("*.py"), *(PACKAGE.parents[1] / "docs").glob("*.md")]
    naming = {page.parent.name for page in pages if re.search("6f0b130|c52bb4d", page.read_text())}
    assert naming == {"migrations"}


@pytest.mark.parametrize("part", ["analysis", "designs"])
def test_statistics_and_designs_touch_no_file(part):
    adapter = {file.name for file in (PACKAGE / "designs").glob("*/*.py")} if part == "designs" else ()
    own = [found for found in imports(part) if found[0] not in adapter]
    assert [found for found in own if found[1].startswith(tuple(f"{name}." for name in NO_IO))] == []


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
