"""Each design by itself: its accuracy and cost, its noise over repeats, its mishaps, and the plans of its planner."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from scipy import special

from bakeoff.analysis.correction import UNGRADED
from bakeoff.analysis.intervals import (
    Floats,
    Interval,
    both_ways,
    clopper_pearson,
    expanded_percentile,
    korn_graubard,
    resampled_totals,
)
from bakeoff.analysis.panel import Panel, mean_cost, without_false_zeros
from bakeoff.core.health import FAILURES, KINDS, mishap_flags
from bakeoff.core.metrics import COST_COLUMNS, COST_RATIOS, DUST
from bakeoff.core.tables import HEALTH, KEY, PLANNERS, Row

MEANS = "correct precise grounded invented citations exact_match f1 model_calls tool_calls no_tool"

Method = Callable[[Floats, Floats], Interval]
"""Gives the interval of an accuracy, from each item's total and its number of questions."""


def _accuracy(panel: Panel, metric: str, arm: int, interval: Method) -> Row:
    scores = panel.scores(metric)
    if correction := panel.correction(metric):
        ends = both_ways(correction.estimate.combined(np.eye(len(panel.arms))[arm]).moments, 0.025)
        mean, (low, high) = panel.mean(metric, arm), np.clip(ends, 0, 1)
    else:
        mean, (low, high) = scores[:, arm].mean(), interval(panel.item_sums(scores[:, arm]), panel.sizes)
    counts = {"n": len(scores), "items": len(panel.sizes), "labelled": panel.labelled(metric)}
    return {**counts, "accuracy": mean, "accuracy_low": low, "accuracy_high": high}


def judge_errors(panel: Panel, metric: str, candidates: Sequence[str]) -> Iterator[Row]:
    """The judge against the person. An unanswered episode is wrong for both, and says nothing of the judge."""
    if (labelled := panel.labelled(metric)) is None:
        return
    passed, right = (pl.col(name).cast(pl.Float64) >= 0.5 for name in (metric, "human"))
    answered = panel.outcomes.filter(~pl.col("status").is_in(list(FAILURES)).fill_null(False))
    answered = answered.filter(~pl.col("mishaps").str.contains(UNGRADED).fill_null(False))
    is_candidate = np.isin(panel.arms, candidates)
    for arm, design in enumerate(panel.arms):
        row = {"design": design, "labelled": labelled, "judge_accuracy": panel.scores(metric)[:, arm].mean()}
        if correction := panel.correction(metric):
            row |= _accuracy(panel, metric, arm, korn_graubard) | {"weight": correction.weight}
            counted = answered.filter(pl.col("human").is_not_null(), design=design).select(
                answers=pl.len(),
                agreement=(passed == right).mean(),
                false_passes=(passed & ~right).sum(),
                false_fails=(~passed & right).sum(),
            )
            row |= counted.row(0, named=True)
            if is_candidate[arm] and (others := len(candidates) - 1):
                weights = np.where(np.arange(len(panel.arms)) == arm, 1.0, is_candidate / -others)
                favour = correction.overrating.combined(weights).moments
                # Between two designs, the two rows are one comparison.
                row["favour_low"], row["favour_high"] = both_ways(favour, 0.025 / (others + (others > 1)))
                row["favour"] = float(np.clip(favour.mean, -1, 1))
        yield row


def summarise(
    panel: Panel, metric: str, further: Iterable[str] = (), interval: Method = korn_graubard
) -> Iterator[Row]:
    tokens = panel.partial("tokens")
    known = ~np.isnan(tokens)
    # The Agent Shootout study's bootstrap of questions, on which its rule of dominance rests.
    resampled = resampled_totals(np.hstack([np.nan_to_num(tokens), known]), panel.seed) if known.any() else None
    for arm, design in enumerate(panel.arms):
        own = panel.outcomes.filter(design=design)
        row = {"design": design, "episodes": own.height, **_accuracy(panel, metric, arm, interval)}
        if not row["labelled"]:
            row["accuracy_cp_low"], row["accuracy_cp_high"] = clopper_pearson(row["accuracy"] * row["n"], row["n"])
        for measure in (*MEANS.split(), *further):
            row[f"{measure}_mean"] = panel.mean(measure, arm) if panel.is_whole(measure) else None
        for measure in COST_COLUMNS:
            row |= mean_cost(panel, measure, arm)
        for measure in ("tokens", "money"):
            row[f"{measure}_per_correct"] = _per_correct(row[f"{measure}_mean"], row)
        if resampled is not None and (questions := int(known[:, arm].sum())):
            with np.errstate(invalid="ignore"):
                means = resampled[:, arm] / resampled[:, len(panel.arms) + arm]
            row["tokens_question_low"], row["tokens_question_high"] = expanded_percentile(means, questions)
        if "seconds" in own.columns:
            row["seconds_p50"], row["seconds_p95"] = (own["seconds"].quantile(q, "linear") for q in (0.5, 0.95))
        yield row


