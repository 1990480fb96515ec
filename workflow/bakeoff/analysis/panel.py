"""Outcomes as every statistic needs them: designs side by side on the same questions, repeats averaged."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bakeoff.analysis.intervals import Floats
from bakeoff.core.metrics import DUST


def without_dust(scores: Floats) -> Floats:
    """Along the last axis, scores that differ only by rounding all become the lowest of them."""
    order = scores.argsort(axis=-1)
    rising = np.take_along_axis(scores, order, axis=-1)
    is_dust = np.diff(rising, axis=-1, prepend=-np.inf) <= DUST
    firsts = np.maximum.accumulate(np.where(is_dust, 0, np.arange(scores.shape[-1])), axis=-1)
    return np.take_along_axis(np.take_along_axis(rising, firsts, axis=-1), order.argsort(axis=-1), axis=-1)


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

    def _by_question(self, value: pl.Expr) -> Floats:
        parts = self.outcomes.group_by(self.by, "question_id").agg(value=value).partition_by(self.by, as_dict=True)
        asked = self._questions
        aligned = (asked.join(parts[arm,], on="question_id", how="left", maintain_order="left") for arm in self.arms)
        return np.column_stack([frame["value"].cast(pl.Float64).to_numpy() for frame in aligned])

    @cached_property
    def repeats(self) -> Floats:
        """The number of episodes, with a row a question and a column an arm."""
        return self._by_question(pl.len())

    @cached_property
    def _means(self) -> dict[str, Floats]:
        return {}

    def partial(self, measure: str) -> Floats:
        """A row a question and a column an arm; NaN where no episode has the measure."""
        if measure not in self._means:
            self._means[measure] = self._by_question(pl.col(measure).cast(pl.Float64).mean())
        return self._means[measure]

    def is_whole(self, measure: str) -> bool:
        return measure in self.outcomes.columns and not self.outcomes[measure].has_nulls()

    @cached_property
    def _scores(self) -> dict[str, Floats]:
        return {}

    def scores(self, metric: str) -> Floats:
        """The same for a metric, with ties where two arms differ only by rounding."""
        if metric not in self._scores:
            self._scores[metric] = without_dust(self.partial(metric))
        return self._scores[metric]

    def totals(self, metric: str, arms: Sequence[str]) -> Floats:
        """Each item's total score, with a row an arm; NaN where the arm did not run the item."""
        return np.array([self.item_sums(self.scores(metric)[:, self.arms.index(name)]) for name in arms])

    def known_items(self, known: NDArray[np.bool_], *columns: Floats) -> list[Floats]:
        """Each column's totals over the known questions of each item that has any, and then how many those are."""
        totals = [np.bincount(self._items[known], values[known]) for values in (*columns, np.ones(len(known)))]
        return [np.asarray(total[totals[-1] > 0], dtype=float) for total in totals]

    def item_sums(self, values: Floats) -> Floats:
        """Rounded, so that thirds which cancel count as a tie."""
        return np.asarray(np.bincount(self._items, values).round(11))

    def leads(self, metric: str, a: int, b: int) -> Floats:
        """Each item's total of arm b minus arm a."""
        sums = self.item_sums(self.scores(metric)[:, b] - self.scores(metric)[:, a])
        return np.where(np.abs(sums) > DUST, sums, 0.0)


def panels(outcomes: pl.DataFrame, within: Sequence[str], by: str, seed: int) -> Iterator[tuple[dict[str, str], Panel]]:
    """The test split comes first."""
    ordered = outcomes.sort(pl.col("split") != "test", maintain_order=True)
    for values, group in ordered.group_by(within, maintain_order=True):
        yield dict(zip(within, values, strict=True)), Panel(group, by, seed)
