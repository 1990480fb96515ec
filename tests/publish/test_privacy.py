"""A marker is planted in every private place, and a model repeats all that it is shown."""

import json
from contextlib import chdir
from pathlib import Path

import polars as pl
import pytest

from bakeoff.pipeline import stages
from bakeoff.study.folder import load_study
from scripted import Say, call, error, text_of

MARK = "zqmarker"
DESIGN = """\
from langgraph.graph import START, MessagesState, StateGraph
from bakeoff.episodes.ledger import note

def build(model, tools, prompts, **options):
    def work(state):
        found = tools[0].invoke({"query": "ferry"})
        tools[0].invoke({"query": found})
        note(found)
        return {"messages": [model.invoke(found)]}

    return StateGraph(MessagesState).add_node(work).add_edge(START, "work").compile()
"""
TASK = f"""\
import bakeoff

class Desk(bakeoff.Environment):
    def __init__(self, data):
        self.data, self.calls = data, Desk.calls
        Desk.calls += 1

    calls = 0

    def tools(self):
        return [self.search]

    def state(self):
        return [self.data, self.calls]

    def search(self, query: str):
        return self.data

class Mine(bakeoff.Task):
    system = "{MARK}"

    def __init__(self, dsn, pin):
        pass

    def questions(self):
        for id in ("ferry", "long"):
            yield bakeoff.Question(id, id + " {MARK}", "{MARK}", {{"{MARK}": 1}}, ["{MARK}"], persona="{MARK}")

    def environment(self, question):
        return Desk(question.data)

    def score(self, question, episode):
        return {{"correct": True, "seen": "x" if question.id == "long" else "{MARK}"}}
"""


def parrot(request):
    messages = request["messages"]
    last = text_of(messages[-1])
    if "You play the user" in text_of(messages[0]):
        return Say("[END]" if len(messages) > 6 else MARK)
    if "long" in last:
        return error(400, f"the input length exceeds the context length, for error-{MARK}")
    if "Plan the" in last:
        return Say(f"Plan: {MARK}\n#E1 = search[ferry]\n#E2 = search[#E1]\n#E3 = {MARK}[x]")
    if request.get("tools") and len(messages) < 7:
        return [call("search", query="ferry"), call("search", query=last), call(MARK)][len(messages) // 2 - 1]
    return Say(f"Answer: {MARK} {last}")


def published(study, **settings):
    study.set(publish=None).set(publish=settings)
    with chdir(study.folder):
        stages.build_dataset(load_study(Path()))
    files = (file for file in (study.folder / "results/dataset").rglob("*") if file.is_file())
    return {
        file.name: json.dumps(pl.read_parquet(file).to_dicts())
        if file.suffix == ".parquet"
        else file.read_text(errors="replace")
        for file in files
    }


def holding(files, text):
    return sorted(name for name, content in files.items() if text in content)


@pytest.mark.parametrize("task", ["qa", "task.py:Mine"])
def test_no_private_text_is_published(study, model, monkeypatch, task):
    model.script = parrot
    monkeypatch.setenv(f"KEY_{MARK}", f"secret-{MARK}")
    secrets = {"dsn": f"secret-{MARK}", "pin": 48151623}
    study.write("mine.py", DESIGN).write("task.py", TASK).write("documents/a.md", f"The ferry is {MARK}.")
    study.write("q.csv", f"question,answer,remark\nferry?,x,{MARK}\nlong?,x,{MARK}\n")
    inputs = {"questions": {"path": "q.csv"}, "corpus": {"path": "documents"}}
    study.own_task(task, **inputs if task == "qa" else {"task_options": secrets})
    server = {"provider": "openai", "url": f"{model.url}/v1", "api_key_env": f"KEY_{MARK}", "extra_body": secrets}
    designs = ["react", "rewoo", {"use": "mine.py", "options": {"passwd": f"secret-{MARK}", "nested": [secrets]}}]
    designs[1] = {"use": "rewoo", "roles": {"planner": "big", "solver": server | {"url": f"{model.url}/v1/"}}}
    other = {"model": {"extra_body": secrets}, "models": {"big": {"extra_body": secrets}}}
    study.set(
        model=server, models={"big": server | {"name": "other:test"}}, designs=designs, conditions={"other": other}
    )
    if task != "qa":
        study.write("preregistration.md", "```yaml\nhypotheses: [{name: h, all: [{by: seen, lowest: x}]}]\n```")
    study.run("write_report")
    assert "context_overflow" in study.table("episodes")["status"]
    assert f"secret-{MARK}" not in (study.folder / "results/report.html").read_text()

    files = published(study)
    assert (holding(files, MARK), holding(files, "48151623"), holding(files, "127.0.0.1")) == ([], [], [])
    assert pl.read_parquet(study.folder / "results/dataset/summary.parquet").equals(study.table("summary"))
    answers = holding(published(study, include_answers=True), MARK)
    assert not {"tool_calls.parquet", "requests.parquet"} & {*answers}
    assert "episodes.parquet" in answers

    files = published(study, include_corpus=True)
    assert {"tool_calls.parquet", "requests.parquet"} <= {*holding(files, MARK)}
    assert [holding(files, text) for text in (f"secret-{MARK}", f"error-{MARK}", f"KEY_{MARK}", "48151623")] == [[]] * 4


@pytest.mark.parametrize(
    ("layout", "public"),
    [
        ({}, "Which ferry?"),
        ({"template": "{passage} So: {question}"}, "Which ferry?"),
        ({"template": "{passage} So what?"}, None),
        ({"columns": {"question": ["passage", "question"]}}, "Which ferry?"),
    ],
)
def test_a_questions_passage_and_a_skipped_files_name_are_private(study, model, layout, public):
    model.script = lambda request: Say("Answer: x")
    study.write("q.csv", f"question,answer,passage\nWhich ferry?,x,The ferry {MARK} leaves at noon.\n")
    study.write("documents/a.md", "A bus.").write(f"documents/{MARK}.docx", "x").write(f"documents/{MARK}.txt", "")
    study.own_task("qa", questions={"path": "q.csv", **layout}, corpus={"path": "documents"}, designs=["direct"])
    study.run("write_report")
    assert f"{MARK}.docx" in (study.folder / "results/manifest.json").read_text()
    assert holding(published(study), MARK) == []
    assert pl.read_parquet(study.folder / "results/dataset/questions.parquet")["question"].to_list() == [public]
    if not layout:
        files = published(study, include_corpus=True)
        assert ("questions.parquet" in holding(files, MARK), holding(files, f"{MARK}.")) == (True, [])
