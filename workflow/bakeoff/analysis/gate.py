"""The gate: whether each change is shown to lose less than the margin to its baseline, whatever is missing.

A pass needs every change to pass, which is an intersection-union test (Berger 1982) and needs no correction. One
failure is enough to fail, so there alpha is divided among the changes.
"""

from collections.abc import Sequence

import polars as pl

from bakeoff.analysis.gate_bound import items_to_decide, least_loss, most_loss
from bakeoff.analysis.intervals import Floats
from bakeoff.core.gate import FAILED, MOST_MISSING, PASSED, UNDECIDED
from bakeoff.core.health import SPOILING, VOIDING
from bakeoff.core.metrics import DUST
from bakeoff.core.tables import Row
from bakeoff.study.analysis_plan import AnalysisPlan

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
        might_rise=(1 - score).filter(scored & pl.any_horizontal(SPOILING)).sum(),
        **{kind: (1 - score).filter(scored & pl.col(kind)).sum() for kind in SPOILING},
        might_fall=score.filter(scored & pl.any_horizontal(VOIDING)).sum(),
    )
    # A mishap that both met on a question favours neither. One of another kind, such as a crash, makes up for nothing.
    unmatched = pl.sum_horizontal((pl.col(f"{kind}_base") - pl.col(kind)).clip(0) for kind in SPOILING)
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


def judge(examined: pl.DataFrame, baseline: str, design: str, plan: AnalysisPlan, changes: int = 1) -> Row:
    """`examined` is what analysis.health.examine gives for one split and condition. `changes` are gated in all."""
    questions = _questions(examined, baseline, design)
    lead, owed = pl.col("total_base") - pl.col("total"), pl.col("owed")
    least, most, spoiled, sizes = _by_item(
        questions,
        (lead - pl.col("missing")) / owed,
        (lead + pl.col("missing_base")) / owed,
        pl.col("spoiled") / owed,
    )
    low = float(least_loss(least, most, sizes, plan.alpha / changes))
    high = float(most_loss(least, most + spoiled, sizes, plan.alpha))
    row: Row = {"design": design, "baseline": baseline, "n": questions.height, "items": len(sizes)}
    row |= {"difference_low": max(-high, -1.0), "difference_high": min(-low, 1.0)}
    row |= questions.select(
        episodes=owed.sum(), missing=pl.sum("missing"), baseline_missing=pl.sum("missing_base")
    ).to_dicts()[0]
    row |= _as_scored(questions, plan, changes)
    too_few, lacking = row.pop("too_few", False), max(row["missing"], row["baseline_missing"]) / row["episodes"]
    if low > plan.margin:
        return row | {"outcome": FAILED, "causes": [], "items_needed": None}
    # Two runs with nothing right are alike, but most likely because the scorer or the set-up is broken.
    nothing_right = questions["scored"].sum() > 0 and not (questions["total"] > DUST).any()
    if high < plan.margin and lacking <= MOST_MISSING and not nothing_right:
        return row | {"outcome": PASSED, "causes": [], "items_needed": None}
    causes = {
        "nothing_right": nothing_right,
        "missing": lacking > 0,
        "repeats": _unlike_repeats(questions),
        "spoiled": spoiled.any(),
        "items": too_few and not nothing_right,
    }
    return row | {"outcome": UNDECIDED, "causes": [cause for cause, found in causes.items() if found]}


def _unlike_repeats(questions: pl.DataFrame) -> bool:
    own, base = questions.select(pl.max("scored", "scored_base")).row(0)
    return bool(own and base and own != base)


def overall(rows: Sequence[Row], skipped: Sequence[str]) -> str:
    """A log that was skipped may be a change's, or hold rows of one."""
    outcomes = {row["outcome"] for row in rows}
    return FAILED if FAILED in outcomes else UNDECIDED if UNDECIDED in outcomes or skipped else PASSED
