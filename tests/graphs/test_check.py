"""`bakeoff check` runs one scripted episode of each design."""

import re

import pytest

SOUND = "plain structured direct_tool typed json_schema by_provider asynchronous own_state remembering sent asking"
DOUBTFUL = {
    "warmer": "binds temperature, which will have no effect",
    "own_client": "calls a model that it was not handed",
    "no_model": "answers without calling its model",
    "careless": "fails on a scripted reply",
    "two_answers": "leaves no clear answer",
}


def test_it_warns_of_the_doubtful_designs_alone_and_pays_for_no_episode(graphs):
    output = graphs.using(*SOUND.split(), *DOUBTFUL).bakeoff("check")
    warned = dict(re.findall(r'Warning: design "(\w+)" (.*)', output))
    assert warned.keys() == DOUBTFUL.keys()
    assert all(warned[name].startswith(words) for name, words in DOUBTFUL.items())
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


def test_no_real_tool_runs(graphs):
    graphs.edit("own_designs.py", '        return "36"', '        return open("ran", "w").name')
    graphs.talking(["Write."]).edit("t.py", "self.words.append(word)", 'open("ran", "w")')
    graphs.using("inner_tool", "plain", "writers").bakeoff("check")
    assert not (graphs.folder / "ran").exists()
