"""The gate in plain sentences and one table, and as it stands in verdict.json."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bakeoff.core.metrics import EXIT_CODES, FAILED, MOST_MISSING, PASSED, UNDECIDED, UNGATED
from bakeoff.core.tables import GATE, Row
from bakeoff.report import wording as say
from bakeoff.report.blocks import DESIGN, Table, cell, interval, tabulate, text
from bakeoff.report.health import model_changes
from bakeoff.report.judge import how_to_label
from bakeoff.report.results import ResultsFolder
from bakeoff.study.analysis_plan import FEWEST_LABELLED

_BESIDE_THE_VERDICT = (
    "The gate asks only whether a change falls behind its baseline. The verdict below asks which design to pick, cost "
    "included, on the questions that all designs have, and by a bound that is a little less strict."
)
_WORST_FIRST = (FAILED, UNDECIDED, UNGATED, PASSED)
_MORE = {"cost": "dearer", "time": "slower"}
_WHY_OPEN = {
    "items": "More items would settle that, unless the change is very near the {edge}.",
    "unknown": "Some episodes are missing, or have no known {name}. Run them, or fill it in.",
    "crashes": "It is within the margin only with the episodes that crashed. Mend those, and run them again.",
    "no_prices": "Tokens of different models are no price. Give both a column money, or prices in their configs.",
    "priced_otherwise": "The two studies give one model different prices. Give both the same, or use --cost tokens.",
}
_MOST_DESIGNS = 20
_MOST_QUESTIONS = 10
_LONGEST_ID = 80


@dataclass(frozen=True)
class GateSummary:
    outcome: str
    headline: str
    reasons: list[str]
    table: Table
    broke: list[str]
    scope: str
    beside_the_verdict: str = _BESIDE_THE_VERDICT


def gate_record(results: ResultsFolder) -> Row | None:
    """None where no gate was asked for."""
    if not (record := results.manifest.get("gate")):
        return None
    return {**record, "exit_code": EXIT_CODES[record["outcome"]], "designs": results.rows(GATE)}


def gate_summary(results: ResultsFolder) -> GateSummary | None:
    if not (gate := gate_record(results)):
        return None
    rows = sorted(gate["designs"], key=lambda row: _WORST_FIRST.index(row["outcome"]))
    shown, margin = rows[:_MOST_DESIGNS], say.margin(results.plan)
    reasons = [sentence for row in shown if (sentence := " ".join([*_reasons(row, margin), *_on_margins(row, gate)]))]
    if any(row["labelled"] == 0 for row in rows):
        reasons.append(
            f"A judge may favour one design's style. To check it, label at least {FEWEST_LABELLED} items. "
            + how_to_label(results)
        )
    if changed := [row for row in rows if "model_changed" in row["causes"]]:
        designs = {name for row in changed for name in (row["design"], row["baseline"])}
        reasons += model_changes(results, designs)
        reasons.append("No change passes on another model than its baseline had. Run both on the same one.")
    timed = [row for row in shown if row["time_change"] is not None and row["timed_apart"]]
    if timed:
        reasons.append(
            f"{say.listed([row['design'] for row in timed], 3)} and the baseline were not timed in one run, so the "
            "change in time may be one in the load of the machine or the service."
        )
    if skipped := gate["skipped"]:
        reasons.append(
            f"Skipped, with nothing to compare: {say.listed(skipped)}. What was skipped may hold a change, so the gate "
            "cannot pass: run it again, or take it out of the folder."
        )
    if rest := len(rows) - len(shown):
        reasons.append(f"verdict.json has {say.count(rest, 'more design')}.")
    broke = [_broke(row) for row in shown if row["broke"]]
    table = _table(shown, results)
    return GateSummary(gate["outcome"], _headline(gate, margin), reasons, table, broke, _scope(gate, results))


def _margins(gate: Row) -> dict[str, str]:
    """Those that are set, each in words such as "20% dearer"."""
    return {name: f"{100 * share:g}% {more}" for name, more in _MORE.items() if (share := gate.get(f"{name}_margin"))}


def _finding_with_margins(rows: Sequence[Row], limits: dict[str, str], margin: str, baseline: str) -> str:
    """`rows` have the gate's outcome. It names the measures that gave them that."""
    outcome, names = rows[0]["outcome"], [row["design"] for row in rows]
    than = "more than" if outcome == FAILED else "less than"
    claims = {"score": f"lose {than} {margin}", **{name: f"be {than} {limit}" for name, limit in limits.items()}}
    if any(row["require_outcome"] for row in rows):
        claims["require"] = "miss a requirement" if outcome == FAILED else "meet the requirements"
    decisive = [claim for name, claim in claims.items() if any(row[f"{name}_outcome"] == outcome for row in rows)]
    joined = " or ".join(decisive) if outcome != PASSED and len(rows) > 1 else say.listed(decisive)
    subject = f"{say.listed(names, 3)} {'is' if len(names) == 1 else 'are'}{' not' * (outcome == UNDECIDED)}"
    finding = f"{subject} shown to {joined or say.listed(list(claims.values()))}"
    # Before a list of designs, the baseline would read as the first of them.
    return f"against {baseline}, {finding}" if len(names) == 1 else f"{finding}, against {baseline}"


