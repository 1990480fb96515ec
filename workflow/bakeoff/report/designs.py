"""The report's tables on each design by itself: the summary, the figures behind the verdict, and the sections."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial

from bakeoff.core import tables
from bakeoff.core.metrics import GOLD_READ
from bakeoff.core.tables import Row
from bakeoff.report import wording as say
from bakeoff.report.blocks import DESIGN, ITEMS, Columns, Section, Table, cell, interval, places, tabulate, text
from bakeoff.report.costs import cost_ratio, dearer, runner_up, unit_note
from bakeoff.report.judge import agreement
from bakeoff.report.results import ResultsFolder, shared_means, turned_by_precise
from bakeoff.study.analysis_plan import FEWEST_LABELLED, has_too_few_labels

_TENTHS = partial(say.number, digits=1)
_HUNDREDTHS = partial(say.number, digits=2)
_FEW_ITEMS = 40
_SHARES = {"correct": "Correct", "exact_match": "Exact match", "f1": "F1", "grounded": "Grounded", "precise": "Precise"}


def _of_a_thousand(results: ResultsFolder) -> Columns:
    return {"Cost of 1,000 questions": cell("money_mean", lambda mean: results.money(mean and 1000 * mean))}


def _ranked_by(results: ResultsFolder) -> Columns:
    if results.cost == "seconds":
        return {"Seconds": cell("seconds_mean", _HUNDREDTHS)}
    return _of_a_thousand(results) if results.cost == "money" else {}


def _accuracy(results: ResultsFolder, group: Mapping[str, str]) -> Columns:
    measure = results.measure_of(results.rows(tables.RECOMMENDATION, **group)[0]["labelled"])
    return {
        measure[0].upper() + measure[1:]: cell("accuracy", say.percent),
        say.interval(results.has_waves(group)).capitalize(): interval("accuracy", say.points),
    }


def _overview(results: ResultsFolder, group: Mapping[str, str], own: Columns | None = None) -> Columns:
    others = {name: cell(f"{m}_mean", say.percent) for m, name in _SHARES.items() if m != results.plan["metric"]}
    for name, is_share in results.further_numbers.items():
        if name != results.plan["metric"]:
            others[name] = cell(f"{name}_mean", say.percent if is_share else _HUNDREDTHS)
    return {
        **(ITEMS if results.has_waves(group) else {}),
        f"{results.grader.title()} alone": lambda row: say.percent(results.uncorrected(row)) if row["labelled"] else "",
        **_accuracy(results, group),
        "Chance": cell("chance", say.chance),
        **_ranked_by(results),
        "Tokens": cell("tokens_mean", say.number),
        "Per correct": cell("tokens_per_correct", say.number),
        **others,
        "Citations": cell("citations_mean", _TENTHS),
        **(own or {}),
    }


def _has_labels(results: ResultsFolder) -> bool:
    return bool(results.outcomes.filter(**results.headline).select("human").count().collect().item())


def ranked(results: ResultsFolder) -> list[str]:
    """The named design, its runner-up, and the others by their chance. Floors and those ruled out come last."""
    first = (results.recommendation["design"], runner_up(results))

    def rank(name: str) -> tuple[float, ...]:
        row = results.summary[name]
        last = name in results.floors, bool(row["misses"])
        return *last, name != first[0], name != first[1], -results.chances.get(name, 0), -row["accuracy"]

    return sorted(results.summary, key=rank)


def near_the_best(results: ResultsFolder) -> str:
    """What a design's chance is a chance of."""
    best = "the best" + " that is not ruled out" * (len(results.chances) < len(results.contenders))
    return f"within {say.margin(results.plan)} of {best}"


def chance_note(results: ResultsFolder) -> str:
    return f"Chance is that of being {near_the_best(results)}"


