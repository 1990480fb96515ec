"""Tools that take something from the graph, or steer it."""

import pytest

from bakeoff import BakeoffError
from errands import AGENT, TASK, assert_repeats, errands, replayed, results, told

TOOLS = '''\
from typing import Annotated
from langchain.tools import InjectedState, InjectedStore, ToolRuntime
from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, InjectedToolArg, InjectedToolCallId, tool
from langgraph.config import get_stream_writer
from langgraph.types import Command, interrupt

@tool
def first(state: Annotated[dict, InjectedState], letters: int = 7) -> str:
    """The start of the first message."""
    return state["messages"][0].content[:letters]

def kind(messages: Annotated[list, InjectedState("messages")]) -> str:
    """A plain function."""
    return messages[0].type

@tool
async def running(runtime: ToolRuntime) -> str:
    """Through the runtime."""
    return f"{runtime.state['messages'][0].type} {runtime.tool_call_id[:4]}"

class Node(BaseTool):
    name: str = "node"
    description: str = "Which node calls."

    def _run(self, config: RunnableConfig, call: Annotated[str, InjectedToolCallId]):
        return f"{config['metadata']['langgraph_node']} {call[:4]}"

@tool
def reply(text: str, call: Annotated[str, InjectedToolCallId]) -> Command:
    """A Command that only replies."""
    return Command(update={"messages": [ToolMessage(text, tool_call_id=call)]})

def progress():
    get_stream_writer()("Working.")

def indirect() -> str:
    """It reaches the graph through another function."""
    progress()
    return "Reported."

@tool
def write(note: str, runtime: ToolRuntime) -> Command:
    """Change the state."""
    return Command(update={"note": note, "messages": [ToolMessage("Noted.", tool_call_id=runtime.tool_call_id)]})

@tool
def read(note: Annotated[str, InjectedState("note")]) -> str:
    """Read the state."""
    return note

@tool
def keep(key: str, store: Annotated[object, InjectedStore()]) -> str:
    """Use the store."""
    store.put(("keys",), key, {"kept": key})
    return store.get(("keys",), key).value["kept"]

@tool
def whose(user: Annotated[str, InjectedToolArg]) -> str:
    """The design says who the user is."""
    return user

def confirm(what: str) -> str:
    """Ask the user."""
    return f"{what}: {interrupt(what)}"

TOOLS = [first, kind, running, Node(), reply, indirect, write, read, keep, whose, confirm]
'''
ANYWHERE = [
    ["first", {"letters": 3}],
    ["kind", {}],
    ["running", {}],
    ["node", {}],
    ["reply", {"text": "Hi."}],
    ["indirect", {}],
]


def injecting(study, model, questions, **config):
    return errands(study.write("tools.py", TOOLS), model, questions, **{"tools": ["tools.py:TOOLS"], **config})


def test_injected_parameters_are_hidden_filled_and_not_replayed(study, model):
    injecting(study, model, {"q": ANYWHERE}, designs=["react", "rewoo", "llm_compiler", AGENT]).run()
    for design, node in {"react": "tools", "rewoo": "worker", "llm_compiler": "worker", "agent": "tools"}.items():
        assert results(study, design) == {"q": ["<ca", "human", "human call", f"{node} call", "Hi.", "Reported."]}
    assert set(study.table("replay")["matches"]) == {None}
    shown = {name: list(found.get("properties") or ()) for name, found in told(model).items()}
    assert {name: args for name, args in shown.items() if args} == {
        "first": ["letters"],
        "reply": ["text"],
        "write": ["note"],
        "keep": ["key"],
        "confirm": ["what"],
    }
    assert set(study.table("tool_calls")["args"]) == {"{}", '{"letters": 3}', '{"letters": "3"}', '{"text": "Hi."}'}
    assert_repeats(study, model)


def test_under_a_tool_node_a_command_changes_the_state_and_the_store_is_the_graphs(study, model):
    calls = [["write", {"note": "milk"}], ["read", {}], ["keep", {"key": "k"}]]
    injecting(study, model, {"q": calls}, designs=[AGENT]).run()
    assert study.table("episodes")["answer"].item() == "Noted. / milk / k"
    assert results(study, "agent") == {"q": ["Noted.", "milk", "k"]}
    assert_repeats(study, model)


