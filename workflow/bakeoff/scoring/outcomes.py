"""From the gathered records to the outcomes: each episode's scores beside its costs, mishaps and labels.

The money of its calls is added up, and the mishaps that only the records show are named. `outcomes_of` joins these to
the scores, which gives all that the analysis reads.
"""

from collections.abc import Collection
from itertools import product

import polars as pl

from bakeoff.core.errors import BakeoffError
from bakeoff.core.health import CONDITION_MISSED, IGNORED, OWN_CAP
from bakeoff.core.metrics import GOLD_READ, METRICS, further_numbers
from bakeoff.core.tables import KEY, MODEL_CALLS, OUTCOMES, QUESTIONS, REQUESTS, SCORES, SERVED_AS, SEVERAL, Table
from bakeoff.scoring.gathering import ARM
from bakeoff.study.analysis_plan import AnalysisPlan
from bakeoff.study.designs import BUILT_IN, WITHOUT_TOOLS
from bakeoff.study.folder import Study, labels
from bakeoff.study.preregistration import FILE, check_names
from bakeoff.study.tools import offered_names


def _configured_models(study: Study) -> pl.LazyFrame:
    """What each `model` of the calls stands for. One name on two servers is two models, and the second is numbered."""
    config, rows = study.config, []
    places: dict[str, dict[object, int]] = {}
    for condition, design in product(config.condition_names, config.designs):
        models = config.models_of(condition, design, with_named=True)
        names = labels(study, models)
        for one in models.all:
            alike = places.setdefault(name := study.model_name(one.model), {})
            number = alike.setdefault((one.model.url, one.model.name), len(alike) + 1)
            rows.append((condition, design.name, names[one.key], name if number == 1 else f"{name} ({number})"))
    return pl.LazyFrame(rows, ["condition", "design", "model", "configured"], orient="row")


def _with_episode_money(study: Study, episodes: pl.DataFrame, calls: pl.LazyFrame) -> pl.DataFrame:
    """Adds `money` and the models. One call without a price leaves the money unknown, and no call adds up to 0."""
    money = pl.col("money")
    # Rounded, since the order of a sum depends on how the file was read.
    total = pl.when(money.null_count() == 0).then(money.sum().round_sig_figs(12))
    # Without the role that `labels` adds to a name which a design has twice.
    models = pl.col("model").drop_nulls().str.replace(r" \([^()]*\)$", "").unique().sort()
    named = models.str.join(SEVERAL).replace("", None)
    served = pl.concat_str("configured", "served_model", separator=SERVED_AS).drop_nulls().unique().sort()
    bills = (
        MODEL_CALLS.filled(calls)
        .join(_configured_models(study), on=["condition", "design", "model"], how="left", maintain_order="left")
        .group_by(KEY)
        .agg(money=total, model=named, served_model=served.str.join(SEVERAL).replace("", None), called=True)
        .collect()
    )
    priced = [name for name in study.config.condition_names if study.config.main(name).prices]
    has_prices = pl.col("condition").is_in(priced) | (money.count().over("condition") > 0)
    free = pl.col("called").is_null() & has_prices
    joined = episodes.join(bills, on=KEY, how="left", maintain_order="left")
    return joined.with_columns(money=pl.when(free).then(0.0).otherwise(money)).drop("called")


def without_partial_money(outcomes: pl.DataFrame, unpriced: Collection[str] = ()) -> pl.DataFrame:
    """For the analysis. The episodes that called no unpriced model are the cheap ones, so their mean would be low.

    In waves a later episode must not change an earlier look, so `unpriced` names the designs that may yet call one.
    """
    whole = (pl.col("money").null_count().over(ARM) == 0) & ~pl.col("design").is_in(list(unpriced))
    return outcomes.with_columns(money=pl.when(whole).then("money"))


# The runtime's findings, each of which is a kind by itself.
_OF_THE_RUNTIME = [
    "doubtful_failure",
    "unmetered",
    IGNORED,
    "unclear_answer",
    "open_question",
    "unclear_approval",
    "user_cut_short",
    "user_turns_exhausted",
]
_NO_FAILURE, _NO_EXTRA_TOOLS = f"{IGNORED}: tool_failure", f"{IGNORED}: extra_tools"
# A plan that was read, and ran without some of its steps. Any other finding of a design is a fallback.
_OF_A_PLAN = ["plan_too_long", "duplicate_variable", "unknown_tool", "undefined_variable", "cycle", "forward_variable"]

