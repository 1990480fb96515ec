"""What the tasks share whose tools search and read a corpus: the files under `corpus.path`, and the base class."""

import os
import re
from collections import defaultdict, deque
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, cast

import polars as pl

from bakeoff.core.files import hash_file
from bakeoff.inputs.text import guessed_encodings
from bakeoff.migrations.frozen import UNSAID_RULE
from bakeoff.study.extended_task import ExtendedTask, ForDesigns, OwnTables
from bakeoff.study.folder import Study
from bakeoff.study.questions import repeated
from bakeoff.tasks.corpus import CITATIONS, CORPUS, EXPOSURE, INDEX, QUESTION_COLUMNS, SCORE_COLUMNS, SHOWN, Index
from bakeoff.tasks.settings import CorpusConfig, Scoring

# What systems and editors leave behind, which nobody means as a document.
_LITTER = re.compile(r"\.DS_Store|\._.*|\.git\w*|\.snakemake|\..*\.sw.|~\$.*|Thumbs\.db|desktop\.ini|__pycache__")


class Listing(NamedTuple):
    files: dict[str, Path]
    """By their names within the folder."""
    skipped: dict[str, str]
    """The cause, for each name."""


def list_folder(root: Path, suffixes: Sequence[str], study: Study, deep: bool = True) -> Listing:
    """Links are followed last, so that a folder which can be reached in two ways keeps its own name."""
    if root.is_file():
        return Listing({root.name: root}, {})
    own = {os.path.realpath(path) for path in (study.results, study.journal)}
    asked = study.config.questions.path and study.path(study.config.questions.path)
    files, seen = list[Path](), set[Path]()
    skipped: dict[Path, str] = {}
    folders = deque([root] if root.is_dir() else [])
    while folders:
        real = (folder := folders.popleft()).resolve()
        if real in seen or real in root.resolve().parents:
            skipped[folder] = "a link to a folder that is read already, or that holds corpus.path"
            continue
        seen.add(real)
        try:
            entries = [(path, path.is_dir()) for path in sorted(folder.iterdir())]
        except OSError as error:
            skipped[folder] = f"a folder that cannot be opened ({error.strerror})"
            continue
        for path, is_folder in entries:
            if _LITTER.fullmatch(path.name) or (is_folder and os.path.realpath(path) in own):
                continue
            if path.name.startswith("."):
                skipped[path] = "hidden"
            elif is_folder and deep:
                (folders.append if path.is_symlink() else folders.appendleft)(path)
            elif is_folder:
                skipped[path] = "a folder, and only the files directly in corpus.path are read"
            elif not path.is_file():
                skipped[path] = "a broken link, or no ordinary file"
            elif path.suffix.lower() in suffixes:
                files.append(path)
            elif path != asked:
                skipped[path] = f"not of a kind that is read ({', '.join(suffixes)})"
    return Listing(
        {str(path.relative_to(root)): path for path in sorted(files)},
        {_printable(path.relative_to(root)): skipped[path] for path in sorted(skipped)},
    )


def _printable(name: Path) -> str:
    return os.fsencode(name).decode(errors="replace")


def skipped_warnings(skipped: Mapping[str, str]) -> list[str]:
    """One for each cause, with every name."""
    by_cause = defaultdict(list)
    for name, cause in skipped.items():
        by_cause[cause].append(name)
    return [f"corpus.path: {len(names)} left out as {cause}: {', '.join(names)}" for cause, names in by_cause.items()]


class CorpusTask(ExtendedTask):
    config_type = CorpusConfig
    own_tables = OwnTables(
        prepared={"read_corpus": CORPUS, "build_index": INDEX},
        published=[CORPUS],
        graded=[SHOWN, EXPOSURE, CITATIONS],
        question_columns=QUESTION_COLUMNS,
        score_columns=SCORE_COLUMNS,
        public_columns=["question", "gold", "law", "anchor", "evidence", "article", "exposure"],
    )
    for_designs = ForDesigns(id_arguments=("article", "id"))

    prompts_folder: ClassVar[Path]

    @property
    def config(self) -> CorpusConfig:
        return cast(CorpusConfig, self.study.config)

    @cached_property
    def scoring(self) -> Scoring:
        """As it holds for this study: a frozen one keeps the defaults that it was frozen with."""
        given = self.config.scoring.model_dump(exclude_unset=True, exclude_none=True)
        prose = {"prose": any(design.as_shipped for design in self.config.designs)}
        return Scoring.model_validate(prose | self.study.scoring_defaults | given)

    def _scoring_rule(self) -> dict[str, Any]:
        """As a freeze holds it. A task without short answers has no use for `auto`."""
        unsaid = [UNSAID_RULE] if UNSAID_RULE in (self.metrics or ()) else [UNSAID_RULE, "auto"]
        rule: dict[str, Any] = {} if self.scoring.correct in unsaid else {"correct": self.scoring.correct}
        rule |= {"prose": True} if self.scoring.prose else {}
        return rule | self.scoring.model_dump(include={"f1_threshold"}, exclude_defaults=True)

    @property
    def corpus(self) -> pl.DataFrame:
        return self.study.table(CORPUS)

    @property
    def index(self) -> Index:
        return Index(self.study.table(INDEX), self.corpus.height)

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
            "tables": {"english": corpus.english, "encoding": corpus.encoding},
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
        table = hash_file(CORPUS.path(self.study.results))
        asked = [] if self.config.questions.encoding else [self.study.question_file]
        unstated = [*asked, *(() if self.config.corpus.encoding else self.documents().values())]
        return {
            "encodings": guessed_encodings(filter(None, unstated)),
            "embeddings": self.uses_embeddings,
            "corpus": {"files": files, "table": table},
        }
