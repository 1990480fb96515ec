"""The data behind the episode explorer, as JSON that is safe inside a script element.

`_select` chooses the episodes where the page cannot hold all. `Cards` gathers all that is recorded about those, and
nothing about the others. `Texts` stores a passage that recurs, such as a tool's result in a prompt, only once.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zlib import crc32

import polars as pl

from bakeoff.core import tables
from bakeoff.core.health import KINDS, MAY_COST_A_RIGHT_ANSWER, is_alarming, mishap_flags
from bakeoff.core.records import by_episode
from bakeoff.core.tables import KEY, Row
from bakeoff.report.health import meaning
from bakeoff.report.results import ResultsFolder, metric_name
from bakeoff.report.wording import ERROR_KINDS

LONGEST = 100_000
"""No text is read beyond this many characters."""

_PHRASE = re.compile(r".{0,199}?(?:\n|。|[.,;] |\\n|\",)|.{1,200}")
_SHORT, _ENDS_A_PIECE = 200, 40

Stored = str | list[list[int] | None]


def _pieces(text: str) -> Iterator[str]:
    """Where a piece ends depends on its last phrase alone, so a passage is split alike whatever precedes it."""
    piece = ""
    for phrase in _PHRASE.findall(text):
        piece += phrase
        if len(phrase) >= _ENDS_A_PIECE or len(piece) >= _SHORT or crc32(phrase.encode()) % 4 == 0:
            yield piece
            piece = ""
    if piece:
        yield piece


class Texts:
    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._split: list[str | tuple[list[str], bool]] = []
        # The earliest that each piece starts in any text.
        self._starts: dict[str, int] = {}

    def add(self, text: str | None, spared: int = 0) -> int | None:
        """The text's number. Its first `spared` characters are never cut."""
        if text is None:
            return None
        if is_new := text not in self._numbers:
            self._numbers[text] = len(self._split)
            self._split.append(text if len(text) <= _SHORT else (list(_pieces(text[:LONGEST])), len(text) > LONGEST))
        split, start = self._split[self._numbers[text]], 0
        if not isinstance(split, str) and (is_new or spared):
            for piece in split[0]:
                self._starts[piece] = min(self._starts.get(piece, start), start if start >= spared else 0)
                start += len(piece)
        return self._numbers[text]

    def stored(self, length: int) -> tuple[list[Stored], list[str]]:
        """The texts and the pieces. A long text is a list of spans of pieces, with None wherever some are cut.

        A piece that starts within the first `length` characters of one text is kept in all. So a passage that the
        reader sees in a tool's result is also seen in a prompt that quotes it, however far down.
        """
        kept = [piece for piece, start in self._starts.items() if start < length]
        numbers = {piece: number for number, piece in enumerate(kept)}

        def spans(pieces: list[str], goes_on: bool) -> Stored:
            found: list[list[int] | None] = []
            for number in [*map(numbers.get, pieces), *[None] * goes_on]:
                if number is None:
                    found += [None] * (found[-1] is not None)
                elif found and (last := found[-1]) and last[1] == number:
                    last[1] += 1
                else:
                    found.append([number, number + 1])
            return found

        return [split if isinstance(split, str) else spans(*split) for split in self._split], kept


QUESTION = ["split", "condition", "question_id"]
_ARM = ["split", "condition", "design"]
_EXAMPLES = 5


def _with_health(results: ResultsFolder) -> pl.LazyFrame:
    """The outcomes with `health`, the kinds of mishap that each met."""
    met = mishap_flags(results.outcomes, results.floors)
    names = pl.concat_list(pl.when(flag).then(pl.lit(kind)) for kind, flag in met.items())
    return results.outcomes.with_columns(health=names.list.drop_nulls())


def _examples(results: ResultsFolder, numbered: pl.LazyFrame) -> pl.LazyFrame:
    """A few questions for each mishap that a warning may link to. Taken by `place`, each gets one before any two."""
    rows = results.rows(tables.HEALTH)
    told = [row for row in rows if is_alarming(row["kind"], row["share"]) or row["kind"] in MAY_COST_A_RIGHT_ANSWER]
    return (
        numbered.select(*_ARM, "question_id", "row", kind="health")
        .filter(pl.col("kind").list.len() > 0)
        .explode("kind")
        .join(tables.HEALTH.from_rows(told).lazy(), on=[*_ARM, "kind"], how="semi")
        .with_columns(place=pl.col("row").rank("ordinal").over(*_ARM, "kind"))
        .filter(pl.col("place") <= _EXAMPLES)
        .group_by(QUESTION)
        .agg(pl.col("place").min())
    )


