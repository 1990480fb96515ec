"""The kinds of mishap that a reader must know of before trusting a score, and which of them each episode met."""

from collections.abc import Collection

import polars as pl

IGNORED = "ignored_setting"
"""As a finding, it is followed by a colon and the setting's name."""
CONDITION_MISSED = "condition_missed"
"""A condition's `tool_failure` or `extra_tools` did not reach all of the design's tools."""
NOT_APPLIED = "not_applied"
"""The verdict on such a condition's effect, unless one has shown all the same."""
OWN_CAP = "own_output_cap"
"""The finding that a reply was cut at a cap which the agent itself had set. That is no mishap."""

KINDS = (
    "replay_mismatch",
    "unmetered",
    "doubtful_failure",
    IGNORED,
    CONDITION_MISSED,
    "design_error",
    "unclear_answer",
    "missing",
    "call_as_text",
    "unused_tools",
    "default_limit",
    "cut_short",
    "no_extraction",
    "fallback",
    "faulty_plan",
    "no_answer",
    "open_question",
    "unclear_approval",
    "step_limit",
    "timeout",
    "budget_exhausted",
    "context_overflow",
    "model_error",
    "user_cut_short",
    "user_turns_exhausted",
    "tokens_estimated",
)
"""In the order in which they are told."""

FAILURES = {
    **dict.fromkeys(["budget_exhausted", "context_overflow"], "token_excess"),
    **dict.fromkeys(["no_answer", "model_error", "step_limit", "timeout", "design_error"], "not_answered"),
}
"""Each status but `answered`, with its `error_kind`. Such an episode is wrong, whatever state it left."""

MAY_COST_A_RIGHT_ANSWER = (
    "doubtful_failure",
    "design_error",
    "unclear_answer",
    "missing",
    "call_as_text",
    "default_limit",
    "cut_short",
    "no_extraction",
    "fallback",
    "unclear_approval",
    "user_cut_short",
)
"""The set-up's doing: a wrong episode with one of these might have been right."""
DID_NOT_RUN_AS_DESIGNED = ("missing", "fallback")
"""The design did not run as it was meant to, so the episode might as well have been wrong."""

TOLERATED = 0.05
_NEVER_TOLERATED = ("replay_mismatch", "unmetered", "doubtful_failure", "design_error")


def is_alarming(kind: str, share: float) -> bool:
    return kind in _NEVER_TOLERATED or share > TOLERATED


_ARM = ["split", "condition", "design"]


def mishap_flags(outcomes: pl.LazyFrame, floors: Collection[str]) -> dict[str, pl.Expr]:
    recorded = pl.col("mishaps").str.split(" ").list
    flags = {
        kind: recorded.contains(kind) | (pl.col("status") == kind) | (pl.col("error_kind") == kind) for kind in KINDS
    }
    return flags | {"unmetered": flags["unmetered"] | _unmetered(outcomes, floors)}


def _unmetered(outcomes: pl.LazyFrame, floors: Collection[str]) -> pl.Expr:
    """An answer with no model call. A table without `model_calls` shows that by no tokens, where others have some.

    Without `status`, a wrong row that used nothing may be a crash, so it counts only if all of its design's are so.
    """
    tokens, calls = pl.col("tokens"), pl.col("model_calls")
    idle = pl.coalesce(calls == 0, (tokens == 0) & bool(outcomes.select(tokens.sum()).collect().item()))
    paid = ((tokens > 0) | (pl.col("money") > 0)).fill_null(False)
    answered = pl.col("status").eq_missing("answered") | (pl.col("correct").cast(pl.Float64) == 1)
    answered |= pl.col("status").is_null() & idle.all().over(_ARM)
    return idle & ~paid & answered & ~pl.col("design").is_in(list(floors))
