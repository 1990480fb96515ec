import json
import shutil
import time
from pathlib import Path

import pytest

from scripted import Say, ScriptedModel, call, text_of
from study_folder import StudyFolder

HERE = Path(__file__).parent
ARGUMENTS = {
    "Final": {"answer": "36"},
    "submit": {"answer": "36"},
    "lookup": {"name": "x"},
    "write": {"word": "x"},
    "calculator": {"expression": "6*6"},
}
NOTEBOOK = '''\
import bakeoff

class Page(bakeoff.Environment):
    replayable = True

    def __init__(self):
        self.words = []

    def tools(self):
        return [self.write]

    def state(self):
        return self.words

    def write(self, word: str) -> str:
        """Write a word."""
        self.words.append(word)
        return str(len(self.words))

class Notebook(bakeoff.Task):
    def __init__(self, talks):
        self.talks = talks

    def questions(self):
        return [bakeoff.Question(f"q{n}", text, turns=turns) for n, (text, *turns) in enumerate(self.talks)]

    def environment(self, question):
        return Page()

    def score(self, question, episode):
        return "36" in episode.answer
'''


def reply_to(request):
    """Uses one tool, and knows that the answer is 36."""
    said = text_of(request["messages"][-1])
    if said.startswith("ECHO "):
        # Of several branches, the first is the slowest.
        time.sleep({"a": 0.06, "b": 0.03}.get(said[5], 0))
        return Say(said[5:])
    if said == "SEED":
        return Say(str(request["seed"]))
    offered = [tool["function"]["name"] for tool in request.get("tools", ())]
    choice, used = request.get("tool_choice"), any(message["role"] == "tool" for message in request["messages"])
    if isinstance(choice, dict):
        offered = [choice["function"]["name"]]
    if offered and (choice or not used):
        name = next(name for name in ARGUMENTS if name in offered)
        return Say(calls=[(name, ARGUMENTS[name])])
    return Say(json.dumps({"answer": "36"}) if request.get("response_format") else "Answer: 36")


class Graphs(StudyFolder):
    """One qa question. Each call costs 100 tokens in and 10 out."""

    def __init__(self, folder, model):
        super().__init__(folder, model.url)
        self.model, self.reply_to = model, reply_to
        model.script = self._script
        for name in ("own_designs.py", "more_designs.py"):
            shutil.copy(HERE / name, folder)
        self.write("q.csv", "question,answer\nWhat is 6 times 6?,36\n").own_task("qa", questions={"path": "q.csv"})
        self.write("url", f"{model.url}/v1").set(
            tools=["calculator"], model={"provider": "openai", "context": 16384, "slots": 4}
        )

    def _script(self, request):
        # The first request is the pipeline's own probe.
        reply = call("weather", city="Kyoto") if "weather" in json.dumps(request) else self.reply_to(request)
        if isinstance(reply, Say):
            reply.tokens = (100, 10)
        return reply

    @property
    def requests(self):
        return [request for request in self.model.requests if "weather" not in json.dumps(request)]

    def using(self, *names, **settings):
        """`settings` are further keys of each design's entry."""
        file = {True: "own_designs.py", False: "more_designs.py"}
        known = (HERE / "own_designs.py").read_text()
        return self.set(designs=[{"name": n, "use": f"{file[f'def {n}(' in known]}:{n}", **settings} for n in names])

    def talking(self, *talks):
        return self.write("t.py", NOTEBOOK).own_task("t.py:Notebook", task_options={"talks": talks}, tools=None)

    def episodes(self):
        joined = self.table("episodes").join(self.table("scores"), on=["design", "question_id", "repeat"])
        return {row["design"]: row for row in joined.to_dicts()}

    def health(self):
        return set(self.table("health").select("design", "kind").rows())


@pytest.fixture
def graphs(tmp_path, model):
    return Graphs(tmp_path / "study", model)


@pytest.fixture(scope="module")
def shared_graphs(tmp_path_factory):
    with ScriptedModel() as model:
        yield Graphs(tmp_path_factory.mktemp("graphs"), model)
