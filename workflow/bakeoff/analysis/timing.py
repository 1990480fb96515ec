"""Whether two designs' times can be set side by side.

Within one run the designs take turns, under the same slots, and one at a time if the plan minds time. Between runs
the server's load may be anything.
"""

from collections.abc import Iterable

import polars as pl

_EPISODE = ["split", "condition", "question_id", "repeat"]
_MOST_APART = 0.1
"""A run that is stopped and resumed leaves a few episodes on either side."""


def minds_time(cost: str | None, requirements: Iterable[str]) -> bool:
    """Whether seconds have a part in the pick."""
    return cost == "seconds" or any(name.startswith("seconds") for name in requirements)


def timed_apart(a: pl.DataFrame, b: pl.DataFrame) -> bool:
    """Whether over a tenth of the episodes that two designs' outcomes share were timed in different runs."""
    if "timed_in" not in a.columns or "timed_in" not in b.columns:
        return False
    shared = a.join(b, on=[name for name in _EPISODE if name in a.columns], suffix="_b")
    return shared["timed_in"].ne_missing(shared["timed_in_b"]).sum() > _MOST_APART * shared.height
