"""The data behind the episode explorer, as JSON that is safe inside a script element."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from bakeoff.core import tables
from bakeoff.core.records import by_episode
from bakeoff.core.tables import KEY, Row
from bakeoff.report.results import ResultsFolder
from bakeoff.report.selection import QUESTION, select
from bakeoff.report.wording import ERROR_KINDS

MOST_EPISODES = 2000
MOST_BYTES = 8_000_000
# Texts are cut to the first of these lengths at which all fits.
_LENGTHS = (6000, 2000, 600, 200)
_ANSWER = 2000
_SHOWN = "design repeat status error_kind correct precise grounded exact_match f1 tokens seconds"


@dataclass(frozen=True)
class Explorer:
    data: str
    note: str


class _Texts:
    """Each distinct text once, by number: most tool results recur in every design."""

    def __init__(self, length: int) -> None:
        self.length, self.cut = length, False
        self.numbers: dict[str, int] = {}

    def add(self, text: str | None, at_least: int = 0) -> int | None:
        if text is None:
            return None
        if len(text) > (length := max(self.length, at_least)):
            text, self.cut = f"{text[:length]} […]", True
        return self.numbers.setdefault(text, len(self.numbers))


def _filled(row: Row) -> Row:
    return {name: round(v, 3) if isinstance(v, float) else v for name, v in row.items() if v is not None and v != []}


class _Records:
    """All that is recorded about the chosen episodes, and nothing about the others."""

    def __init__(self, results: ResultsFolder, inputs: Path, chosen: pl.DataFrame) -> None:
        self.results, self.chosen = results, chosen
        is_comparison = "sources" in results.manifest
        self.folder = results.folder / tables.TRACES if is_comparison else results.folder
        self.episodes = self._of(tables.EPISODES, "findings", "tokens_estimated", "error")
        self.scores = self._of(tables.SCORES.plus({"extracted": tables.TEXT}), "extracted")
        self.turns = self._of(tables.TURNS, "user", "answer", "state", "simulated")
        self.model_calls = self._of(tables.MODEL_CALLS, *tables.MODEL_CALLS.columns)
        self.tool_calls = self._of(tables.TOOL_CALLS, "step", "node", "tool", "args", "ok", "result", "origin")
        self.sources = results.panels.sources(results, inputs, chosen)
        asked = results.scan(tables.QUESTIONS, self.folder if is_comparison else inputs).filter(
            pl.col("question_id").is_in(chosen["question_id"].implode())
        )
        self.questions = {row["question_id"]: row for row in asked.collect().to_dicts()}

    def _of(self, table: tables.Table, *columns: str) -> dict[tuple[Any, ...], list[Row]]:
        found = (
            self.results.scan(table, self.folder)
            .select(list(dict.fromkeys([*KEY, *columns])))
            .filter(pl.col("question_id").is_in(self.chosen["question_id"].unique().implode()))
            .with_columns(pl.col(pl.String).exclude(KEY).str.head(_LENGTHS[0] + 1))
        )
        return by_episode(found, self.chosen)

    def _episode(self, outcome: Row, texts: _Texts) -> Row:
        key = tuple(outcome[name] for name in KEY)
        calls = sorted([*self.model_calls.get(key, ()), *self.tool_calls.get(key, ())], key=lambda call: call["step"])
        long = ("reply", "requested_tools", "args", "result")
        episode = {name: outcome[name] for name in _SHOWN.split()}
        for table in (self.episodes, self.scores):
            episode |= table.get(key, [{}])[0]
        episode |= {
            "score": float(outcome[self.results.plan["metric"]]),
            "answer": texts.add(outcome["answer"], _ANSWER),
            "calls": [_filled(call | {name: texts.add(call.get(name)) for name in long}) for call in calls],
            "metrics": [[name, outcome[name]] for name in self.results.further_numbers if outcome[name] is not None],
            "turns": [
                _filled(turn | {name: texts.add(turn[name]) for name in ("user", "answer", "state")})
                for turn in self.turns.get(key, ())
            ],
            "sources": [
                [heading, [_filled(source | {"text": texts.add(source["text"])}) for source in sources]]
                for heading, sources in self.sources(key).items()
                if sources
            ],
        }
        return _filled(episode)

    def as_json(self, texts: _Texts) -> str:
        questions = []
        for _, group in self.chosen.group_by(QUESTION, maintain_order=True):
            outcomes = group.to_dicts()
            asked = self.questions.get(outcomes[0]["question_id"], {})
            question = {name: outcomes[0][name] for name in (*QUESTION, "type", "language")}
            gold = asked.get("gold") if self.results.panels.shows_gold else None
            question |= {"text": texts.add(asked.get("question"), _ANSWER), "gold": gold}
            questions.append(_filled(question | {"episodes": [self._episode(outcome, texts) for outcome in outcomes]}))
        order = [(group["split"], group["condition"]) for group in self.results.groups]
        data = {
            "colours": list(self.results.colours.items()),
            "kinds": list({**ERROR_KINDS, **self.results.panels.error_kinds}.items()),
            "questions": sorted(questions, key=lambda q: order.index((q["split"], q["condition"]))),
            "texts": list(texts.numbers),
        }
        # With no "<" in it, no text can close the script element.
        return json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def explore(results: ResultsFolder, inputs: Path) -> Explorer:
    total, most = results.outcomes.select(pl.len()).collect().item(), MOST_EPISODES
    while True:
        records = _Records(results, inputs, select(results, most))
        held = records.chosen.height
        for length in _LENGTHS:
            data = records.as_json(texts := _Texts(length))
            if len(data.encode()) <= MOST_BYTES or held <= 1:
                return Explorer(data, _note(results, held, total, texts))
        most = held // 2


def _note(results: ResultsFolder, held: int, total: int, texts: _Texts) -> str:
    note = ""
    if held < total:
        note = (
            f"The explorer holds {held:,} of the {total:,} episodes: whole questions, those on which designs disagree "
            f"first, up to {MOST_EPISODES:,} episodes or {MOST_BYTES / 1e6:g} MB. The statistics use every episode."
        )
    if results.items_differ:
        note += " A question shows the designs that ran it, and two designs can disagree only where both did."
    if texts.cut:
        note += f" Long texts are cut, at […], after {texts.length:,} characters or more; the tables hold them whole."
    return note.strip()