def _per_correct(mean: float | None, row: Row) -> float | None:
    return mean / row["correct_mean"] if mean is not None and row["correct_mean"] else None


def break_down(
    panel: Panel, metric: str, columns: Sequence[str], intervals: Mapping[str, Method] = {}
) -> Iterator[Row]:
    """Descriptive: no test is made within a group. `intervals` are by design, where it has a method of its own.

    Among corrected rows, a group with no labelled item has none, since it would be the judge's alone.
    """
    correction, grading = panel.correction(metric), panel.grading_of_parts(metric)
    for column in columns:
        labelled = panel.outcomes.with_columns(pl.col(column).fill_null("(none)"))
        if labelled[column].n_unique() < 2:
            continue
        for (value, design), group in labelled.sort(column, maintain_order=True).group_by(
            column, "design", maintain_order=True
        ):
            part = Panel(group, "design", panel.seed, grading)
            if correction and not part.correction(metric):
                continue
            cost = mean_cost(part, "tokens", 0)["tokens_mean"]
            accuracy = _accuracy(part, metric, 0, intervals.get(design, korn_graubard))
            yield {"design": design, "by": column, "value": value, **accuracy, "tokens_mean": cost}


def tokens_by_node(model_calls: pl.LazyFrame, outcomes: pl.DataFrame) -> pl.DataFrame:
    """Means over all of a design's episodes, so that its nodes add up to its mean."""
    group = ["split", "condition", "design"]
    counted, money = pl.col("tokens_cached", "tokens_reasoning"), pl.col("money")
    totals = model_calls.group_by(*group, "node", maintain_order=True).agg(
        pl.col("tokens_in", "tokens_out").sum(),
        pl.when(counted.count() > 0).then(counted.sum()),
        money=pl.when(money.null_count() == 0).then(money.sum()),
        calls=pl.len(),
        models=pl.col("model").drop_nulls().unique().sort(),
    )
    episodes = outcomes.group_by(group).len()
    sums = pl.col("tokens_in", "tokens_out", "calls", "tokens_cached", "tokens_reasoning", "money")
    return (
        totals.collect()
        .join(episodes, on=group, maintain_order="left")
        .select(*group, "node", (sums / pl.col("len")).name.suffix("_mean"), "models")
    )


def pass_hat_k(successes: np.ndarray, repeats: np.ndarray, k: int) -> float:
    """pass^k (Yao et al. 2024): the chance that k repeats of a question are all right, without bias."""
    return float(np.mean(special.comb(successes, k) / special.comb(repeats, k)))


def noise(panel: Panel, metric: str) -> Iterator[dict[str, Any]]:
    """Each repeat of a question is set against the one before it. With labels, it goes by those alone."""
    score = "human" if panel.labelled(metric) else metric
    is_right = pl.col(score).cast(pl.Float64) >= 1 - DUST
    ordered = panel.outcomes.drop_nulls(score).sort("repeat", maintain_order=True).with_columns(right=is_right)
    answer = pl.col("answer") if "answer" in ordered.columns else pl.lit(None, pl.String)
    ordered = ordered.with_columns(text=answer).with_columns(
        pl.col("right", "text").shift().over("design", "question_id").name.suffix("_before")
    )
    has_answers = ordered["text"].is_not_null().any()
    for design in panel.arms:
        own = ordered.filter(design=design)
        if (steps := own.drop_nulls("right_before")).is_empty():
            continue
        counts = own.group_by("question_id").agg(pl.col("right").sum(), pl.len()).sort("question_id")
        successes, repeats = counts["right"].to_numpy(), counts["len"].to_numpy()
        yield {
            "design": design,
            "pairs": steps.height,
            "identical": steps["text"].eq_missing(steps["text_before"]).mean() if has_answers else None,
            "flipped_to_wrong": (steps["right_before"] & ~steps["right"]).sum(),
            "flipped_to_right": (~steps["right_before"] & steps["right"]).sum(),
            "pass_k": [pass_hat_k(successes, repeats, k) for k in range(1, repeats.min() + 1)],
        }


_ARM = ["split", "condition", "design"]


def _gaps(episodes: pl.DataFrame) -> pl.DataFrame:
    """A row for each episode that a design lacks.

    Designs may be given unlike numbers of repeats, and so may questions. A design is owed as many repeats of a
    question as it usually has, or as any design has of that question, up to the most that it has of any.
    """
    counts = episodes.group_by(*_ARM, "question_id").agg(have=pl.len().cast(pl.Int64))
    arms = counts.group_by(_ARM).agg(most=pl.max("have"), usual=pl.median("have").floor().cast(pl.Int64))
    asked = episodes.select("split", "question_id", "item_id").unique()
    have = pl.col("have").fill_null(0)
    anyone = have.max().over("split", "condition", "question_id")
    return (
        arms.join(asked, on="split")
        .join(counts, on=[*_ARM, "question_id"], how="left")
        .with_columns(repeat=pl.int_ranges(have, pl.max_horizontal("usual", pl.min_horizontal("most", anyone))))
        .filter(pl.col("repeat").list.len() > 0)
        .explode("repeat")
        .select(*KEY, "item_id", missing=True)
        .sort(KEY)
    )


