"""A judge against a person's labels: how far they agree, whom the judge favours, and how many labels are wanted."""

import polars as pl

from bakeoff.core.metrics import FROM_CORRECT
from bakeoff.core.tables import GRADING_CALLS, HEALTH, JUDGE, OUTCOMES, Row
from bakeoff.report import wording as say
from bakeoff.report.blocks import DESIGN, Columns, Section, cell, interval, places, tabulate
from bakeoff.report.results import ResultsFolder
from bakeoff.study.analysis_plan import FEWEST_LABELLED


def doubt_on_labels(results: ResultsFolder) -> tuple[str, str] | None:
    """A clause for the headline, and a sentence. `doubt` names only one of several, so this goes by the counts."""
    pick, labelled = results.recommendation, results.labelled
    if labelled is None:
        return None
    if not labelled:
        return (
            "this rests on the judge's grades alone",
            "A judge may favour one design's style, and only a person's labels can show that.",
        )
    if pick["doubt"] == "labels_not_random":
        return (
            "the labelled items are not a random sample",
            "The correction holds only for one: draw the items by lot, and label all their answers.",
        )
    if pick["batches_taken"] > pick["batches_planned"]:
        return (
            f"the labels came in {pick['batches_taken']} batches, and the plan allows {pick['batches_planned']}",
            "Labelling until a verdict appears makes a wrong one likelier.",
        )
    if labelled < FEWEST_LABELLED:
        return (
            f"only {say.count(labelled, 'item')} {'is' if labelled == 1 else 'are'} labelled",
            f"Nothing is established on fewer than {FEWEST_LABELLED}.",
        )
    return None


def how_to_label(results: ResultsFolder) -> str:
    if results.plan["metric"] in FROM_CORRECT:
        return f"Labels do not correct {results.measure_of(None)}, so first set the plan's metric to correct."
    if results.is_study:
        return "Run bakeoff label, and then the study again."
    if (read := results.manifest.get("read")) and all(row["format"].startswith("bakeoff") for row in read):
        return "Run bakeoff label in each study that lacks labels, run it again, and compare again."
    return "Draw the items by lot, and grade all their answers in the column human."


def _labelled(results: ResultsFolder) -> list[Row]:
    return [row for row in results.rows(JUDGE, **results.headline) if row["labelled"]]


def _favours(results: ResultsFolder) -> str:
    rows = sorted((row for row in _labelled(results) if row["favour"] is not None), key=lambda row: -row["favour"])

    def size(row: Row) -> str:
        return f"{row['design']}, by {say.points(row['favour'])} points ({interval('favour', say.points)(row)})"

    if not rows:
        return ""
    others = rows[1]["design"] if len(rows) == 2 else "the other designs"
    if favoured := [size(row) for row in rows if row["favour_low"] > 0]:
        return f"Against {others}, it favours {say.listed(favoured, 3)}."
    lean = f": it leans most to {size(rows[0])}" if round(rows[0]["favour"], 3) else ""
    return f"It is not shown to favour a design{lean}."


def _spent(results: ResultsFolder) -> Row:
    """On grading, over all splits and conditions. Money is None unless every call that used tokens has a price."""
    money = pl.col("money").filter(pl.col("tokens_in") > 0)
    totals = results.scan(GRADING_CALLS).select(
        calls=pl.len(),
        tokens=pl.col("tokens_in").sum() + pl.col("tokens_out").sum(),
        money=pl.when(money.null_count() == 0).then(money.sum()),
    )
    return totals.collect().row(0, named=True)


def _grading_cost(results: ResultsFolder) -> str:
    if not (spent := _spent(results))["calls"]:
        return ""
    money = f", and cost {results.money(spent['money'])}" if spent["money"] else ""
    return (
        f"Grading by {say.listed(results.judges)} took {say.count(spent['calls'], 'call')} and {spent['tokens']:,} "
        f"tokens{money}; no design is charged for it."
    )


def _ungraded(results: ResultsFolder) -> str:
    ungraded = results.scan(OUTCOMES).filter(pl.col("correct").is_null(), **results.headline)
    if not (count := ungraded.select(pl.len()).collect().item()):
        return ""
    told = f"{say.count(count, 'answer')} could not be graded"
    if results.labelled and not results.rows(HEALTH, **results.headline, kind="missing"):
        return f"{told}, which the labels make up for."
    return f"{told}, and {'is' if count == 1 else 'are'} left out, not wrong."


