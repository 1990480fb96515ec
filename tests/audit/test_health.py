"""Health, from the records of real studies."""

import json

import polars as pl
import pytest

import bakeoff
from bakeoff.audit.health import with_mishaps
from bakeoff.core import tables
from bakeoff.core.health import KINDS
from bakeoff.report.health import meaning
from scripted import Say, text_of

OWN = """\
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph


def build(model, tools, prompts):
    graph = StateGraph(MessagesState).add_node("answer", lambda state: {"messages": [AIMessage("Answer: 7")]})
    return graph.add_edge(START, "answer").compile()
"""


def run(study, designs, **changes):
    study.write("questions.csv", "question,answer\n" + "".join(f"Crates in shed {n}?,7\n" for n in range(40)))
    study.set(task="qa", corpus=None, questions=None, scoring=None)
    study.set(questions={"path": "questions.csv"}, designs=designs, **changes).run("analyse_scores")
    return bakeoff.load(study.folder)


def health(results):
    return {(design, kind): n for design, kind, n in results.table("health")["design", "kind", "episodes"].rows()}


def test_replies_that_were_cut_short_do_not_hand_the_pick_to_a_rival(study, model):
    def script(request):
        text = " ".join(map(text_of, request["messages"]))
        if "step by step" in text.lower() and any(f"{digit}?" in text for digit in "02468"):
            return Say("First count the", done_reason="length")
        return Say("Answer: 7")

    model.script = script
    results = run(study, ["direct", "cot"])
    assert health(results)["cot", "cut_short"] == 20
    assert results.recommendation["design", "established", "robust"].row(0) == ("direct", True, False)
    assert results.verdict.startswith("Not robust")
    assert "cut short in 20 of 40 episodes of cot. Raise model.max_output." in results.verdict
    again = bakeoff.compare(study.folder / "results/outcomes.parquet")
    assert (health(again), again.recommendation["robust"].item()) == (health(results), False)
    study.stages("draw_figures", "write_report")
    assert json.loads((study.folder / "results/verdict.json").read_text())["recommendation"]["robust"] is False


def test_a_design_whose_plans_were_never_read_is_no_robust_pick(study, model):
    model.script = lambda request: Say("Answer: 8" if "You have no tools" in str(request) else "Answer: 7")
    results = run(study, ["rewoo", "cot"], tools=["calculator"])
    assert health(results) == {("rewoo", "fallback"): 40}
    assert results.recommendation["design", "robust"].row(0) == ("rewoo", False)
    assert "fell back to a default in 40 of 40 episodes of rewoo" in results.verdict


def test_a_design_that_goes_round_the_metered_model_is_not_the_cheapest(study, model):
    model.script = lambda request: Say("Answer: 7")
    results = run(
        study.write("own.py", OWN), [{"name": "own", "use": "own.py:build"}, "direct"], prices={"input": 1, "output": 2}
    )
    assert health(results) == {("own", "unmetered"): 40}
    assert results.recommendation["design", "cost"].row(0) == ("direct", "money")
    assert "or none at all, in 40 of 40 episodes of own" in results.verdict


@pytest.mark.parametrize(
    ("episode", "cuts", "replayed", "mishaps"),
    [
        ({}, [False], [True, None], None),
        ({"findings": None}, [], [], None),
        ({}, [True, False], [True, False, False], "replay_mismatch cut_short"),
        ({"status": "budget_exhausted"}, [False, True], [], None),
        ({"status": "budget_exhausted"}, [True, True], [], "cut_short"),
        ({"findings": ["unreadable_route", "unreadable_route"]}, [], [], "fallback"),
        ({"findings": ["unknown_tool"], "tokens_estimated": True}, [], [], "faulty_plan tokens_estimated"),
        ({"findings": ["doubtful_failure"]}, [], [], "doubtful_failure"),
        ({"findings": ["user_cut_short", "user_turns_exhausted"]}, [], [], "user_cut_short user_turns_exhausted"),
    ],
)
def test_the_mishaps_of_an_episode(episode, cuts, replayed, mishaps):
    key = {"split": "test", "condition": "base", "design": "a", "question_id": "q", "repeat": 0}
    episodes = tables.EPISODES.from_rows([key | {"status": "answered", "findings": []} | episode])
    calls = tables.MODEL_CALLS.from_rows(key | {"step": step, "cut_short": cut} for step, cut in enumerate(cuts))
    replay = tables.REPLAY.from_rows(key | {"matches": matches} for matches in replayed)
    assert with_mishaps(episodes, calls.lazy(), replay.lazy())["mishaps"].item() == mishaps


@pytest.mark.parametrize(
    ("kind", "robust", "advice"),
    [("replay_mismatch", False, "repeatable"), ("doubtful_failure", True, "docs/models.md")],
)
def test_some_kinds_are_told_from_their_first_episode(kind, robust, advice):
    rows = [
        {
            "design": design,
            "question_id": q,
            "correct": q < right,
            "mishaps": kind if (design, q) == ("b", 99) else None,
        }
        for design, right in (("a", 90), ("b", 40))
        for q in range(100)
    ]
    results = bakeoff.compare(pl.DataFrame(rows, infer_schema_length=None))
    assert (results.recommendation["robust"].item(), results.verdict.startswith("Not robust")) == (robust, not robust)
    assert "1 of 100 episodes of b" in results.verdict
    assert advice in results.verdict


def test_every_kind_has_its_sentence():
    assert all(map(meaning, KINDS))
