"""What each condition is, and what it did to each design."""

from collections.abc import Iterator
from functools import partial

from bakeoff.core.tables import EFFECTS, SUMMARY, Row
from bakeoff.report import wording as say
from bakeoff.report.blocks import DESIGN, Columns, Section, cell, tabulate, text
from bakeoff.report.results import ResultsFolder
from bakeoff.report.sections.pairs import ADJUSTED_P, RATIOS, gap_columns
from bakeoff.report.setups import model_changes, under
from bakeoff.study.config import BASE, MAIN

_IN_THE_VERDICT = 3
_BUDGET = {"tokens": "token", "calls": "model call"}
_VERDICTS = {"a_better": f"worse than {BASE}", "b_better": f"better than {BASE}"}
_FINDINGS = {
    "a_better": "it is shown to do worse",
    "b_better": "it is shown to do better",
    "equivalent": "any change is shown to be within the margin",
    "inconclusive": "that is inconclusive",
    None: "that is not tested",
}


def _models(settings: Row) -> dict[str, Row]:
    """An earlier bakeoff's manifest has only the study's own."""
    only = {"decoding": {}, **settings, "extra_body_values": {}, "prices": None}
    return dict(settings.get("models") or ({MAIN: only} if settings.get("model") else {}))


def _changes(before: Row, after: Row) -> Iterator[str]:
    if share := after.get("tool_failure"):
        yield f"{100 * share:g}% of tool calls are made to fail"
    if count := after.get("extra_tools"):
        yield f"the designs are offered {say.count(count, 'useless extra tool')}"
    for key, noun in _BUDGET.items():
        if (limit := after["budget"][key]) != before["budget"][key]:
            yield f"an episode may use {say.count(limit, noun)} instead of {before['budget'][key]:,}"
    for key, model in _models(after).items():
        if key in _models(before):
            yield from model_changes(_models(before)[key], model)


def what_it_is(results: ResultsFolder, condition: str) -> str:
    """Empty where that is not known."""
    if not (after := under(results, condition)):
        return ""
    return "; ".join(dict.fromkeys(_changes(under(results, BASE), after))) or "no setting that a design uses differs"


def _effects(results: ResultsFolder) -> list[Row]:
    """A design runs the same items under every condition, in waves too."""
    score = {(row["split"], row["condition"], row["design"]): row["accuracy"] for row in results.rows(SUMMARY)}
    return [
        row | {"before": score[split, BASE, design], "after": score[split, row["condition"], design]}
        for row in results.by_group(EFFECTS)
        for split, design in [(row["split"], row["design"])]
    ]


def _verdict(row: Row) -> str:
    return _VERDICTS.get(row["verdict"]) or row["verdict"] or ""


def in_the_verdict(results: ResultsFolder) -> str:
    design, split = results.recommendation["design"], results.headline["split"]
    rows = [row for row in _effects(results) if (row["design"], row["split"]) == (design, split)]
    sentences = []
    for row in rows[:_IN_THE_VERDICT]:
        what = what_it_is(results, row["condition"])
        sentences.append(
            f"Under {row['condition']}{f' ({what})' if what else ''}, {design} goes from {say.percent(row['before'])} "
            f"to {say.percent(row['after'])}: {_FINDINGS[row['verdict']]}."
        )
    return " ".join([*sentences, *["The report has the other conditions."] * (len(rows) > _IN_THE_VERDICT)])


def section(results: ResultsFolder) -> Section:
    if not (effects := _effects(results)):
        return Section("conditions", "")
    names = dict.fromkeys(row["condition"] for row in effects)
    described = [{"condition": name, "what": what_it_is(results, name)} for name in names]
    how = f"A condition changes the set-up for every design alike; {BASE} is the set-up with no change."
    words: Columns = {"Condition": text("condition"), f"How it differs from {BASE}": text("what")}
    found = tabulate("What each condition is", described, words, {}, folded=False)
    if not any(row["what"] for row in described):
        found, how = [], f"{how} What {say.listed(list(names))} changed is not known from these results."
    for split in dict.fromkeys(row["split"] for row in effects):
        rows = [row for row in effects if row["split"] == split]
        in_waves = results.has_waves(rows[0])
        numbers = {
            "Before": cell("before", say.percent),
            "After": cell("after", say.percent),
            **gap_columns(in_waves, "Change, points"),
            **ADJUSTED_P,
            "Change, tokens": cell("tokens_difference", partial(say.number, sign="+")),
            **RATIOS,
        }
        note = (
            f"Before is a design's {results.measure} under {BASE}, and after under the condition. "
            "Secondary, corrected within each condition."
        ) + " Each design is on the items that it ran, with a repeated interval of the change and no p." * in_waves
        words = {"Condition": text("condition"), **DESIGN, "Verdict": _verdict}
        title = f"What each condition did: {split} split"
        found += tabulate(title, rows, words, numbers, note, folded=split != results.headline["split"])
    return Section("conditions", "Under other conditions", [how], found)