def summary(results: ResultsFolder) -> list[Table]:
    """The verdict's one table."""
    has_money = any(results.summary[name]["money_mean"] is not None for name in results.contenders)
    columns = {
        **(ITEMS if results.in_waves else {}),
        **_accuracy(results, results.headline),
        **(_of_a_thousand(results) if has_money else {}),
        **({} if has_money and results.cost != "tokens" else {"Tokens": cell("tokens_mean", say.number)}),
        "Seconds": cell("seconds_mean", _HUNDREDTHS),
        "Chance": cell("chance", say.chance),
    }
    floors = [name for name in results.floors if name in results.summary]
    notes = {
        f"{chance_note(results)}.": results.chances,
        "Tokens are the mean of an episode.": results.has_tokens and "Tokens" in columns,
        results.own_items.strip(): results.items_differ,
        f"The floor, which calls no model and is never recommended: {say.listed(floors)}.": floors,
    }
    note = " ".join(sentence for sentence, applies in notes.items() if applies)
    return tabulate("Designs", map(results.summary.__getitem__, ranked(results)), DESIGN, columns, note, folded=False)


def _every_measure(results: ResultsFolder) -> list[Table]:
    added = results.panels.summary_columns(results)
    rows = [row | {c.heading: c.shares.get(design) for c in added} for design, row in results.summary.items()]
    notes = {
        f"Intervals are by item.{results.own_items}": True,
        "Labels correct only whether an answer is right, and no other measure.": results.labelled
        and any(
            rows[0].get(f"{name}_mean") is not None
            for name in (*_SHARES, *results.further_numbers)
            if name != "correct"
        ),
        "Correct is the judge's grade alone.": results.judges and results.labelled is None and not _has_labels(results),
        f"{chance_note(results)}: advice, and no test.": results.chances,
        "Tokens are the mean of an episode, input plus output; per correct is all tokens over the correct answers.": (
            results.has_tokens
        ),
        unit_note(results): results.cost == "money" and not results.currency,
        **{text: rows[0].get(f"{name}_mean") is not None for name, text in results.panels.meanings.items()},
        **{column.footnote: True for column in added},
    }
    note = " ".join(sentence for sentence, applies in notes.items() if applies)
    columns = _overview(results, results.headline, {c.heading: cell(c.heading, say.percent) for c in added})
    return tabulate("Every measure", rows, DESIGN, columns, note)


def accuracy_section(results: ResultsFolder) -> Section:
    rows = results.summary.values()
    intervals = {
        "Questions": cell("n", say.number),
        **ITEMS,
        **_accuracy(results, results.headline),
        "Clopper-Pearson": interval("accuracy_cp", say.points),
        "Invented": cell("invented_mean", say.percent),
        "No tool": cell("no_tool_mean", say.percent),
    }
    costs = {
        "Tokens": cell("tokens_mean", say.number),
        "95% by item": interval("tokens", say.number),
        "95% by question": interval("tokens_question", say.number),
        "Input": cell("tokens_in_mean", say.number),
        "Output": cell("tokens_out_mean", say.number),
        "Model calls": cell("model_calls_mean", _TENTHS),
        "Tool calls": cell("tool_calls_mean", _TENTHS),
    }
    bills = {
        **_of_a_thousand(results),
        "Of an episode": cell("money_mean", results.money),
        "95% by item": interval("money", results.money),
        "Of a correct answer": cell("money_per_correct", results.money),
        "Seconds, mean": cell("seconds_mean", _HUNDREDTHS),
        "Seconds, p50": cell("seconds_p50", _HUNDREDTHS),
        "Seconds, p95": cell("seconds_p95", _HUNDREDTHS),
    }
    why = "Clopper-Pearson takes every question as independent, so it is too narrow where an item has several."
    if results.in_waves or results.labelled:
        why = results.own_items.strip()
    few = " With so few items, an interval of cost may well be too narrow." * any(
        r["items"] <= _FEW_ITEMS for r in rows
    )
    few += " Intervals of cost make no allowance for the looks." * results.in_waves + results.own_items
    methods = "Means of an episode. The interval by item is a t interval on the log scale, and the other a bootstrap."
    started = " An agent that is a command has its start-up in its seconds; imports count for no other design."
    started *= bool(results.as_shipped)
    shared = " Seconds include any wait for other calls that the server ran at the same time."
    shared *= any(row["seconds_mean"] is not None for row in rows)
    found = [
        *_every_measure(results),
        *tabulate("Accuracy in full", rows, DESIGN, intervals, why),
        *tabulate("Tokens and calls", rows, DESIGN, costs, methods + few),
        *tabulate("Money and latency", rows, DESIGN, bills, (unit_note(results) + few + shared + started).strip()),
    ]
    return Section("accuracy", "Accuracy and cost" if results.cost else "Accuracy", tables=found)


