import json
import re

import pytest

from bakeoff.core.errors import BakeoffError
from bakeoff.core.tables import QUESTIONS
from bakeoff.report.results import ResultsFolder
from bakeoff.study.designs import BUILT_IN
from bakeoff.study.folder import load_study
from scripted import Say, call, in_turn
from study_folder import one_episode

HOTPOT = {
    "_id": "007",
    "question": "Who keeps the light?",
    "answer": "Ada Voss",
    "supporting_facts": [["Skerry (light)", 0], ["Voss &amp; Co", 0], ["Voss &amp; Co", 1]],
    "context": [
        ["Skerry (light)", ["A firm keeps it."]],
        ["Voss &amp; Co", ["Ada Voss ", "owns it."]],
        ["Eel", ["A fish."]],
    ],
}


def as_qa(study, path, **sample):
    return study.set(task="qa", corpus=None, questions=None).set(questions={"path": str(path), **sample})


def questions_of(study):
    return load_study(study.folder, afresh=True).table(QUESTIONS)


@pytest.mark.parametrize(
    ("given", "found"),
    [("id Skerry (light)", True), ("(id skerry (light))", True), ("(id Skerry (light)):", True), ("id Skerry", False)],
)
def test_an_id_is_read_with_the_label_that_search_gave_it(study, model, given, found):
    as_qa(study.write("h.json", json.dumps([HOTPOT])), "h.json")
    model.script = in_turn(call("read", id=given), Say("Answer: Ada Voss"))
    one_episode(study)
    assert study.table("tool_calls")["result"].item().startswith("(id Skerry (light))\n") == found


def test_a_question_without_options_is_not_told_of_any(study, model):
    """SmolLM3-3B then makes one up, as in "A) 2010"."""
    as_qa(study.write("h.json", json.dumps([HOTPOT])), "h.json")
    model.script = in_turn(Say("Answer: Ada Voss"))
    one_episode(study, designs=["direct"])
    assert not re.search("option|letter", json.dumps(model.requests[-1]["messages"]))


def test_exposure_goes_by_the_supporting_paragraphs(study, model):
    as_qa(study.write("h.json", json.dumps([HOTPOT])), "h.json")
    model.script = in_turn(call("search", query="skerry"), call("read", id="voss & co"), Say("Answer: Ada Voss"))
    episode = one_episode(study)
    assert study.table("exposure").select("article", "exposure").rows() == [
        ("Skerry (light)", "snippet"),
        ("Voss & Co", "full"),
    ]
    assert (episode["question_id"], episode["grounded"], episode["f1"]) == ("007", True, 1)


@pytest.mark.parametrize(
    ("reply", "rule", "correct", "kind"),
    [
        ("Answer: NYC", "exact_match", True, None),
        ("Answer: New York City", "exact_match", False, "no_tool"),
        ("Answer: New York City", "f1", True, None),
        ("It could be any of many large cities, such as New York.", "f1", False, "no_extraction"),
    ],
)
def test_correct_follows_the_studys_rule_over_the_alternatives(study, model, reply, rule, correct, kind):
    as_qa(study.write("q.csv", "input,target\nWhere?,New York | NYC\n"), "q.csv")
    model.script = in_turn(Say(reply))
    episode = one_episode(study, scoring={"correct": rule})
    assert (episode["correct"], episode["error_kind"], episode["grounded"]) == (correct, kind, None)


def test_many_wrong_answers_that_hold_the_gold_point_to_the_judge(study, model):
    golds = ["Ghent"] * 3 + ["1577"] * 2 + ["Bruges", "A"]
    as_qa(study.write("q.csv", "input,target\n" + "".join(f"Q{n}?,{gold}\n" for n, gold in enumerate(golds))), "q.csv")
    model.script = lambda request: Say("Answer: Ghent, a town of 1.577 million")
    study.set(designs=["direct"]).run("analyse_scores")
    results = ResultsFolder(study.folder / "results")
    (told,) = results.panels.warnings(results)
    assert "hold the gold's words or digits: 5 of 7 of direct" in told


@pytest.mark.parametrize("design", [*BUILT_IN, "retrieval"])
def test_every_design_works_or_refuses_with_the_reason(study, model, design):
    as_qa(study.write("h.json", json.dumps([HOTPOT])), "h.json")
    model.script = in_turn(Say("Answer: Ada Voss"))
    if design in ("retrieval", "draft_verify", "read_verify"):
        with pytest.raises(BakeoffError, match="which the qa task does not have"):
            one_episode(study, designs=[design])
    else:
        assert one_episode(study, designs=[design])["correct"]


def test_a_larger_sample_keeps_the_earlier_questions(study):
    study.write("q.csv", "question,answer\n" + "".join(f"Is it {n}?,yes\n" for n in range(30)))
    small, large = (questions_of(as_qa(study, "q.csv", sample={"dev": n, "test": 2 * n})).to_dicts() for n in (3, 10))
    assert (len(small), len(large)) == (9, 30)
    assert all(question in large for question in small)


@pytest.mark.parametrize(
    ("name", "count", "gold", "warned"),
    [
        ("hotpotqa_distractor.json", 70, "Gesellschaft mit beschränkter Haftung", None),
        ("gsm8k_test.jsonl", 1319, "18", None),
        ("strategy_qa.csv", 2290, "Yes", "repeat another"),
        ("sports_understanding.csv", 1000, "plausible", "repeat another"),
        ("strategyqa_dev.json", 229, "False", None),
        ("svamp_test.jsonl", 1000, "145", None),
        ("jsquad_valid_v1.3.json", 4442, "小笠原諸島", None),
        ("triviaqa_sample.json", 1, "Sunset Boulevard", None),
        ("sotu_qa.csv", 74, "No, Kevin is 58 while Nancy is 83", "only an answer in the same words"),
    ],
)
def test_the_reference_files_load_as_they_are(study, shared, name, count, gold, warned):
    questions = questions_of(as_qa(study, shared / "qa" / name))
    assert (questions.filter(split="test").height, questions["gold"][0][0]) == (count, gold)
    assert not warned or warned in " ".join(load_study(study.folder).extended.warnings(questions))
