"""A study in waves: where and why each design stopped, and what that saved."""

from collections.abc import Callable, Iterable

from bakeoff.core.metrics import COST_RATIOS
from bakeoff.core.tables import Row
from bakeoff.report import wording as say
from bakeoff.report.blocks import DESIGN, Columns, Section, Table, cell, tabulate
from bakeoff.report.results import ResultsFolder

_COSTS = {"tokens": "tokens", "money": "money", "seconds": "episodes' seconds"}


def is_replay(results: ResultsFolder) -> bool:
    return bool(results.manifest.get("replayed_in_waves"))


def stop_reason(results: ResultsFolder, row: Row) -> tuple[str, str]:
    """Why a design ceased to be a candidate, in a word and in a clause. Only a known cost makes one "costlier"."""
    margin, most = say.margin(results.plan), say.count(row["max_items"], "item")
    design, pick = row["design"], results.recommendation["design"]
    meet = "meet the requirements and " * bool(results.plan.get("require"))
    if row["reason"] in ("picked", "costlier") and meet and not results.recommendation["established"]:
        return "passed over", "a look had a pick, which in the end is not shown to meet the requirements"
    if row["reason"] != "costlier":
        return row["reason"].replace("_", " "), {
            "picked": f"shown to be within {margin} of, or better than, every rival{' that is left' * bool(meet)}",
            "hopeless": f"unlikely to be shown within {margin} of every rival by {most}",
            "nothing_right": "it got no question right",
            "maximum": f"not shown to {meet}be within {margin} of every rival by {most}",
            "ruled_out": "shown to miss a requirement",
        }[row["reason"]]
    if results.cost is None or not (results.has_cost(design) or results.has_cost(pick)):
        return "passed over", "no more accurate than the pick, and costs are unknown"
    if not results.has_cost(design):
        return "passed over", "its cost is unknown, so it ranks after the pick"
    if results.pair(pick, design)[COST_RATIOS[results.cost]] == 1:
        return "passed over", "as cheap as the pick, and no more accurate"
    return "costlier", "no cheaper than the pick"


def _why(results: ResultsFolder, row: Row) -> str:
    why = ": ".join(stop_reason(results, row))
    if row["decided_look"] < row["look"]:
        why += f"; decided at look {row['decided_look']}, it ran on as a rival"
    elif row["decided_look"] > row["look"]:
        why += f"; it was the pick itself until look {row['decided_look']}"
    return why


def stops_table(results: ResultsFolder) -> list[Table]:
    words: Columns = {
        **DESIGN,
        "Stopped": lambda row: f"look {row['look']}, {say.count(row['items'], 'item')}",
        "Why": lambda row: _why(results, row),
    }
    note = "To stop a design is not to find it worse: only a pair's verdict says that."
    if results.floors:
        note += " A floor runs as long as any design, and decides nothing."
    return tabulate("Where each design stopped", results.stopping.values(), words, {}, note, folded=False)


def _saved(rows: Iterable[Row], spent: str, full: str) -> float | None:
    """A share of the full size's; None where a design's is unknown."""
    amounts = [(row[spent], row[full]) for row in rows]
    if any(None in pair for pair in amounts) or not (whole := sum(pair[1] for pair in amounts)):
        return None
    return float(1 - sum(pair[0] for pair in amounts) / whole)


def waves_sentence(results: ResultsFolder) -> str:
    """For the verdict. A cost is given only where every design has one."""
    if not (rows := list(results.stopping.values())):
        return ""
    last, replay = max(rows, key=lambda row: row["look"]), is_replay(results)
    subject = "Replayed in waves, the study would have" if replay else "In waves, the study"
    if last["look"] == last["looks"]:
        end = f"{'run' if replay else 'ran'} to its maximum of {say.count(last['max_items'], 'item')}"
    else:
        end = "stopped at look {look} of {looks}, after {items:,} of {max_items:,} items,".format_map(last)
    if all(row["items"] == row["max_items"] for row in rows):
        return f"{subject} {end} and saved nothing."
    if (share := _saved(rows, "cost_spent", "cost_full")) is not None:
        what = _COSTS[last["cost"]]
    else:
        share, what = _saved(rows, "episodes", "episodes_full"), "episodes"
    return f"{subject} {end} and saved an estimated {say.percent(share)} of the {what}."


def _savings(results: ResultsFolder) -> list[Table]:
    rows = list(results.stopping.values())
    amounts = {name: [row[name] for row in rows] for name in ("episodes", "episodes_full", "cost_spent", "cost_full")}
    total = {"design": "all together", **{name: None if None in each else sum(each) for name, each in amounts.items()}}
    numbers = {
        "Episodes": cell("episodes", say.number),
        "At full size": cell("episodes_full", say.number),
        "Episodes saved": lambda row: say.percent(_saved([row], "episodes", "episodes_full")),
    }
    if measure := rows[0]["cost"]:
        write: Callable[[float | None], str] = results.money if measure == "money" else say.number
        numbers |= {
            measure.title(): cell("cost_spent", write),
            f"{measure.title()} at full size": cell("cost_full", write),
            f"{measure.title()} saved": lambda row: say.percent(_saved([row], "cost_spent", "cost_full")),
        }
    if is_replay(results):
        title = "What waves would have saved, an estimate"
        note = "Every episode had been run, so nothing was saved. Another order of the items would stop elsewhere."
    else:
        title = "What was saved, an estimate"
        note = "The items that a design did not run are taken to be like those that it ran."
    note += " The test split counts under every condition, without any floor."
    return tabulate(title, [*rows, total], DESIGN, numbers, note, folded=False)


def waves_section(results: ResultsFolder) -> Section:
    if not results.in_waves:
        return Section("waves", "")
    first = next(iter(results.stopping.values()))
    how = (
        f"The plan allows up to {say.count(first['max_items'], 'item')}, shuffled, in "
        f"{say.count(first['looks'], 'wave')}, with a look at the scores after each. A design goes on while it may "
        "still become the pick, or is needed as the rival of one that may. Two designs are compared on the items that "
        "both ran. Repeated intervals hold at all looks at once, so they are wider than those of a fixed size."
    )
    replay = "This is a replay of a finished table. The report uses only the episodes that waves would have run."
    return Section(
        "waves", "The waves", [*[replay] * is_replay(results), how], [*stops_table(results), *_savings(results)]
    )
