"""What both tasks' grading shares: a reply without its thinking, what the tools showed, and why an answer is wrong."""

import re
from collections.abc import Callable

import polars as pl

from bakeoff.core.records import Records
from bakeoff.core.tables import KEY, SCORES, Table
from bakeoff.tasks.corpus import CITATIONS, EXPOSURE, SHOWN, Shown

_TAG = re.compile(
    r"(?P<opens><(?:\w{1,9}:)?(?:think|thinking|thought)>|\[THINK\]|◁think▷|<\|begin_of_thought\|>"
    r"|<\|channel\|>analysis<\|message\|>)"
    r"|</(?:\w{1,9}:)?(?:think|thinking|thought)>|\[/THINK\]|◁/think▷|<\|end_of_thought\|>"
    r"|<\|channel\|>final<\|message\|>",
    re.IGNORECASE,
)


def without_thinking(reply: str) -> str:
    """A block that is never closed runs to the end. One that is never opened began in the chat template."""
    kept: list[str] = []
    start, thinking = 0, False
    for tag in _TAG.finditer(reply):
        if not thinking:
            if tag["opens"]:
                kept.append(reply[start : tag.start()])
            else:
                kept.clear()
        start, thinking = tag.end(), bool(tag["opens"])
    return "\n".join(part for part in (*kept, "" if thinking else reply[start:]) if part)


_LEVELS = pl.Enum(["none", "snippet", "full"])


def with_exposure(
    records: Records,
    scores: pl.DataFrame,
    citations: pl.DataFrame,
    evidence: pl.DataFrame,
    read_result: Callable[[str, str], list[Shown]],
) -> dict[Table, pl.DataFrame]:
    """`evidence` holds the `question_id, law, article` that an episode should have read."""
    shown = _shown(records.tool_calls, read_result)
    counts = records.episodes.select(*KEY, "tool_calls", "distractor_calls")

    def exposed(articles: pl.DataFrame) -> pl.DataFrame:
        joined = articles.join(shown, on=[*KEY, "law", "article"], how="left", maintain_order="left")
        # Answers recorded elsewhere may come without their tool calls, and then nothing is known.
        unseen = pl.when(pl.col("tool_calls").is_not_null()).then(pl.lit("none"))
        return joined.join(counts, on=KEY, maintain_order="left").with_columns(pl.col("exposure").fill_null(unseen))

    exposure = exposed(counts.select(KEY).join(evidence, on="question_id", maintain_order="left_right"))
    seen = pl.col("exposure") != "none"
    read = exposure.group_by(KEY).agg(gold_read=seen.all(ignore_nulls=False), some_gold_read=seen.any())
    scores = scores.join(counts, on=KEY, validate="1:1", maintain_order="left")
    scores = scores.join(read, on=KEY, how="left", maintain_order="left")
    return {SCORES: scores, SHOWN: shown, EXPOSURE: exposure, CITATIONS: exposed(citations)}


def _shown(calls: pl.LazyFrame, read_result: Callable[[str, str], list[Shown]]) -> pl.DataFrame:
    """The most that each episode saw of each article. It goes by the record, since the model read that."""
    served = calls.filter("ok")
    distinct = served.select("tool", "result").unique().collect(engine="streaming").with_row_index("number")
    articles = pl.DataFrame(
        [(number, *entry) for number, tool, result in distinct.iter_rows() for entry in read_result(tool, result)],
        schema={"number": pl.UInt32, "law": pl.String, "article": pl.String, "exposure": _LEVELS},
        orient="row",
    )
    return (
        served.join(distinct.lazy(), on=["tool", "result"], maintain_order="left")
        .select(*KEY, "number")
        .join(articles.lazy(), on="number", maintain_order="left_right")
        .group_by(*KEY, "law", "article", maintain_order=True)
        .agg(pl.col("exposure").max())
        .collect(engine="streaming")
        .cast({"exposure": pl.String})
    )


def explained(scores: pl.DataFrame, unreadable: str) -> pl.DataFrame:
    """`unreadable` is the `error_kind` of an answer with nothing in it to grade."""
    correct, unread = pl.col("correct"), pl.col("gold_read").eq_missing(False)
    causes = {
        None: correct & ~unread,
        unreadable: ~pl.col("readable") & ~correct,
        "invented": pl.col("invented"),
        "unread": correct,
        "no_tool": pl.col("tool_calls") == 0,
        "tool_misuse": (pl.col("distractor_calls") > 0) & unread,
        "search_partial": unread & pl.col("some_gold_read"),
        "search_miss": unread,
        "answer_miss": pl.col("gold_read"),
        # Nothing says what had to be read.
        "unexplained": pl.col("tool_calls").is_not_null(),
    }
    kind = pl.lit(None, pl.String)
    for name, applies in reversed(causes.items()):
        kind = pl.when(applies).then(pl.lit(name, pl.String)).otherwise(kind)
    grounded = pl.when(pl.col("gold_read").is_not_null()).then(correct & pl.col("gold_read"))
    # A scorer of the user's own may have given any of these itself.
    found = {"grounded": grounded, "error_kind": kind}
    return scores.with_columns(
        pl.col("^(precise)$") & correct,
        **{name: pl.coalesce(f"^({name})$", value) for name, value in found.items()},
    )
