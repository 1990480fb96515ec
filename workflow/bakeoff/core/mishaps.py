"""Which kinds of mishap each episode met, from its row of the outcomes."""

from collections.abc import Collection

import polars as pl

from bakeoff.core.health import KINDS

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
    answered = pl.col("status").eq_missing("answered") | pl.col("correct")
    answered |= pl.col("status").is_null() & idle.all().over(_ARM)
    return idle & ~paid & answered & ~pl.col("design").is_in(list(floors))
