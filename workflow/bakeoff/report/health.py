"""How far the scores can be trusted: each mishap with its count and what to change, replays, and warnings."""

from collections.abc import Collection, Iterator, Sequence

import polars as pl

from bakeoff.core import tables
from bakeoff.core.health import IGNORED, KINDS, MAY_COST_A_RIGHT_ANSWER, is_alarming
from bakeoff.core.tables import KEY, Row
from bakeoff.report import wording as say
from bakeoff.report.blocks import (
    DESIGN,
    Columns,
    Linked,
    Section,
    cell,
    episodes_link,
    listed_links,
    places,
    tabulate,
    text,
)
from bakeoff.report.judge import doubt_on_labels
from bakeoff.report.results import ResultsFolder

# What happened, in words that hold for every harness; what to change in a study; and what to change elsewhere.
ADVICE = {
    "replay_mismatch": (
        "Tools gave other results or states on replay",
        "Make the tools repeatable, or declare them not deterministic or not replayable; replay.parquet has each case.",
        "Make the tools repeatable.",
    ),
    "unmetered": (
        "A model that is not metered was called, or none at all,",
        "The cost of such a design is not known, so any rival counts as cheaper: name each model in `models`, and call "
        "only those that its build is given.",
        "The cost of such a design is not known, so any rival counts as cheaper: fill in what it used.",
    ),
    "doubtful_failure": (
        "A failure that may have been the server's was scored as wrong",
        "Run the study again, which sends that request anew.",
        "Its error does not say whose fault it was: run it again, or give it a `status` such as design_error.",
    ),
    "ignored_setting": (
        "A setting did not take effect",
        "Set decoding in the design's `model`; see docs/reference.md#graphs.",
        "Those scores are of the design without it.",
    ),
    "condition_missed": (
        "The condition did not reach the design's tools",
        "tool_failure and extra_tools act only on the task's tools, so their effect on such a design is not known.",
        "Its effect on such a design is not known.",
    ),
    "design_error": (
        "The design's own code failed",
        "The column `error` of episodes.parquet has the line: mend it, or have it handle such a reply.",
        "Mend it, or have it handle such a reply.",
    ),
    "unclear_answer": (
        "It was not clear where in its state the graph had put its answer",
        "Name that key, or `messages`, as the design's `output`.",
        "Name that key.",
    ),
    "open_question": (
        "The design stopped to ask the user, who had no more to say,",
        "Give those questions further `turns`, or a `persona`.",
        "Give the user more to say.",
    ),
    "unclear_approval": (
        "The user's reply neither approved nor refused",
        "It did not approve. Have the turn or the persona say a plain yes or no.",
        "Have the user say a plain yes or no.",
    ),
    "step_limit": (
        "A limit on steps, turns or calls was reached",
        "Raise it (`error` in episodes.parquet names it), unless that is the limit that you will ship with.",
        "Raise it, unless that is the limit that you will ship with.",
    ),
    "timeout": (
        "The design ran out of time",
        "Find what hangs, or raise episode_timeout.",
        "Find what hangs, or allow more time.",
    ),
    "missing": (
        "The outcome is missing",
        "Run them.",
        "Run them, or add them as wrong where the design failed.",
    ),
    "call_as_text": (
        "A tool call came back as text, and so was not run,",
        "Give the server its tool parser (vLLM: --tool-call-parser), or set model.protocol to json_schema.",
        "Have the server parse this model's tool calls.",
    ),
    "unused_tools": (
        "The design had tools, and called no tool",
        "Its score is that of the model alone: change the prompt, or try a model that calls tools.",
        "Its score is that of the model alone: change the prompt, or try a model that calls tools.",
    ),
    "default_limit": (
        "A default limit, which the config does not set, ended the work",
        "Set the budget, model.context or episode_timeout that you will ship with.",
        "Set the limits that you will ship with.",
    ),
    "cut_short": (
        "A reply was cut short",
        "Raise model.max_output, unless those replies only repeat themselves.",
        "Raise the limit on output tokens, unless those replies only repeat themselves.",
    ),
    "no_extraction": (
        "No answer could be extracted from the reply",
        "Ask for the answer's form in the prompt, or change how it is extracted (docs/reference.md#scoring). "
        "For prose, add a judge (docs/free-text.md).",
        "Ask for the answer's form in the prompt, or change how it is extracted.",
    ),
    "fallback": (
        "The design could not read its own plan or route, and fell back to a default",
        "Those scores are the fallback's: read the episodes' findings, and change the prompt or the model.",
        "Those scores are the fallback's: change the prompt or the model.",
    ),
    "faulty_plan": (
        "A plan had steps that could not run",
        "See plans.parquet, and change the planner's prompt, or raise its steps.",
        "Change the planner's prompt.",
    ),
    "no_answer": (
        "No answer was given",
        "Read the last replies; a model that thinks first may need a higher model.max_output.",
        "Look at what the design returned.",
    ),
    "budget_exhausted": (
        "A limit on tokens, calls, time or money was reached",
        "Raise budget.tokens or budget.calls, unless that is the limit that you will ship with.",
        "Raise it, unless that is the limit that you will ship with.",
    ),
    "context_overflow": (
        "The context overflowed",
        "Raise model.context, or shorten the tools' results.",
        "Give the model more context, or shorten the tools' results.",
    ),
    "model_error": (
        "The model or the agent failed",
        "See `failure` in model_calls.parquet and `error` in episodes.parquet, and try another model.protocol.",
        "See each error in the log, and run them again if the fault was the server's.",
    ),
    "user_cut_short": (
        "The simulated user was cut short",
        "Raise user_model.max_output.",
        "Raise its limit on output tokens.",
    ),
    "user_turns_exhausted": (
        "The conversation was stopped before the simulated user had finished",
        "Raise user_turns.",
        "Allow more turns.",
    ),
    "tokens_estimated": (
        "Tokens were estimated",
        "Those costs are approximate: have the server report its usage.",
        "Those costs are approximate: have the server report its usage.",
    ),
}
# A study runs every episode, so all that it can lack is a grade.
_UNGRADED = "Those are left out. The explorer, or `grade_reason` in outcomes.parquet, says why."
# What to change instead, for an agent as shipped.
_AS_SHIPPED = {
    "unmetered": (
        "The cost of such a design is not known, so any rival counts as cheaper: have its client read its address from "
        "OPENAI_BASE_URL, ANTHROPIC_BASE_URL or OLLAMA_HOST, and turn off any cache of replies."
    ),
    "ignored_setting": "The design's model has no such setting, or did not keep to it.",
    "design_error": "The explorer has each one's error and stderr: mend it.",
}