# How the model families write a call, where the server does not take it out of the reply.
_WRITTEN_CALL = "|".join(
    [
        r"<\|?tool_calls?\|?>|<｜tool▁call|\[TOOL_CALLS\]|<\|python_tag\|>|<function[= _]|```tool_(?:code|call)",
        r"""\{\s*["'](?:name|tool|function)["']:\s*["'][\w.-]+["'],\s*["'](?:arguments|parameters|args)["']:""",
        r"""\{\s*["']arguments["']:\s*\{.*\},\s*["']name["']:""",
        r"(?m:^Action: *\w+(?:[\[(]|\s+Action Input:))",
        r"^\s*\[?\w+\(\w+=.*\)\]?\s*$",
    ]
)
# A design that calls a tool in no more than this share of its episodes hardly uses them.
_HARDLY_EVER = 0.2


def _has_tools(study: Study, requests: pl.LazyFrame) -> pl.Expr:
    """A user's design is handed the study's tools whether it wants them or not, so there the requests decide."""
    built_in = [
        design.name
        for design in study.config.designs
        if design.use in BUILT_IN and design.use not in WITHOUT_TOOLS
        if offered_names(study, design) or (study.has_environment and design.tools is None)
    ]
    # Without the environment's tools, an agent as shipped can change nothing that is scored.
    acting = [one.name for one in study.config.designs if one.as_shipped and study.has_environment and one.tools != []]
    first = pl.col("added").list.first().struct
    offers = (first.field("role") == "tools") & first.field("text").str.contains(r'^\{|"tool": \{"const"')
    own = requests.filter(offers).select("design").unique().collect(engine="streaming")["design"]
    return pl.col("design").is_in([*built_in, *acting, *own])


def _met_a_default_limit(study: Study) -> pl.Expr:
    config, status = study.config, pl.col("status")
    met = [(status == "timeout") & ("episode_timeout" not in config.model_fields_set)]
    for condition in config.condition_names:
        budget, here = config.under(condition).budget, pl.col("condition") == condition
        spent = pl.when(pl.col("model_calls") >= budget.calls).then(pl.lit("calls")).otherwise(pl.lit("tokens"))
        met.append(here & (status == "budget_exhausted") & ~spent.is_in(list(budget.model_fields_set)))
        unset = [
            design.name
            for design in config.designs
            if any(
                "context" not in one.model.model_fields_set for one in config.models_of(condition, design, False).all
            )
        ]
        met.append(here & (status == "context_overflow") & pl.col("design").is_in(unset))
    return pl.any_horizontal(met)


def _missed_the_condition(study: Study, shipped: pl.Expr) -> pl.Expr:
    """That one episode met none of the task's tools may be the question's doing, so there all must agree."""
    findings = pl.col("findings").fill_null([]).list
    failing = [name for name, condition in study.config.conditions.items() if condition.tool_failure]
    unseen = shipped & pl.col("condition").is_in(failing) & (pl.col("tool_calls") == 0).all().over(ARM)
    return findings.contains(_NO_FAILURE) | unseen | findings.contains(_NO_EXTRA_TOOLS).all().over(ARM)