def nodes_section(results: ResultsFolder) -> Section:
    columns = {
        "Input tokens": cell("tokens_in_mean", say.number),
        "Of those, cached": cell("tokens_cached_mean", say.number),
        "Output tokens": cell("tokens_out_mean", say.number),
        "Of those, reasoning": cell("tokens_reasoning_mean", say.number),
        "Model calls": cell("calls_mean", _HUNDREDTHS),
        "Money": cell("money_mean", results.money),
    }
    rows = results.rows(tables.NODES, **results.headline)
    words = {**DESIGN, "Node": text("node")}
    if len({model for row in rows for model in row["models"] or ()}) > 1 or results.as_shipped:
        words["Model"] = lambda row: say.listed(row["models"])
    found = tabulate(
        "Means of an episode, by node", rows, words, columns, (results.of_nodes + results.own_items).strip()
    )
    return Section("nodes", "Where the tokens go", tables=found)


def errors_section(results: ResultsFolder) -> Section:
    rows = [{"design": design, **{k: n[design] for k, n in results.errors.items()}} for design in results.summary]
    counts = {kind: cell(kind, say.number) for kind in results.errors}
    if counts and results.items_differ:
        counts = {"Episodes run": lambda row: say.number(results.summary[row["design"]]["episodes"]), **counts}
    kinds = {**say.ERROR_KINDS, **results.panels.error_kinds}
    meanings = " ".join(f"{kind}: {kinds[kind]}." for kind in results.errors if kind in kinds)
    note = (meanings + results.own_items + results.not_corrected("The counts")).strip()
    found = tabulate("Episodes by error kind", rows, DESIGN, counts, note) if counts else []
    return Section("errors", "Why answers were wrong", tables=found)


def breakdowns_section(results: ResultsFolder) -> Section:
    words = {"By": text("by"), "Group": text("value"), **DESIGN}
    numbers = {
        "Questions": cell("n", say.number),
        **_accuracy(results, results.headline),
        "Tokens": cell("tokens_mean", say.number),
    }
    rows = results.rows(tables.BREAKDOWNS, **results.headline)
    found = tabulate(
        "Every group", rows, words, numbers, f"Descriptive: no test is made within a group.{results.own_items}"
    )
    return Section("breakdowns", "By kind of question", tables=found)


def noise_section(results: ResultsFolder) -> Section:
    rows = results.by_group(tables.NOISE)
    most = max((len(row["pass_k"]) for row in rows), default=0)

    def pass_k(k: int, row: Row) -> str:
        return say.percent(row["pass_k"][k - 1]) if k <= len(row["pass_k"]) else ""

    numbers: Columns = {
        "Pairs of repeats": cell("pairs", say.number),
        "Identical answers": cell("identical", say.percent),
        "Right to wrong": cell("flipped_to_wrong", say.number),
        "Wrong to right": cell("flipped_to_right", say.number),
        **{f"pass^{k}": partial(pass_k, k) for k in range(1, most + 1) if k <= 5 or k == most},
    }
    note = "Each repeat is set against the one before. pass^k is the chance that k repeats of a question are all right."
    if results.labelled:
        note += " Where there are labels, these go by them, and so by the labelled items alone."
    found = tabulate("Repeats and pass^k", rows, {**places(results.groups), **DESIGN}, numbers, note)
    return Section("noise", "The noise floor", tables=found)


