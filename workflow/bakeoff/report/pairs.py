"""The report's paired comparisons: designs against each other, and each design under a condition against `base`."""

from collections.abc import Iterator
from functools import partial

from bakeoff.core import tables
from bakeoff.core.health import NOT_APPLIED
from bakeoff.core.metrics import METRICS
from bakeoff.core.tables import EFFECTS, SUMMARY, Row
from bakeoff.migrations.analysis import models_by_key
from bakeoff.report import wording as say
from bakeoff.report.about import model_changes, settings_under
from bakeoff.report.blocks import DESIGN, ITEMS, Columns, Section, Table, cell, interval, tabulate, text
from bakeoff.report.designs import group_tables
from bakeoff.report.results import ResultsFolder, metric_name
from bakeoff.study.config import BASE

_ORDER = "A difference is the first design's score minus the second's, in percentage points."
_PAIR: Columns = {"This design": text("design_b"), "Against": text("design_a")}
ADJUSTED_P: Columns = {"Adjusted p": cell("p_adjusted", say.p_value)}
_RELATIVE: Columns = {"Relative": cell("relative_difference", partial(say.percent, sign="+"))}
RATIOS: Columns = {
    "Token ratio": cell("cost_ratio", say.ratio),
    "Its 95% interval": interval("cost_ratio", partial(say.number, digits=2)),
    "Money ratio": cell("money_ratio", say.ratio),
    "Its 95% interval, money": interval("money_ratio", partial(say.number, digits=2)),
}


def _gap_columns(in_waves: bool, heading: str = "Difference, points") -> Columns:
    gap = {heading: cell("difference", say.gap), say.interval(in_waves).capitalize(): interval("difference", say.gap)}
    return {**ITEMS, **gap} if in_waves else gap


def _basis(row: Row) -> str:
    return "" if row["labelled"] is None else "corrected" if row["labelled"] else "judge alone"


def _standing(pair: Row) -> str:
    return "post hoc" if pair["post_hoc"] else str(pair["family"])


_JUDGED: Columns = {**_PAIR, "Verdict": say.pair_verdict, "Scores": _basis, "Standing": _standing}


def brief_pairs(results: ResultsFolder) -> list[Table]:
    marked = any(_standing(pair) != "primary" for pair in results.main_pairs)
    words = {name: write for name, write in _JUDGED.items() if marked or name != "Standing"}
    numbers = (
        _gap_columns(True, "Difference")
        if results.in_waves
        else {"Difference": cell("difference", say.gap), **ADJUSTED_P}
    )
    return tabulate("Pairs", results.main_pairs, words, numbers)


def _method(results: ResultsFolder) -> str:
    plan = results.plan
    if results.in_waves:
        return (
            f"Each pair is on the items that both ran. Better: the sign-flip test by item, with {plan['alpha']:g} "
            f"spread over the pairs and the looks. Equivalent: repeated bounds put the gap within {say.margin(plan)}. "
            "Inconclusive: neither, perhaps because a design stopped early. "
            "There are no p values, since those of a fixed size do not hold in waves."
        ) + " Pairs with a floor are corrected within their own group." * bool(results.floors)
    test = "the sign-flip test by item" if plan["test"] == "item" else "exact McNemar"
    if results.labelled:
        test = "a t test on the corrected scores"
    text = (
        f"Better: {test}, at {plan['alpha']:g} after {plan['correction'].title()}'s correction. "
        f"Equivalent: two one-sided tests put the gap within {say.margin(plan)}. Inconclusive: neither. "
        "Secondary and post hoc pairs are corrected within their own groups."
    )
    if results.labelled:
        return f"{text} Alpha is also shared among the batches of labels."
    if any(pair["p_bound"] for pair in results.pairs):
        text += " Where repeats or items are too unequal for that test alone, p is at least that of a t test with skew."
    return text