def judge_sentences(results: ResultsFolder) -> str:
    """For the verdict."""
    return " ".join(filter(None, [_correction(results), _ungraded(results), _grading_cost(results)]))


def agreement(results: ResultsFolder) -> tuple[int, int]:
    """The labels that the judge agrees with, and all labels."""
    rows = _labelled(results)
    answers = sum(row["answers"] for row in rows)
    return answers - sum(row["false_passes"] + row["false_fails"] for row in rows), answers


def _correction(results: ResultsFolder) -> str:
    if not _labelled(results):
        return ""
    pick, (agreed, answers) = results.recommendation, agreement(results)
    sample = "" if results.is_study or pick["doubt"] == "labels_not_random" else ", taken to be a random sample"
    sentences = [
        f"Scores are corrected by a person's labels on {say.count(results.labelled or 0, 'item')}{sample}.",
        f"The {results.grader} agrees with {agreed:,} of {say.count(answers, 'label')}." * bool(answers),
        _favours(results),
        f"By itself it would name {pick['judge_design']}." * (pick["judge_design"] != pick["design"]),
    ]
    return " ".join(filter(None, sentences))


def more_labels(results: ResultsFolder) -> str:
    """What would settle a verdict that a judge or labels have a part in."""
    pick, have, how = results.recommendation, results.labelled or 0, how_to_label(results)
    needed, items = pick["labels_needed"], results.items(pick["design"])
    settles = "would give an 80% chance of establishing a design."
    if items < FEWEST_LABELLED:
        return f"Add questions: a pick needs {FEWEST_LABELLED} labelled items, and there are only {items} to label."
    if not have:
        return f"Label {say.count(needed, 'item')} to check the judge; more may be needed. {how}"
    if have < FEWEST_LABELLED:
        return f"Label at least {say.count(FEWEST_LABELLED - have, 'more item')}. {how}"
    if pick["doubt"] == "labels_not_random" or not (needed or pick["items_needed"]):
        return ""
    if needed:
        text = f"About {say.count(needed - have, 'more labelled item')}, on top of these {have:,}, {settles}"
    else:
        text = f"About {say.count(pick['items_needed'] - items, 'more item')}, with all labelled, {settles}"
    if not results.is_study:
        text += " That is a further batch, so count it in the plan's label_batches."
    elif pick["batches_taken"] >= pick["batches_planned"]:
        text += " But the plan's batches of labels are used up, so that pick would not be robust."
    return f"{text} {how}" if have < items else text


def judge_section(results: ResultsFolder) -> Section:
    rows = [row for row in results.by_group(JUDGE) if row["labelled"]]
    numbers: Columns = {
        "Labelled answers": cell("answers", say.number),
        "Agreement": cell("agreement", say.percent),
        "False passes": cell("false_passes", say.number),
        "False fails": cell("false_fails", say.number),
        "Favour, points": cell("favour", say.gap),
        "Its interval": interval("favour", say.gap),
    }
    note = (
        f"A false pass is an answer that the {results.grader} passed and the person failed. Favour is how much more "
        "it overrates a design than it does the others; the 95% intervals hold for all designs at once."
    )
    title = f"The {results.grader}"
    found = tabulate(title, rows, {**places(rows), **DESIGN}, numbers, note)
    if (spent := _spent(results))["calls"]:
        costs = {name.title(): cell(name, say.number) for name in ("calls", "tokens")}
        costs["Money"] = cell("money", results.money)
        note = "Over all splits and conditions. Answers that are alike share one grade."
        found += tabulate("What grading took", [spent], {"Model": lambda _: say.listed(results.judges)}, costs, note)
    paragraphs = [
        f"A corrected score is the person's mean on the labelled items, plus {say.number(row['weight'], 2)} times the "
        f"gap between the {results.grader}'s mean on all items and on those. That weight is fitted, from 0 for a "
        f"{results.grader} of no use to 1."
        for row in _labelled(results)[:1]
    ]
    return Section("judge", title, paragraphs, found)