def group_tables(results: ResultsFolder, group: Mapping[str, str]) -> list[Table]:
    pick = results.rows(tables.RECOMMENDATION, **group)[0]
    note = f"Secondary. Here the rule picks {pick['design']}."
    if not pick["established"]:
        note = f"Secondary, and it settles no choice; the advice here is {pick['design']}."
    if results.rows(tables.SUMMARY, **group, design=pick["design"])[0]["misses"]:
        note = "Secondary, and no design meets the requirements."
    if pick["doubt"] == "nothing_right":
        note = "Secondary, and no design got a question right."
    in_waves = results.has_waves(group)
    if len(results.contenders) == 1:
        note = "Secondary."
    if pick["labelled"] == 0:
        note += " It rests on the judge's grades alone."
    elif pick["labelled"] is None and results.labelled:
        note += " No labels correct it."
    if pick["doubt"] not in (None, "nothing_right"):
        note += " That is not robust."
    rows = results.rows(tables.SUMMARY, **group)
    return tabulate(
        f"Designs: {say.place(group)}", rows, DESIGN, _overview(results, group), note + results.own_items * in_waves
    )


def _sound(row: Row) -> str:
    return say.percent(row["sound"]) + (" (held to a pattern)" if row["constrained"] else "")


def planners_section(results: ResultsFolder) -> Section:
    rows = [row for group in results.groups for row in results.rows(tables.PLANNERS, **group)]
    has_gold = any(row["gold_episodes"] for row in rows)
    some_lack_gold = any(row["gold_episodes"] < row["episodes"] for row in rows)
    fell_back = has_gold and any(row["empty"] for row in rows)
    words = {**places(results.groups), **DESIGN, "Planner's model": lambda row: say.listed(row["models"] or [])}
    numbers = {
        "Episodes": cell("episodes", say.number),
        "Sound plan": _sound,
        "Empty plan": cell("empty", say.percent),
        "All gold evidence": cell("gold_planned", say.percent),
        **({"With the fallback": cell(GOLD_READ, say.percent)} if fell_back else {}),
        "Input tokens": cell("tokens_in_mean", say.number),
        "Output tokens": cell("tokens_out_mean", say.number),
    }
    notes = {
        "Shares are of episodes, and tokens are the planner's alone, as the mean of an episode.": True,
        "Sound: the first plan has a step, and no unknown tool, faulty variable or step past the limit. "
        "A failed call is no sound plan.": True,
        "Held to a pattern: the JSON protocol let this planner write only well-formed steps with known tools, "
        "so its share says little, and cannot be set against that of a planner which wrote freely.": any(
            row["constrained"] for row in rows
        ),
        "All gold evidence: the planner's own steps, of all its plans, fetched it.": has_gold,
        "An episode whose first plan was empty falls back to a search for the question, and counts only under "
        f'"With the fallback". That column is {GOLD_READ}, by which any pairs on gold evidence go.': fell_back,
        "Questions without gold evidence are left out of that share.": has_gold and some_lack_gold,
        f"The analysis plan names {GOLD_READ}, but it gets no verdicts where a question has no gold evidence.": (
            some_lack_gold and GOLD_READ in results.plan.get("secondary", ())
        ),
    }
    note = " ".join(sentence for sentence, applies in notes.items() if applies) + results.own_items
    found = tabulate("Each planner", rows, words, numbers, note, folded=False)
    return Section("planners", "The planners", tables=found)


_VERDICTS = {"a_better": "have a winner", "b_better": "have a winner"}