def _dominance(results: ResultsFolder) -> list[Table]:
    if results.in_waves:
        # A design that stops early is seldom detectably worse, so any cheap one would dominate.
        return []
    dominated: dict[str, list[str]] = {}
    for pair in results.pairs:
        if (design := pair["dominant"]) is not None:
            dominated.setdefault(design, []).append(pair["design_b" if design == pair["design_a"] else "design_a"])
    rows = [{"design": design, "others": ", ".join(others)} for design, others in dominated.items()]
    if results.has_tokens and results.pairs and not rows:
        rows = [{"design": "no design", "others": "any other"}]
    caveat = (
        "A design dominates if it is not detectably worse, and cheaper with the bootstrap intervals apart. "
        'The rule takes "not significant" for "no worse", which does not follow, so nothing is recommended from it.'
    )
    title = "The Agent Shootout study's dominance rule"
    return tabulate(title, rows, {**DESIGN, "Dominates": text("others")}, {}, caveat)


def _other_metrics(rows: list[Row], in_waves: bool, suffix: str = "") -> list[Table]:
    """Of a user's own metric it is not known whether more is better."""
    higher: Columns = {**_JUDGED, "Verdict": partial(say.pair_verdict, word="higher")}
    return [
        table
        for metric in dict.fromkeys(row["metric"] for row in rows)
        for table in tabulate(
            f"Pairs on {metric_name(metric)}{suffix}",
            [row for row in rows if row["metric"] == metric],
            _JUDGED if metric in (*METRICS, "score") else higher,
            {**_gap_columns(in_waves), **_RELATIVE, **ADJUSTED_P},
            "Relative is the difference as a share of the second design's score."
            + " In waves, this only describes." * in_waves,
        )
    ]


def pairs_section(results: ResultsFolder) -> Section:
    rows = sorted(results.pairs, key=lambda pair: pair not in results.main_pairs)
    relative = _RELATIVE if results.panels.shows_relative_gap or results.plan["metric"] != "correct" else {}
    verdicts = {**_gap_columns(results.in_waves), **relative, **ADJUSTED_P}
    tests = {
        "Won": cell("only_b", say.number),
        "Lost": cell("only_a", say.number),
        "Lead needed": lambda pair: "" if results.in_waves else say.number(pair["lead_needed"]) or "out of reach",
        "McNemar p": cell("p_mcnemar", say.p_value),
        "By item p": cell("p_item", say.p_value),
        "Interval for all pairs": interval("corrected", say.gap),
        "Equivalence interval": interval("equivalence", say.gap),
    }
    note = "Won and lost count the questions on which the first design did better and worse than the second. "
    ratios = "A ratio is the first design's mean over the second's."
    if results.in_waves:
        note += "Each pair is on the items that both ran, and both intervals are repeated ones."
        ratios += " Each pair is on the items that both ran, and the intervals make no allowance for the looks."
    elif results.labelled:
        del tests["Lead needed"], tests["McNemar p"]
        note += "They go by the labels, on the labelled items. These p values are not adjusted."
    else:
        note += (
            "Lead needed is the least gap between those counts that exact McNemar would accept after correction. "
            "These p values are not adjusted."
        )
    costs = {"Difference, tokens": cell("tokens_difference", partial(say.number, sign="+")), **RATIOS}
    if results.cost == "seconds":
        costs["Time ratio"] = cell("seconds_ratio", say.ratio)
        costs["Its 95% interval, time"] = interval("seconds_ratio", partial(say.number, digits=2))
    found = [
        *tabulate("Verdict on each pair", rows, _JUDGED, verdicts, _method(results), folded=len(rows) > 10),
        *tabulate("The tests in full", rows, _PAIR, tests, note),
        *tabulate("Cost ratios", rows, _PAIR, costs, ratios),
        *_other_metrics(results.rows(tables.SECONDARY, **results.headline), results.in_waves),
        *_dominance(results),
    ]
    return Section("pairs", "Design against design", [_ORDER] if found else [], found)


def other_groups_section(results: ResultsFolder) -> Section:
    found: list[Table] = []
    for group in results.groups[1:]:
        rows, in_waves = results.rows(tables.COMPARISONS, **group), results.has_waves(group)
        found += group_tables(results, group)
        found += tabulate(
            f"Pairs: {say.place(group)}", rows, _JUDGED, {**_gap_columns(in_waves), **_RELATIVE, **ADJUSTED_P, **RATIOS}
        )
        others = [row for row in results.rows(tables.SECONDARY, **group) if not row["post_hoc"]]
        found += _other_metrics(others, in_waves, f": {say.place(group)}")
    return Section("secondary", "Other splits and conditions", tables=found)


