"""Outcomes as every statistic needs them: designs side by side on the same questions, repeats averaged.

A panel gives scores and costs alike. `rank` says in which measure of cost its designs can be compared.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bakeoff.analysis.correction import Correction, Grading
from bakeoff.analysis.intervals import Floats, log_t_interval, log_t_ratio_interval
from bakeoff.core.health import mishap_flags
from bakeoff.core.metrics import COST_RATIOS, DUST
from bakeoff.core.tables import Row, models_named
from bakeoff.study.prices import Prices


def _without_dust(scores: Floats) -> Floats:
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
    grading: Grading = field(default_factory=Grading)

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
            self._scores[metric] = _without_dust(self.partial(metric))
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

    @cached_property
    def _corrections(self) -> dict[str, Correction]:
        """Of the metrics that labels correct, if any item here has them all."""
        metrics = [metric for metric in self.grading.corrected if self.is_whole(metric)]
        if not metrics or np.isnan(human := self.totals("human", self.arms)).any(axis=0).all():
            return {}
        return {m: Correction(self.totals(m, self.arms), human, self.sizes, self.grading.weight) for m in metrics}

    def correction(self, metric: str) -> Correction | None:
        """It has a row an arm."""
        return self._corrections.get(metric)

    def grading_of_parts(self, metric: str) -> Grading:
        """Some of its designs or questions keep its weight, so that their figures agree with the whole's."""
        found = self.correction(metric)
        return replace(self.grading, weight=found.weight) if found else self.grading

    def labelled(self, metric: str) -> int | None:
        """The items that correct the metric: 0 where it is a judge's alone, and None where it needs none."""
        if found := self.correction(metric):
            return found.items
        return 0 if metric in self.grading.judged | self.grading.corrected else None

    def batches(self, metric: str) -> int:
        """Those that share alpha: 1 unless labels correct the metric."""
        return self.grading.batches if self.labelled(metric) else 1

    def mean(self, measure: str, arm: int) -> float:
        """Corrected, where labels correct the measure."""
        found = self.correction(measure)
        return float(np.clip(found.estimate.mean[arm], 0, 1) if found else self.partial(measure)[:, arm].mean())


def panels(
    outcomes: pl.DataFrame, within: Sequence[str], by: str, seed: int, grading: Grading | None = None
) -> Iterator[tuple[dict[str, str], Panel]]:
    """The test split comes first."""
    ordered = outcomes.sort(pl.col("split") != "test", maintain_order=True)
    for values, group in ordered.group_by(within, maintain_order=True):
        yield dict(zip(within, values, strict=True)), Panel(group, by, seed, grading or Grading())


_ARM = ["split", "condition", "design"]
_TOKENS = ["tokens", "tokens_in", "tokens_out"]


def priced(outcomes: pl.DataFrame, by_condition: Mapping[str, Prices | None]) -> pl.DataFrame:
    """Fills `money` from the tokens, where an episode has none and its condition has prices."""
    bills = [
        pl.when(condition=condition).then(prices.of(pl.col("tokens_in"), 0, pl.col("tokens_out")))
        for condition, prices in by_condition.items()
        if prices
    ]
    return outcomes.with_columns(money=pl.coalesce("money", *bills))


def without_false_zeros(outcomes: pl.DataFrame, floors: Collection[str]) -> pl.DataFrame:
    """Tokens and money are null for an unmetered episode, and for a design that shows none at all. A floor's 0 is true.

    The zeros may be the only sign that an episode was unmetered, so that goes into its `mishaps`.
    """
    unmetered = mishap_flags(outcomes.lazy(), floors)["unmetered"].fill_null(False)
    untold = unmetered & ~pl.col("mishaps").str.contains("unmetered").fill_null(False)
    used = (pl.max_horizontal(_TOKENS) > 0).any().over(_ARM) | pl.col("design").is_in(list(floors))
    paid = (pl.col("money") > 0).any().over(_ARM)
    return outcomes.with_columns(
        pl.when(used & ~unmetered).then(pl.col(_TOKENS)),
        money=pl.when((used | paid) & ~unmetered).then("money"),
        mishaps=pl.when(untold)
        .then(pl.concat_str("mishaps", pl.lit("unmetered"), separator=" ", ignore_nulls=True))
        .otherwise("mishaps"),
    )


