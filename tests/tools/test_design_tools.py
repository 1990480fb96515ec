"""`tools` for each design."""

import pytest

from bakeoff import BakeoffError
from bakeoff.provenance.fingerprints import Fingerprints
from bakeoff.study.folder import load_study
from bakeoff.study.tools import offered_names
from errands import TASK, assert_repeats, errands, results

TOOLS = """\
import random

def getPrice(item: str): return 5
def glossary(term: str, depth: int = 1): return "Real."
def roll(): return random.random()
TOOLS = [getPrice, glossary]
"""
DESKS = (
    TASK
    + """
    def environment(self, question):
        return Desk(question.id)

class Desk(bakeoff.Environment):
    replayable = True

    def __init__(self, name):
        self.name = name

    def tools(self):
        return [self.look, self.erase] + [self.stamp] * (self.name == "last")

    def look(self): return "Seen."
    def erase(self): return "Erased."
    def stamp(self): return "Stamped."
"""
)


def react(name, *tools):
    return {"name": name, "use": "react", "tools": list(tools)}


def offers(model):
    return {tuple(tool["function"]["name"] for tool in request.get("tools") or ()) for request in model.requests}


def test_each_design_has_its_own_tools_also_at_replay_and_among_distractors(study, model):
    study.write("tools.py", TOOLS).write("dear.py", "def getPrice(item: str): return 9")
    questions = {f"q{n}": [["getPrice", {"item": "tea"}], ["glossary", {"term": "tea"}]] for n in range(4)}
    dear, all_ = ({"use": use, "deterministic": True} for use in ("dear.py:getPrice", "tools.py:TOOLS"))
    designs = ["react", react("few", "calculator", "getPrice"), react("dear", dear), react("none")]
    faults = {"crowded": {"extra_tools": 5, "tool_failure": 0.4}}
    errands(study, model, questions, tools=[all_], designs=designs, conditions=faults).run()
    others = ("web_lookup", "encyclopedia", "case_database", "news_archive")
    assert offers(model) == {
        *(("getPrice", "glossary"), ("getPrice", "calculator"), ("getPrice",), ()),
        ("getPrice", "glossary", *others, "expert_notes"),
        *((*real, *others, "glossary") for real in (["getPrice", "calculator"], ["getPrice"], [])),
    }
    assert results(study, "react", condition="base")["q0"] == ["5", "Real."]
    assert results(study, "dear", condition="base")["q0"] == ["9", ['Error: there is no tool called "glossary".']]
    assert set(study.table("tool_calls")["origin"]) == {"tool", "unknown", "failure", "distractor"}
    assert study.table("replay")["matches"].all(ignore_nulls=False)
    assert_repeats(study, model)


def test_an_edit_to_one_designs_tool_reruns_only_that_design(study, model):
    def hashes():
        found = Fingerprints(load_study(study.folder))
        return found.run("base", "react"), found.run("base", "own")

    errands(study.write("tools.py", TOOLS), model, {"q": []}, designs=["react", react("own", "tools.py:roll")])
    before = hashes()
    study.edit("tools.py", "random.random()", "4")
    assert [was == now for was, now in zip(before, hashes(), strict=True)] == [True, False]


def test_the_studys_word_that_a_tool_is_not_deterministic_holds_for_a_design_that_names_it(study, model):
    designs = [react("by_name", "roll"), react("by_file", "tools.py:roll")]
    tools = [{"use": "tools.py:roll", "deterministic": False}]
    errands(study.write("tools.py", TOOLS), model, {"q": [["roll", {}]]}, tools=tools, designs=designs).run()
    assert study.table("replay")["matches"].to_list() == [None, None]


def test_a_design_chooses_among_tools_that_differ_by_environment(study, model):
    questions = {name: [["look", {}], ["erase", {}], ["stamp", {}]] for name in ("first", "last")}
    errands(study, model, questions, DESKS, designs=[react("careful", "stamp", "look")]).run()
    assert offers(model) == {("look",), ("look", "stamp")}
    assert results(study, "careful")["last"] == ["Seen.", ['Error: there is no tool called "erase".'], "Stamped."]
    assert study.table("replay")["matches"].to_list() == [True] * 6


@pytest.mark.parametrize(
    ("task", "tools", "name", "meant"),
    [
        (TASK, None, "calculater", "calculator"),
        (TASK, ["tools.py:TOOLS"], "getPrize", "getPrice"),
        (DESKS, None, "stomp", "stamp"),
    ],
    ids=["built in", "listed", "of an environment"],
)
def test_an_unknown_name_is_refused_before_anything_is_paid(study, model, task, tools, name, meant):
    questions = {"first": [], "last": []}
    errands(study.write("tools.py", TOOLS), model, questions, task, tools=tools, designs=[react("typo", name)])
    with pytest.raises(BakeoffError, match=f'design "typo": unknown tool "{name.lower()}"; did you mean "{meant}"'):
        study.run()
    assert model.requests == []


def test_a_design_may_have_a_tool_of_the_task_that_the_study_does_not_offer(study, model):
    study.set(tools=["calculator"], designs=[react("searching", "get_article", "search_articles")])
    loaded = load_study(study.run().folder)
    assert offers(model) == {("search_articles", "get_article")}
    assert offered_names(loaded, loaded.config.designs[0]) == ["get_article", "search_articles"]
    assert study.table("replay")["matches"].all(ignore_nulls=False)
