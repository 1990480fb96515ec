"""What a call read from a prompt cache only because the study asks each question several times.

Designs, conditions and repeats often send the very same request, and all but the first find it cached, as no user with
a new question would. The rule: a request is priced, in every episode of its question, as where it was least cached.
"""

from collections.abc import Iterator

import polars as pl

from bakeoff.core.files import hash_value
from bakeoff.core.tables import KEY, KEY_COLUMNS, TEXT
from bakeoff.study.config import BASE
from bakeoff.study.prices import Prices, call_money

_CACHED, _WRITTEN = (pl.col(name).fill_null(0) for name in ("tokens_cached", "tokens_cache_write"))
BILLS_WRITES = (_WRITTEN > 0).any().over("server")
"""Here and below, the column `server` tells the models apart that have a cache each."""


def _hashes(requests: pl.LazyFrame) -> Iterator[tuple[object, ...]]:
    """The key and step of each row, and a hash of its whole request. An episode's rows are together, and in order."""
    episode: list[object] = []
    sent: dict[int | None, list[str]] = {}
    for batch in requests.select(*KEY, "step", "after", "kept", "added").collect_batches(chunk_size=1000):
        for *key, step, after, kept, added in batch.iter_rows():
            if key != episode:
                episode, sent = key, {None: []}
            sent[step] = [*sent[after][:kept], *map(hash_value, added)]
            yield *key, step, hash_value(sent[step])


def with_borrowed(calls: pl.LazyFrame, requests: pl.LazyFrame, in_waves: bool = False) -> pl.LazyFrame:
    """Fills `tokens_borrowed`: those of `tokens_cached` that the same request did not find in another episode.

    In waves the other conditions run last, and must not change the costs that a look has seen.
    """
    if not calls.select((_CACHED > 0).any()).collect().item():
        return calls
    hashes = pl.LazyFrame(list(_hashes(requests)), {**KEY_COLUMNS, "step": pl.Int64, "request": TEXT}, orient="row")
    # The length stands for what the recorded text leaves out, such as images and reasoning.
    same = ["server", "split", "question_id", "request", "tokens_in"]
    calls = calls.join(hashes, on=[*KEY, "step"], how="left", maintain_order="left").with_columns(
        read=_CACHED,
        late=pl.lit(in_waves) & (pl.col("split") == "test") & (pl.col("condition") != BASE),
        # Where writes are told, a call that stored less, for want of a breakpoint, is not what this one read.
        stored=pl.when(BILLS_WRITES).then(_CACHED + _WRITTEN).otherwise("tokens_in"),
        # A design that sends one request five times has four of them cached in production too.
        nth=_CACHED.rank("ordinal").over(*KEY, "server", "request", "tokens_in"),
    )
    seen = calls.select(*same, "nth", "read", "late", "stored").unique()
    least = (
        seen.join(seen, on=[*same, "nth"], suffix="_there")
        .filter(pl.col("stored_there") >= pl.col("read"), pl.col("late") | ~pl.col("late_there"))
        .group_by(*same, "nth", "read", "late")
        .agg(least=pl.min("read_there"))
    )
    return (
        calls.join(least, on=[*same, "nth", "read", "late"], how="left", maintain_order="left")
        .with_columns(tokens_borrowed=pl.col("tokens_cached") - pl.col("least"))
        .drop("request", "read", "late", "stored", "nth", "least")
    )


def money_alone(prices: Prices | None, in_dollars: bool) -> pl.Expr:
    """What was paid, and what the borrowed tokens saved. Only prices tell that, so a charge alone then gives null.

    The column `bills_writes` holds BILLS_WRITES.
    """
    paid, borrowed = call_money(prices, in_dollars), pl.col("tokens_borrowed").fill_null(0)
    saved = call_money(prices, False, borrowed, pl.col("bills_writes")) - call_money(prices, False)
    return pl.when(borrowed > 0).then(paid + saved).otherwise(paid)
