"""The keys of config.yaml that the tasks over a corpus add."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from bakeoff.core.sections import Positive, Section
from bakeoff.inputs.question_config import Counts, Questions
from bakeoff.study.config import Config


class Scoring(Section):
    embeddings: bool = True
    correct: Literal["auto", "number", "expression", "choice", "yes_no", "text", "exact_match", "f1"] = "auto"
    f1_threshold: Annotated[float, Field(gt=0, le=1)] = 0.5
    prose: bool | None = None
    """Whether a gold counts inside a sentence. By default it does in a study with an agent as shipped."""


class Corpus(Section):
    path: Path | None = None
    egov: list[str] = []
    english: dict[str, str] = {}
    snippet: Positive | None = None
    credit: str | None = None
    encoding: str | None = None
    """Of the files that are not Unicode, where the guess is wrong."""


class CorpusQuestions(Questions):
    generate: Counts | None = None
    answer_is: Literal["label", "text", "index_from_0", "index_from_1"] | None = None
    """How an answer names one of its question's options, where the file leaves that open."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.generate is None) == (self.path is None) or (self.sample and not self.path):
            raise ValueError("give either `generate`, or `path` with an optional `sample`")
        return self


class CorpusConfig(Config):
    corpus: Corpus = Corpus()
    questions: CorpusQuestions = Field()
    scoring: Scoring = Scoring()

    @property
    def attribution(self) -> str | None:
        return self.credit or self.corpus.credit
