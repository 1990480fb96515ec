"""The planners of the planning designs, apart from their solvers."""

from bakeoff.core import tables
from bakeoff.core.metrics import GOLD_READ
from bakeoff.core.tables import Row
from bakeoff.report import wording as say
from bakeoff.report.blocks import DESIGN, Section, cell, places, tabulate
from bakeoff.report.results import ResultsFolder


def _sound(row: Row) -> str:
    return say.percent(row["sound"]) + (" (held to a pattern)" if row["constrained"] else "")


def section(results: ResultsFolder) -> Section:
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
