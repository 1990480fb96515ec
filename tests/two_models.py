"""A study with a cheap model and a dear one, each behind a scripted server that counts fixed tokens."""

from quiz_model import number, questions
from scripted import MODEL, Say, call, text_of

BIG = "other:test"
CHEAP, DEAR = {"input": 1, "output": 2}, {"input": 50, "output": 200}
SMALL_CALL, BIG_CALL = (1000 * 1 + 100 * 2) / 1e6, (300 * 50 + 30 * 200) / 1e6
MIXED = {"name": "mixed", "use": "rewoo", "roles": {"planner": "big"}}
ESCALATE = """\
from langgraph.graph import START, MessagesState, StateGraph

def build(model, tools, prompts, models):
    def route(state):
        is_hard = "#1?" in state["messages"][-1].content
        return {"messages": [(models["big"] if is_hard else model).invoke(state["messages"])]}

    return StateGraph(MessagesState).add_node(route).add_edge(START, "route").compile()
"""


def answer(request):
    tokens = (1000, 100) if request["model"] == MODEL else (300, 30)
    if "Plan the #E steps" in text_of(request["messages"][-1]):
        return Say("#E1 = calculator[1+1]", tokens=tokens)
    if request.get("tools") and request["messages"][-1]["role"] != "tool":
        return Say(calls=call("calculator", expression="1+1").calls, tokens=tokens)
    return Say(f"Answer: {number(request)}", tokens=tokens)


def with_two_models(study, small, big, count=4):
    small.script = big.script = answer
    study.write("q.csv", questions(count)).write("escalate.py", ESCALATE)
    study.own_task("qa", questions={"path": "q.csv"}, designs=["direct"], prices=CHEAP)
    return study.set(models={"big": {"name": BIG, "url": big.url, "retry_seconds": 0, "prices": DEAR}})
