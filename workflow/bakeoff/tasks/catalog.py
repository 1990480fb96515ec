"""Which of a task's source files decide which stage. Reading this imports no task."""

from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from bakeoff.core.bundle import PACKAGE
from bakeoff.study.config import Scoring
from bakeoff.study.folder import Study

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
    metrics: list[str]
    has_check: bool
    designs: dict[str, str] = field(default_factory=dict)
    """The designs that the task supplies. They call no model."""

    @staticmethod
    def files(patterns: list[str]) -> list[Path]:
        return sorted({path.resolve() for pattern in patterns for path in TASKS.glob(pattern)})

    @property
    def scoring(self) -> list[Path]:
        """All the rest, so that a new file is never left out of every hash."""
        others = self.files([*self.corpus, *self.questions, *self.tools, *self.designs.values()])
        return [path for path in self.files([f"{self.name}/**/*.py"]) if path not in others]


SOURCES = {
    "statutes": TaskSources(
        name="statutes",
        corpus=["statutes/egov*.py", "statutes/corpus.py", "search.py"],
        questions=[
            "statutes/*questions.py",
            "statutes/laws.py",
            "statutes/library.py",
            "statutes/task.py",
            "splits.py",
            "../inputs/**/*.py",
        ],
        tools=["statutes/tools.py", "statutes/library.py", "statutes/laws.py", "statutes/guide.py", "search.py"],
        reader=["statutes/citations*.py", "statutes/citations/*.py", "statutes/numbers.py"],
        documents=["*.[xX][mM][lL]"],
        tool_names=["search_articles", "get_article", "verify_citation"],
        metrics=["correct", "grounded", "precise"],
        has_check=True,
        designs={"retrieval": "statutes/retrieval.py"},
    ),
    "qa": TaskSources(
        name="qa",
        corpus=["qa/documents.py", "search.py", "../inputs/**/*.py"],
        questions=["qa/questions.py", "splits.py"],
        tools=["qa/tools.py", "qa/calculator.py", "search.py"],
        reader=[],
        documents=["**/*.[tT][xX][tT]", "**/*.[mM][dD]", "**/*.markdown"],
        tool_names=["search", "read", "calculator", "llm"],
        metrics=["correct", "grounded", "exact_match", "f1"],
        has_check=False,
    ),
}


def document_files(study: Study) -> dict[str, Path]:
    """The files of `corpus.path`, by their names within it. Hidden ones, such as a Mac's ._x.txt, are left out."""
    if study.config.corpus.path is None:
        return {}
    root = study.path(study.config.corpus.path)
    if root.is_file():
        return {root.name: root}
    found = {path.relative_to(root) for pattern in SOURCES[study.config.task].documents for path in root.glob(pattern)}
    shown = sorted(name for name in found if not any(part.startswith(".") for part in name.parts))
    return {str(name): root / name for name in shown if (root / name).is_file()}


def uses_embeddings(settings: Scoring) -> bool:
    """Whether the `support` extra is both wanted and installed."""
    return settings.embeddings and all(map(find_spec, ("safetensors", "tokenizers")))


def fetch_inputs(study: Study) -> None:
    """Not a rule: Snakemake deletes a rule's outputs to rerun it, and the fingerprints need these files."""
    corpus = study.config.corpus
    if corpus.egov and corpus.path:
        from bakeoff.tasks.statutes.download import download_missing

        download_missing(study.path(corpus.path), corpus.egov)
