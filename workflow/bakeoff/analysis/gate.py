"""The gate: whether each change is shown to lose less than the margin to its baseline, whatever is missing.

Where episodes are missing, an item's loss is known only to lie in a range. It is not enough to put in the worst
scores: they can lower the spread, and with it the bound, by more than they raise the mean. So each moment is taken at
its own worst, and a wider range can never give a lower bound.

A pass needs every change to pass, which is an intersection-union test (Berger 1982) and needs no correction. One
failure is enough to fail, so there alpha is divided among the changes.

With labels, each end of the range is corrected as any score is, and bounds the loss from its own side.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl
from scipy import special

from bakeoff.analysis.correction import Correction, Grading, whole_labels
from bakeoff.analysis.intervals import SHARE_OF_ALPHA, Floats, Moments, pseudo_item, upper_bound
from bakeoff.core.health import DID_NOT_RUN_AS_DESIGNED, MAY_COST_A_RIGHT_ANSWER
from bakeoff.core.metrics import DUST, FAILED, MOST_MISSING, PASSED, UNDECIDED
from bakeoff.core.tables import Row
from bakeoff.study.analysis_plan import FEWEST_LABELLED, AnalysisPlan, has_too_few_labels

_CHANCE = 0.9
_MOST_ITEMS = 10**7


def most_loss(least: Floats, most: Floats, sizes: Floats, alpha: float) -> Floats:
    """No lower than the bound of any totals between `least` and `most`. Items are along the last axis."""
    n, pseudo = len(sizes), pseudo_item(sizes)
    low, high = least.sum(axis=-1) / sizes.sum(), most.sum(axis=-1) / sizes.sum()
    below = (least - high[..., None] * sizes) / sizes.mean()
    above = (most - low[..., None] * sizes) / sizes.mean()
    widest = np.maximum(below * below, above * above).sum(axis=-1)
    narrowest = np.square(np.clip(0, below, above)).sum(axis=-1)
    # Moments.deviation adds a term in the squared mean, which may be largest at the low end.
    widest += np.maximum(low**2 - high**2, 0) * 4 * n / (n + 4)
    # The term for skew divides the cubes by the squares, so it is largest where those are narrowest.
    cubes = (above * above * above).sum(axis=-1) * (widest + 4 * pseudo**2) / (narrowest + 4 * pseudo**2)
    return upper_bound(Moments(n, high, widest, cubes, pseudo), SHARE_OF_ALPHA * alpha)


def least_loss(least: Floats, most: Floats, sizes: Floats, alpha: float) -> Floats:
    return -most_loss(-most, -least, sizes, alpha)


def items_to_decide(losses: Floats, sizes: Floats, margin: float, alpha: float, changes: int) -> int | None:
    """The size at which nine in ten studies of items like these pass, or fail; None if no size would do."""
    return _size_to_decide(Moments.of(losses, sizes).grown, len(sizes), margin, alpha, changes)


def _size_to_decide(
    grown: Callable[[int], Moments], above: int, margin: float, alpha: float, changes: int
) -> int | None:
    if fails := grown(above + 1).mean > margin:
        margin, alpha = -margin, alpha / changes

    def decides(items: int) -> bool:
        study = grown(items).reversed() if fails else grown(items)
        bad_luck = special.ndtri(_CHANCE) * np.sqrt(study.squares) / items
        return bool(upper_bound(study, SHARE_OF_ALPHA * alpha) + bad_luck < margin)

    sizes_to_try = range(above + 1, _MOST_ITEMS)
    place = bisect_left(sizes_to_try, True, key=decides)
    return sizes_to_try[place] if place < len(sizes_to_try) else None


# These say nothing of the design, so a wrong episode with one is no more a score than a missing episode is.
_NOT_ITS_DOING = ("doubtful_failure", "user_cut_short")


def _questions(examined: pl.DataFrame, baseline: str, design: str) -> pl.DataFrame:
    """A row a question, with the totals of the change, and of the baseline in columns that end in `_base`.

    Both are owed as many repeats as either has. Otherwise a change could keep only its best repeat of each question.
    """
    score = pl.col("score")
    scored = score.is_not_null() & ~pl.col("missing") & ~(pl.any_horizontal(_NOT_ITS_DOING) & (score < 1))
    totals = examined.group_by("design", "question_id").agg(
        owed=pl.len().cast(pl.Int64),
        scored=scored.sum().cast(pl.Int64),
        total=score.filter(scored).sum(),
        might_rise=(1 - score).filter(scored & pl.any_horizontal(MAY_COST_A_RIGHT_ANSWER)).sum(),
        **{kind: (1 - score).filter(scored & pl.col(kind)).sum() for kind in MAY_COST_A_RIGHT_ANSWER},
        might_fall=score.filter(scored & pl.any_horizontal(DID_NOT_RUN_AS_DESIGNED)).sum(),
    )
    # A mishap that both met on a question favours neither. One of another kind, such as a crash, makes up for nothing.
    unmatched = pl.sum_horizontal((pl.col(f"{kind}_base") - pl.col(kind)).clip(0) for kind in MAY_COST_A_RIGHT_ANSWER)
    own, base = (totals.filter(design=name).drop("design") for name in (design, baseline))
    return (
        examined.select("item_id", "question_id")
        .unique()
        .join(own, on="question_id", how="left")
        .join(base, on="question_id", how="left", suffix="_base")
        .fill_null(0)
        .with_columns(owed=pl.max_horizontal("owed", "owed_base", 1))
        .with_columns(
            missing=pl.col("owed") - pl.col("scored"),
            missing_base=pl.col("owed") - pl.col("scored_base"),
            spoiled=pl.min_horizontal(unmatched, "might_rise_base")
            + (pl.col("might_fall") - pl.col("might_fall_base")).clip(0),
        )
        .sort("item_id", "question_id")
    )


def _by_item(questions: pl.DataFrame, *values: pl.Expr) -> list[Floats]:
    """Each value's total for each item, and then the items' numbers of questions."""
    sums = [value.sum().round(11).alias(str(place)) for place, value in enumerate(values)]
    items = questions.group_by("item_id", maintain_order=True).agg(*sums, pl.len()).drop("item_id")
    return [column.cast(pl.Float64).to_numpy() for column in items]


def _as_scored(questions: pl.DataFrame, plan: AnalysisPlan, changes: int) -> Row:
    """On the questions that both have a score for."""
    both = questions.filter(pl.col("scored") > 0, pl.col("scored_base") > 0).with_columns(
        score=pl.col("total") / pl.col("scored"), baseline_score=pl.col("total_base") / pl.col("scored_base")
    )
    if both.is_empty():
        return {"shared": 0, "broke": [], "mended": 0}
    loss = pl.col("baseline_score") - pl.col("score")
    both = both.with_columns(loss=pl.when(loss.abs() > DUST).then(loss.round(12)).otherwise(0.0))
    row = both.select(pl.mean("score", "baseline_score"), difference=0 - pl.mean("loss"), shared=pl.len()).to_dicts()[0]
    row["broke"] = both.filter(pl.col("loss") > 0).sort(-pl.col("loss"), "question_id")["question_id"].to_list()
    row["mended"] = int((both["loss"] < 0).sum())
    losses, sizes = _by_item(both, pl.col("loss"))
    low, high = least_loss(losses, losses, sizes, plan.alpha / changes), most_loss(losses, losses, sizes, plan.alpha)
    if low <= plan.margin <= high:
        row |= {"too_few": True, "items_needed": items_to_decide(losses, sizes, plan.margin, plan.alpha, changes)}
    return row


# A question's least and most loss, and what spoiled episodes may add.
_LEAST = (pl.col("total_base") - pl.col("total") - pl.col("missing")) / pl.col("owed")
_MOST = (pl.col("total_base") - pl.col("total") + pl.col("missing_base")) / pl.col("owed")
_SPOILED = pl.col("spoiled") / pl.col("owed")


def _by_labels(examined: pl.DataFrame, baseline: str, design: str) -> pl.DataFrame:
    """As `_questions`, with the person's grades for scores. `labelled` marks the items where the pair has them all."""
    missing = pl.col("missing")
    pair = examined.filter(pl.col("design").is_in([baseline, design]))
    labelled = pair.filter(whole_labels(missing).is_not_null() & ~missing)["item_id"].unique()
    questions = _questions(examined.with_columns(score="human"), baseline, design)
    return questions.with_columns(labelled=pl.col("item_id").is_in(labelled.implode()))


