"""A supervisor routes between a researcher, who has the tools, and a writer, who answers."""

import re
from collections.abc import Sequence

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage
from langchain_core.tools import BaseTool
from langgraph.graph import END, START, MessagesState, StateGraph

from bakeoff.designs.base import Graph, Update, answering, conversation, question
from bakeoff.designs.loop import tool_loop
from bakeoff.episodes.ledger import note
from bakeoff.inputs.prompts import Prompts

VERSION = 1

_ROUTE = re.compile(r"^\W*(research|write)(?:e?r)?\b[^\w\n「]*(.*)", re.I | re.M)


class State(MessagesState, total=False):
    notes: list[str]
    route: str
    instruction: str


def build(
    model: BaseChatModel, tools: Sequence[BaseTool], prompts: Prompts, *, rounds: int = 3, turns: int = 4
) -> Graph:
    loop = tool_loop(model, tools, prompts, turns)

    def supervisor(state: State) -> Update:
        """A reply that names neither falls back to the researcher at first, and to the writer after that."""
        notes = state.get("notes", [])
        if len(notes) >= rounds:
            return {"route": "writer"}
        if route := _ROUTE.search(model.invoke(conversation(prompts, "supervisor", state, notes=notes)).text):
            worker = "writer" if route[1].lower() == "write" else "researcher"
            return {"route": worker, "instruction": route[2], "notes": notes}
        note("unreadable_route")
        return {"route": "writer" if notes else "researcher", "instruction": "", "notes": notes}

    def researcher(state: State) -> Update:
        notes = state["notes"]
        task = prompts.render("researcher", question=question(state), instruction=state["instruction"], notes=notes)
        return {"notes": [*notes, loop.invoke({"messages": [HumanMessage(task)]})["messages"][-1].text]}

    def writer(state: State) -> Update:
        return {"messages": [answering(model).invoke(conversation(prompts, "writer", state, notes=state["notes"]))]}

    graph = StateGraph(State).add_node(supervisor).add_node(researcher).add_node(writer)
    graph.add_edge(START, "supervisor").add_edge("researcher", "supervisor").add_edge("writer", END)
    return graph.add_conditional_edges("supervisor", lambda state: state["route"], ["researcher", "writer"]).compile()