def meaning(kind: str) -> str:
    """Empty for a kind that a later bakeoff wrote."""
    return ADVICE[kind][0].rstrip(",") if kind in ADVICE else ""


def _episodes_due(row: Row) -> int:
    """The episodes that a design has, and those that it lacks."""
    return round(float(row["episodes"] / row["share"]))


def _link_to(row: Row) -> str:
    return episodes_link(row["kind"], row["design"], row)


def _ignored_settings(results: ResultsFolder, designs: Collection[str]) -> list[str]:
    episodes = results.scan(tables.EPISODES).filter(pl.col("design").is_in(list(designs)), **results.headline)
    findings = episodes.select(pl.col("findings").explode().drop_nulls().unique().sort()).collect()["findings"]
    return [finding.partition(": ")[2] for finding in findings if finding.startswith(f"{IGNORED}: ")]


def _sentence(results: ResultsFolder, kind: str, rows: Sequence[Row]) -> str:
    happened, in_a_study, elsewhere = ADVICE[kind]
    if kind == IGNORED and (names := _ignored_settings(results, [row["design"] for row in rows])):
        happened = f"A setting ({say.listed(names, 3)}) did not take effect"
    counts = [
        (f"{row['episodes']:,} of {_episodes_due(row):,} episodes of {row['design']}", _link_to(row)) for row in rows
    ]
    where = listed_links(counts, 12, episodes_link(kind, group=results.headline))
    shipped = _AS_SHIPPED.get(kind, in_a_study)
    advice = dict.fromkeys(shipped if row["design"] in results.as_shipped else in_a_study for row in rows)
    if kind == "missing" and results.is_study:
        return Linked("The answer has no grade in ", *where, f". {_UNGRADED}")
    return Linked(f"{happened} in ", *where, f". {' '.join(advice) if results.is_study else elsewhere}")


def model_changes(results: ResultsFolder, designs: Collection[str] | None = None) -> Iterator[str]:
    """Of any split and condition, since conditions are compared too."""
    outcomes = results.scan(tables.OUTCOMES).select("design", "served_model").unique(maintain_order=True).collect()
    if designs is not None:
        outcomes = outcomes.filter(pl.col("design").is_in(list(designs)))
    entries = outcomes.with_columns(pl.col("served_model").str.split(tables.SEVERAL))
    for model, names in tables.changed_models(outcomes).items():
        met = []
        for name in names:
            found = entries.filter(pl.col("served_model").list.contains(f"{model}{tables.SERVED_AS}{name}"))
            met.append(f"{name} (for {say.listed(found['design'].unique(maintain_order=True).to_list(), 4)})")
        yield f"The model changed: the replies of {model} named {say.listed(met, 4)}."


