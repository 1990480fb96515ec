import hashlib
import json

import pytest

from bakeoff.core.errors import BakeoffError
from scripted import Say

TUNED = {"name": "tuned"}


def item(item_id=None, question=None, prompt="Something else."):
    question, prompt = (text and hashlib.sha256(text.encode()).hexdigest() for text in (question, prompt))
    return {"item_id": item_id, "question_sha256": question, "prompt_sha256": prompt, "held_out": True}


def with_card(study, *items):
    return study.write("tuned/distill.json", json.dumps({"format_version": 1, "items": items}))


@pytest.fixture
def qa(study, model):
    model.script, model.names = lambda request: Say("Answer: 2"), [*model.names, "tuned", "tuned/q4.gguf"]
    study.write("q.csv", "id,question,answer,split\nd1,Wings?,2,dev\nt1,How  many ｌegs?,2,test\nt2,Eyes?,2,test\n")
    study.set(task="qa", corpus=None, questions=None, designs=["direct", {"use": "rewoo", "model": TUNED}])
    return study.set(questions={"path": "q.csv"})


@pytest.mark.parametrize(
    "seen",
    [
        item("t1"),
        item(question="How many legs?"),
        item(prompt="How many legs?"),
        item(prompt="Plan the #E steps for: How many legs?"),
    ],
)
def test_a_test_item_on_the_card_stops_every_design_before_a_call(qa, model, seen):
    with_card(qa, item("d1"), seen)
    with pytest.raises(BakeoffError, match=r"""rewoo.model: "tuned" was tuned on 1 of the test items \('t1'\)"""):
        qa.run()
    assert model.requests == []


def test_the_studys_own_wording_of_the_planners_prompt_is_seen_through(qa):
    qa.write("ask.md", "Steps, please: {{ question }}").set(prompts={"plan_question": "ask.md"})
    assert "('t2')" in with_card(qa, item(prompt="Steps, please: Eyes?")).bakeoff("check", succeeds=False)


@pytest.mark.parametrize(
    "changes",
    [
        {"model": TUNED},
        {"model": {"name": "tuned/q4.gguf"}},
        {"designs": [{"use": "rewoo", "roles": {"planner": TUNED}}]},
        {"conditions": {"small": {"model": TUNED}}},
        {
            "models": {"small": {"name": "other:test"}},
            "designs": [{"use": "rewoo", "roles": {"planner": "small"}}],
            "conditions": {"swapped": {"models": {"small": TUNED}}},
        },
    ],
)
def test_check_finds_the_model_wherever_the_config_names_it(qa, model, changes):
    qa.write("tuned/q4.gguf", "GGUF").set(designs=["rewoo"]).set(**changes)
    if "models" in changes:
        qa.set(models={"small": {"url": model.url}})
    assert "tuned on 2 of the test items" in with_card(qa, item("t1"), item("t2")).bakeoff("check", succeeds=False)
    assert model.requests == []


def test_dev_items_on_the_card_stop_nothing(qa):
    with_card(qa, item("d1", "Wings?")).set(repeats={"dev": 1}).run()
    assert qa.table("episodes").height == 6


def test_the_dev_split_runs_whatever_the_card_holds(qa):
    with_card(qa, item("t1")).set(repeats={"dev": 1, "test": 0}).run()
    assert qa.table("episodes")["question_id"].to_list() == ["d1", "d1"]


@pytest.mark.parametrize(
    ("card", "message"),
    [
        ("", "is damaged"),
        ('{"format_version": 1, "items": [{"item_id": "d1", "que', "is damaged"),
        ("[]", "is damaged"),
        ('{"format_version": 1}', "items: Field required"),
        ('{"format_version": 1, "items": []}', "is damaged"),
        (json.dumps({"format_version": 1, "items": [item() | {"prompt_sha256": "abc"}]}), "items.0.prompt_sha256"),
        ('{"format_version": 2}', "newer bakeoff"),
    ],
)
def test_a_damaged_card_is_an_error(qa, card, message):
    assert message in qa.write("tuned/distill.json", card).bakeoff("check", succeeds=False)
