"""All else that a task may bring: its own settings, tables, prompts, designs and report panels."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import polars as pl

from bakeoff.core.records import Records
from bakeoff.core.tables import Columns, Table
from bakeoff.core.task import Constraints, Question, Task
from bakeoff.study.config import Config
from bakeoff.study.questions import repeated, shown_question

if TYPE_CHECKING:
    from bakeoff.study.folder import Study


class Running(NamedTuple):
    question: Question
    results: list[tuple[str, str]]
    """The tool and the result of each call so far that succeeded."""


class OwnTables(NamedTuple):
    """The tables and columns that a task adds to results/, and which of them are published."""

    prepared: Mapping[str, Table] = {}
    """Methods that each return a table, in order. Each is a rule, and `study.table` reads what it made."""
    published: Sequence[Table] = ()
    """Those of them that `include_corpus` publishes. The others can be made again from these."""
    graded: Sequence[Table] = ()
    """The tables that `grade` gives beside the scores."""
    question_columns: Columns = {}
    """The entries of each question's `data` that are columns of questions.parquet."""
    score_columns: Columns = {}
    public_columns: Sequence[str] = ()
    """Columns of text that are published even without `include_corpus`."""


class ForDesigns(NamedTuple):
    """What is known of a task's designs before any of them is built."""

    floors: Mapping[str, str] = {}
    """Designs of the task's own that call no model: for each name, where its code is."""
    needs: Mapping[str, Sequence[str]] = {}
    """The tools without which a design cannot work."""
    id_arguments: Sequence[str] = ("id",)
    """Arguments of tools that name one thing, for which a plan's whole list of hits can only mean its first."""


class ExtendedTask(Task):
    """These names are not in `Task`, so that none of them can clash with an attribute of a plain task.

    An instance of this class itself gives the defaults, which hold for every plain task.
    """

    study: "Study"
    config_type: ClassVar[type[Config]] = Config
    """A subclass may add keys to config.yaml."""
    own_tables: ClassVar[OwnTables] = OwnTables()
    for_designs: ClassVar[ForDesigns] = ForDesigns()

    # Before the episodes.

    def fetch(self) -> None:
        """Download what is missing. Not a rule: Snakemake deletes a rule's outputs to rerun it."""

    def sources(self) -> Mapping[str, Path] | None:
        """The files that decide the prepared tables, by name.

        With None, nothing is known of what `questions` reads, and so it is called at each start.
        """
        return None

    def warnings(self, questions: pl.DataFrame, /) -> list[str]:
        return repeated(questions, ["question", "turns", "persona", "data"])

    def preview(self, questions: pl.DataFrame, /) -> Iterator[str]:
        """For `bakeoff check`: the first question exactly as the model gets it, its gold, and what is not used."""
        yield from shown_question(first := questions.row(0, named=True))
        if isinstance(data := json.loads(first["data"] or "null"), dict):
            yield f"In its data, which the model never sees: {', '.join(data)}."

    def question(self, text: str) -> Question | None:
        """For `bakeoff ask`, a question that comes with nothing but its text; None to look it up instead."""
        return None

    # During an episode.

    scoring_modules: ClassVar[Sequence[str]] = ()
    """Modules that the tools import, yet an edit to which only rescores."""

    def tool_names(self) -> Sequence[str] | None:
        """Known without the prepared tables; None to ask `tools`."""
        return None

    def prompt_files(self) -> Sequence[Path]:
        return ()

    def prompt_variables(self) -> Mapping[str, object]:
        return {}

    def constraints(self) -> Constraints | None:
        return None

    def design_arguments(self, running: Callable[[], Running]) -> Mapping[str, Callable[..., Any]]:
        """Functions that a design's `build` gets if it has parameters of these names."""
        return {}

    # After the episodes.

    metrics: ClassVar[Sequence[str] | None] = None
    """None where they are known only once an episode has been scored."""

    def public_questions(self) -> Mapping[str, str | None] | None:
        """By id, what is published of each question without `include_corpus`, where that is not its whole text."""
        return None

    def grade(self, records: Records) -> dict[Table, pl.DataFrame]:
        """Score all episodes at once, in their order, in the place of `score`."""
        return {}

    def explain(self, scores: pl.DataFrame) -> pl.DataFrame:
        """Add `error_kind`, and whatever else follows from `correct` once a user's scorer has had its say."""
        return scores

    @classmethod
    def panels(cls) -> Any:
        """A `bakeoff.report.results.Panels`, or None."""
        return None

    # What the fingerprints, the freeze and the manifest hold of the task's own settings.

    def settings(self, stage: str) -> dict[str, Any]:
        """Those that decide the `tables`, the `tools`, the `scoring rule` or the `scores`."""
        return {}

    def protocol(self) -> dict[str, Any]:
        """Further parts of the protocol, by name."""
        return {}

    def manifest(self) -> dict[str, Any]:
        return {}