def health_alarms(results: ResultsFolder) -> Iterator[str]:
    """Where spoiled episodes could change the pick, they are told however few they are."""
    spoiled = results.recommendation["doubt"] == "spoiled"
    if results.recommendation["doubt"] != "model_changed":
        yield from model_changes(results)
    for kind in KINDS:
        rows = sorted((row for row in results.health if row["kind"] == kind), key=lambda row: -row["share"])
        # A floor has no reply to read, and no setting to raise.
        rows = [row for row in rows if kind != "no_answer" or row["design"] not in results.manifest["floors"]]
        if told := [
            row for row in rows if is_alarming(kind, row["share"]) or (spoiled and kind in MAY_COST_A_RIGHT_ANSWER)
        ]:
            yield _sentence(results, kind, told)
    here = {(row["design"], row["kind"]) for row in results.health if is_alarming(row["kind"], row["share"])}
    elsewhere = {
        f"{row['kind']} ({say.place(row)})": episodes_link(row["kind"], group=row)
        for row in results.by_group(tables.HEALTH)
        if is_alarming(row["kind"], row["share"]) and (row["design"], row["kind"]) not in here
    }
    if elsewhere:
        kinds = listed_links(list(elsewhere.items()), 4, "#health")
        yield Linked("Outside the verdict's split and condition, some episodes ran into ", *kinds, ".")


def why_not_robust(results: ResultsFolder) -> tuple[str, str] | None:
    """Why the recommendation is not robust: in a clause for the headline, and in a sentence."""
    first, second = doubt_on_labels(results), _doubt(results)
    return (f"{first[0]}, and {second[0]}", f"{first[1]} {second[1]}") if first and second else first or second


def _doubt(results: ResultsFolder) -> tuple[str, str] | None:
    pick = results.recommendation
    design, other = pick["design"], pick["alternative"]
    if pick["doubt"] == "model_changed":
        return "the episodes were not all measured on the same model", " ".join(model_changes(results))
    if pick["doubt"] == "spoiled":
        met = {row["kind"] for row in results.health}
        what = "are missing" if met & set(MAY_COST_A_RIGHT_ANSWER) <= {"missing"} else "the set-up spoiled"
        result = "no design would be established" if other == design else f"the choice would be {other}"
        if results.in_waves:
            # The designs would have stopped elsewhere, and items that were never run would have decided.
            result = "the waves might have ended otherwise"
        return (
            f"the choice of {design} rests on episodes that {what}",
            f"Had those episodes gone against {design}, {result}.",
        )
    dearer = (
        "It may cost far more than the others." if len(results.contenders) > 1 else "Any cost shown may be too low."
    )
    return {
        "replay_mismatch": ("tools replayed differently", "The same episodes could score otherwise another time."),
        "unknown_cost": (f"the cost of {design} is not known", dearer),
        "no_prices": (
            f"the choice of {design} rests on tokens, and those of different models are no price",
            "With prices for every design, another may be the cheapest.",
        ),
    }.get(pick["doubt"])


_LISTED = 50
_LONGEST = 2000
_GROUP = ["split", "condition", "design"]
_EPISODE: Columns = {"Episode": lambda row: " / ".join(str(row[name]) for name in KEY)}


def _count(frame: pl.LazyFrame, *by: str, **counts: pl.Expr) -> list[Row]:
    sums = {name: happened.sum() for name, happened in counts.items()}
    return frame.group_by(*_GROUP, *by, maintain_order=True).agg(**sums, n=pl.len()).collect().to_dicts()


def health_section(results: ResultsFolder) -> Section:
    words: Columns = {
        **places(results.groups),
        **DESIGN,
        "Kind": lambda row: Linked((row["kind"], _link_to(row))),
    }
    numbers: Columns = {
        "Episodes": cell("episodes", say.number),
        "Out of": lambda row: say.number(_episodes_due(row)),
        "Share": cell("share", say.percent),
    }
    rows = results.by_group(tables.HEALTH)
    kinds = dict.fromkeys(row["kind"] for row in rows)
    meanings = (f"{kind}: {what[0].lower()}{what[1:]}. " for kind in kinds if (what := meaning(kind)))
    note = f"{''.join(meanings)}An episode may count under several kinds. A kind that a design never met has no row."
    return Section("health", "Health", tables=tabulate("Health", rows, words, numbers, note))


def mishaps_section(results: ResultsFolder) -> Section:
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


def replay_section(results: ResultsFolder) -> Section:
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


_TITLE = "Warnings in full"
_LONGEST_WARNING, _KEPT, _MOST = 450, 180, 5
_WHOLE = (f"the report's section “{_TITLE}”", "#warnings")


def shortened(warning: str) -> str:
    if len(warning) <= _LONGEST_WARNING:
        return warning
    start = warning[:_KEPT]
    return Linked(f"{start.rpartition(' ')[0] or start} … The rest is in ", _WHOLE, ".")


def top_warnings(results: ResultsFolder) -> list[str]:
    shown = [shortened(warning) for warning in results.warnings]
    if len(shown) <= _MOST + 1:
        return shown
    return [*shown[:_MOST], Linked(f"There are {len(shown) - _MOST:,} more warnings in ", _WHOLE, ".")]


def warnings_section(results: ResultsFolder) -> Section:
    return Section("warnings", _TITLE, results.warnings if top_warnings(results) != results.warnings else ())
