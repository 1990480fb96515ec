"""ResultsFolder folders made up for the report's tests, with the real analysis run over them."""

import random

import polars as pl
import pytest

from bakeoff.analysis.summary import tokens_by_node
from bakeoff.analysis.tables import Settings, analyse
from bakeoff.analysis.waves.course import Stops
from bakeoff.core import tables
from bakeoff.core.files import write_json
from bakeoff.study.analysis_plan import AnalysisPlan, wave_order
from bakeoff.study.config import Prices
from bakeoff.tasks.corpus import CITATIONS, CORPUS, EXPOSURE, SCORE_COLUMNS

EDGES = [("__start__", "agent"), ("agent", "tools"), ("tools", "agent"), ("agent", "__end__")]
GRAPH = {
    "nodes": ["__start__", "agent", "tools", "__end__"],
    "edges": [{"source": a, "target": b, "conditional": a == "agent"} for a, b in EDGES],
}
KINDS = ["search_miss", "answer_miss", "invented", "no_tool", "no_citation", "token_excess"]


def episode(design, accuracy, tokens, number, items, **more):
    """Right on exactly the first `accuracy` of the items, so that a test knows every count."""
    correct = number < round(accuracy * items)
    return {
        "design": design,
        "question_id": f"q{number:04}",
        "item_id": f"q{number:04}",
        "type": ["topic", "pair"][number % 2],
        "language": "en",
        "status": "answered",
        "answer": f"{design} says Article {number}",
        **dict.fromkeys(["correct", "precise", "grounded"], correct),
        "invented": False,
        "error_kind": None if correct else KINDS[number % len(KINDS)],
        "citations": 1,
        "tokens": tokens and tokens + number % 7,
        "tokens_in": tokens and tokens + number % 7 - 10,
        "tokens_out": tokens and 10,
        "findings": [],
        "reader": "now",
        **more,
    }


def as_run_in_waves(rows, settings):
    whole = tables.OUTCOMES.from_rows(rows).filter(split="test")
    stops = Stops.of(whole, settings.order, settings.plan, settings.floors, settings.seed, settings.item_sizes)
    run = {design: set(settings.order[: stops.look(design).items]) for design in set(whole["design"])}
    return [row for row in rows if row["split"] != "test" or row["item_id"] in run[row["design"]]]


def make_results(folder, designs, items=20, groups=(("test", "base", 1),), edit=None, manifest=(), length=40, **plan):
    """`designs` gives each one's accuracy and tokens; `groups` the splits, conditions and their repeats."""
    rows = [
        episode(design, *stats, number, items, split=split, condition=condition, repeat=repeat)
        for split, condition, repeats in groups
        for design, stats in designs.items()
        for number in range(items)
        for repeat in range(repeats)
    ]
    for row in rows if edit else ():
        row.update(edit(row) or {})
    floors, prices = frozenset(designs) & {"retrieval"}, {"base": Prices(input=0.1, output=0.4)}
    order = wave_order((row["item_id"] for row in rows if row["split"] == "test"), 0)
    settings = Settings(AnalysisPlan.model_validate(plan), floors, ["type"], prices, order=order)
    if settings.plan.in_waves and order:
        rows = as_run_in_waves(rows, settings)
    asked = {row["question_id"]: row for row in rows}
    letters, seeded = [chr(code) for code in range(0x4E00, 0x4F00)], random.Random(0)
    gold = {"law": "灯台猫法", "article": "3", "exposure": "full", "exists": True, "support": 0.9}
    call = {"step": 1, "node": "tools", "tool": "get_article", "args": "{}", "ok": True, "origin": "tool"}
    made = {
        **dict.fromkeys([tables.OUTCOMES, tables.EPISODES, tables.SCORES.plus(SCORE_COLUMNS)], rows),
        tables.MODEL_CALLS: (r | {"step": 0, "node": "agent", "reply": r["answer"]} for r in rows if r["tokens"]),
        tables.TOOL_CALLS: (
            call | {"result": "TOOL SAID " + "".join(seeded.choices(letters, k=length))} | row for row in rows
        ),
        EXPOSURE: (row | gold for row in rows),
        CITATIONS: (row | gold for row in rows),
        tables.QUESTIONS: ({"question": f"What of {id}?", "gold": ["3"]} | row for id, row in asked.items()),
        CORPUS: [gold | {"caption": "猫の任務", "text": "猫は、灯を守る。"}],
    }
    for table, found in made.items():
        table.write(table.from_rows(found), folder)
    outcomes = tables.OUTCOMES.read(folder)
    for table, frame in analyse(outcomes, settings):
        table.write(frame, folder)
    tables.NODES.write(tokens_by_node(tables.MODEL_CALLS.scan(folder), outcomes), folder)
    write_json(folder / "graphs.json", dict.fromkeys(designs, GRAPH))
    plain = {
        "name": "made up",
        "task": "statutes",
        "plan": settings.plan.model_dump(mode="json", exclude_none=True),
        "floors": sorted(floors),
        "reader": "now",
        "preregistration": {"status": "exploratory", "deviations": []},
    }
    write_json(folder / "manifest.json", plain | dict(manifest))
    return folder


@pytest.fixture(scope="session")
def results_in():
    return make_results


@pytest.fixture
def made(tmp_path):
    return lambda *args, **options: make_results(tmp_path / "results", *args, **options)


@pytest.fixture(scope="session")
def rewrite():
    def with_columns(folder, table, **columns):
        frame = table.read(folder)
        table.plus(frame.schema).write(frame.with_columns(**{k: pl.lit(v) for k, v in columns.items()}), folder)

    return with_columns
