"""Which design to pick in one split and condition, whether that is robust, and how many items would settle it.

`choose` decides from scores, costs and verdicts. `recommend` makes the table's row of that.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from math import inf

import numpy as np
import polars as pl
from scipy import special

from bakeoff.analysis.comparisons import winners, wins_in
from bakeoff.analysis.correction import Correction, Grading
from bakeoff.analysis.intervals import SHARE_OF_ALPHA, Floats, Moments, item_values, pseudo_item, upper_bound
from bakeoff.analysis.panel import Panel, Ranking, lacks_prices
from bakeoff.analysis.requirements import NO_REQUIREMENTS, Standings
from bakeoff.core.health import DID_NOT_RUN_AS_DESIGNED, MAY_COST_A_RIGHT_ANSWER
from bakeoff.core.metrics import DUST
from bakeoff.core.tables import KEY, Row, changed_models
from bakeoff.study.analysis_plan import FEWEST_LABELLED, AnalysisPlan

Wins = Collection[tuple[str, str]]
"""The winner and the loser of each pair that has them."""

_DRAWS = 20_000
_LIKELY, _CLOSE_TO_THE_LIKELIEST = 0.8, 0.05


@dataclass(frozen=True)
class Choice:
    design: str
    established: bool = False
    max_loss: float | None = None
    loss_against: str | None = None
    runner_up: str | None = None
    chances: Mapping[str, float] = field(default_factory=dict)
    """Each design's, of being within the margin of the best. Cheapest first; empty with nothing to choose."""


def dominant(pair: Row, summary: Mapping[str, Row]) -> str | None:
    """The Agent Shootout study's rule: not detectably worse, and cheaper with the intervals by question apart.

    It takes "not significant" for "no worse", so it is shown, and nothing is recommended from it.
    """
    for own, other, worse in (("design_a", "design_b", "b_better"), ("design_b", "design_a", "a_better")):
        high, low = summary[pair[own]].get("tokens_question_high"), summary[pair[other]].get("tokens_question_low")
        cheaper = high is not None and low is not None and high < low
        if cheaper and pair["verdict"] != worse:
            return str(pair[own])
    return None


def has_any_right(totals: Floats) -> bool:
    return bool((totals > DUST).any())


