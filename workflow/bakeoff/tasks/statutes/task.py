"""The statutes task, put together."""

import polars as pl

from bakeoff.inputs.table import read_table
from bakeoff.study.folder import Study
from bakeoff.tasks.base import Task
from bakeoff.tasks.splits import QUESTION, read_questions, repeated
from bakeoff.tasks.statutes import corpus, grading, questions, tools
from bakeoff.tasks.statutes.library import Library
from bakeoff.tasks.statutes.own_questions import read_key


def _make_questions(study: Study, articles: pl.DataFrame) -> pl.DataFrame:
    library, source, seed = Library(articles), study.config.questions, study.config.seed
    if source.generate:
        return questions.generate(library, source.generate, seed)
    rows = read_table(study.path(source.path or ""), [QUESTION, ["gold"]])
    return read_questions(rows, lambda row: read_key(row, library), source.sample, seed)


def _law_of(question: str, articles: pl.DataFrame) -> str:
    """The longest name wins, so that 民法施行法 is not taken for 民法."""
    english = Library(articles).english
    names = {name.lower(): law for law in english for name in (law, english[law]) if name}
    named = [name for name in names if name in question.lower()]
    return names[max(named, key=len)] if named else next(iter(english)) if len(english) == 1 else ""


TASK = Task(
    read_corpus=corpus.read_corpus,
    build_index=corpus.build_index,
    make_questions=_make_questions,
    warnings=repeated,
    law_of=_law_of,
    toolbox=tools.toolbox,
    shown=tools.shown,
    evidence=grading.evidence,
    grade=grading.grade,
    unreadable="no_citation",
)