def of_metered_designs(outcomes: pl.DataFrame, floors: Collection[str]) -> pl.DataFrame:
    """For means and ratios. One unmetered episode leaves its whole design's tokens and money unknown."""
    outcomes = without_false_zeros(outcomes, floors)
    unmetered = pl.col("mishaps").str.contains("unmetered").any().over(_ARM)
    return outcomes.with_columns(pl.when(~unmetered).then(pl.col(*_TOKENS, "money")))


def mean_cost(panel: Panel, measure: str, arm: int) -> Row:
    """Over the questions that have the measure."""
    values = panel.partial(measure)[:, arm]
    if not (known := ~np.isnan(values)).any():
        return {f"{measure}_mean": None}
    low, high = log_t_interval(*panel.known_items(known, values))
    return {f"{measure}_mean": values[known].mean(), f"{measure}_low": low, f"{measure}_high": high}


def cost_ratios(panel: Panel, a: int, b: int) -> Row:
    """Arm b over arm a, on the questions where both have the measure."""
    row: Row = {}
    for measure, name in COST_RATIOS.items():
        first, second = panel.partial(measure)[:, [a, b]].T
        if not (known := ~np.isnan(first + second)).any():
            continue
        if measure == "tokens":
            row["tokens_difference"] = second[known].mean() - first[known].mean()
        if first[known].any():
            row[name] = second[known].mean() / first[known].mean()
            above, below, sizes = panel.known_items(known, second, first)
            row[f"{name}_low"], row[f"{name}_high"] = log_t_ratio_interval(above, below, sizes)
    return row


@dataclass(frozen=True)
class Ranking:
    measure: str | None
    """None where cost plays no part."""
    costs: Mapping[str, float]
    """Of the designs whose cost is known."""


def mean_costs(panel: Panel, measure: str, designs: Sequence[str]) -> dict[str, float]:
    """A design's cost is known if at least half of its questions have one.

    The means are over the questions that all those designs have it for, or one whose dearest episodes were left
    blank would look cheap.
    """
    columns = {name: panel.partial(measure)[:, panel.arms.index(name)] for name in designs}
    columns = {name: values for name, values in columns.items() if np.isnan(values).mean() <= 0.5}
    shared = ~np.isnan(sum(columns.values(), np.zeros(1)))
    rows = shared if shared.any() else slice(None)
    # Rounded, so that the order of a sum cannot break a tie.
    return {name: float(f"{np.nanmean(values[rows]):.12g}") for name, values in columns.items()}


def lacks_prices(outcomes: pl.DataFrame, ranking: Ranking) -> bool:
    """Whether designs are ranked by tokens that need not cost alike: of several models, or with money for some."""
    if ranking.measure != "tokens" or len(ranking.costs) < 2:
        return False
    own = outcomes.filter(pl.col("design").is_in(list(ranking.costs)))
    return len(models_named(own)) > 1 or (own["model"].has_nulls() and bool((own["money"] > 0).any()))


def rank(panel: Panel, designs: Sequence[str], unmetered: Collection[str], wanted: str) -> Ranking:
    """`auto` is money, unless more designs have tokens. A measure that is zero for all of them says nothing."""
    metered = [name for name in designs if name not in unmetered]
    if wanted != "auto":
        return Ranking(wanted, mean_costs(panel, wanted, metered))
    found = [Ranking(measure, mean_costs(panel, measure, metered)) for measure in ("money", "tokens")]
    telling = [ranking for ranking in found if any(ranking.costs.values())]
    return max(telling, key=lambda ranking: len(ranking.costs), default=Ranking(None, {}))
