"""The kinds of mishap that a reader must know of before trusting a score."""

IGNORED = "ignored_setting"
"""As a finding, it is followed by a colon and the setting's name."""

KINDS = (
    "replay_mismatch",
    "unmetered",
    "doubtful_failure",
    IGNORED,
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

SPOILING = (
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
VOIDING = ("missing", "fallback")
"""The design did not run as it was meant to, so the episode might as well have been wrong."""

TOLERATED = 0.05
_AT_ONCE = ("replay_mismatch", "unmetered", "doubtful_failure", "design_error")


def is_alarming(kind: str, share: float) -> bool:
    return kind in _AT_ONCE or share > TOLERATED