def _estimate(totals: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """The designs' accuracies and their covariance, with two pseudo-items for each design.

    A design that ran only some items is placed by its lead, on those, over the designs that ran them all.
    """
    # In waves, a design that was ruled out may have run further than any of these.
    reached = ~np.isnan(totals).all(axis=0)
    totals, sizes = totals[:, reached], sizes[reached]
    ran = ~np.isnan(totals)
    level = totals[ran.all(axis=1)].mean(axis=0)
    means, pulls, padding = np.zeros(len(totals)), np.zeros(totals.shape), np.zeros(len(totals))
    for row, own in enumerate(ran):
        for sums, items in ((level, slice(None)), (totals[row] - level, own)):
            values = item_values(sums[items], sizes[items])
            means[row] += values.mean()
            pulls[row, items] += (values - values.mean()) / len(values)
        padding[row] = 2 * (pseudo_item(sizes) / own.sum()) ** 2
    return means, pulls @ pulls.T + np.diag(padding)


@lru_cache(maxsize=2)
def _normal_draws(designs: int) -> Floats:
    return np.random.default_rng(0).standard_normal((designs, _DRAWS))


def _cheapest_first(names: Sequence[str], means: Floats, costs: Mapping[str, float]) -> list[int]:
    """Designs without a cost come last, and between equal costs the more accurate comes first."""
    return sorted(range(len(names)), key=lambda row: (costs.get(names[row], inf), -round(float(means[row]), 9)))


def advise(
    totals: Mapping[str, Floats],
    sizes: Floats,
    costs: Mapping[str, float],
    margin: float,
    labels: Correction | None = None,
    unlikely: Collection[str] = (),
) -> Choice:
    """The cheapest design that is likely, or nearly as likely as any, to be within the margin of the best.

    `totals` are each candidate's scores, summed by item, with NaN for an item that it did not run. The chances are
    from the normal limit of the paired means. They are advice and no test, so nothing is established. `labels`
    has the same designs, and its estimate takes the place of their means. Those that are `unlikely` to meet the
    requirements are named only if all are.
    """
    names, scores = list(totals), np.array(list(totals.values()))
    means, covariance = (labels.estimate.mean, labels.estimate.covariance) if labels else _estimate(scores, sizes)
    order = _cheapest_first(names, means, costs)
    if len(names) == 1 or not has_any_right(scores):
        return Choice(names[order[0]])
    drawn = means[order, None] + np.linalg.cholesky(covariance[np.ix_(order, order)]) @ _normal_draws(len(names))
    shares = (drawn.max(axis=0) - drawn < margin).mean(axis=1)
    chances = {names[row]: float(share) for row, share in zip(order, shares, strict=True)}
    able = [name for name in chances if has_any_right(totals[name])]
    able = [name for name in able if name not in unlikely] or able
    enough = min(_LIKELY, max(chances[name] for name in able) - _CLOSE_TO_THE_LIKELIEST) - 1e-9
    design = next(name for name in able if chances[name] >= enough)
    second = max((name for name in able if name != design), key=chances.__getitem__, default=None)
    return Choice(design, runner_up=second, chances=chances)


def choose(
    totals: Mapping[str, Floats],
    sizes: Floats,
    costs: Mapping[str, float],
    wins: Wins,
    plan: AnalysisPlan,
    labels: Correction | None = None,
    batches: int = 1,
    fit: Standings = NO_REQUIREMENTS,
) -> Choice:
    """The cheapest design with something right that is shown to be within the margin of, or better than, every other.

    Every design but the best has its own chance of passing by luck, so the bound on a loss divides alpha among them.
    Where none passes, the choice is that of `advise`. Each of the `batches` of `labels` is one more such chance.
    A design that is not shown to meet the requirements cannot pass, but is a rival.
    """
    advice = advise(totals, sizes, costs, plan.margin, labels, fit.unlikely)
    designs, row_of = list(advice.chances), list(totals).index
    if not designs:
        is_last_left = bool(fit.no_rivals) and advice.design not in fit.not_met
        return replace(advice, established=is_last_left and has_any_right(totals[advice.design]))

    def losses(design: str) -> dict[str, float]:
        rivals = [name for name in designs if name != design]
        if labels:
            leads = labels.estimate.leads(row_of(design), [row_of(rival) for rival in rivals])
        else:
            leads = Moments.of(np.array([totals[rival] - totals[design] for rival in rivals]), sizes)
        bounds = upper_bound(leads, SHARE_OF_ALPHA * plan.alpha / batches / len(rivals)).clip(0, 1)
        return {rival: 0.0 if (design, rival) in wins else float(b) for rival, b in zip(rivals, bounds, strict=True)}

    able = (name for name in designs if has_any_right(totals[name]) and (not labels or labels.is_enough))
    shown = next((name for name in able if name not in fit.not_met and max(losses(name).values()) < plan.margin), None)
    choice = advice if shown is None else Choice(shown, established=True, chances=advice.chances)
    rival, most = max(losses(choice.design).items(), key=lambda entry: entry[1])
    return replace(choice, max_loss=most, loss_against=rival)


_STUDIES = 2000
_MOST_ITEMS = 10**7
# Above the usual 80%, since the estimate takes the observed gaps for the true ones.
_CHANCE = 0.9


def items_to_settle(totals: Floats, sizes: Floats, plan: AnalysisPlan) -> int | None:
    """The size at which nine in ten studies of items like these establish some design; None if no size would do.

    `totals` has a row a candidate and a column an item. The designs' means are drawn from their normal limit.
    """
    designs, items = len(totals), len(sizes)
    rivals = ~np.eye(designs, dtype=bool)
    losses = Moments.of(np.array([totals[others] - own for own, others in zip(totals, rivals, strict=True)]), sizes)
    covariance = np.cov(item_values(totals, sizes), ddof=0)
    drawn = np.random.default_rng(0).multivariate_normal(
        np.zeros(designs), covariance, _STUDIES, method="eigh", check_valid="ignore"
    )
    noise = (drawn[:, None, :] - drawn[:, :, None])[:, rivals].reshape(_STUDIES, designs, designs - 1)
    better = special.ndtri(plan.alpha / (designs * (designs - 1)))

    def chance(size: int) -> float:
        study = replace(losses.grown(size), mean=losses.mean + noise / np.sqrt(size))
        # The sign-flip test's normal limit, with a step of continuity.
        wins = size * study.mean + study.pseudo < better * np.sqrt(study.squares + size * study.mean**2)
        cleared = wins | (upper_bound(study, SHARE_OF_ALPHA * plan.alpha / (designs - 1)) < plan.margin)
        return float(cleared.all(axis=2).any(axis=1).mean())

    return _first_likely(chance, items)


def labels_to_settle(labels: Correction, above: int, plan: AnalysisPlan, batches: int) -> int | None:
    """The labelled items in all at which some design is likely to be established. It may be more than there are.

    The first `above` of them are given, so the estimate can only move by the variance that the others take away. That
    allows for the error of the observed gaps, so the usual 80% is enough.
    """
    designs, alpha = len(labels.judge), plan.alpha / batches
    own, rival = np.nonzero(~np.eye(designs, dtype=bool))
    pairs = np.eye(designs)[rival] - np.eye(designs)[own]

    def chance(size: int) -> float:
        study = labels.grown(size)
        moves = labels.grown(above).covariance - study.covariance if above else study.covariance
        noise = np.linalg.cholesky(moves + DUST**2 * np.eye(designs)) @ _normal_draws(designs)[:, :_STUDIES]
        losses = replace(study.combined(pairs).moments, mean=(pairs @ (study.mean[:, None] + noise)).T)
        cleared = upper_bound(losses, SHARE_OF_ALPHA * alpha / (designs - 1)) < plan.margin
        cleared |= upper_bound(losses, alpha / len(pairs)) < 0
        return float(np.any(cleared.reshape(_STUDIES, designs, designs - 1).all(axis=2), axis=1).mean())

    return _first_likely(chance, max(above, FEWEST_LABELLED - 1), _LIKELY if above else _CHANCE)


def _first_likely(chance: Callable[[int], float], above: int, wanted: float = _CHANCE) -> int | None:
    low, high = above, above + 1
    while chance(high) < wanted:
        if high > _MOST_ITEMS:
            return None
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if chance(middle) >= wanted else (middle, high)
    return high


def candidates(panel: Panel, floors: frozenset[str]) -> list[str]:
    return [name for name in panel.arms if name not in floors] or panel.arms


def totals_of(panel: Panel, metric: str, floors: frozenset[str]) -> dict[str, Floats]:
    designs = candidates(panel, floors)
    return dict(zip(designs, panel.totals(metric, designs), strict=True))


def _labels_of(panel: Panel, metric: str, floors: frozenset[str]) -> Correction | None:
    found = panel.correction(metric)
    return found and found.of_rows([panel.arms.index(name) for name in candidates(panel, floors)])


def choose_in(
    panel: Panel,
    costs: Mapping[str, float],
    wins: Wins,
    plan: AnalysisPlan,
    floors: frozenset[str],
    fit: Standings = NO_REQUIREMENTS,
) -> Choice:
    floors |= fit.no_rivals
    if not (labels := _labels_of(panel, plan.metric, floors)):
        return choose(totals_of(panel, plan.metric, floors), panel.sizes, costs, wins, plan, fit=fit)
    totals = dict(zip(candidates(panel, floors), labels.best_known, strict=True))
    return choose(totals, panel.sizes, costs, wins, plan, labels, panel.grading.batches, fit)


def _still_needed(panel: Panel, choice: Choice, plan: AnalysisPlan, floors: frozenset[str]) -> Row:
    """Without labels, the judge's gaps are taken for the true ones, and no help from the judge is counted on."""
    totals, items = np.array(list(totals_of(panel, plan.metric, floors).values())), len(panel.sizes)
    is_open, batches = not choice.established and bool(choice.chances), panel.grading.batches
    if labels := _labels_of(panel, plan.metric, floors):
        batches = max(batches, panel.grading.batches_taken + 1)
        needed = labels_to_settle(labels, labels.items, plan, batches) if is_open else None
        return {"labels_needed" if needed and needed <= items else "items_needed": needed}
    row = {"items_needed": items_to_settle(totals, panel.sizes, plan) if is_open else None}
    if panel.labelled(plan.metric) == 0:
        supposed = Correction(totals, totals, panel.sizes, fixed_weight=0.0)
        needed = labels_to_settle(supposed, 0, plan, batches) if choice.chances else FEWEST_LABELLED
        row["labels_needed"] = min(needed or items, items)
    return row


def recommend(
    panel: Panel,
    pairs: Sequence[Row],
    examined: pl.DataFrame,
    ranking: Ranking,
    plan: AnalysisPlan,
    floors: frozenset[str],
    fit: Standings = NO_REQUIREMENTS,
) -> Row:
    """`examined` is what summary.examine gives for this split and condition. The row has `chances` too."""
    choice, grading = choose_in(panel, ranking.costs, wins_in(pairs), plan, floors, fit), panel.grading
    row = asdict(choice) | {"cost": ranking.measure} | _still_needed(panel, choice, plan, floors | fit.no_rivals)
    if choice.design in fit.not_met:
        # That number settles accuracy alone.
        row["items_needed"] = None
    if (labelled := panel.labelled(plan.metric)) is not None:
        row |= {"labelled": labelled, "batches_planned": grading.batches_planned, "judge_design": choice.design}
        row["batches_taken"] = grading.batches_taken if labelled else 0
    if labelled:
        alone = Panel(panel.outcomes, "design", panel.seed)
        row["judge_design"] = choose_in(alone, ranking.costs, winners(alone, plan, floors), plan, floors, fit).design
    rivals = [name for name in candidates(panel, floors | fit.no_rivals) if name != choice.design]
    others = (
        choose_in(world, ranking.costs, winners(world, plan, floors), plan, floors, fit)
        for outcomes in adverse_outcomes(examined, plan.metric, rivals)
        for world in [Panel(outcomes, "design", panel.seed, grading if labelled else Grading())]
    )
    return row | robustness(choice, others, panel, examined, ranking, plan)


def robustness(
    choice: Choice, others: Iterable[Choice], panel: Panel, examined: pl.DataFrame, ranking: Ranking, plan: AnalysisPlan
) -> Row:
    """`others` are the choices that the tables of `adverse_outcomes` give."""

    def differs(other: Choice) -> bool:
        return other.design != choice.design or (choice.established and not other.established)

    other = next(filter(differs, others), None)
    unmetered = examined.filter(design=choice.design)["unmetered"].any()
    # No price could make a pick of a design that is all but surely a margin behind.
    cost_matters = any(chance >= plan.alpha for name, chance in choice.chances.items() if name != choice.design)
    labels, arm = panel.correction(plan.metric), panel.arms.index(choice.design)
    doubts = {
        "model_changed": bool(changed_models(panel.outcomes)),
        "spoiled": other is not None,
        "replay_mismatch": examined["replay_mismatch"].any(),
        "nothing_right": not has_any_right(labels.best_known[arm] if labels else panel.scores(plan.metric)[:, arm]),
        "unknown_cost": unmetered or (ranking.measure is not None and choice.design not in ranking.costs),
        "no_prices": cost_matters and plan.cost == "auto" and lacks_prices(panel.outcomes, ranking),
        "labels_not_random": labels and labels.is_plainly_not_random,
        "extra_batches": labels and panel.grading.batches_taken > panel.grading.batches_planned,
        "few_labels": labels and not labels.is_enough,
        "judge_alone": panel.labelled(plan.metric) == 0,
    }
    doubt = next((name for name, found in doubts.items() if found), None)
    return {"robust": doubt is None, "doubt": doubt, "alternative": other and other.design}


def adverse_outcomes(examined: pl.DataFrame, metric: str, rivals: Sequence[str]) -> Iterator[pl.DataFrame]:
    """The outcomes, had the spoiled episodes gone against the pick.

    Together the rivals are the likeliest to leave it behind, and each by itself the likeliest to take its place.
    """
    missing, spoiled = pl.col("missing"), pl.any_horizontal(MAY_COST_A_RIGHT_ANSWER)
    is_labelled = (pl.col("human").is_not_null() | missing).all().over("item_id") & (~missing).any().over("item_id")
    might_rise = spoiled & (~pl.col("correct") | missing | (pl.col("human") < 1).fill_null(False))
    might_fall = pl.any_horizontal(DID_NOT_RUN_AS_DESIGNED)
    if not rivals or not examined.select((might_rise | might_fall | ~pl.col("analysed")).any()).item():
        return
    rising = set(examined.filter(might_rise)["design"])
    alone = [[name] for name in rivals if name in rising and len(rivals) > 1]
    for favoured in (rivals, *alone):
        lucky = pl.col("design").is_in(list(favoured))
        score = pl.when(lucky & might_rise).then(1.0).when(~lucky & might_fall).then(0.0).otherwise("score")
        human = pl.when(lucky & spoiled).then(1.0).when(~lucky & might_fall).then(0.0).otherwise("human")
        yield examined.select(
            *KEY, "item_id", score.fill_null(0.0).alias(metric), human=pl.when(is_labelled).then(human)
        )
