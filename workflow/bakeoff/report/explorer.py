"""The data behind the episode explorer, as JSON that is safe inside a script element, and what it lacks."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from bakeoff.core import tables
from bakeoff.core.health import KINDS
from bakeoff.report.cards import Cards
from bakeoff.report.health import meaning
from bakeoff.report.results import ResultsFolder
from bakeoff.report.selection import select
from bakeoff.report.texts import LONGEST
from bakeoff.report.wording import ERROR_KINDS

MOST_EPISODES = 2000
MOST_BYTES = 8_000_000
# Texts are cut to the first of these lengths at which all fits.
_LENGTHS = (LONGEST, 20_000, 6000, 4000, 2000, 1200, 600, 200)


@dataclass(frozen=True)
class Explorer:
    data: str
    note: str


def explore(results: ResultsFolder, inputs: Path) -> Explorer:
    total, most = results.outcomes.select(pl.len()).collect().item(), MOST_EPISODES
    while True:
        cards = Cards(results, inputs, select(results, most))
        held = cards.chosen.height
        data = {
            "colours": list(results.colours.items()),
            "groups": results.groups,
            "kinds": list({**ERROR_KINDS, **results.panels.error_kinds}.items()),
            "measure": None if results.plan["metric"] == "correct" else results.measure,
            "health": results.rows(tables.HEALTH),
            "mishaps": [[kind, meaning(kind).rstrip(",")] for kind in KINDS],
            "tools": cards.tool_names(),
            "cut_down": held < total,
            "no_request": _why_no_request(cards),
            "questions": cards.questions(),
        }
        for length in _LENGTHS:
            texts, pieces = cards.texts.stored(length)
            whole = json.dumps(data | {"texts": texts, "pieces": pieces}, ensure_ascii=False, separators=(",", ":"))
            # With no "<" in it, no text can close the script element.
            whole = whole.replace("<", "\\u003c")
            if len(whole.encode()) <= MOST_BYTES or (held <= 1 and length == _LENGTHS[-1]):
                is_cut = any(isinstance(text, list) and None in text for text in texts)
                return Explorer(whole, " ".join(_notes(cards, total, length if is_cut else None)))
        most = held // 2


def _is_withheld(cards: Cards) -> bool:
    return not cards.is_comparison and not any(row["question"] for row in cards.asked.values())


def _why_no_request(cards: Cards) -> str:
    if cards.is_comparison:
        return "The files that were compared do not give this call's request."
    if _is_withheld(cards):
        return "The request is left out: these results were published without include_corpus."
    if not cards.requests:
        return "These results were made before bakeoff recorded requests. Running the study again fills them in."
    return "This call's request was not recorded."


def _notes(cards: Cards, total: int, cut_at: int | None) -> Iterator[str]:
    if (held := cards.chosen.height) < total:
        yield (
            f"The explorer holds {held:,} of the {total:,} episodes: whole questions, up to {MOST_EPISODES:,} episodes "
            f"or {MOST_BYTES / 1e6:g} MB. Examples of each health warning come first, then questions on which designs "
            "disagree. The statistics use every episode."
        )
    if cards.results.items_differ:
        yield "A question shows the designs that ran it, and two designs can disagree only where both did."
    if cut_at:
        yield (
            f"Long texts are cut after {cut_at:,} characters or more. Each cut is marked, the text filter does not "
            "search what is cut, and the tables hold it all."
        )
    if cards.is_comparison and not (cards.model_calls or cards.tool_calls or cards.turns):
        yield (
            "There are no calls to show, because the files that were compared hold only outcomes. To see calls, give "
            "bakeoff compare a study's results folder, or a harness's logs with their messages."
        )
    elif _is_withheld(cards):
        yield (
            "Questions, requests, replies and tools' results are left out, because these results were published "
            "without include_corpus."
        )
    elif cards.model_calls and not cards.requests and not cards.is_comparison:
        yield _why_no_request(cards)