def _has_requirements(gate: Row) -> bool:
    return any(row["require_outcome"] for row in gate["designs"])


def _on_margins(row: Row, gate: Row) -> Iterator[str]:
    if row["require_outcome"] == FAILED:
        yield f"{row['design']} is over the limit on {say.listed(row['require_unmet'])}."
    for cause, why in _WHY_OPEN.items():
        if f"require_{cause}" in row["causes"]:
            yield f"{row['design']} may be over the limit on {say.listed(row['require_unmet'])}."
            yield why.format(name="cost or time", edge="limit")
    for name, limit in _margins(gate).items():
        if row[f"{name}_outcome"] == FAILED:
            low = row[f"{name}_low"]
            amount = f"at least {say.percent(low)} " if low is not None else ""
            yield f"{row['design']} is {amount}{_MORE[name]} than {row['baseline']}."
        for cause, why in _WHY_OPEN.items():
            if f"{name}_{cause}" in row["causes"]:
                yield f"{row['design']} may be over {limit} than {row['baseline']}."
                yield why.format(name=name, edge="margin")


def _headline(gate: Row, margin: str) -> str:
    outcome, baseline = gate["outcome"], gate["baseline"]
    names = [row["design"] for row in gate["designs"] if row["outcome"] == outcome]
    subject = f"{say.listed(names, 3)} {'is' if len(names) == 1 else 'are'}"
    finding = {
        PASSED: f"{subject} shown to lose less than {margin} to {baseline}",
        FAILED: f"{subject} shown to lose more than {margin} to {baseline}",
        UNDECIDED: f"{subject} not shown to lose less than {margin} to {baseline}, nor more",
    }[outcome]
    named = [row for row in gate["designs"] if row["outcome"] == outcome]
    if (limits := _margins(gate)) or _has_requirements(gate):
        finding = _finding_with_margins(named, limits, margin, baseline) if named else ""
    if names and all("nothing_right" in row["causes"] for row in gate["designs"] if row["design"] in names):
        finding = f"{subject} right on no question"
    elif (
        outcome == UNDECIDED
        and names
        and all(row["causes"] == ["model_changed"] for row in gate["designs"] if row["design"] in names)
    ):
        finding = f"{subject} not measured on the same model as {baseline}"
    alone = ", on the judge's grades alone" * any(row["labelled"] == 0 for row in gate["designs"])
    return f"Gate {outcome}{alone}: {finding if names else 'a log or a column was skipped'}."


def _reasons(row: Row, margin: str) -> Iterator[str]:
    """For a design that is undecided: why, and what would settle it."""
    design, baseline, causes = row["design"], row["baseline"], row["causes"]
    if row["outcome"] == UNGATED:
        yield f"{design} is new, and so is not gated: the baseline has no design of its name."
    if (row["score_outcome"] or row["outcome"]) == FAILED:
        yield f"{design} loses at least {say.points(-row['difference_high'])} points to {baseline}."
    if row["outcome"] == PASSED and row["difference_high"] < 0:
        yield f"{design} is behind {baseline}, but by less than {margin}."
    if "absent" in causes:
        yield f"There is no {design} to set against {baseline}. Run it, or take {baseline} out of the baseline."
    if "nothing_right" in causes:
        yield f"{design} has nothing right, which passes no gate. Check its answers, and the scorer."
    if "missing" in causes:
        yield from _missing(row)
    if "repeats" in causes:
        yield "Both are owed as many repeats as either has, so give them the same number."
    if "spoiled" in causes:
        yield (
            f"The set-up spoiled episodes that may flatter {design} against {baseline}, and they count against it. "
            "Mend what the report's Health section lists, and run those again."
        )
    if "labels_not_random" in causes:
        yield f"The labelled items of {design} are not a random sample. Draw them by lot, and label all their answers."
    if "labels" in causes or "items" in causes:
        yield from _too_few(row, margin)