def _select(results: ResultsFolder, most: int) -> pl.DataFrame:
    """The outcomes of whole questions, up to `most` episodes, in the table's order.

    Examples of mishaps come first, then a few questions of each type and language in each split and condition, then
    the rest, with the types taking turns. At each step, questions on which designs disagree lead, the headline's first.
    Floors are left out of that, as one may disagree with every design on every question.
    """
    numbered = _with_health(results).with_row_index("row")
    score = pl.col("score").filter(~pl.col("design").is_in(results.floors))
    headline = pl.all_horizontal(pl.col(name) == value for name, value in results.headline.items())
    turn = pl.col("turn")
    chosen = (
        numbered.group_by(*QUESTION, "design")
        .agg(pl.len(), pl.col("row").min(), score=pl.col(results.plan["metric"]).mean().round(9))
        .group_by(QUESTION)
        .agg(pl.col("len").sum(), pl.col("row").min(), disputed=score.n_unique() > 1)
        .join(_examples(results, numbered), on=QUESTION, how="left")
        .join(numbered.select("row", "type", "language"), on="row")
        .sort(~pl.col("disputed"), "row")
        .with_columns(turn=pl.int_range(pl.len()).over("split", "condition", "type", "language"))
        .sort("place", turn.clip(upper_bound=_EXAMPLES), ~pl.col("disputed"), ~headline, turn, "row", nulls_last=True)
        .filter((pl.col("len").cum_sum() <= most) | (pl.int_range(pl.len()) == 0))
        .select(QUESTION)
        .collect()
    )
    return numbered.join(chosen.lazy(), on=QUESTION, how="semi").collect(engine="streaming").sort("row").head(most)


_ANSWER = 2000
_OUTCOME = (
    "design repeat status error_kind correct precise grounded exact_match f1 tokens seconds health human graded_by"
)
_MODEL_CALL = (
    "step turn node model tokens_in tokens_out tokens_cached tokens_estimated reply requested_tools failure cut_short"
)
_TOOL_CALL = "step turn node tool args ok result origin"
_TOOL_NAME = re.compile(r'"name": ?"([^"\\]+)"')


def _filled(row: Row) -> Row:
    return {name: round(v, 9) if isinstance(v, float) else v for name, v in row.items() if v is not None and v != []}


def _natural(name: str) -> str:
    """A key by which q2 comes before q10."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name)


_ABSENT = object()
_MOST_DIFFERENCES = 20


def _differences(state: Any, gold: Any, path: str = "") -> Iterator[Row]:
    """Each place in which two JSON values differ, those that the gold has first."""
    if isinstance(state, list) and isinstance(gold, list):
        state, gold = dict(enumerate(state)), dict(enumerate(gold))
    if isinstance(state, dict) and isinstance(gold, dict):
        for key in gold | state:
            place = f"{path}[{key}]" if isinstance(key, int) else f"{path}.{key}" if path else key
            yield from _differences(state.get(key, _ABSENT), gold.get(key, _ABSENT), place)
    elif state != gold:
        found, wanted = ("nothing" if v is _ABSENT else json.dumps(v, ensure_ascii=False) for v in (state, gold))
        found, wanted = (text if len(text) <= _SHORT else f"{text[:_SHORT]}…" for text in (found, wanted))
        yield {"name": path or "state", "detail": f"is {found}; the gold has {wanted}"}


def _against_the_gold(state: str | None, asked: Row) -> list[Row]:
    """Empty where the gold is not shaped like the state, since a task's gold may be anything."""
    if not state or len(state) > LONGEST:
        return []
    found, gold = json.loads(state), json.loads(asked.get("gold_json") or "null")
    if gold is None or type(found) is not type(gold):
        return []
    if isinstance(gold, dict) and found and gold and gold.keys().isdisjoint(found):
        return []
    rows = list(_differences(found, gold))
    rest = len(rows) - _MOST_DIFFERENCES
    return rows[:_MOST_DIFFERENCES] + [{"name": f"and {rest:,} more", "detail": ""}] * (rest > 0)


class Cards:
    def __init__(self, results: ResultsFolder, inputs: Path, chosen: pl.DataFrame) -> None:
        self.results, self.chosen, self.texts = results, chosen, Texts()
        self.is_comparison = "sources" in results.manifest
        self.folder = results.folder / tables.TRACES if self.is_comparison else results.folder
        self.episodes = self._of(tables.EPISODES, "findings tokens_estimated error stderr")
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
        numbers, turns = self.results.further_numbers, self.turns.get(key, ())
        if turns and outcome["correct"] is False:
            episode["differences"] = _against_the_gold(turns[-1]["state"], self.asked.get(outcome["question_id"], {}))
        episode |= {
            "score": None if outcome[metric] is None else float(outcome[metric]),
            "reason": self.texts.add(outcome["grade_reason"], _ANSWER),
            "share": outcome["score"] if metric == "correct" and numbers.get("score") else None,
            "answer": self.texts.add(outcome["answer"], _ANSWER),
            "stderr": self.texts.add(episode.get("stderr")),
            "calls": self._calls(key),
            "metrics": [[name, outcome[name]] for name in numbers if outcome[name] is not None],
            "turns": [self._numbered(turn, "user", "answer", "state") for turn in turns],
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
        return sorted(questions, key=lambda q: (order.index((q["split"], q["condition"])), _natural(q["question_id"])))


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
        cards = Cards(results, inputs, _select(results, most))
        held = cards.chosen.height
        data = {
            "colours": list(results.colours.items()),
            "groups": results.groups,
            "kinds": list({**ERROR_KINDS, **results.panels.error_kinds}.items()),
            "measure": None if results.plan["metric"] == "correct" else metric_name(results.plan["metric"]),
            "grader": results.grader,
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
            f"or {MOST_BYTES / 1e6:g} MB. Examples of each health warning come first, then a few of each type, "
            "then questions on which designs disagree. The statistics use every episode."
        )
    if cards.results.labelled:
        yield (
            f"Correct and wrong are the {cards.results.grader}'s grades. The outcome “overruled” lists those that a "
            "person's label contradicts."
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
