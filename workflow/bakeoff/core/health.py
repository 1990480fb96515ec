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
    "cut_short",
    "no_extraction",
    "fallback",
    "faulty_plan",
    "no_answer",
    "open_question",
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

SPOILING = (
    "doubtful_failure",
    "design_error",
    "unclear_answer",
    "missing",
    "cut_short",
    "no_extraction",
    "fallback",
    "user_cut_short",
)
"""The set-up's doing: a wrong episode with one of these might have been right."""
VOIDING = ("missing", "fallback")
"""The design did not run as it was meant to, so the episode might as well have been wrong."""

TOLERATED = 0.05
_AT_ONCE = ("replay_mismatch", "unmetered", "doubtful_failure", "design_error")


def is_alarming(kind: str, share: float) -> bool:
    return kind in _AT_ONCE or share > TOLERATED
