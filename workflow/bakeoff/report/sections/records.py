"""What the records say of how far the scores can be trusted."""

import polars as pl

from bakeoff.core import tables
from bakeoff.core.tables import KEY, Row
from bakeoff.report import wording as say
from bakeoff.report.blocks import DESIGN, Columns, Section, cell, places, tabulate, text
from bakeoff.report.results import ResultsFolder

_LISTED = 50
_LONGEST = 2000
_GROUP = ["split", "condition", "design"]
_EPISODE: Columns = {"Episode": lambda row: " / ".join(str(row[name]) for name in KEY)}


def support(results: ResultsFolder) -> tuple[dict[str, float], str]:
    """For each design, the share of its scored correct answers that are unsupported; and the footnote for that."""
    scores = results.scan(tables.SCORES).filter("correct", **results.headline)
    scored = scores.select("design", "gold_support").collect()
    if scored["gold_support"].is_null().all():
        return {}, ""
    # Importing the statutes task takes time that other reports need not spend.
    from bakeoff.tasks.statutes.support.measured import CAVEAT, THRESHOLD

    shares = scored.drop_nulls().group_by("design").agg((pl.col("gold_support") < THRESHOLD).mean())
    footnote = (
        f"*Unsupported: correct answers whose account of a gold article has support under {THRESHOLD:g}, of those "
        f"that could be scored ({scored['gold_support'].count():,} of {scored.height:,}). {CAVEAT}"
    )
    return dict(shares.rows()), footnote


def _count(frame: pl.LazyFrame, *by: str, **counts: pl.Expr) -> list[Row]:
    sums = {name: happened.sum() for name, happened in counts.items()}
    return frame.group_by(*_GROUP, *by, maintain_order=True).agg(**sums, n=pl.len()).collect().to_dicts()


def mishaps(results: ResultsFolder) -> Section:
    episodes, where = results.scan(tables.EPISODES), {**places(results.groups), **DESIGN}
    counted: list[tuple[pl.LazyFrame, dict[str, pl.Expr]]] = [
        (
            results.outcomes,
            {
                "Out of budget": pl.col("status") == "budget_exhausted",
                "Context overflow": pl.col("status") == "context_overflow",
                "Model error": pl.col("status") == "model_error",
                "No answer": pl.col("status") == "no_answer",
                "Failed extractions": pl.col("error_kind") == "no_extraction",
            },
        ),
        (
            episodes,
            {
                "With a finding": pl.col("findings").list.len() > 0,
                "Tokens estimated": pl.col("tokens_estimated"),
                "Distractor calls": pl.col("distractor_calls"),
            },
        ),
        (results.scan(tables.TOOL_CALLS), {"Injected failures": pl.col("origin") == "failure"}),
        (results.scan(tables.SCORES), {"With an unsupported quotation": pl.col("unsupported_quotes") > 0}),
    ]
    merged: dict[tuple[str, ...], Row] = {}
    for frame, counts in counted:
        for row in _count(frame, **counts):
            key = tuple(row[name] for name in _GROUP)
            merged[key] = row | merged.get(key, {})
    always = ["Failed extractions"] if results.manifest.get("task") == "qa" else []
    seen = [name for _, c in counted for name in c if name in always or any(row.get(name) for row in merged.values())]
    columns = {"Episodes": cell("n", say.number), **{name: cell(name, lambda n: say.number(n or 0)) for name in seen}}
    note = "Columns that would hold only zeros are left out."
    if "Tokens estimated" in seen:
        note += " Tokens are estimated where the server reported none, so those costs are approximate."
    found = tabulate("Counts for each design", merged.values() if seen else [], where, columns, note, len(merged) > 12)

    noted = episodes.select(*_GROUP, "findings").filter(pl.col("findings").list.len() > 0).explode("findings")
    findings = sorted(_count(noted, "findings"), key=lambda row: -row["n"])
    note = "A finding is a fault that a design met, such as a plan that it could not read. " + _first(len(findings))
    words = {**where, "Finding": text("findings")}
    found += tabulate(
        "Findings and fallbacks", findings[:_LISTED], words, {"Times": cell("n", say.number)}, note.strip()
    )
    return Section("mishaps", "What went wrong on the way", tables=found)


def _first(total: int) -> str:
    return f"These are the first {_LISTED} of {total:,}." if total > _LISTED else ""


def replay(results: ResultsFolder) -> Section:
    differing = results.scan(tables.REPLAY).filter(~pl.col("matches"))
    if not (total := differing.select(pl.len()).collect().item()):
        return Section("replay", "")
    recorded = results.scan(tables.TOOL_CALLS).select(*KEY, "step", "args", "result")
    first = differing.head(_LISTED).collect().lazy()
    both = recorded.join(first, on=[*KEY, "step"]).collect(engine="streaming").sort(*KEY, "step")

    def result(value: str | None) -> str:
        return "(not included)" if value is None else value[:_LONGEST] + "…" * (len(value) > _LONGEST)

    columns: Columns = {
        **_EPISODE,
        "Call": lambda row: f"step {row['step']}: {row['tool']} {result(row['args'])}",
        "Recorded": lambda row: result(row["result"]),
        "Replayed": lambda row: result(row["replayed"]),
    }
    why = (
        f"Run again, {say.count(total, 'tool call')} gave another result. "
        "Exposure goes by the record, since that is what the model saw."
    )
    found = tabulate("Both results", both.to_dicts(), columns, {}, _first(total), folded=total > 3)
    return Section("replay", "Replayed results that differ from the record", [why], found)


def reader(results: ResultsFolder) -> Section:
    if not (current := results.manifest.get("reader")):
        return Section("reader", "")
    older = results.scan(tables.EPISODES).filter(pl.col("reader") != current).select(KEY).collect()
    if older.is_empty():
        return Section("reader", "")
    # A whole design usually ran with one reader, so a row for each keeps the list short.
    rows = older.group_by(_GROUP, maintain_order=True).agg(pl.col("question_id").unique(maintain_order=True), pl.len())
    words: Columns = {
        **places(results.groups),
        **DESIGN,
        "Questions": lambda row: say.listed(row["question_id"], 10 * _LISTED),
    }
    why = (
        f"The reader has changed since {say.count(older.height, 'episode')} ran. All were scored with the present "
        "one, but their tools and checks used the earlier one."
    )
    found = tabulate("The episodes", rows.to_dicts(), words, {"Episodes": cell("len", say.number)})
    return Section("reader", "Episodes that ran with an older citation reader", [why], found)
