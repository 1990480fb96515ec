"""Outcomes as every statistic needs them: designs side by side on the same questions, repeats averaged."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from bakeoff.analysis.intervals import Floats, resampled_totals


@dataclass(frozen=True)
class Panel:
    """`arms` are the values of the column `by`: the designs of one condition, or the conditions of one design."""

    outcomes: pl.DataFrame
    by: str
    seed: int

    @cached_property
    def arms(self) -> list[str]:
        return self.outcomes[self.by].unique(maintain_order=True).to_list()

    @cached_property
    def _questions(self) -> pl.DataFrame:
        """Sorted, so that neither the order of the rows nor of the shards can move a bootstrap."""
        questions = self.outcomes.select("item_id", "question_id").unique().sort("item_id", "question_id")
        return questions.with_columns(item=pl.col("item_id").rle_id())

    @cached_property
    def _items(self) -> np.ndarray:
        return self._questions["item"].to_numpy()

    @cached_property
    def sizes(self) -> Floats:
        """The number of questions of each item."""
        return np.bincount(self._items).astype(float)

    @cached_property
    def _means(self) -> dict[str, Floats | None]:
        return {}

    def questions(self, measure: str) -> Floats | None:
        """A row a question and a column an arm; None unless every episode has the measure."""
        if measure not in self._means:
            self._means[measure] = None
            if measure in self.outcomes.columns and not self.outcomes[measure].has_nulls():
                means = self.outcomes.group_by(self.by, "question_id").agg(pl.col(measure).cast(pl.Float64).mean())
                parts = means.partition_by(self.by, as_dict=True)
                aligned = (
                    self._questions.join(parts[arm,], on="question_id", maintain_order="left") for arm in self.arms
                )
                self._means[measure] = np.column_stack([frame[measure].to_numpy() for frame in aligned])
        return self._means[measure]

    def item_sums(self, values: Floats) -> Floats:
        """Rounded, so that thirds which cancel count as a tie."""
        return np.asarray(np.bincount(self._items, values).round(11))

    def leads(self, metric: str, a: int, b: int) -> Floats:
        """Each item's total of arm b minus arm a."""
        scores = self.questions(metric)
        assert scores is not None
        return self.item_sums(scores[:, b] - scores[:, a])

    @cached_property
    def resampled_tokens(self) -> Floats | None:
        """Each arm's mean tokens in each resample of the items. All arms share the draws, so ratios are paired."""
        if (tokens := self.questions("tokens")) is None:
            return None
        totals = resampled_totals(np.column_stack([*map(self.item_sums, tokens.T), self.sizes]), self.seed)
        return totals[:, :-1] / totals[:, -1:]


def panels(outcomes: pl.DataFrame, within: Sequence[str], by: str, seed: int) -> Iterator[tuple[dict[str, str], Panel]]:
    """The test split comes first."""
    ordered = outcomes.sort(pl.col("split") != "test", maintain_order=True)
    for values, group in ordered.group_by(within, maintain_order=True):
        yield dict(zip(within, values, strict=True)), Panel(group, by, seed)