def examine(outcomes: pl.DataFrame, left_out: pl.DataFrame, metric: str, floors: frozenset[str]) -> pl.DataFrame:
    """Every episode that there is or should be, with its `score` and costs, if it was `analysed`, and its mishaps.

    `left_out` are the outcomes of questions that some design lacks.
    """
    known = pl.concat(
        [outcomes.with_columns(analysed=True), left_out.with_columns(analysed=False)], how="diagonal_relaxed"
    )
    # A stand-in for a grade is a share.
    known = known.with_columns(score=pl.col(metric).cast(pl.Float64), correct=pl.col("correct").cast(pl.Float64) == 1)
    flags = mishap_flags(known.lazy(), floors)
    flagged = known.select(*KEY, "item_id", "analysed", "correct", "human", "score", **flags)
    costs = (name for name in COST_RATIOS if name in known)
    answered = pl.col("status").eq_missing("answered")
    flagged = flagged.hstack(without_false_zeros(known, floors).select(*costs, answered=answered))
    everything = pl.concat([flagged, _gaps(known)], how="diagonal_relaxed")
    return everything.with_columns(pl.col("analysed", "correct", "answered", *KINDS).fill_null(False))


def count_mishaps(examined: pl.DataFrame) -> pl.DataFrame:
    """A row for each design and kind that it met. The share is of the episodes that it has, and those that it lacks."""
    counts = examined.group_by(_ARM, maintain_order=True).agg(pl.col(KINDS).sum(), total=pl.len())
    long = counts.with_row_index().unpivot(
        list(KINDS), index=["index", *_ARM, "total"], variable_name="kind", value_name="episodes"
    )
    met = long.filter(pl.col("episodes") > 0).sort("index", maintain_order=True)
    return HEALTH.conform(met.with_columns(share=pl.col("episodes") / pl.col("total"))).collect()


_GROUP = ["split", "condition", "design"]


def summarise_planners(
    plans: pl.LazyFrame, model_calls: pl.LazyFrame, outcomes: pl.DataFrame, planning: Collection[str]
) -> pl.DataFrame:
    """A row for each design that recorded a plan, and each of `planning`, whose node `planner` may always have failed.

    Shares are of episodes, and soundness goes by the first plan. So a failed call counts against its planner, and
    one that plans again gets no more weight.
    """
    written = plans.join(model_calls.select(*KEY, "step", "node", "reply"), on=[*KEY, "step"]).sort("step")
    built_in = pl.LazyFrame({"design": list(planning)}, {"design": pl.String}).with_columns(node=pl.lit("planner"))
    nodes = pl.concat([written.select("design", "node"), built_in]).unique().collect().lazy()
    # The JSON protocol's reply is recorded as it came, and its plan as the lines in it.
    decoded = (pl.col("reply") != pl.col("text")) & pl.col("reply").str.contains(r'^\s*\{\s*"lines"')
    of_episode = written.group_by(KEY).agg(
        plans=pl.len(),
        sound=pl.col("findings").list.len().first() == 0,
        empty=pl.col("steps").list.len().first() == 0,
        constrained=decoded.any(),
    )
    spent = (
        model_calls.join(nodes, on=["design", "node"], how="semi")
        .group_by(_GROUP)
        .agg(pl.col("tokens_in", "tokens_out").sum(), models=pl.col("model").drop_nulls().unique().sort())
    )
    gold, episodes = pl.col("gold_read"), pl.col("episodes")
    found = (
        outcomes.lazy()
        .select(*KEY, "gold_read")
        .join(nodes, on="design", how="semi", maintain_order="left")
        .join(of_episode, on=KEY, how="left", maintain_order="left")
        .with_columns(pl.col("sound", "empty", "constrained").fill_null(False))
        .group_by(_GROUP, maintain_order=True)
        .agg(
            pl.col("plans").sum(),
            pl.col("constrained").any(),
            pl.col("sound", "empty", "gold_read").mean(),
            episodes=pl.len(),
            gold_episodes=gold.count(),
            gold_planned=pl.when(gold.is_not_null()).then(gold & ~pl.col("empty")).mean(),
        )
        .join(spent, on=_GROUP, how="left", maintain_order="left")
        .with_columns((pl.col("tokens_in", "tokens_out") / episodes).name.suffix("_mean"))
    )
    return PLANNERS.conform(found).collect()
