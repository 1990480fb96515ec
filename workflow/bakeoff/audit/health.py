"""The mishaps of each episode that only its records show. analysis/health.py adds those that its outcome shows."""

import polars as pl

from bakeoff.core.health import IGNORED
from bakeoff.core.tables import KEY

# The runtime's findings, each of which is a kind by itself.
_OF_THE_RUNTIME = [
    "doubtful_failure",
    "unmetered",
    IGNORED,
    "unclear_answer",
    "open_question",
    "user_cut_short",
    "user_turns_exhausted",
]
# A plan that was read, and ran without some of its steps. Any other finding of a design is a fallback.
_OF_A_PLAN = ["plan_too_long", "duplicate_variable", "unknown_tool", "undefined_variable", "cycle", "forward_variable"]


def with_mishaps(episodes: pl.DataFrame, model_calls: pl.LazyFrame, replay: pl.LazyFrame) -> pl.DataFrame:
    """Adds `mishaps`: the kinds, with spaces between them, or null where there is none."""
    cut = pl.col("cut_short").fill_null(False)
    calls = model_calls.group_by(KEY).agg(cuts=cut.sum(), last_cut=cut.sort_by("step").last())
    differing = replay.filter(~pl.col("matches")).select(KEY).unique().with_columns(differs=True)
    joined = episodes.lazy()
    for part in (calls, differing):
        joined = joined.join(part, on=KEY, how="left", maintain_order="left")

    # The reply with which the budget ran out was cut by the budget, and a higher `max_output` would not help it.
    by_budget = (pl.col("status") == "budget_exhausted") & pl.col("last_cut")
    findings = pl.col("findings").list.eval(pl.element().str.replace(f"^{IGNORED}:.*", IGNORED)).list
    happened = {
        "replay_mismatch": pl.col("differs"),
        "cut_short": pl.col("cuts") > by_budget.cast(pl.UInt32),
        "fallback": findings.eval(~pl.element().is_in([*_OF_THE_RUNTIME, *_OF_A_PLAN])).list.any(),
        "faulty_plan": findings.eval(pl.element().is_in(_OF_A_PLAN)).list.any(),
        **{kind: findings.contains(kind) for kind in _OF_THE_RUNTIME},
        "tokens_estimated": pl.col("tokens_estimated"),
    }
    named = [pl.when(found).then(pl.lit(kind)) for kind, found in happened.items()]
    mishaps = pl.concat_str(named, separator=" ", ignore_nulls=True).replace("", None)
    return joined.select(*episodes.columns, mishaps=mishaps).collect()