def _correction(judged: pl.DataFrame, by_labels: pl.DataFrame, weight: float | None, *values: pl.Expr) -> Correction:
    """It has a row a value."""
    *judge, sizes = _by_item(judged, *values)
    *human, labelled, _ = _by_item(by_labels, *values, pl.col("labelled").cast(pl.Float64))
    return Correction(np.array(judge), np.where(labelled > 0, human, np.nan), sizes, weight)


def _corrected_bounds(
    judged: pl.DataFrame, by_labels: pl.DataFrame, weight: float | None, alpha: float, changes: int
) -> tuple[float, float]:
    """An item that neither design has a score for cannot be labelled, and counts as wholly lost or wholly won."""
    seen = judged.select(
        (pl.col("scored") + pl.col("scored_base") > 0).any().over("item_id") | by_labels["labelled"]
    ).to_series()
    share = seen.sum() / len(seen)

    def bound(loss: pl.Expr, level: float) -> float:
        estimate = _correction(judged.filter(seen), by_labels.filter(seen), weight, loss).estimate
        return float(share * upper_bound(estimate.moments, SHARE_OF_ALPHA * level)[0] + 1 - share)

    return -bound(-_LEAST, alpha / changes), bound(_MOST + _SPOILED, alpha)


def _as_corrected(
    judged: pl.DataFrame, by_labels: pl.DataFrame, weight: float | None, plan: AnalysisPlan, changes: int
) -> Row:
    """As `_as_scored`. What broke and what was mended is by the labels, and so of the labelled items."""
    shared = judged.select((pl.col("scored") > 0) & (pl.col("scored_base") > 0)).to_series()
    row = _as_scored(by_labels.filter(shared & by_labels["labelled"]), plan, changes)
    row |= {"shared": shared.sum(), "items_needed": None, "too_few": True}
    if "score" not in row:
        return row
    scores = ((pl.col(f"total{side}") / pl.col(f"scored{side}")).fill_nan(0) for side in ("", "_base"))
    labels = _correction(judged.filter(shared), by_labels.filter(shared), weight, *scores)
    row["score"], row["baseline_score"] = labels.estimate.mean.clip(0, 1).tolist()
    loss, above = labels.estimate.leads(0, 1), max(labels.items, FEWEST_LABELLED - 1)
    row |= {"difference": float(np.clip(-loss.mean, -1, 1)), "not_random": labels.is_plainly_not_random}
    level = SHARE_OF_ALPHA * plan.alpha
    is_open = -upper_bound(loss.reversed(), level / changes) <= plan.margin <= upper_bound(loss, level)
    if not is_open and labels.is_enough:
        return row | {"too_few": False}
    needed = _size_to_decide(lambda size: labels.grown(size).leads(0, 1), above, plan.margin, plan.alpha, changes)
    return row | {"labels_needed" if needed and needed <= len(labels.sizes) else "items_needed": needed}


