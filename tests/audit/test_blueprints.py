import json
from contextlib import chdir
from pathlib import Path

import pytest

from bakeoff.core.errors import BakeoffError
from bakeoff.pipeline import stages
from bakeoff.provenance.fingerprints import Fingerprints
from bakeoff.provenance.freeze import code_hashes, protocol_hashes
from bakeoff.study.folder import load_study
from scripted import Say

PLAN = "Plan: Look it up.\n#E1 = search[owls]"
QUESTIONS = "id,question,answer,split\nd1,How many wings?,2,dev\nt1,How many legs?,2,test\n"


def planning(plan, answer="2"):
    def script(request):
        asked, shaped = request["messages"][-1]["content"], request.get("format")
        if "Plan the #E steps" not in asked:
            return Say(json.dumps({"answer": answer}) if shaped else f"Answer: {answer}")
        text = plan(asked) if callable(plan) else plan
        return Say(json.dumps({"lines": text.splitlines()[1:]}) if shaped else text)

    return script


@pytest.fixture
def qa(study, model):
    model.script = planning(PLAN)
    study.write("q.csv", QUESTIONS).write("docs/owl.txt", "Owls have two wings.")
    study.set(task="qa", corpus={"path": "docs"}, questions=None, designs=["rewoo"], repeats={"dev": 1})
    return study.set(questions={"path": "q.csv"})


def exported(study, **settings):
    """From the tables of the whole study, so that test episodes are there to be left out."""
    study.set(blueprints=None).set(blueprints=settings)
    if not (study.folder / "results/dev").exists():
        (study.folder / "results/dev").symlink_to(".")
    with chdir(study.folder):
        stages.export_blueprints(load_study(Path()))
    return [json.loads(line) for line in (study.folder / "results/blueprints.jsonl").read_text().splitlines()]


@pytest.mark.parametrize(
    ("teacher", "student", "design"),
    [
        ("native", "json_schema", "rewoo"),
        ("json_schema", "native", "llm_compiler"),
        ("json_schema", "json_schema", "lazy_replan"),
        ("native", "native", "rewoo"),
    ],
)
def test_a_line_without_examples_is_the_request_that_the_student_gets(qa, model, teacher, student, design):
    designs = [
        {"name": "teacher", "use": "rewoo", "model": {"protocol": teacher}},
        {"name": "student", "use": design, "model": {"name": "other:test", "protocol": student}},
    ]
    designs[1]["options"] = {"examples": False}
    (line,) = exported(qa.set(designs=designs).run(), design="teacher", examples=False)
    *prompt, reply = line.pop("messages")
    asked = {r["model"]: r for r in model.requests if r["messages"][-1]["content"].endswith("for: How many wings?")}
    assert asked["other:test"]["messages"] == prompt
    assert [message["role"] for message in prompt] == ["system", "user"]
    assert not asked["other:test"].get("format")
    assert not asked["other:test"]["options"].get("stop")
    assert "Kestrel" in json.dumps(asked["scripted:test"]["messages"])
    assert reply == {"role": "assistant", "content": PLAN if teacher == "native" else "#E1 = search[owls]"}
    about = {"item_id": "d1", "question_id": "d1", "question": "How many wings?"}
    assert line == about | {"design": "teacher", "rule": "correct"}


def test_by_default_a_line_is_the_teachers_own_request(qa, model):
    (line,) = exported(qa.run())
    (asked,) = (r["messages"] for r in model.requests if r["messages"][-1]["content"].endswith("for: How many wings?"))
    assert line["messages"] == [*asked, {"role": "assistant", "content": PLAN}]


def test_dropping_an_unused_step_renumbers_the_others(qa, model):
    model.script = planning(
        "#E2 = Calculator[1 + 1]\nPlan: Add.\n#E1 = calculator[5 * 4]\nPlan: Unlike #E2, halve.\n"
        "#E10 = calculator[#E1 / 2]\nPlan: Divide #E10.\n#E3 = calculator[#E01 / #E10]"
    )
    (line,) = exported(qa.run(), unused="drop")
    assert line["messages"][-1]["content"] == (
        "Plan: Add.\n#E1 = calculator[5 * 4]\n#E2 = calculator[#E1 / 2]\nPlan: Divide #E2.\n#E3 = calculator[#E1 / #E2]"
    )
    assert "1 + 1" in exported(qa)[0]["messages"][-1]["content"]


def test_the_evidence_rule_keeps_a_plan_that_fetched_all_of_it_and_the_terminal_counts(study, model, capfd):
    paragraphs = [["Owl", ["Owls hoot."]], ["Cat", ["Cats purr."]], ["Dog", ["Dogs bark."]]]
    queries = {"both": ["owls", "cats"], "one": ["owls"], "none": [], "lucky": ["dogs"], "tested": ["owls", "cats"]}
    rows = [
        {"id": name, "question": f"Which {name}", "answer": "2" if name == "lucky" else "owl", "context": paragraphs}
        | {"supporting_facts": [["Owl", 0], ["Cat", 0]], "split": "test" if name == "tested" else "dev"}
        for name in queries
    ]
    model.script = planning(
        lambda asked: "No." + "".join(f"\n#E{n} = search[{q}]" for n, q in enumerate(queries[asked.split()[-1]], 1))
    )
    study.write("q.json", json.dumps(rows)).set(task="qa", corpus=None, questions=None, designs=["rewoo"])
    study.set(questions={"path": "q.json"}, repeats={"dev": 2}).run()
    assert [line["question_id"] for line in exported(study)] == ["lucky"]
    capfd.readouterr()
    lines = exported(study, keep="evidence")
    assert [(line["question_id"], line["rule"]) for line in lines] == [("both", "evidence"), ("lucky", "evidence")]
    heading, *counts = capfd.readouterr().err.splitlines()
    assert 'exported 2 plans by the rule "evidence"' in heading
    assert [int(line.split()[0]) for line in counts] == [8, 8, 6, 4, 4, 2]


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"keep": "evidence"}, "no dev question has gold evidence"), ({"design": "rewo"}, 'did you mean "rewoo"')],
)
def test_a_setting_that_cannot_be_met_is_refused(qa, settings, message):
    with pytest.raises(BakeoffError, match=message):
        exported(qa.run(), **settings)


def test_examples_is_true_or_false(qa):
    qa.set(designs=[{"use": "rewoo", "options": {"examples": 0}}])
    assert "examples should be true or false" in qa.bakeoff("check", succeeds=False)


def test_a_dev_item_with_a_text_of_the_test_split_is_left_out(qa):
    rows = ["a,1,Ｈow  many legs?,2,dev", "b,1,Combien?,2,dev", "c,2,How many eyes?,2,dev", "d,3,How many legs?,2,test"]
    qa.write("q.csv", "\n".join(["id,item_id,question,answer,split", *rows]))
    assert [line["question_id"] for line in exported(qa.run())] == ["c"]


def test_the_section_changes_only_the_exports_fingerprint_and_nothing_that_a_freeze_holds(qa):
    def hashes():
        found = Fingerprints(load_study(qa.folder, afresh=True))
        return found.all() | protocol_hashes(found.setup, lambda *_: None) | code_hashes(found)

    before = hashes()
    qa.set(blueprints={"design": "rewoo", "keep": "evidence", "examples": False, "unused": "drop"})
    assert [name for name, value in hashes().items() if value != before[name]] == ["blueprints"]