def with_mishaps(
    study: Study, episodes: pl.DataFrame, model_calls: pl.LazyFrame, requests: pl.LazyFrame, replay: pl.LazyFrame
) -> pl.DataFrame:
    """Adds `mishaps`: the kinds, with spaces between them, or null where there is none."""
    cut, asks = pl.col("cut_short").fill_null(False), pl.col("requested_tools").is_not_null()
    calls = model_calls.group_by(KEY).agg(
        cuts=cut.sum(),
        last_cut=cut.sort_by("step").last(),
        asked_for=pl.col("requested_tools").str.count_matches(r'\{"name": ').sum(),
        written=(pl.col("reply").str.contains(_WRITTEN_CALL) & ~asks & pl.col("failure").is_null()).sum(),
    )
    differing = replay.filter(~pl.col("matches")).select(KEY).unique().with_columns(differs=True)
    joined = episodes.lazy()
    for part in (calls, differing):
        joined = joined.join(part, on=KEY, how="left", maintain_order="left")

    # The reply with which the budget ran out was cut by the budget, and a higher `max_output` would not help it.
    by_budget = (pl.col("status") == "budget_exhausted") & pl.col("last_cut")
    of_the_design = pl.element().filter(~pl.element().is_in([_NO_FAILURE, _NO_EXTRA_TOOLS]))
    findings = pl.col("findings").list.eval(of_the_design.str.replace(f"^{IGNORED}:.*", IGNORED)).list
    shipped = pl.col("design").is_in([design.name for design in study.config.designs if design.as_shipped])
    has_tools, used = _has_tools(study, requests), pl.col("tool_calls") + pl.col("asked_for").fill_null(0) > 0
    happened = {
        "replay_mismatch": pl.col("differs"),
        # A design may read such calls by itself, and then it runs more tools than the server saw it ask for.
        "call_as_text": has_tools & (pl.col("written") > 0) & (pl.col("tool_calls") <= pl.col("asked_for")),
        "unused_tools": has_tools & ~used & (used.mean().over(ARM) <= _HARDLY_EVER),
        "default_limit": _met_a_default_limit(study),
        CONDITION_MISSED: _missed_the_condition(study, shipped),
        "cut_short": pl.col("cuts") > by_budget.cast(pl.UInt32) + findings.count_matches(OWN_CAP).fill_null(0),
        "fallback": findings.eval(~pl.element().is_in([*_OF_THE_RUNTIME, *_OF_A_PLAN, OWN_CAP])).list.any(),
        "faulty_plan": findings.eval(pl.element().is_in(_OF_A_PLAN)).list.any(),
        **{kind: findings.contains(kind) for kind in _OF_THE_RUNTIME},
        "tokens_estimated": pl.col("tokens_estimated"),
    }
    # A client that goes round the endpoint has no real key, and so fails where another design would answer.
    happened["unmetered"] |= shipped & (pl.col("model_calls") == 0).all().over(ARM)
    named = [pl.when(found).then(pl.lit(kind)) for kind, found in happened.items()]
    mishaps = pl.concat_str(named, separator=" ", ignore_nulls=True).replace("", None)
    return joined.select(*episodes.columns, mishaps=mishaps).collect()


def outcomes_of(
    study: Study,
    plan: AnalysisPlan,
    episodes: pl.DataFrame,
    scores: pl.DataFrame,
    calls: pl.LazyFrame,
    replay: pl.LazyFrame,
    requests: pl.LazyFrame | None = None,
) -> tuple[Table, pl.DataFrame]:
    """Refuses a plan that names a metric which some scored episode lacks. An episode with no score is `missing`."""
    recorded = ("money", "mishaps", "stopping", "served_model", "human", "timed_in")
    if taken := next((name for name in recorded if name in scores.columns), None):
        raise BakeoffError(f'the scorer returns "{taken}", which bakeoff itself records; give yours another name')
    known = {*OUTCOMES.columns, *SCORES.columns, *study.extended.own_tables.score_columns}
    further = {name: kind for name, kind in scores.schema.items() if name not in known}
    is_share = (scores["score"] != scores["correct"].cast(pl.Float64)).any()
    if is_share or "score" in (plan.metric, *(check.measure for check in plan.checks)):
        further = {"score": SCORES.columns["score"], **further}
    table = OUTCOMES.plus(further)
    kinds = study.table(QUESTIONS).select("question_id", "type", "language")
    requests = REQUESTS.from_rows([]).lazy() if requests is None else requests
    episodes = _with_episode_money(study, with_mishaps(study, episodes, calls, requests, replay), calls)
    # A scorer may have an `error` of its own.
    joined = (
        episodes.drop("error", strict=False)
        .join(scores, on=KEY, validate="1:1", maintain_order="left")
        .join(kinds, on="question_id", maintain_order="left")
    )
    outcomes = table.conform(table.filled(joined.lazy())).collect()
    is_missing = pl.lit(not plan.in_waves) & pl.col("correct").is_null()
    if plan.metric in outcomes.columns:
        is_missing &= pl.col(plan.metric).is_null()
    told = pl.concat_str("mishaps", pl.lit("missing"), separator=" ", ignore_nulls=True)
    outcomes = outcomes.with_columns(mishaps=pl.when(is_missing).then(told).otherwise("mishaps"))

    shares = [name for name, is_metric in further_numbers(outcomes).items() if is_metric]
    if plan.metric in further and plan.metric not in shares:
        raise BakeoffError(f'{FILE}: the metric must be a share from 0 to 1, and "{plan.metric}" is not')
    given = [name for name in (*METRICS, GOLD_READ, *shares) if outcomes[name].count()]
    check_names(plan, list(dict.fromkeys(["correct", *given, "score"])), list(further), "these scores")
    if lacking := outcomes.filter(pl.col(plan.metric).is_null() & ~is_missing)["question_id"].to_list():
        raise BakeoffError(
            f'{FILE}: the metric "{plan.metric}" has no value for {len(lacking)} episodes (first: question '
            f'"{lacking[0]}"), so designs cannot be compared on it'
        )
    return table, outcomes
