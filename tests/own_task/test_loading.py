"""Naming a task, its options and its questions."""

import re

import polars as pl
import pytest
import yaml

import bakeoff
from bakeoff import BakeoffError, Question
from bakeoff.core.records import question_of
from bakeoff.core.tables import QUESTIONS
from bakeoff.provenance.setup import Setup
from bakeoff.study.folder import load_study
from scripted import MODEL, Say, call
from study_folder import ROOT, StudyFolder

TASK = """\
import bakeoff
from bakeoff import Question

class Mine(bakeoff.Task):
    def score(self, question, episode):
        return True
"""


def questions(study):
    loaded = load_study(study.folder, afresh=True)
    Setup(loaded)
    return [question_of(row) for row in loaded.table(QUESTIONS).to_dicts()]


def giving(study, expression):
    return study.write("t.py", f"{TASK}    def questions(self):\n        return {expression}\n").own_task("t.py:Mine")


@pytest.mark.parametrize("gold", ["7", 7, False, ["a", "b"], [1], [], {"a": [1.5, None]}, None])
def test_gold_and_data_come_back_as_they_were_given(study, gold):
    (question,) = questions(giving(study, f"[Question(7, 'Hi', gold={gold!r}, data={gold!r})]"))
    assert (question.id, question.gold, question.data, type(question.gold)) == ("7", gold, gold, type(gold))


@pytest.mark.parametrize(
    "text",
    [
        '{"id": "c1", "question": "Hi", "turns": ["A\xa0", "B"], "gold": "x", "Orders": {"A7": "paid"}, "code": "007"}',
        'id;text;turns;gold;orders;code\r\nc1;Hi;"[""A"", ""B""]";x;"{""A7"": ""paid""}";007\r\n',
    ],
)
def test_by_default_the_questions_come_from_a_file_with_every_other_column_in_data(study, text):
    study.write("t.py", TASK).write("q", text).own_task("t.py:Mine", questions={"path": "q"})
    data = {"orders": {"A7": "paid"}, "code": "007"}
    assert questions(study) == [Question("c1", "Hi", "x", data, ["A", "B"], split="test", item_id="c1")]


def test_a_sample_is_drawn_from_a_tasks_own_questions(study):
    giving(study, "[Question(n, 'Hi', data=n) for n in range(20)]").set(questions={"sample": {"dev": 2, "test": 5}})
    assert sorted(question.split for question in questions(study)) == ["dev"] * 2 + ["test"] * 5


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("[]", "has no question"),
        ("[{'id': 'a'}]", "should give bakeoff.Question"),
        ("[Question('a', 'Hi'), Question('a', 'Ho')]", 'question "a": another question has the same id'),
        ("[Question('a', ' ')]", "text should be text that is not empty"),
        ("[Question('a', 'Hi', turns='More')]", "turns should be a list"),
        ("[Question('a', 'Hi', split='train')]", "write dev or test"),
        ("[Question('a', 'Hi', data={1: 2})]", "the key 1 is not text"),
        ("[Question('a', 'Hi', data=object())]", "not JSON serializable"),
        ("[Question(n, 'Hi', item_id='i', split=n) for n in ('dev', 'test')]", "in both dev and test"),
        ("1 / 0", "t.py, line 8: ZeroDivisionError"),
    ],
)
def test_a_faulty_question_is_named(study, expression, message):
    with pytest.raises(BakeoffError, match=message):
        questions(giving(study, expression))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"task": "qq"}, 'unknown task "qq"'),
        ({"task": "t.py"}, "should say where the code is, as mine.py:MyTask"),
        ({"task": "t.py:Min"}, 'did you mean "Mine"'),
        ({"task": "t.py:Question"}, "should be a subclass of bakeoff.Task"),
        ({"task": "no.such:Mine"}, "there is no module no.such"),
        ({"task": "bakeoff:Task"}, "has no method score"),
        ({"task_options": {"strict": True}}, 'no option "strict"'),
        ({"corpus": {"path": "x"}}, 'unknown key "corpus"'),
        ({"tools": ["search"]}, 'unknown tool "search"'),
        ({}, "questions.path is missing"),
    ],
)
def test_a_task_that_cannot_run_is_refused_with_the_cause(study, changes, message):
    with pytest.raises(BakeoffError, match=re.escape(message)):
        questions(study.write("t.py", TASK).own_task("t.py:Mine").set(**changes))


@pytest.mark.full
def test_every_plug_in_can_be_named_as_a_module(study, model):
    study.write("firm/__init__.py", "").write("firm/agents/plain.py", (ROOT / "examples/prebuilt.py").read_text())
    study.write(
        "firm/parts.py",
        "def shout(word: str):\n    return word.upper()\n\ndef judge(answer):\n    return answer == 'HI'\n",
    )
    study.write(
        "firm/task.py",
        f"{TASK}    def __init__(self, count):\n        self.count = count\n"
        "    def questions(self):\n        return [Question(n, f'Say {n}') for n in range(self.count)]\n",
    )
    study.own_task("firm.task:Mine", task_options={"count": 3}, designs=["firm.agents.plain:build"])
    model.script = lambda r: call("shout", word="hi") if len(r["messages"]) == 2 else Say(r["messages"][-1]["content"])
    study.set(tools=["firm.parts:shout"], scorer="firm.parts:judge").snakemake("results/scores.parquet")
    assert study.table("scores").select("design", "correct").rows() == [("plain", True)] * 3


@pytest.mark.full
def test_init_writes_a_task_that_works_from_any_working_directory(study, model, tmp_path):
    def agent(request):
        order = re.findall(r"[A-Z]\d", request["messages"][-1]["content"])
        return call("refund", order_id=order[-1]) if order and request.get("tools") else Say("Done.")

    model.script = agent
    study.bakeoff("init", "new", "--task", "custom")
    config = yaml.safe_load((study.folder / "new/config.yaml").read_text())
    new = StudyFolder(study.folder / "new", None)
    new.config = config
    new.set(model={"name": MODEL, "url": model.url}, designs=["react", "direct"], shards=1)
    assert "does nothing scores: correct False" in study.bakeoff("check", "--directory", "new")
    assert '"A7": "refunded"' in study.bakeoff("ask", "t2", "--directory", "new")
    results = bakeoff.run(new.folder)
    assert results.summary.select("design", "accuracy").rows() == [("react", 1), ("direct", 0)]
    assert results.table("turns").filter(pl.col("turn") == 1).height == 4
    assert results.recommendation["design"].to_list() == ["react"]

    new.set(publish={"include_corpus": False}).snakemake("results/dataset")
    assert pl.read_parquet(new.folder / "results/dataset/turns.parquet")["state"].is_null().all()
    new.bakeoff("redraw", "results/dataset", "--out", tmp_path / "again")
    assert "author's own code" in new.bakeoff("rescore", "results/dataset", "--out", tmp_path / "x", succeeds=False)