_IN_THE_VERDICT = 3
_BUDGET = {"tokens": "token", "calls": "model call"}
_VERDICTS = {"a_better": f"worse than {BASE}", "b_better": f"better than {BASE}", NOT_APPLIED: "not applied"}
_FINDINGS = {
    "a_better": "it is shown to do worse",
    "b_better": "it is shown to do better",
    "equivalent": "any change is shown to be within the margin",
    "inconclusive": "that is inconclusive",
    NOT_APPLIED: "that is no test, since the condition did not reach the design's own tools",
    None: "that is not tested",
}


def _changes(before: Row, after: Row) -> Iterator[str]:
    if share := after.get("tool_failure"):
        yield f"{100 * share:g}% of tool calls are made to fail"
    if count := after.get("extra_tools"):
        yield f"the designs are offered {say.count(count, 'useless extra tool')}"
    for key, noun in _BUDGET.items():
        if (limit := after["budget"][key]) != before["budget"][key]:
            yield f"an episode may use {say.count(limit, noun)} instead of {before['budget'][key]:,}"
    for key, model in models_by_key(after).items():
        if key in models_by_key(before):
            yield from model_changes(models_by_key(before)[key], model)


def _describe_condition(results: ResultsFolder, condition: str) -> str:
    """Empty where that is not known."""
    if not (after := settings_under(results, condition)):
        return ""
    return (
        "; ".join(dict.fromkeys(_changes(settings_under(results, BASE), after)))
        or "no setting that a design uses differs"
    )


def _effects(results: ResultsFolder) -> list[Row]:
    """A design runs the same items under every condition, in waves too."""

    def score(effect: Row, condition: str) -> float | None:
        [row] = results.rows(SUMMARY, split=effect["split"], condition=condition, design=effect["design"])
        # Where only one side has labels, the change is that of the judge's grades.
        return results.uncorrected(row) if row["labelled"] and not effect["labelled"] else row["accuracy"]

    return [
        row | {"before": score(row, BASE), "after": score(row, row["condition"])} for row in results.by_group(EFFECTS)
    ]


def _verdict(row: Row) -> str:
    return _VERDICTS.get(row["verdict"]) or row["verdict"] or ""


def conditions_sentence(results: ResultsFolder) -> str:
    design, split = results.recommendation["design"], results.headline["split"]
    rows = [row for row in _effects(results) if (row["design"], row["split"]) == (design, split)]
    sentences = []
    for row in rows[:_IN_THE_VERDICT]:
        what = _describe_condition(results, row["condition"])
        alone = f" by the {results.grader} alone" * (results.labelled is not None and not row["labelled"])
        sentences.append(
            f"Under {row['condition']}{f' ({what})' if what else ''}, {design} goes from {say.percent(row['before'])} "
            f"to {say.percent(row['after'])}{alone}: {_FINDINGS[row['verdict']]}."
        )
    return " ".join([*sentences, *["The report has the other conditions."] * (len(rows) > _IN_THE_VERDICT)])


def conditions_section(results: ResultsFolder) -> Section:
    if not (effects := _effects(results)):
        return Section("conditions", "")
    names = dict.fromkeys(row["condition"] for row in effects)
    described = [{"condition": name, "what": _describe_condition(results, name)} for name in names]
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
            **_gap_columns(in_waves, "Change, points"),
            **ADJUSTED_P,
            "Change, tokens": cell("tokens_difference", partial(say.number, sign="+")),
            **RATIOS,
        }
        note = (
            f"Before is a design's {results.measure_of(None)} under {BASE}, and after under the condition. "
            "Secondary, corrected within each condition."
        ) + " Each design is on the items that it ran, with a repeated interval of the change and no p." * in_waves
        if any(row["verdict"] == NOT_APPLIED for row in rows):
            note += " Not applied: the condition did not reach the design's own tools, so its effect is not known."
        words = {"Condition": text("condition"), **DESIGN, "Verdict": _verdict, "Scores": _basis}
        title = f"What each condition did: {split} split"
        found += tabulate(title, rows, words, numbers, note, folded=split != results.headline["split"])
    return Section("conditions", "Under other conditions", [how], found)