def judge(
    examined: pl.DataFrame,
    baseline: str,
    design: str,
    plan: AnalysisPlan,
    changes: int = 1,
    grading: Grading | None = None,
) -> Row:
    """`examined` is what summary.examine gives for one split and condition. `changes` are gated in all."""
    questions, owed, grading = _questions(examined, baseline, design), pl.col("owed"), grading or Grading()
    least, most, spoiled, sizes = _by_item(questions, _LEAST, _MOST, _SPOILED)
    row: Row = {"design": design, "baseline": baseline, "n": questions.height, "items": len(sizes)}
    labelled, anything_right = 0, (questions["total"] > DUST).any()
    if plan.metric in grading.corrected:
        by_labels = _by_labels(examined, baseline, design)
        labelled = by_labels.filter("labelled")["item_id"].n_unique()
    if labelled:
        plan = plan.model_copy(update={"alpha": plan.alpha / grading.batches})
        low, high = _corrected_bounds(questions, by_labels, grading.weight, plan.alpha, changes)
        row |= _as_corrected(questions, by_labels, grading.weight, plan, changes)
        anything_right = (by_labels["total"].zip_with(by_labels["labelled"], questions["total"]) > DUST).any()
    else:
        low = float(least_loss(least, most, sizes, plan.alpha / changes))
        high = float(most_loss(least, most + spoiled, sizes, plan.alpha))
        row |= _as_scored(questions, plan, changes)
    if plan.metric in grading.judged | grading.corrected:
        row["labelled"] = labelled
    row |= {"difference_low": max(-high, -1.0), "difference_high": min(-low, 1.0)}
    row |= questions.select(
        episodes=owed.sum(), missing=pl.sum("missing"), baseline_missing=pl.sum("missing_base")
    ).to_dicts()[0]
    not_random = row.pop("not_random", False)
    may_decide = not not_random and not has_too_few_labels(labelled)
    too_few, lacking = row.pop("too_few", False), max(row["missing"], row["baseline_missing"]) / row["episodes"]
    if may_decide and low > plan.margin:
        return row | {"outcome": FAILED, "causes": [], "items_needed": None, "labels_needed": None}
    # Two runs with nothing right are alike, but most likely because the scorer or the set-up is broken.
    nothing_right = questions["scored"].sum() > 0 and not anything_right
    if may_decide and high < plan.margin and lacking <= MOST_MISSING and not nothing_right:
        return row | {"outcome": PASSED, "causes": [], "items_needed": None, "labels_needed": None}
    causes = {
        "nothing_right": nothing_right,
        "missing": lacking > 0,
        "repeats": _unlike_repeats(questions),
        "spoiled": spoiled.any(),
        "labels_not_random": not_random,
        "labels" if labelled else "items": too_few and not nothing_right,
    }
    return row | {"outcome": UNDECIDED, "causes": [cause for cause, found in causes.items() if found]}


def _unlike_repeats(questions: pl.DataFrame) -> bool:
    own, base = questions.select(pl.max("scored", "scored_base")).row(0)
    return bool(own and base and own != base)


def overall(rows: Sequence[Row], skipped: Sequence[str]) -> str:
    """A log that was skipped may be a change's, or hold rows of one."""
    outcomes = {row["outcome"] for row in rows}
    return FAILED if FAILED in outcomes else UNDECIDED if UNDECIDED in outcomes or skipped else PASSED
