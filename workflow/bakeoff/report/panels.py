"""What a task adds to the report. The defaults add nothing."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import polars as pl

from bakeoff.core.tables import Row

if TYPE_CHECKING:
    from bakeoff.report.blocks import Section
    from bakeoff.report.results import ResultsFolder

MEANINGS = {
    "grounded": "Grounded: correct, and a tool returned the gold text.",
    "precise": "Precise: correct, and citing nothing needless.",
}


class SummaryColumn(NamedTuple):
    heading: str
    shares: Mapping[str, float]
    """By design."""
    footnote: str


class Panels:
    purpose: ClassVar[str] = ""
    """What the task asks of a design, in words that follow its name and a colon."""
    cited: ClassVar[str] = "sources"
    meanings: ClassVar[Mapping[str, str]] = {}
    """A sentence on each metric."""
    error_kinds: ClassVar[Mapping[str, str]] = {}
    always_counted: ClassVar[Mapping[str, str]] = {}
    """Error kinds whose count is shown even where it is zero, by its heading."""
    shows_gold: ClassVar[bool] = True
    shows_relative_gap: ClassVar[bool] = False

    def summary_columns(self, results: "ResultsFolder") -> list[SummaryColumn]:
        return []

    def counts(self, results: "ResultsFolder") -> list[tuple[pl.LazyFrame, dict[str, pl.Expr]]]:
        """Further mishaps to count for each design: a table, and by heading what to add up in it."""
        return []

    def sections(self, results: "ResultsFolder") -> list["Section"]:
        return []

    def sources(
        self, results: "ResultsFolder", inputs: Path, episodes: pl.DataFrame
    ) -> Callable[[tuple[Any, ...]], dict[str, list[Row]]]:
        """For the explorer: from the key of one of these episodes to lists of `name, detail, text`, by heading."""
        return lambda key: {}


class ForeignPanels(Panels):
    """For outcomes from elsewhere, whose columns are read as the built-in tasks' are."""

    meanings = MEANINGS
