"""A study whose questions are lists of tool calls, and a scripted model that makes them and reports the results."""

import json
import re

from scripted import Say, call, text_of

TASK = """\
import json, pathlib
import bakeoff

class Errands(bakeoff.Task):
    def questions(self):
        for name, calls in json.loads(pathlib.Path(__file__).with_name("errands.json").read_text()).items():
            yield bakeoff.Question(id=name, text=f"<calls>{json.dumps(calls)}</calls>")

    def score(self, question, episode):
        return True
"""
AGENTS = """\
from langchain.agents import AgentState, create_agent
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.memory import InMemoryStore

class State(AgentState):
    note: str

def agent(model, tools, prompts):
    return create_agent(model, tools, state_schema=State, store=InMemoryStore())

def one_node(node):
    return StateGraph(MessagesState).add_node("work", node).add_edge(START, "work").compile()
"""
AGENT = {"name": "agent", "use": "agents.py:agent"}


def errand_runner(request):
    """In a tool loop it makes the calls one by one, and as a planner it writes them as steps."""
    messages = request["messages"]
    asked = [text_of(message) for message in messages if message["role"] == "user"][-1]
    calls = json.loads(found[1]) if (found := re.search("<calls>(.*?)</calls>", asked)) else []
    if "Write a plan" in text_of(messages[0]):
        inputs = ((name, " | ".join(f"{key}={value}" for key, value in args.items())) for name, args in calls)
        return Say("\n".join(f"#E{number} = {name}[{text}]" for number, (name, text) in enumerate(inputs, 1)))
    results = [text_of(message) for message in messages if message["role"] == "tool"]
    if request.get("tools") and len(results) < len(calls):
        return call(calls[len(results)][0], **calls[len(results)][1])
    return Say(" / ".join(results) or "Done.")


def errands(study, model, questions, task=TASK, **config):
    model.script = errand_runner
    study.write("errands.json", json.dumps(questions)).write("task.py", task).write("agents.py", AGENTS)
    return study.own_task("task.py:Errands", **config)


def results(study, design, **where):
    """Each question's results, with a failed call's in a list of its own."""
    found = {}
    for row in study.table("tool_calls").filter(design=design, **where).iter_rows(named=True):
        found.setdefault(row["question_id"], []).append(row["result"] if row["ok"] else [row["result"]])
    return found


def told(model):
    """What the last request with tools said of each."""
    tools = next(request["tools"] for request in reversed(model.requests) if request.get("tools"))
    return {tool["function"]["name"]: tool["function"]["parameters"] for tool in tools}


def replayed(study, design):
    return dict(study.table("replay").filter(design=design).select("tool", "matches").rows())


def assert_repeats(study, model):
    """A second run gives the same tables, and pays nothing."""
    tables, paid = study.timeless(), len(model.requests)
    assert study.run().timeless() == tables
    assert len(model.requests) == paid
