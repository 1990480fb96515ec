"""Whether each preregistered hypothesis held. But for the checks that read verdicts, they describe and do not test."""

import operator
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from math import isclose
from typing import Any

import polars as pl

from bakeoff.analysis.panel import Panel
from bakeoff.core.metrics import DUST
from bakeoff.study.analysis_plan import BOUNDS, FEWEST_LABELLED, AnalysisPlan, Check

Finding = tuple[bool | None, str]

_COMPARE = dict(zip(BOUNDS, (operator.lt, operator.le, operator.gt, operator.ge), strict=True))


class _Undecidable(Exception):
    """The data lack what a check speaks of."""


def evaluate(
    plan: AnalysisPlan,
    outcomes: pl.DataFrame,
    pairs: pl.DataFrame,
    floors: frozenset[str],
    panels: Mapping[str, Panel],
    most_items: int = 0,
) -> Iterator[dict[str, Any]]:
    """`held` is false if any check fails, else null if any cannot be decided. `pairs` has every metric.

    `most_items` is the full size of a study in waves. A pair that stopped short of it with no verdict refutes nothing.
    `panels` are the test split's, by condition.
    """
    outcomes, pairs = outcomes.filter(split="test"), pairs.filter(split="test")
    pairs = pairs.with_columns(cut_off=(pl.col("verdict") == "inconclusive") & (pl.col("items") < most_items))
    for hypothesis in plan.hypotheses if outcomes.height else ():
        findings = [_try(check, outcomes, pairs, floors, panels.get(check.condition)) for check in hypothesis.all]
        results = [held for held, _ in findings]
        yield {
            "name": hypothesis.name,
            "claim": hypothesis.claim,
            "held": False if False in results else None if None in results else True,
            "evidence": [evidence for _, evidence in findings],
        }


def _try(
    check: Check, outcomes: pl.DataFrame, pairs: pl.DataFrame, floors: frozenset[str], panel: Panel | None
) -> Finding:
    outcomes = outcomes.filter(condition=check.condition)
    everyone = [name for name in outcomes["design"].unique(maintain_order=True) if name not in floors]
    designs = check.designs or everyone
    correction = panel.correction(check.measure) if panel else None
    weight, basis = (
        (correction.weight, f" (corrected by {correction.items:,} labelled items)") if correction else (None, "")
    )
    if panel and panel.labelled(check.measure) == 0:
        basis = " (by the judge alone)"
    try:
        if correction and not correction.is_enough:
            raise _Undecidable(f"fewer than {FEWEST_LABELLED} items are labelled")
        if check.reads_verdicts:
            held, evidence = _verdicts(check, pairs.filter(condition=check.condition, metric=check.measure), designs)
        else:
            held, evidence = (_by_group if check.by else _by_design)(check, outcomes, designs, weight)
    except _Undecidable as lack:
        return None, f"cannot be decided: {lack}"
    return held, evidence + basis


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _listed(means: dict[str, float]) -> str:
    return ", ".join(f"{name} {_number(value)}" for name, value in means.items())


def _within(check: Check, value: float) -> bool:
    # Rounded, or 0.7 - 0.6 would be below 0.1.
    bounds = {name: bound for name in BOUNDS if (bound := getattr(check, name)) is not None}
    return all(_COMPARE[name](round(value, 10), bound) for name, bound in bounds.items())


def _means(
    check: Check, outcomes: pl.DataFrame, by: str, needed: Sequence[str], weight: float | None
) -> dict[str, float]:
    """`weight` is the judge's, where labels correct the measure."""
    for column in (check.measure, by, *check.where):
        if column not in outcomes.columns or outcomes[column].is_null().all():
            raise _Undecidable(f"the data have no column {column}")
    for column, wanted in check.where.items():
        outcomes = outcomes.filter(
            pl.col(column).cast(pl.String) == (str(wanted).lower() if isinstance(wanted, bool) else wanted)
        )
    score, label = pl.col("score"), pl.col("label")
    of_questions = outcomes.drop_nulls([check.measure, by]).group_by(
        pl.col(by).alias("group"), "question_id", maintain_order=True
    )
    questions = of_questions.agg(score=pl.col(check.measure).cast(pl.Float64).mean(), label=pl.mean("human"))
    value = score.mean()
    if weight is not None:
        value = (label.mean() + weight * (value - score.filter(label.is_not_null()).mean())).clip(0, 1)
    groups = questions.group_by(pl.col("group").cast(pl.String), maintain_order=True)
    means = dict(groups.agg(value.round(10).alias("value")).rows())
    if unlabelled := [name for name, mean in means.items() if mean is None]:
        raise _Undecidable(f"no such episode of {unlabelled[0]} is labelled")
    if missing := [name for name in needed if name not in means] or ([] if means else ["any design"]):
        raise _Undecidable(f"no such episode of {missing[0]}")
    return means


