"""What each design costs, and in which measure designs are ranked."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from bakeoff.analysis.intervals import log_t_interval, log_t_ratio_interval
from bakeoff.analysis.panel import Panel
from bakeoff.core.metrics import COST_RATIOS
from bakeoff.core.mishaps import mishap_flags
from bakeoff.core.tables import Row, models_named
from bakeoff.study.config import Prices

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
            row[f"{name}_low"], row[f"{name}_high"] = log_t_ratio_interval(*panel.known_items(known, second, first))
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
