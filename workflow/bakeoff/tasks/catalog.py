"""Which of a task's source files decide which stage. Reading this imports no task."""

from dataclasses import dataclass, field
from pathlib import Path

from bakeoff.bundle import PACKAGE

TASKS = PACKAGE / "tasks"


@dataclass(frozen=True)
class TaskSources:
    """Each list holds glob patterns under `tasks/`."""

    name: str
    corpus: list[str]
    questions: list[str]
    tools: list[str]
    reader: list[str]
    """Serves the tools as well as scoring, yet an edit to it only rescores."""
    documents: list[str]
    """Patterns of the files under `corpus.path` that make up the corpus."""
    tool_names: list[str]
    has_check: bool
    designs: dict[str, str] = field(default_factory=dict)
    """The designs that the task supplies. They call no model."""

    @staticmethod
    def files(patterns: list[str]) -> list[Path]:
        return sorted({path for pattern in patterns for path in TASKS.glob(pattern)})

    @property
    def scoring(self) -> list[Path]:
        """All the rest, so that a new file is never left out of every hash."""
        others = self.files([*self.corpus, *self.questions, *self.tools, *self.designs.values()])
        return [path for path in self.files([f"{self.name}/**/*.py"]) if path not in others]


SOURCES = {
    "statutes": TaskSources(
        name="statutes",
        corpus=["statutes/egov*.py", "statutes/corpus.py", "search.py"],
        questions=["statutes/questions.py", "statutes/laws.py"],
        tools=["statutes/tools.py", "statutes/library.py", "statutes/laws.py", "statutes/guide.py", "search.py"],
        reader=["statutes/citations*.py", "statutes/citations/*.py", "statutes/numbers.py"],
        documents=["*.[xX][mM][lL]"],
        tool_names=["search_articles", "get_article", "verify_citation"],
        has_check=True,
        designs={"retrieval": "statutes/retrieval.py"},
    ),
}