def _figures(results: ResultsFolder) -> Iterator[tuple[str, str]]:
    pick, design = results.recommendation, results.recommendation["design"]
    if results.pairs or len(results.groups) > 1:
        yield "The margin: a gap smaller than this is taken not to matter", say.margin(results.plan)
    if pick["max_loss"]:
        yield (
            f"The most that {design} may lose, to {pick['loss_against']}: the largest of its one-sided bounds, "
            f"which hold for all rivals at once at alpha {results.plan['alpha']:g}",
            f"{say.points(pick['max_loss'])} points",
        )
    if results.labelled is not None:
        yield "Labelled items", say.number(results.labelled)
    if has_too_few_labels(results.labelled):
        yield "Labelled items that a pick needs", say.number(FEWEST_LABELLED)
        yield "More items to label, at least", say.number(FEWEST_LABELLED - pick["labelled"])
    elif needed := pick["labels_needed"]:
        yield "More items to label", say.number(needed - pick["labelled"])
    if results.labelled:
        yield f"Labels that the {results.grader} agrees with", "{:,} of {:,}".format(*agreement(results))
        yield (
            "Batches of labels among which alpha is shared",
            say.number(max(pick["batches_planned"], pick["batches_taken"])),
        )
    # A gate counts the items for its own question, and two counts would read as one at odds with itself.
    if pick["items_needed"] is not None and not results.manifest.get("gate"):
        yield "Items so far", say.number(results.items(design))
        more = pick["items_needed"] - results.items(design)
        chance = ", with all labelled, for an 80%" if results.labelled else " for a 90%"
        yield f"More items{chance} chance of establishing a design, if the gaps stay", say.number(more)
    if results.pairs:
        yield "Pairs that the verdict covers", say.number(len(results.main_pairs))
        kinds = Counter(_VERDICTS.get(pair["verdict"], f"are {pair['verdict']}") for pair in results.main_pairs)
        yield from ((f"Of those, pairs that {kind}", say.number(count)) for kind, count in kinds.items())
    if row := next(iter(results.stopping.values()), None):
        yield "Looks that the plan allows", say.number(row["looks"])
        yield "Items that the plan allows", say.number(row["max_items"])
    if results.items_differ and (turned := turned_by_precise(results)):
        shared = say.count(min(map(results.items, turned)), "item")
        for name, other, mean in zip(turned, turned[::-1], shared_means(results, *turned, "precise"), strict=True):
            yield f"Precise accuracy of {name}, on the {shared} that {other} also ran", say.percent(mean)
    if deviations := results.manifest["preregistration"]["deviations"]:
        yield "Deviations from the plan", say.number(len(deviations))


def _beside_the_pick(results: ResultsFolder) -> list[Table]:
    pick = results.recommendation["design"]

    def beside(design: str) -> Row:
        theirs, ours = shared_means(results, design, pick)
        items, ratio = min(map(results.items, (design, pick))), cost_ratio(results, design, pick)
        return {"design": design, "items": items, "theirs": theirs, "ours": ours, "lead": theirs - ours, "ratio": ratio}

    def which(row: Row) -> str:
        found = dearer(results, pick, row["design"])
        return "{}, {} times".format(*found) if found and found[1] != "1" else ""

    numbers: Columns = {
        "Shared items": cell("items", say.number),
        "Its score": cell("theirs", say.percent),
        f"Score of {pick}": cell("ours", say.percent),
        "Its lead, points": cell("lead", say.gap),
        f"Times the {results.cost}": cell("ratio", say.ratio),
        "The dearer": which,
    }
    rows = [beside(design) for design in results.summary if design != pick]
    note = f"Scores are {results.measure}, on the items that both ran."
    return tabulate(f"Each other design beside {pick}", rows, DESIGN, numbers, note)


def verdict_tables(results: ResultsFolder) -> list[Table]:
    rows = [{"figure": figure, "value": value} for figure, value in _figures(results)]
    found = tabulate("The figures behind the verdict", rows, {"Figure": text("figure")}, {"Value": text("value")})
    return [*found, *_beside_the_pick(results)]
