"""The statutes task: find the article of a Japanese law that deals with something, and cite it."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import polars as pl
from pydantic import model_validator

from bakeoff.core.records import Records
from bakeoff.core.tables import Table
from bakeoff.core.task import Checked, Constraints, Question
from bakeoff.study.extended_task import Running
from bakeoff.study.questions import shown_question, shown_unused
from bakeoff.tasks.corpus_task import CorpusTask, Listing, list_folder, skipped_warnings
from bakeoff.tasks.grading import explained, with_exposure
from bakeoff.tasks.settings import CorpusConfig
from bakeoff.tasks.statutes import questions
from bakeoff.tasks.statutes.library import Library, build_index
from bakeoff.tasks.statutes.tools import constraints
from bakeoff.tools.tool import Tool

VERSION = 1

_NOTES = re.compile("readme|licen[cs]e|notice", re.IGNORECASE)


class StatutesConfig(CorpusConfig):
    @model_validator(mode="after")
    def _has_a_corpus(self) -> Self:
        if self.corpus.path is None:
            raise ValueError("corpus.path is missing; it names the folder of e-Gov XML files")
        return self


class Statutes(CorpusTask):
    """What is slow to import, such as the citation reader, is imported by the methods that use it."""

    config_type = StatutesConfig
    metrics = ["correct", "grounded", "precise"]
    prompts_folder = Path(__file__).with_name("prompts")
    for_designs = CorpusTask.for_designs._replace(
        floors={"retrieval": "bakeoff.tasks.statutes.retrieval:build"},
        needs={"retrieval": ["search_articles", "get_article"], "read_verify": ["get_article"]},
    )
    scoring_modules = ["bakeoff.tasks.statutes.citations"]

    @property
    def laws_folder(self) -> Path:
        return self.study.path(self.config.corpus.path or ".")

    @cached_property
    def library(self) -> Library:
        return Library(self.corpus)

    def list_documents(self) -> Listing:
        listing = list_folder(self.laws_folder, [".xml"], self.study, deep=False)
        # These say where the laws are from.
        return listing._replace(skipped={n: why for n, why in listing.skipped.items() if not _NOTES.match(n)})

    def fetch(self) -> None:
        if self.config.corpus.egov:
            from bakeoff.tasks.statutes.download import download_missing

            download_missing(self.laws_folder, self.config.corpus.egov)

    def settings(self, stage: str) -> dict[str, Any]:
        return super().settings(stage) | ({"skipped": self.list_documents().skipped} if stage == "tables" else {})

    def read_corpus(self) -> pl.DataFrame:
        from bakeoff.tasks.statutes.egov import read_laws

        return read_laws(self.laws_folder, self.config.corpus.english, self.config.corpus.encoding)

    def build_index(self) -> pl.DataFrame:
        return build_index(self.corpus)

    def questions(self) -> Iterable[Question]:
        if counts := self.config.questions.generate:
            return questions.generate(self.library, counts, self.config.seed)
        return self._own_questions[0]

    @cached_property
    def _own_questions(self) -> tuple[list[Question], list[str]]:
        return questions.read_file(self.study.question_file or Path(), self.config.questions, self.library)

    def preview(self, asked: pl.DataFrame, /) -> Iterator[str]:
        yield from shown_question(asked.row(0, named=True))
        if self.config.questions.path:
            yield shown_unused(self._own_questions[1])

    def empty_documents(self) -> list[str]:
        from bakeoff.tasks.statutes.egov import without_articles

        files = self.documents()
        return (
            without_articles(files, self.config.corpus.encoding) if len(files) > self.corpus["law"].n_unique() else []
        )

    def warnings(self, asked: pl.DataFrame, /) -> list[str]:
        from bakeoff.tasks.statutes.egov import NO_ARTICLES

        empty = dict.fromkeys(self.empty_documents(), f"a law with {NO_ARTICLES}")
        return skipped_warnings(empty) + super().warnings(asked)

    def question(self, text: str) -> Question:
        """The longest name of a law wins, so that 民法施行法 is not taken for 民法."""
        english = self.library.english
        names = {name.lower(): law for law in english for name in (law, english[law]) if name}
        named = [name for name in names if name in text.lower()]
        law = names[max(named, key=len)] if named else next(iter(english)) if len(english) == 1 else ""
        return Question("", text, data={"law": law})

    @cached_property
    def _tools(self) -> Any:
        from bakeoff.tasks.statutes.tools import StatuteTools

        return StatuteTools(self.library, self.index, self.config.corpus.snippet)

    def tool_names(self) -> Sequence[str]:
        return ["search_articles", "get_article", "verify_citation"]

    def tools(self) -> Iterable[Tool]:
        return [Tool(getattr(self._tools, name)) for name in self.tool_names()]

    def prompt_variables(self) -> Mapping[str, object]:
        return {"laws": list(self.library.english)}

    def constraints(self) -> Constraints:

        return constraints(list(self.library.english))

    def design_arguments(self, running: Callable[[], Running]) -> Mapping[str, Callable[..., Any]]:
        def law() -> str:
            return str(running().question.data["law"])

        def check(answer: str) -> list[Checked]:
            return list(self._tools.check(answer, law(), running().results))

        return {"check": check, "law": law}

    def grade(self, records: Records) -> dict[Table, pl.DataFrame]:
        from bakeoff.tasks.statutes import grading
        from bakeoff.tasks.statutes.tools import shown

        scores, citations = grading.grade(records, self.library, self.uses_embeddings)
        return with_exposure(records, scores, citations, grading.evidence(records.questions), shown)

    def explain(self, scores: pl.DataFrame) -> pl.DataFrame:
        return explained(scores, "no_citation")

    @classmethod
    def panels(cls) -> Any:
        from bakeoff.tasks.panels import StatutePanels

        return StatutePanels()


TASK = Statutes