def test_a_model_cannot_write_an_injected_value(study, model):
    calls = [["first", {"state": {"messages": []}}]]
    injecting(study, model, {"q": calls}, designs=["react", AGENT]).run()
    assert study.table("tool_calls").select("args", "result").rows() == [("{}", "<calls>")] * 2


@pytest.mark.parametrize(
    ("design", "call", "message"),
    [
        ("react", ["write", {"note": "x"}], 'design "react" cannot follow the Command that the tool "write" returns'),
        ("rewoo", ["read", {}], 'cannot give the tool "read" its parameter "note": its state has no key "note"'),
        ("react", ["keep", {"key": "k"}], "its graph has no store"),
        (AGENT, ["whose", {"user": "root"}], "its node passes none"),
    ],
)
def test_a_design_that_cannot_serve_a_tool_says_so(study, model, design, call, message):
    with pytest.raises(BakeoffError, match=message):
        injecting(study, model, {"q": [call]}, designs=[design]).run()


OWN = """
def passing(model, tools, prompts):
    (whose,) = (tool for tool in tools if tool.name == "whose")
    (node,) = (tool for tool in tools if tool.name == "node")
    return one_node(lambda state: {"messages": [AIMessage(whose.invoke({"user": "u7"}) + node.invoke({}))]})

def consenting(model, tools, prompts):
    from langchain_core.runnables import RunnableLambda
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.types import Command

    def run(state):
        graph, thread = create_agent(model, tools, checkpointer=InMemorySaver()), {"configurable": {"thread_id": "1"}}
        assert graph.invoke(state, thread)["__interrupt__"][0].value == "Pay"
        return graph.invoke(Command(resume="yes"), thread)
    return RunnableLambda(run)
"""


def own(study, name):
    return study.edit("agents.py", "\ndef one_node", f"{OWN}\ndef one_node").set(
        designs=[{"name": name, "use": f"agents.py:{name}"}]
    )


def test_a_designs_own_node_passes_an_injected_value(study, model):
    own(injecting(study, model, {"q": []}), "passing").run()
    assert study.table("tool_calls").select("args", "result").rows() == [("{}", "u7"), ("{}", "work call")]


def test_an_interrupt_passes_through_a_tool(study, model):
    own(injecting(study, model, {"q": [["confirm", {"what": "Pay"}]]}), "consenting").run()
    assert results(study, "consenting") == {"q": ["Pay: yes"]}
    assert replayed(study, "consenting") == {"confirm": None}


TILL = (
    TASK
    + '''
    def environment(self, question):
        return Till()

from langchain.tools import ToolRuntime
from langgraph import config, types

class Till(bakeoff.Environment):
    replayable = True

    total = 0

    def tools(self):
        return [self.add, self.pay, self.count, self.report]

    def state(self):
        return self.total

    def add(self) -> int:
        """Needs nothing."""
        self.total += 1
        return self.total

    def pay(self) -> str:
        """Acts, then asks."""
        self.total += 10
        return types.interrupt("Pay")

    def count(self, runtime: ToolRuntime) -> int:
        """Reads the state."""
        self.total += len(runtime.state["messages"])
        return self.total

    def report(self) -> int:
        """Streams, then acts."""
        config.get_stream_writer()("Adding.")
        return self.add()
'''
)


def test_an_environment_is_replayed_only_as_far_as_it_needs_no_graph(study, model):
    questions = {name: [["add", {}], [name, {}], ["add", {}]] for name in ("add", "count", "report")}
    errands(study, model, questions, TILL, designs=["react", AGENT]).run()
    for design in ("react", "agent"):
        assert results(study, design) == {"add": ["1", "2", "3"], "count": ["1", "5", "6"], "report": ["1", "2", "3"]}
    assert study.table("replay")["matches"].to_list() == [*[True] * 3, *[None] * 3, True, None, None] * 2
    assert_repeats(study, model)


def test_an_interrupt_passes_through_an_environments_tool(study, model):
    own(errands(study, model, {"q": [["pay", {}], ["add", {}]]}, TILL), "consenting").run()
    assert results(study, "consenting") == {"q": ["yes", "21"]}
    assert study.table("replay")["matches"].to_list() == [None, None]