def _is_below(low: float, high: float) -> bool:
    return low < high and not isclose(low, high, rel_tol=DUST)


def _is_extreme(check: Check, means: dict[str, float]) -> bool:
    """A tie is not a win."""
    name, sign = (check.highest, 1) if check.highest else (check.lowest or "", -1)
    if len(means) < 2:
        raise _Undecidable(f"there is nothing to set {name} against")
    return all(_is_below(sign * value, sign * means[name]) for other, value in means.items() if other != name)


def _shared_items(outcomes: pl.DataFrame) -> tuple[pl.DataFrame, str]:
    """In waves, designs stop after unlike numbers of items."""
    shared = outcomes.filter(pl.col("design").n_unique().over("item_id") == outcomes["design"].n_unique())
    scope = f", on the {shared['item_id'].n_unique():,} items that all of these ran"
    return shared, scope if shared.height < outcomes.height else ""


def _by_design(check: Check, outcomes: pl.DataFrame, designs: list[str], weight: float | None) -> Finding:
    extreme = check.highest or check.lowest
    names = list(
        check.order or check.difference or check.ratio or dict.fromkeys([*designs, *([extreme] if extreme else [])])
    )
    outcomes, scope = outcomes.filter(pl.col("design").is_in(names)), ""
    if check.order or extreme or check.spread or check.difference or check.ratio:
        outcomes, scope = _shared_items(outcomes)
    means = _means(check, outcomes, "design", names, weight)
    values = [means[name] for name in names]
    where = "".join(f", {column} {str(value).lower()}" for column, value in check.where.items())
    evidence = f"{check.measure}{where}{scope}: {_listed({name: means[name] for name in names})}"
    if check.order:
        return all(_is_below(low, high) for low, high in pairwise(values)), evidence
    if extreme:
        return _is_extreme(check, means), evidence
    if check.spread:
        form, value = "spread", max(values) - min(values)
    elif check.difference:
        form, value = "difference", values[0] - values[1]
    elif check.ratio:
        if not values[1]:
            raise _Undecidable(f"{check.measure} of {names[1]} is zero")
        form, value = "ratio", values[0] / values[1]
    else:
        return all(_within(check, value) for value in values), evidence
    return _within(check, value), f"{evidence}; {form} {_number(value)}"


def _by_group(check: Check, outcomes: pl.DataFrame, designs: list[str], weight: float | None) -> Finding:
    needed = [check.highest or check.lowest or ""]
    means = {
        design: _means(check, outcomes.filter(design=design), check.by or "", needed, weight) for design in designs
    }
    if not means:
        raise _Undecidable("no such episode")
    evidence = "; ".join(f"{design}: {_listed(groups)}" for design, groups in means.items())
    return all(_is_extreme(check, groups) for groups in means.values()), f"{check.measure} by {check.by}. {evidence}"


def _verdicts(check: Check, pairs: pl.DataFrame, designs: list[str]) -> Finding:
    named = check.better or check.equivalent
    pairs = pairs.filter(pl.all_horizontal(pl.col("design_a", "design_b").is_in(list(named or designs))))
    if pairs.is_empty():
        raise _Undecidable(f"no such pair was compared on {check.measure}")
    if pairs["verdict"].has_nulls():
        raise _Undecidable(f"in waves, only the plan's metric gets verdicts, and {check.measure} gets none")
    cut_off = int(pairs["cut_off"].sum())
    if not named:
        count = int(pairs["verdict"].is_in(["a_better", "b_better"]).sum())
        evidence = f"{count} of {pairs.height} pairs differ significantly"
        if len({_within(check, count + more) for more in range(cut_off + 1)}) > 1:
            raise _Undecidable(f"{evidence}, and {cut_off} stopped early with no verdict")
        return _within(check, count), evidence
    if cut_off:
        raise _Undecidable(f"{' and '.join(named)} stopped after {pairs['items'][0]:,} shared items with no verdict")
    a, b, verdict = pairs.select("design_a", "design_b", "verdict").row(0)
    outcome = {"a_better": f"{a} better", "b_better": f"{b} better"}.get(verdict, verdict)
    return outcome == (f"{named[0]} better" if check.better else "equivalent"), f"{a} and {b}: {outcome}"
