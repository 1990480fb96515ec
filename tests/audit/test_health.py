"""Health, from the records of real studies."""

import json
import re

import polars as pl
import pytest

import bakeoff
from bakeoff.core import tables
from bakeoff.core.health import KINDS
from bakeoff.report.health import meaning
from bakeoff.scoring.outcomes import with_mishaps
from bakeoff.study.folder import load_study
from scripted import Say, call, refusal, text_of

pytestmark = pytest.mark.usefixtures("no_figures")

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
    assert "cut short in 20 of 40 episodes of cot. Raise model.max_output, unless" in results.verdict
    again = bakeoff.compare(study.folder / "results/outcomes.parquet")
    assert (health(again), again.recommendation["robust"].item()) == (health(results), False)
    study.stages("draw_figures", "write_report")
    assert json.loads((study.folder / "results/verdict.json").read_text())["recommendation"]["robust"] is False


def test_a_design_whose_plans_were_never_read_is_no_robust_pick(study, model):
    model.script = lambda request: Say("Answer: 8" if "You have no tools" in str(request) else "Answer: 7")
    results = run(study, ["rewoo", "cot"], tools=["calculator"])
    assert health(results) == {("rewoo", "fallback"): 40, ("rewoo", "unused_tools"): 40}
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
    ("limits", "is_default"),
    [({}, True), ({"budget": {"calls": 9}}, True), ({"budget": {"tokens": 24000}}, False)],
)
def test_a_budget_that_the_user_never_set_makes_no_pick_robust(study, model, limits, is_default):
    costly = Say(calls=[("calculator", {"expression": "3 + 4"})], tokens=(12500, 20))
    model.script = lambda request: (
        costly if request.get("tools") else Say("Answer: 7" if "9?" not in str(request) else "8")
    )
    results = run(study, ["direct", "react"], **limits)
    assert health(results)["react", "budget_exhausted"] == 40
    assert health(results).get(("react", "default_limit"), 0) == 40 * is_default
    assert results.recommendation["design", "established", "robust"].row(0) == ("direct", True, not is_default)


@pytest.mark.parametrize(("settings", "is_default"), [({}, True), ({"context": 16384}, False)])
def test_a_context_that_the_user_never_set_makes_no_pick_robust(study, model, settings, is_default):
    overflow = refusal(400, "This model's maximum context length is 16384 tokens", code="context_length_exceeded")
    model.script = lambda request: (
        overflow if request.get("tools") else Say("Answer: 7" if "9?" not in str(request) else "8")
    )
    results = run(study, ["direct", "react"], model={"provider": "openai", "url": f"{model.url}/v1", **settings})
    assert health(results)["react", "context_overflow"] == 40
    assert results.recommendation["design", "robust"].row(0) == ("direct", not is_default)


AGENT = """\
from langchain.agents import create_agent


def build(model, tools, prompts):
    return create_agent(model, tools)


def without_tools(model, tools, prompts):
    return create_agent(model, [])
"""


@pytest.mark.parametrize(("calling", "unused"), [((), 40), (("d 1?", "d 2?"), 38), (("0?", "1?", "2?"), 0)])
def test_a_design_that_hardly_ever_uses_its_tools_is_told_under_the_headline(study, model, calling, unused):
    def script(request):
        last = request["messages"][-1]
        wants = request.get("tools") and last["role"] == "user" and text_of(last).endswith(calling)
        return call("calculator", expression="3 + 4") if wants else Say("Answer: 7")

    model.script = script
    own = ["agent.py", {"name": "plain", "use": "agent.py:without_tools"}]
    results = run(study.write("agent.py", AGENT), ["cot", "react", *own, {"name": "bare", "use": "react", "tools": []}])
    assert health(results) == ({("react", "unused_tools"): unused, ("agent", "unused_tools"): unused} if unused else {})
    assert (f"called no tool in {unused} of 40 episodes of react" in results.verdict) == bool(unused)


def test_calls_that_come_back_as_text_are_told_and_spoil_the_pick(study, model):
    written = [
        '<tool_call>\n{"name": "calculator", "arguments": {"expression": "3 + 4"}}\n</tool_call>',
        '{"name": "calculator", "parameters": {"expression": "3 + 4"}}',
        '[TOOL_CALLS]calculator{"expression": "3 + 4"}',
        '[calculator(expression="3 + 4")]',
        "Thought: I add them.\nAction: calculator\nAction Input: 3 + 4",
    ]

    def script(request):
        number = int(re.search(r"shed (\d+)", str(request))[1])
        return Say(written[number % 5] if request.get("tools") else f"Answer: {7 + (number < 4)}")

    model.script = script
    results = run(study, ["direct", "react"])
    assert health(results)["react", "call_as_text"] == 40
    assert results.recommendation["design", "robust"].row(0) == ("direct", False)
    assert "came back as text, and so was not run, in 40 of 40 episodes of react" in results.verdict


@pytest.mark.parametrize(("takes", "unreadable"), [("answer", 0), ("extracted", 40)])
def test_the_built_in_grades_stand_beside_a_scorer_only_if_it_takes_them(study, model, takes, unreadable):
    model.script = lambda request: Say(
        "I went to the shed and counted them all.\n- The crates were seven, or so it seemed"
    )
    study.write("mine.py", f"def score({takes}):\n    return 'two' in ({takes} or '')\n")
    results = run(study, ["direct", "cot"], scorer="mine.py:score")
    assert health(results).get(("cot", "no_extraction"), 0) == unreadable
    assert results.summary["f1_mean"].count() == results.summary["exact_match_mean"].count() == 2 * bool(unreadable)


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
def test_the_mishaps_of_an_episode(study, episode, cuts, replayed, mishaps):
    key = {"split": "test", "condition": "base", "design": "a", "question_id": "q", "repeat": 0}
    episodes = tables.EPISODES.from_rows([key | {"status": "answered", "findings": []} | episode])
    calls = tables.MODEL_CALLS.from_rows(key | {"step": step, "cut_short": cut} for step, cut in enumerate(cuts))
    replay = tables.REPLAY.from_rows(key | {"matches": matches} for matches in replayed)
    loaded, requests = load_study(study.set(budget={"tokens": 99}).folder), tables.REQUESTS.from_rows([]).lazy()
    assert with_mishaps(loaded, episodes, calls.lazy(), requests, replay.lazy())["mishaps"].item() == mishaps


@pytest.mark.parametrize(
    ("kind", "robust", "advice"),
    [("replay_mismatch", False, "repeatable"), ("doubtful_failure", True, "whose fault")],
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
