"""The qa task: questions with short answers, over documents or none."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import polars as pl
from pydantic import model_validator

from bakeoff.core.errors import BakeoffError
from bakeoff.core.records import Records
from bakeoff.core.tables import Table
from bakeoff.core.task import Constraints, Question, defines
from bakeoff.scoring.scorers import parameters_of
from bakeoff.study.questions import shown_question, shown_unused
from bakeoff.tasks.corpus import CITATIONS
from bakeoff.tasks.corpus_task import CorpusTask, Listing, list_folder, skipped_warnings
from bakeoff.tasks.grading import explained, with_exposure
from bakeoff.tasks.qa import documents, grading, questions, tools
from bakeoff.tasks.settings import CorpusConfig
from bakeoff.tools.tool import Tool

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
    prompts_folder = Path(__file__).with_name("prompts")

    @property
    def file(self) -> Path:
        return self.study.question_file or Path()

    @property
    def _has_scorer(self) -> bool:
        return bool(self.config.scorer or self.config.judge) or defines(self, "score")

    @property
    def _grades_itself(self) -> bool:
        """Beside a user's scorer, the built-in grades mean something only if that scorer builds on them."""
        if scorer := self.study.scorer:
            return bool(parameters_of(scorer).keys() & grading.Grade._fields)
        return not defines(self, "score")

    def list_documents(self) -> Listing:
        if self.config.corpus.path is None:
            return Listing({}, {})
        return list_folder(self.study.path(self.config.corpus.path), documents.SUFFIXES, self.study)

    @cached_property
    def _texts(self) -> documents.Texts:
        return documents.Texts(self.documents(), self.config.corpus.encoding)

    @cached_property
    def _reading(self) -> questions.Reading:
        settings = self.config.questions
        return questions.read_file(self.file, settings, self._has_scorer, lambda text: self._texts.quote(text))

    def sources(self) -> Mapping[str, Path]:
        """The question file may bring paragraphs."""
        return {**self.documents(), "/questions": self.file}

    def settings(self, stage: str) -> dict[str, Any]:
        if stage != "tables":
            return super().settings(stage)
        return super().settings(stage) | {
            "skipped": self.list_documents().skipped,
            "layout": self.config.questions.model_dump(exclude={"path", "sample"}),
            "has_scorer": bool(self.config.scorer or self.config.judge),
        }

    def read_corpus(self) -> pl.DataFrame:
        found = [*self._reading.documents, *self._texts.passages()]
        if (folder := self.config.corpus.path) and not (self.documents() and found):
            causes = skipped_warnings(self.list_documents().skipped | self._texts.skipped)
            kinds = ", ".join(documents.SUFFIXES)
            raise BakeoffError(
                "\n".join([f"config.yaml: corpus.path: {folder} has no file with text ({kinds})", *causes])
            )
        return documents.tabulate(found)

    def build_index(self) -> pl.DataFrame:
        return documents.build_index(self.corpus)

    def questions(self) -> Iterable[Question]:
        return self._reading.questions

    def public_questions(self) -> Mapping[str, str | None] | None:
        return self._reading.without_passages

    def empty_documents(self) -> Collection[str]:
        return self._texts.skipped

    def question(self, text: str) -> Question:
        return Question("", text)

    def preview(self, asked: pl.DataFrame, /) -> Iterator[str]:
        yield from shown_question(first := asked.row(0, named=True))
        if not self._has_scorer:
            yield f"It is judged as: {grading.kind_of(first, self.scoring)}."
        yield shown_unused(self._reading.unused)
        if not self._has_scorer and (failing := grading.failing_golds(asked, self.scoring)):
            yield (
                f"Warning: in {len(failing)} of {asked.height} questions a gold is not credited when it is given as "
                f"the answer (first: {failing[0]}). Reword those golds."
            )

    def warnings(self, asked: pl.DataFrame, /) -> list[str]:
        of_documents = skipped_warnings(self._texts.skipped)
        long = [] if self._has_scorer else questions.long_golds(asked, lambda row: grading.kind_of(row, self.scoring))
        return self._reading.warnings + long + questions.damaged_golds(asked) + of_documents + super().warnings(asked)

    def tool_names(self) -> Sequence[str]:
        return ["search", "read", "calculator", "llm"]

    def tools(self) -> Iterable[Tool]:
        return tools.open_tools(self.corpus, self.index, self.config.corpus.snippet)

    def constraints(self) -> Constraints:
        return tools.CONSTRAINTS

    def grade(self, records: Records) -> dict[Table, pl.DataFrame]:
        scores = grading.grade(records, self.scoring) if self._grades_itself else grading.ungraded(records)
        citations = CITATIONS.from_rows([]).drop("exposure")
        return with_exposure(records, scores, citations, grading.evidence(records.questions), tools.shown)

    def explain(self, scores: pl.DataFrame) -> pl.DataFrame:
        return explained(scores, "no_extraction")

    @classmethod
    def panels(cls) -> Any:
        from bakeoff.tasks.panels import QAPanels

        return QAPanels()


TASK = QA
