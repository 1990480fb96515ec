import re
import shutil

import pytest

from bakeoff.core.errors import BakeoffError
from bakeoff.provenance.fingerprints import Fingerprints
from bakeoff.study.folder import load_study
from scripted import Say, call, error, in_turn
from study_folder import ROOT, one_episode

GRAPH = """\
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph

def build(model, tools, prompts):
    def node(state):
{}
    return StateGraph(MessagesState).add_node(node).add_edge(START, "node").compile()
"""
DICE = '''\
import random
from langchain_core.tools import tool

@tool("roll")
def dice(sides: int = 6) -> float:
    """Roll a die."""
    return random.random() / sides
'''


def own(study, *lines):
    return study.write("mine.py", GRAPH.format("\n".join(f"        {line}" for line in lines))).set(designs=["mine.py"])


def test_langchains_prebuilt_agent_runs_unchanged_and_does_what_react_does(study, model):
    shutil.copy(ROOT / "examples/prebuilt.py", study.folder)
    study.write("nothing.md", "").set(
        designs=[{"use": "react", "prompts": {"react": "nothing.md"}}, {"name": "theirs", "use": "prebuilt.py:build"}],
        conditions={"tight": {"budget": {"calls": 2}}},
    )
    episodes = study.run().table("episodes").drop("seconds", "date", "timed_in")
    assert episodes.filter(design="theirs").drop("design").equals(episodes.filter(design="react").drop("design"))
    assert set(episodes["status"]) == {"answered", "budget_exhausted"}
    assert study.table("replay")["matches"].all(ignore_nulls=False)
    paid = len(model.requests)
    study.run()
    assert len(model.requests) == paid


def test_an_own_design_is_entered_twice_with_other_options_and_prompts(study, model):
    shutil.copy(ROOT / "examples/second_look.py", study.folder)
    stern = {"name": "stern", "use": "second_look.py", "options": {"doubt": "Really?"}, "prompts": {"system": "s.md"}}
    study.write("s.md", "Be stern.").set(designs=["second_look.py", stern]).run()
    reviews = [request["messages"] for request in model.requests if not request.get("tools")]
    assert [(m[0]["content"], m[-1]["content"]) for m in reviews[6:]] == [("Be stern.", "Really?")] * 6
    assert set(study.table("model_calls")["node"]) == {"draft", "review"}
    assert len((study.folder / "second_look.py").read_text().splitlines()) < 30


def test_a_file_that_a_design_imports_is_hashed_with_it(study):
    own(study, "from parts.words import WORD", "return {}").write("parts/words.py", "from .more import WORD")
    hashes = [
        Fingerprints(load_study(study.write("parts/more.py", f"WORD = {n}").folder)).run("base", "mine") for n in (1, 2)
    ]
    assert hashes[0] != hashes[1]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["x = 1", "return x / 0"], "mine.py, line 7: ZeroDivisionError"),
        (["return model.invoke(42)"], "mine.py, line 6: ValueError"),
        (["return ("], "mine.py, line"),
        (["return 42"], "mine.py: InvalidUpdateError"),
    ],
)
def test_a_bug_in_a_design_stops_the_job_and_points_at_its_line(study, lines, message):
    with pytest.raises(BakeoffError, match=message):
        one_episode(own(study, *lines))


def test_a_design_cannot_turn_an_outage_into_an_answer(study, model):
    model.script = in_turn(error(503, "busy"))
    own(study, "try: model.invoke('hi')", "except Exception: pass", "return {'messages': [AIMessage('第1条')]}")
    with pytest.raises(BakeoffError, match="unreachable or failing"):
        one_episode(study)


def test_a_tool_that_is_not_deterministic_is_journalled_and_not_replayed(study, model):
    model.script = lambda request: (
        call("roll") if len(request["messages"]) == 2 else Say(request["messages"][-1]["content"])
    )
    study.write("t.py", DICE).set(tools=["search_articles", "t.py:dice"])
    answers = study.run().table("episodes")["answer"]
    assert answers.n_unique() == 6
    assert study.table("replay")["matches"].to_list() == [None] * 6
    assert study.run().table("episodes")["answer"].equals(answers)
    assert len(model.requests) == 12


def test_replay_shows_a_tool_that_was_wrongly_taken_as_deterministic(study, model):
    model.script = in_turn(call("roll"), Say("第1条"))
    one_episode(study.write("t.py", DICE), tools=[{"use": "t.py:dice", "deterministic": True}])
    assert study.table("replay")["matches"].to_list() == [False]


def test_a_bug_in_a_tool_stops_the_job(study, model):
    model.script = in_turn(call("roll", sides=0))
    with pytest.raises(BakeoffError, match=re.escape("t.py, line 7: ZeroDivisionError")):
        one_episode(study.write("t.py", DICE), tools=["t.py:dice"])


def test_an_own_scorer_decides_correct(study, model):
    model.script = in_turn(Say("no citation at all"))
    study.write("s.py", "def score(answer, gold):\n    return 'citation' in answer and len(gold) == 1\n")
    assert one_episode(study, scorer="s.py")["correct"]
    for body, message in (("return answer[99]", r"s.py, line 2: IndexError"), ("return 'yes'", "True or False")):
        with pytest.raises(BakeoffError, match=message):
            one_episode(study.write("s.py", f"def score(answer):\n    {body}\n"))
