"""An automatic score, corrected by a person's labels on a random sample of items.

The method is prediction-powered inference with a fitted weight: PPI++ (Angelopoulos, Duchi and Zrnic 2023). Its result
is a mean with each item's pull on it, which is all that the bound of intervals.py needs. "The judge" here is any
automatic score. Totals have a row a design and a column an item.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import special

from bakeoff.analysis.intervals import Floats, Moments, item_values, pseudo_item
from bakeoff.core.metrics import DUST, FROM_CORRECT, GOLD_READ, METRICS
from bakeoff.study.analysis_plan import FEWEST_LABELLED

_OF_THE_ANSWER = ("correct", "score", "exact_match", "f1")
_FALSE_ALARMS = 0.001
UNGRADED = "ungraded"
"""Within the analysis, it takes the place of the mishap `missing` where a score is a stand-in."""


@dataclass(frozen=True)
class Grading:
    """Which metrics are no final word, in all of a table of outcomes."""

    judged: frozenset[str] = frozenset()
    """The metrics that a model may have given."""
    corrected: frozenset[str] = frozenset()
    """Those that labels correct."""
    batches_planned: int = 1
    batches_taken: int = 1
    weight: float | None = None
    """For a part of a panel, which keeps the weight of the whole."""

    @classmethod
    def of(cls, outcomes: pl.DataFrame, metric: str, planned: int, taken: int) -> "Grading":
        """A label says whether an answer is right, so it corrects no metric of something else, such as citations."""
        has_judge, has_labels = (name in outcomes and outcomes[name].count() > 0 for name in ("graded_by", "human"))
        decides_correct = outcomes.select(((pl.col(metric).cast(pl.Float64) >= 1 - DUST) == pl.col("correct")).all())
        is_own = metric not in (*METRICS, GOLD_READ)
        grades_answers = metric in _OF_THE_ANSWER or (is_own and decides_correct.item())
        judged = {"correct", "score", *FROM_CORRECT, metric if is_own else "correct"} if has_judge else set()
        corrected = {"correct", metric if grades_answers else "correct"} if has_labels else set()
        return cls(frozenset(judged), frozenset(corrected), planned, taken)

    @property
    def batches(self) -> int:
        """Those that share alpha."""
        return max(self.batches_planned, self.batches_taken)


def whole_labels(is_missing: pl.Expr | bool = False) -> pl.Expr:
    """`human`, on the items that have it for every episode of their split and condition that is not missing."""
    whole = (pl.col("human").is_not_null() | is_missing).all().over("split", "condition", "item_id")
    return pl.when(whole).then("human")


def made_up_for(outcomes: pl.DataFrame, is_ungraded: pl.Series) -> pl.Series:
    """The ungraded episodes that labels make up for: those of a split whose sample has some, each with its label."""
    ungraded, labelled = pl.col("ungraded"), pl.col("human").is_not_null()
    rows = outcomes.with_columns(ungraded=is_ungraded)
    rows = rows.with_columns(human=whole_labels(), otherwise=whole_labels(ungraded))
    covered = (ungraded & labelled).any() & (labelled | pl.col("otherwise").is_null()).all()
    return rows.select(ungraded & covered.over("split") & labelled.any().over("split", "condition")).to_series()


def with_stand_ins(outcomes: pl.DataFrame, metric: str, grading: Grading) -> pl.DataFrame:
    """The correction holds for any guess at a grade, so the design's mean stands in for one that labels make up for.

    To leave the question out would flatter a design whose wrong answers are the ones that the judge fails on.
    """
    if metric not in grading.corrected or not (covered := made_up_for(outcomes, outcomes[metric].is_null())).any():
        return outcomes
    scores = [pl.col(name).cast(pl.Float64) for name in grading.corrected]
    usual = [score.mean().over("split", "condition", "design") for score in scores]
    guesses = (pl.coalesce(score, pl.when(covered).then(mean)) for score, mean in zip(scores, usual, strict=True))
    mishaps = pl.when(covered).then(pl.col("mishaps").fill_null("missing").str.replace("missing", UNGRADED))
    return outcomes.with_columns(*guesses, mishaps=mishaps.otherwise("mishaps"))


@dataclass(frozen=True)
class Estimate:
    mean: Floats
    pulls: Floats
    """The error of `mean` is the sum of these over all items, divided by `items`."""
    items: int
    pseudo: float

    @classmethod
    def of(cls, totals: Floats, sizes: Floats) -> "Estimate":
        values = item_values(totals, sizes)
        mean = values.mean(axis=-1)
        return cls(mean, values - mean[..., None], len(sizes), float(pseudo_item(sizes)))

    def combined(self, weights: Floats) -> "Estimate":
        """Of a weighted sum of the designs, or of one for each row of `weights`."""
        return replace(self, mean=weights @ self.mean, pulls=weights @ self.pulls)

    def leads(self, a: int, b: int | Sequence[int]) -> Moments:
        """Of row b, or of each of several, minus row a."""
        rows = np.eye(len(self.mean))
        return self.combined(rows[np.asarray(b)] - rows[a]).moments

    @property
    def moments(self) -> Moments:
        squares = self.pulls * self.pulls
        cubes = (squares * self.pulls).sum(axis=-1)
        return Moments(self.items, np.asarray(self.mean), squares.sum(axis=-1), cubes, np.asarray(self.pseudo))

    @property
    def covariance(self) -> Floats:
        """With two pseudo-items for each design."""
        return (self.pulls @ self.pulls.T + 2 * self.pseudo**2 * np.eye(len(self.mean))) / self.items**2


@dataclass(frozen=True)
class Correction:
    judge: Floats
    human: Floats
    """NaN where the item has no label."""
    sizes: Floats
    fixed_weight: float | None = None

    @cached_property
    def labelled(self) -> NDArray[np.bool_]:
        return np.asarray(~np.isnan(self.human).any(axis=0))

    @property
    def items(self) -> int:
        return int(self.labelled.sum())

    @property
    def is_enough(self) -> bool:
        return self.items >= FEWEST_LABELLED

    @property
    def best_known(self) -> Floats:
        return np.where(self.labelled, self.human, self.judge)

    @cached_property
    def on_sample(self) -> tuple[Estimate, Estimate]:
        """The person's means and the judge's."""
        sizes = self.sizes[self.labelled]
        return Estimate.of(self.human[:, self.labelled], sizes), Estimate.of(self.judge[:, self.labelled], sizes)

    @cached_property
    def weight(self) -> float:
        """From 0 to 1. It is fitted on the differences between designs, since the verdict is about those."""
        if self.fixed_weight is not None:
            return self.fixed_weight
        person, judge = (one.pulls - one.pulls.mean(axis=0) * (len(self.judge) > 1) for one in self.on_sample)
        spread = (judge * judge).sum()
        return float(np.clip((person * judge).sum() / spread, 0, 1)) if spread > DUST**2 else 0.0

    @cached_property
    def _uncorrected(self) -> Estimate:
        """The judge's means on all items, with the pulls at the scale of the sample."""
        whole = Estimate.of(self.judge, self.sizes)
        return replace(whole, pulls=whole.pulls * self.items / whole.items, items=self.items)

    @cached_property
    def estimate(self) -> Estimate:
        """The person's mean, moved by the weight times how far the judge's mean on all items is from the sample's."""
        (person, judge), whole = self.on_sample, self._uncorrected
        pulls = self.weight * whole.pulls
        pulls[:, self.labelled] += person.pulls - self.weight * judge.pulls
        mean = person.mean + self.weight * (whole.mean - judge.mean)
        return Estimate(mean, pulls, self.items, max(person.pseudo, whole.pseudo))

    @property
    def overrating(self) -> Estimate:
        """The judge's accuracy minus the corrected one."""
        whole, true = self._uncorrected, self.estimate
        return replace(true, mean=whole.mean - true.mean, pulls=whole.pulls - true.pulls)

    def of_rows(self, rows: Sequence[int]) -> "Correction":
        return Correction(self.judge[rows], np.where(self.labelled, self.human, np.nan)[rows], self.sizes, self.weight)

    def grown(self, items: int) -> Estimate:
        """What that many labelled items like these would give. Past all of the study's, every item is labelled."""
        person, judge = self.on_sample
        share = min(items / len(self.sizes), 1.0)
        # The variance is the person's over all items, plus the residuals' for those that lack a label.
        parts = (person.pulls * np.sqrt(share), (person.pulls - self.weight * judge.pulls) * np.sqrt(1 - share))
        pulls = np.hstack(parts) * np.sqrt(items / self.items)
        return replace(self.estimate, pulls=pulls, items=items)

    @property
    def is_plainly_not_random(self) -> bool:
        """Whether the judge passes a design, or tells the designs apart, far more or less often on the sample.

        By Hoeffding's (1963) bound, which also holds for rare events and for a draw without replacement.
        """
        scores = self.judge / self.sizes
        signs = np.vstack([scores, np.ptp(scores, axis=0)]).clip(0, 1)
        usual = signs.mean(axis=1)

        def surprise(part: NDArray[np.bool_]) -> float:
            seen = signs[:, part].mean(axis=1)
            divergence = special.rel_entr(seen, usual) + special.rel_entr(1 - seen, 1 - usual)
            return float(part.sum() * np.where(np.abs(seen - usual) > DUST, divergence, 0).max())

        parts = [part for part in (self.labelled, ~self.labelled) if part.any()]
        return max(map(surprise, parts)) > float(np.log(4 * len(signs) / _FALSE_ALARMS))
