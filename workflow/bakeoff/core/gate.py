"""The gate's outcomes, and its limit on what may be missing."""

PASSED, FAILED, UNDECIDED = "passed", "failed", "undecided"
EXIT_CODES = {PASSED: 0, FAILED: 3, UNDECIDED: 4}
UNGATED = "ungated"
"""Of a design alone: the baseline has none of its name."""

MOST_MISSING = 0.2
"""Of a design's episodes. Past this, questions that only one side has could water a plain loss down into a pass."""
