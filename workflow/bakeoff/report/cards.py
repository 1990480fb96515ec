"""What the explorer's cards show: all that is recorded about the chosen episodes, and nothing about the others."""

import re
from pathlib import Path
from typing import Any

import polars as pl

from bakeoff.core import tables
from bakeoff.core.records import by_episode
from bakeoff.core.tables import KEY, Row
from bakeoff.report.results import ResultsFolder
from bakeoff.report.selection import QUESTION
from bakeoff.report.texts import LONGEST, Texts

_ANSWER = 2000
_OUTCOME = "design repeat status error_kind correct precise grounded exact_match f1 tokens seconds health"
_MODEL_CALL = (
    "step turn node model tokens_in tokens_out tokens_cached tokens_estimated reply requested_tools failure cut_short"
)
_TOOL_CALL = "step turn node tool args ok result origin"
_TOOL_NAME = re.compile(r'"name": ?"([^"\\]+)"')


def _filled(row: Row) -> Row:
    return {name: round(v, 9) if isinstance(v, float) else v for name, v in row.items() if v is not None and v != []}


class Cards:
    def __init__(self, results: ResultsFolder, inputs: Path, chosen: pl.DataFrame) -> None:
        self.results, self.chosen, self.texts = results, chosen, Texts()
        self.is_comparison = "sources" in results.manifest
        self.folder = results.folder / tables.TRACES if self.is_comparison else results.folder
        self.episodes = self._of(tables.EPISODES, "findings tokens_estimated error")
        self.scores = self._of(tables.SCORES.plus({"extracted": tables.TEXT}), "extracted")
        self.turns = self._of(tables.TURNS, "turn user answer state simulated")
        self.model_calls = self._of(tables.MODEL_CALLS, _MODEL_CALL)
        self.tool_calls = self._of(tables.TOOL_CALLS, _TOOL_CALL)
        self.requests = self._of(tables.REQUESTS, "step after kept added")
        self.sources = results.panels.sources(results, inputs, chosen)
        asked = results.scan(tables.QUESTIONS, self.folder if self.is_comparison else inputs).filter(
            pl.col("question_id").is_in(chosen["question_id"].implode())
        )
        self.asked = {row["question_id"]: row for row in asked.collect().to_dicts()}

    def _of(self, table: tables.Table, columns: str) -> dict[tuple[Any, ...], list[Row]]:
        found = (
            self.results.scan(table, self.folder)
            .select(*KEY, *columns.split())
            .filter(pl.col("question_id").is_in(self.chosen["question_id"].unique().implode()))
            .with_columns(pl.col(pl.String).exclude(KEY).str.head(LONGEST + 1))
        )
        return by_episode(found, self.chosen)

    def tool_names(self) -> list[str]:
        """Of the tools that were offered, whether or not any design called them."""
        messages = (message for rows in self.requests.values() for row in rows for message in row["added"] or ())
        definitions = {message["text"] or "" for message in messages if message["role"] == "tools"}
        defined = {name for text in definitions for name in _TOOL_NAME.findall(text)}
        called = {call["tool"] for calls in self.tool_calls.values() for call in calls if call["origin"] != "unknown"}
        listed = (self.results.manifest.get("tools") or {}).get("offered") or ()
        offered = {tool if isinstance(tool, str) else tool[0] for tool in listed}
        return sorted(filter(None, {*defined, *called, *offered}))

    def _numbered(self, row: Row, *names: str) -> Row:
        return _filled(row | {name: self.texts.add(row[name]) for name in names})

    def _calls(self, key: tuple[Any, ...]) -> list[Row]:
        requests = {row["step"]: row for row in self.requests.get(key, ())}
        calls = [self._numbered(call, "args", "result") for call in self.tool_calls.get(key, ())]
        for call in self.model_calls.get(key, ()):
            shown = self._numbered(call, "reply", "requested_tools")
            calls.append({name: value for name, value in shown.items() if value is not False})
            if request := requests.get(call["step"]):
                added = [[message["role"], self.texts.add(message["text"] or "")] for message in request["added"] or ()]
                calls[-1] |= _filled({"after": request["after"], "kept": request["kept"] or None}) | {"added": added}
        return sorted(calls, key=lambda call: call["step"])

    def _episode(self, outcome: Row) -> Row:
        key, metric = tuple(outcome[name] for name in KEY), self.results.plan["metric"]
        episode = {name: outcome[name] for name in _OUTCOME.split()}
        for table in (self.episodes, self.scores):
            episode |= table.get(key, [{}])[0]
        numbers = self.results.further_numbers
        episode |= {
            "score": float(outcome[metric]),
            "share": outcome["score"] if metric == "correct" and numbers.get("score") else None,
            "answer": self.texts.add(outcome["answer"], _ANSWER),
            "calls": self._calls(key),
            "metrics": [[name, outcome[name]] for name in numbers if outcome[name] is not None],
            "turns": [self._numbered(turn, "user", "answer", "state") for turn in self.turns.get(key, ())],
            "sources": [
                [heading, [self._numbered(source, "text") for source in sources]]
                for heading, sources in self.sources(key).items()
                if sources
            ],
        }
        return _filled(episode)

    def questions(self) -> list[Row]:
        """Each with its episodes, the headline's first. Long texts are given by their number in `texts`."""
        questions = []
        for _, group in self.chosen.group_by(QUESTION, maintain_order=True):
            outcomes = group.to_dicts()
            asked = self.asked.get(outcomes[0]["question_id"], {})
            question = {name: outcomes[0][name] for name in (*QUESTION, "type", "language")}
            gold = asked.get("gold") if self.results.panels.shows_gold else None
            question |= {"text": self.texts.add(asked.get("question"), _ANSWER), "gold": gold}
            questions.append(_filled(question | {"episodes": list(map(self._episode, outcomes))}))
        order = [(group["split"], group["condition"]) for group in self.results.groups]
        return sorted(questions, key=lambda question: order.index((question["split"], question["condition"])))
