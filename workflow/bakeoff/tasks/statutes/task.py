"""The statutes task, put together."""

import polars as pl

from bakeoff.study.folder import Study
from bakeoff.tasks.base import Task
from bakeoff.tasks.statutes import corpus, grading, questions, tools
from bakeoff.tasks.statutes.library import Library


def _make_questions(study: Study, articles: pl.DataFrame) -> pl.DataFrame:
    return questions.generate(Library(articles), study.config.questions.generate, study.config.seed)


TASK = Task(
    read_corpus=corpus.read_corpus,
    build_index=corpus.build_index,
    make_questions=_make_questions,
    toolbox=tools.toolbox,
    shown=tools.shown,
    evidence=grading.evidence,
    grade=grading.grade,
    unreadable="no_citation",
)
