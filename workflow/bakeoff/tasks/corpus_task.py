"""What the tasks share whose tools search and read a corpus."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar, cast

import polars as pl

from bakeoff.core.files import hash_file
from bakeoff.study.extended_task import ExtendedTask
from bakeoff.study.questions import repeated
from bakeoff.tasks import tables
from bakeoff.tasks.listing import Listing, skipped_warnings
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

    def sources(self) -> Mapping[str, Path]:
        return self.documents()

    def warnings(self, questions: pl.DataFrame, /) -> list[str]:
        return skipped_warnings(self.list_documents().skipped) + repeated(questions, ["question"])

    def prompt_files(self) -> Sequence[Path]:
        return sorted(self.prompts_folder.glob("*.md"))

    def settings(self, stage: str) -> dict[str, Any]:
        corpus, scoring = self.config.corpus, self.config.scoring
        by_stage: dict[str, dict[str, Any]] = {
            "tables": {"english": corpus.english},
            "tools": {"snippet": corpus.snippet},
            "scoring rule": scoring.model_dump(include={"correct", "f1_threshold"}, exclude_defaults=True),
            "scores": {"embeddings": self.uses_embeddings},
        }
        return by_stage[stage]

    def protocol(self) -> dict[str, Any]:
        content = self.corpus.select("law", "article", "caption", "text", "deleted")
        return {"corpus": content.sort("law", maintain_order=True).rows()}

    def manifest(self) -> dict[str, Any]:
        files = {name: hash_file(path) for name, path in self.documents().items()}
        table = hash_file(tables.CORPUS.path(self.study.results))
        return {"embeddings": self.uses_embeddings, "corpus": {"files": files, "table": table}}
