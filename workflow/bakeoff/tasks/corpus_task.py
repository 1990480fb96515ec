"""What the tasks share whose tools search and read a corpus."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar, cast

import polars as pl

from bakeoff.core.files import hash_file
from bakeoff.study.extended_task import ExtendedTask
from bakeoff.study.questions import repeated
from bakeoff.tasks import tables
from bakeoff.tasks.listing import Listing, skipped_warnings
from bakeoff.tasks.scoring_rule import RELEASED_RULE, Scoring
from bakeoff.tasks.search import Index
from bakeoff.tasks.settings import CorpusConfig


class CorpusTask(ExtendedTask):
    config_type = CorpusConfig
    prepared = {"read_corpus": tables.CORPUS, "build_index": tables.INDEX}
    published = [tables.CORPUS]
    question_columns = tables.QUESTION_COLUMNS
    id_arguments = ("article", "id")
    score_columns = tables.SCORE_COLUMNS
    public_columns = ["question", "gold", "law", "anchor", "evidence", "article", "exposure"]
    graded = [tables.SHOWN, tables.EXPOSURE, tables.CITATIONS]

    prompts_folder: ClassVar[Path]

    @property
    def config(self) -> CorpusConfig:
        return cast(CorpusConfig, self.study.config)

    @cached_property
    def scoring(self) -> Scoring:
        """As it holds for this study: one that was frozen in format 1 keeps the default that it was frozen with."""
        given = self.config.scoring
        if self.study.frozen_by_first_release and "correct" not in given.model_fields_set:
            return given.model_copy(update={"correct": RELEASED_RULE})
        return given

    def _scoring_rule(self) -> dict[str, Any]:
        """What the release left out of its hash is left out. A task without short answers has no use for `auto`."""
        unsaid = [RELEASED_RULE] if RELEASED_RULE in (self.metrics or ()) else [RELEASED_RULE, "auto"]
        rule = {} if self.scoring.correct in unsaid else {"correct": self.scoring.correct}
        return rule | self.scoring.model_dump(include={"f1_threshold"}, exclude_defaults=True)

    @property
    def corpus(self) -> pl.DataFrame:
        return self.study.table(tables.CORPUS)

    @property
    def index(self) -> Index:
        return Index(self.study.table(tables.INDEX), self.corpus.height)

    @property
    def uses_embeddings(self) -> bool:
        """Whether the `support` extra is both wanted and installed."""
        return self.config.scoring.embeddings and all(map(find_spec, ("safetensors", "tokenizers")))

    def list_documents(self) -> Listing:
        """The files under `corpus.path` that make up the corpus, and those that do not."""
        raise NotImplementedError

    def documents(self) -> dict[str, Path]:
        return self.list_documents().files

    def empty_documents(self) -> Collection[str]:
        """The names of those that turned out to hold nothing for the corpus."""
        raise NotImplementedError

    def sources(self) -> Mapping[str, Path]:
        return self.documents()

    def warnings(self, questions: pl.DataFrame, /) -> list[str]:
        return skipped_warnings(self.list_documents().skipped) + repeated(questions, ["question"])

    def prompt_files(self) -> Sequence[Path]:
        return sorted(self.prompts_folder.glob("*.md"))

    def settings(self, stage: str) -> dict[str, Any]:
        if stage == "scoring rule":
            return self._scoring_rule()
        corpus = self.config.corpus
        by_stage: dict[str, dict[str, Any]] = {
            "tables": {"english": corpus.english},
            "tools": {"snippet": corpus.snippet},
            "scores": {"embeddings": self.uses_embeddings},
        }
        return by_stage[stage]

    def protocol(self) -> dict[str, Any]:
        content = self.corpus.select("law", "article", "caption", "text", "deleted")
        return {"corpus": content.sort("law", maintain_order=True).rows()}

    def manifest(self) -> dict[str, Any]:
        empty = self.empty_documents()
        files = {name: hash_file(path) for name, path in self.documents().items() if name not in empty}
        table = hash_file(tables.CORPUS.path(self.study.results))
        return {"embeddings": self.uses_embeddings, "corpus": {"files": files, "table": table}}
