"""What the pipeline needs from a task."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from bakeoff.core.tool import Exposure, Toolbox
from bakeoff.study.config import Corpus, Scoring
from bakeoff.study.folder import Study
from bakeoff.tasks.search import Index

Shown = tuple[str, str, Exposure]


@dataclass(frozen=True)
class Grades:
    scores: pl.DataFrame
    """For each episode: the key, `correct`, `readable` (there was something to grade) and the task's own columns."""
    citations: pl.DataFrame


@dataclass(frozen=True)
class Task:
    read_corpus: Callable[[Study], pl.DataFrame]
    build_index: Callable[[pl.DataFrame], pl.DataFrame]
    make_questions: Callable[[Study, pl.DataFrame], pl.DataFrame]
    warnings: Callable[[pl.DataFrame], list[str]]
    """What the user should know about the questions."""
    law_of: Callable[[str, pl.DataFrame], str]
    """The `law` of a question that comes with nothing but its text, given the corpus."""
    toolbox: Callable[[Corpus, pl.DataFrame, Index], Toolbox]
    shown: Callable[[str, str], list[Shown]]
    """The (law, article, exposure) that a tool's recorded result put before the model."""
    evidence: Callable[[pl.DataFrame], pl.DataFrame]
    """From the questions, the `question_id, law, article` that an episode should have read."""
    grade: Callable[[pl.DataFrame, pl.DataFrame, Scoring], Grades]
    """Takes the episodes joined with their questions, and the corpus."""
    unreadable: str
    """The `error_kind` of an answer with nothing in it to grade."""


def load_task(name: str) -> Task:
    task: Task = importlib.import_module(f"bakeoff.tasks.{name}.task").TASK
    return task
