"""`bakeoff check` runs one scripted episode of each design."""

import re

import pytest

SOUND = "plain structured direct_tool typed json_schema by_provider asynchronous own_state remembering sent asking"
DOUBTFUL = {
    "warmer": "binds temperature, which will have no effect",
    "own_client": "calls a model that it was not handed",
    "inner_tool": 'calls its own tool "lookup"',
    "no_model": "answers without calling its model",
    "careless": "fails on a scripted reply",
    "two_answers": "leaves no clear answer",
}


def test_it_warns_of_the_doubtful_designs_alone_and_pays_for_no_episode(graphs, caplog):
    output = graphs.using(*SOUND.split(), *DOUBTFUL).bakeoff("check")
    warned = dict(re.findall(r'Warning: design "(\w+)" (.*)', output))
    assert warned.keys() == DOUBTFUL.keys()
    assert all(warned[name].startswith(words) for name, words in DOUBTFUL.items())
    assert "callback" not in caplog.text
    assert not graphs.requests
    assert not list(graphs.folder.glob("journal/calls/**/*.jsonl"))


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("own_state", 'state["question"]', 'state["query"]', r"own_designs.py, line \d+: KeyError(.|\n)*`input`"),
        ("asynchronous", "[await model.ainvoke(state[", "[await model.ainvoke('x'), typo(state[", "NameError"),
    ],
)
def test_what_cannot_work_is_refused_before_the_server_is_asked(graphs, model, name, old, new, message):
    output = graphs.edit("own_designs.py", old, new).using(name).bakeoff("check", succeeds=False)
    assert re.search(f'design "{name}" fails against a scripted model: .*{message}', output)
    assert not model.requests


OUTSIDE = """\
import os, sqlite3, subprocess, threading, httpx
from langgraph.graph import START, MessagesState, StateGraph

def post():
    body = dict(model="m", messages=[dict(role="user", content="Hello.")])
    httpx.post(open("url").read() + "/chat/completions", json=body)

def stubborn():
    try:
        post()
    except BaseException:
        pass

def threaded():
    thread = threading.Thread(target=post)
    thread.start()
    thread.join()

def build(model, tools, prompts):
    {building}

    {kind} work(state):
        {running}
        return dict(messages=[("ai", "36")])

    return StateGraph(MessagesState).add_node(work).add_edge(START, "work").compile()
"""


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize(
    ("given", "found"),
    [
        ({"running": "post()"}, "connects to 127.0.0.1"),
        ({"building": "post()"}, "connects to 127.0.0.1"),
        ({"running": "stubborn()"}, "connects to 127.0.0.1"),
        ({"running": "threaded()"}, "connects to 127.0.0.1"),
        ({"running": "await httpx.AsyncClient().post(open('url').read())", "kind": "async def"}, "connects to 127"),
        ({"running": "subprocess.run(['touch', 'made'])"}, "starts a program"),
        ({"running": "open('made', 'w')"}, "writes to made"),
        ({"running": "os.rename('url', 'made')"}, "writes to url"),
        ({"running": "sqlite3.connect('made')"}, "opens the database made"),
    ],
)
def test_what_a_design_does_by_itself_is_stopped_and_named(graphs, caplog, given, found):
    graphs.write("d.py", OUTSIDE.format(**{"building": "", "running": "", "kind": "def"} | given))
    output = graphs.set(designs=["d.py"]).bakeoff("check")
    assert re.search(f'Warning: design "d" {found}.* The check stopped it before that', output)
    assert not graphs.requests
    assert not (graphs.folder / "made").exists()
    assert not [record for record in caplog.records if record.levelname in ("WARNING", "ERROR")]


def test_no_real_tool_runs(graphs):
    graphs.edit("own_designs.py", '        return "36"', '        return open("ran", "w").name')
    graphs.talking(["Write."]).edit("t.py", "self.words.append(word)", 'open("ran", "w")')
    graphs.using("inner_tool", "plain", "writers").bakeoff("check")
    assert not (graphs.folder / "ran").exists()
