"""What the records say of how far the scores can be trusted."""

import polars as pl

from bakeoff.core import tables
from bakeoff.core.tables import KEY, Row
from bakeoff.report import wording as say
from bakeoff.report.blocks import DESIGN, Columns, Linked, Section, cell, places, tabulate, text
from bakeoff.report.health import link_to, meaning, out_of
from bakeoff.report.results import ResultsFolder

_LISTED = 50
_LONGEST = 2000
_GROUP = ["split", "condition", "design"]
_EPISODE: Columns = {"Episode": lambda row: " / ".join(str(row[name]) for name in KEY)}


def _count(frame: pl.LazyFrame, *by: str, **counts: pl.Expr) -> list[Row]:
    sums = {name: happened.sum() for name, happened in counts.items()}
    return frame.group_by(*_GROUP, *by, maintain_order=True).agg(**sums, n=pl.len()).collect().to_dicts()


def health(results: ResultsFolder) -> Section:
    words: Columns = {
        **places(results.groups),
        **DESIGN,
        "Kind": lambda row: Linked((row["kind"], link_to(row))),
    }
    numbers: Columns = {
        "Episodes": cell("episodes", say.number),
        "Out of": lambda row: say.number(out_of(row)),
        "Share": cell("share", say.percent),
    }
    rows = results.by_group(tables.HEALTH)
    kinds = dict.fromkeys(row["kind"] for row in rows)
    meanings = (f"{kind}: {what[0].lower()}{what[1:]}. " for kind in kinds if (what := meaning(kind)))
    note = f"{''.join(meanings)}An episode may count under several kinds. A kind that a design never met has no row."
    return Section("health", "Health", tables=tabulate("Health", rows, words, numbers, note))


def mishaps(results: ResultsFolder) -> Section:
    episodes, where = results.scan(tables.EPISODES), {**places(results.groups), **DESIGN}
    always = results.panels.always_counted
    counted: list[tuple[pl.LazyFrame, dict[str, pl.Expr]]] = [
        (
            results.outcomes,
            {
                "Out of budget": pl.col("status") == "budget_exhausted",
                "Context overflow": pl.col("status") == "context_overflow",
                "Model error": pl.col("status") == "model_error",
                "No answer": pl.col("status") == "no_answer",
                **{heading: pl.col("error_kind") == kind for heading, kind in always.items()},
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
        *results.panels.counts(results),
    ]
    merged: dict[tuple[str, ...], Row] = {}
    for frame, counts in counted:
        for row in _count(frame, **counts):
            key = tuple(row[name] for name in _GROUP)
            merged[key] = row | merged.get(key, {})
    order = [tuple(group.values()) for group in results.groups]
    merged = {key: row for group in order for key, row in merged.items() if key[:2] == group}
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
    first = differing.head(_LISTED).collect().lazy()
    calls = results.scan(tables.TOOL_CALLS).select(*KEY, "step", "args", "result").join(first, on=[*KEY, "step"])
    states = results.scan(tables.TURNS).select(*KEY, "turn", result="state")
    states = states.join(first.filter(pl.col("step").is_null()), on=[*KEY, "turn"])
    both = pl.concat([calls, states], how="diagonal").collect(engine="streaming")
    both = both.sort(*KEY, "turn", "step", nulls_last=True)

    def call(row: Row) -> str:
        if row["step"] is None:
            return f"the state after turn {row['turn']}"
        return f"step {row['step']}: {row['tool']} {result(row['args'])}"

    def result(value: str | None) -> str:
        return "(not included)" if value is None else value[:_LONGEST] + "…" * (len(value) > _LONGEST)

    columns: Columns = {
        **_EPISODE,
        "Call": call,
        "Recorded": lambda row: result(row["result"]),
        "Replayed": lambda row: result(row["replayed"]),
    }
    why = (
        f"Run again, the episodes' tools gave {say.count(total, 'result')} other than the record's. "
        "Scores go by the record, since that is what the model saw."
    )
    found = tabulate("Both results", both.to_dicts(), columns, {}, _first(total), folded=total > 3)
    return Section("replay", "Replayed results that differ from the record", [why], found)