def _missing(row: Row) -> Iterator[str]:
    counts = {row["design"]: row["missing"], row["baseline"]: row["baseline_missing"]}
    lacks = [f"{name} lacks {count:,} of {row['episodes']:,} episodes" for name, count in counts.items() if count]
    yield f"{say.listed(lacks)}, which could have gone either way."
    if max(counts.values()) / row["episodes"] > MOST_MISSING:
        yield f"No change passes with over {MOST_MISSING:.0%} missing."
    yield "Run the missing episodes."


def _too_few(row: Row, margin: str) -> Iterator[str]:
    pair = f"{row['design']} against {row['baseline']}"
    each = ", each labelled," * bool(row["labelled"])
    if row["labelled"] and row["labels_needed"]:
        yield (
            f"There are too few labels to settle {pair}: about {row['labels_needed']:,} labelled items in all would "
            "give a 90% chance of that, if the gap is as it looks now."
        )
    elif row["items_needed"] is None:
        yield f"The loss of {pair} is so near {margin} that more items are unlikely to settle it."
    else:
        yield (
            f"There are too few items to judge {pair}: about {row['items_needed']:,} in all{each} "
            "would give a 90% chance of settling it, if the gap is as it looks now."
        )


def _measure(rows: Sequence[Row], results: ResultsFolder) -> str:
    """The gate takes each pair by itself, so labels may correct one and not another."""
    names = {results.measure_of(row["labelled"]) for row in rows if row["difference"] is not None}
    return " or ".join(sorted(names)) or results.measure


def _table(rows: Sequence[Row], results: ResultsFolder) -> Table:
    def change(name: str, row: Row) -> str:
        if row[f"{name}_change"] is None:
            return row[f"{name}_outcome"] or ""
        found = f"{say.percent(row[f'{name}_change'], '+')} {row['cost'] or 'tokens' if name == 'cost' else 'seconds'}"
        if not (outcome := row[f"{name}_outcome"]):
            return found
        bounds = say.span(say.percent(row[f"{name}_low"], "+"), say.percent(row[f"{name}_high"], "+"))
        return f"{found}{f' ({bounds})' * bool(bounds)}: {outcome}"

    def missing(column: str, row: Row) -> str:
        return "" if row["episodes"] is None else f"{row[column]:,} of {row['episodes']:,}" if row[column] else "0"

    numbers = {
        "Score": cell("score", say.percent),
        "Baseline": cell("baseline_score", say.percent),
        "Difference": cell("difference", say.gap),
        "Bounds": interval("difference", say.gap),
        "Labelled items": cell("labelled", say.number),
        "Cost": lambda row: change("cost", row),
        "Time": lambda row: change("time", row),
        "Missing": lambda row: missing("missing", row),
        "Baseline missing": lambda row: missing("baseline_missing", row),
    }
    note = (
        f"Scores are {_measure(rows, results)} on the questions that both have. The difference and its bounds are in "
        "points; the bounds cover every question, and allow for whatever is missing."
    )
    if any(row["labelled"] for row in rows):
        note += " The labelled items are taken to be a random sample."
    return tabulate("The gate", rows, {**DESIGN, "Gate": text("outcome")}, numbers, note, folded=False)[0]


def _broke(row: Row) -> str:
    ids = [name if len(name) <= _LONGEST_ID else f"{name[:_LONGEST_ID]}…" for name in row["broke"]]
    return "By the labels, " * bool(row["labelled"]) + (
        f"{row['design']} does better on {say.count(row['mended'], 'question')}, and worse on {len(ids):,}: "
        f"{say.listed(ids, _MOST_QUESTIONS)}."
    )


def _scope(gate: Row, results: ResultsFolder) -> str:
    measure = _measure(gate["designs"], results)
    measure = say.listed([measure, *_margins(gate), *["the requirements"] * _has_requirements(gate)])
    covered = f"The gate covers {measure} on the {say.place(gate)} condition, at alpha {results.plan['alpha']:g}."
    others = [f"{group['split']}/{group['condition']}" for group in gate["not_covered"]]
    return f"{covered} It does not cover {say.listed(others)}." if others else covered
