"""The qa task: questions with short answers, over documents or none."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import polars as pl
from pydantic import model_validator

from bakeoff.core.guidance import Constraints
from bakeoff.core.records import Records
from bakeoff.core.tables import Table
from bakeoff.core.task import Question
from bakeoff.core.tool import Tool
from bakeoff.tasks.corpus_task import CorpusTask
from bakeoff.tasks.exposure import explained, with_exposure
from bakeoff.tasks.qa import documents, grading, questions, tools
from bakeoff.tasks.settings import CorpusConfig
from bakeoff.tasks.tables import CITATIONS

VERSION = 1


class QAConfig(CorpusConfig):
    @model_validator(mode="after")
    def _has_a_file(self) -> Self:
        if self.questions.generate or self.corpus.egov:
            raise ValueError("the qa task generates and downloads nothing; give its file as questions.path")
        return self


class QA(CorpusTask):
    config_type = QAConfig
    metrics = ["correct", "grounded", "exact_match", "f1"]
    document_patterns = ["**/*.[tT][xX][tT]", "**/*.[mM][dD]", "**/*.markdown"]
    prompts_folder = Path(__file__).with_name("prompts")

    @property
    def file(self) -> Path:
        return self.study.question_file or Path()

    def sources(self) -> Mapping[str, Path]:
        """The question file may bring paragraphs."""
        return {**self.documents(), "/questions": self.file}

    def read_corpus(self) -> pl.DataFrame:
        return documents.read_corpus(self.file, self.config.corpus.path, self.documents())

    def build_index(self) -> pl.DataFrame:
        return documents.build_index(self.corpus)

    def questions(self) -> Iterable[Question]:
        return questions.read_file(self.file)

    def question(self, text: str) -> Question:
        return Question("", text)

    def warnings(self, asked: pl.DataFrame, /) -> list[str]:
        return questions.warnings(asked) + super().warnings(asked)

    def tool_names(self) -> Sequence[str]:
        return ["search", "read", "calculator", "llm"]

    def tools(self) -> Iterable[Tool]:
        return tools.open_tools(self.corpus, self.index, self.config.corpus.snippet)

    def constraints(self) -> Constraints:
        return tools.CONSTRAINTS

    def grade(self, records: Records) -> dict[Table, pl.DataFrame]:
        scores, citations = grading.grade(records, self.scoring), CITATIONS.from_rows([]).drop("exposure")
        return with_exposure(records, scores, citations, grading.evidence(records.questions), tools.shown)

    def explain(self, scores: pl.DataFrame) -> pl.DataFrame:
        return explained(scores, "no_extraction")

    @classmethod
    def panels(cls) -> Any:
        from bakeoff.tasks.qa.panels import QAPanels

        return QAPanels()


TASK = QA
