"""The qa task, put together."""

from bakeoff.tasks.base import Task
from bakeoff.tasks.qa import documents, grading, questions, tools

TASK = Task(
    read_corpus=documents.read_corpus,
    build_index=documents.build_index,
    make_questions=questions.make_questions,
    warnings=questions.warnings,
    law_of=lambda question, corpus: "",
    toolbox=tools.toolbox,
    shown=tools.shown,
    evidence=grading.evidence,
    grade=grading.grade,
    unreadable="no_extraction",
)
