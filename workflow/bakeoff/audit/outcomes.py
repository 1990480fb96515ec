"""The scores beside the costs and labels of each episode: all that the analysis reads."""

import polars as pl

from bakeoff.audit.health import with_mishaps
from bakeoff.audit.money import with_episode_money
from bakeoff.core.errors import BakeoffError
from bakeoff.core.metrics import GOLD_READ, METRICS, further_numbers
from bakeoff.core.tables import KEY, OUTCOMES, QUESTIONS, REQUESTS, SCORES, Table
from bakeoff.study.analysis_plan import AnalysisPlan
from bakeoff.study.folder import Study
from bakeoff.study.plan_check import check_names
from bakeoff.study.preregistration import FILE


def outcomes_of(
    study: Study,
    plan: AnalysisPlan,
    episodes: pl.DataFrame,
    scores: pl.DataFrame,
    calls: pl.LazyFrame,
    replay: pl.LazyFrame,
    requests: pl.LazyFrame | None = None,
) -> tuple[Table, pl.DataFrame]:
    """Refuses a plan that names a metric which the scores do not give for every episode."""
    if taken := next((name for name in ("money", "mishaps", "stopping") if name in scores.columns), None):
        raise BakeoffError(f'the scorer returns "{taken}", which bakeoff itself records; give yours another name')
    known = {*OUTCOMES.columns, *SCORES.columns, *study.extended.score_columns}
    further = {name: kind for name, kind in scores.schema.items() if name not in known}
    is_share = (scores["score"] != scores["correct"].cast(pl.Float64)).any()
    if is_share or "score" in (plan.metric, *(check.measure for check in plan.checks)):
        further = {"score": SCORES.columns["score"], **further}
    table = OUTCOMES.plus(further)
    labels = study.table(QUESTIONS).select("question_id", "type", "language")
    requests = REQUESTS.from_rows([]).lazy() if requests is None else requests
    episodes = with_episode_money(study, with_mishaps(study, episodes, calls, requests, replay), calls)
    # A scorer may have an `error` of its own.
    joined = (
        episodes.drop("error", strict=False)
        .join(scores, on=KEY, validate="1:1", maintain_order="left")
        .join(labels, on="question_id", maintain_order="left")
    )
    outcomes = table.conform(table.filled(joined.lazy())).collect()

    shares = [name for name, is_metric in further_numbers(outcomes).items() if is_metric]
    if plan.metric in further and plan.metric not in shares:
        raise BakeoffError(f'{FILE}: the metric must be a share from 0 to 1, and "{plan.metric}" is not')
    given = [name for name in (*METRICS, GOLD_READ, *shares) if outcomes[name].count()]
    check_names(plan, list(dict.fromkeys([*given, "score"])), list(further), "these scores")
    if lacking := outcomes.filter(pl.col(plan.metric).is_null())["question_id"].to_list():
        raise BakeoffError(
            f'{FILE}: the metric "{plan.metric}" has no value for {len(lacking)} episodes (first: question '
            f'"{lacking[0]}"), so designs cannot be compared on it'
        )
    return table, outcomes
