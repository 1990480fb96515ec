"""One episode, turn by turn: the user speaks, and the design's graph answers."""

from collections.abc import Mapping
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage, convert_to_messages
from langchain_core.runnables import Runnable
from langgraph.graph import add_messages

from bakeoff.episodes.assembly import Built
from bakeoff.episodes.ledger import CURRENT, USER_TURN, EpisodeOver, Ledger
from bakeoff.episodes.user import SimulatedUser, user_turns


def converse(built: Built, ledger: Ledger, user: SimulatedUser | None) -> str:
    token = CURRENT.set(ledger)
    try:
        with built.guard():
            return _converse(built.graph, ledger, user)
    except Exception as error:
        # A design's own handling of an outage may fail in turn; the outage is the cause.
        raise ledger.fatal or error from None
    finally:
        CURRENT.reset(token)


def _converse(graph: Runnable[Any, Any], ledger: Ledger, user: SimulatedUser | None) -> str:
    """The episode's status. Each turn is entered in the ledger, also the one in which the episode breaks off."""
    history: Any = []
    environment = ledger.environment
    for turn in user_turns(ledger, user):
        history = [*history, HumanMessage(turn["user"], id=f"{USER_TURN}{len(ledger.turns)}")]
        answer, ended = "", None
        try:
            # Branches run one at a time, in the graph's order, so that the same replies give the same records.
            written = _messages(graph.invoke({"messages": list(history)}, {"max_concurrency": 1}))
            # A graph that ends on a tool's result, on a call for one or on the question has not answered.
            if written and isinstance(last := written[-1], AIMessage):
                answer = "" if last.tool_calls else last.text.strip()
                # Servers refuse a history with a call that never got its result.
                written = written[:-1] if last.tool_calls else written
            history = add_messages(history, written)
        except EpisodeOver as over:
            ended = over.status
        if ledger.fatal:
            raise ledger.fatal
        found = {"state": environment.state(), "replayable": environment.replayable} if environment else {}
        ledger.turns.append(turn | found | {"turn": len(ledger.turns), "answer": answer})
        if ended:
            return ended
    return "answered" if ledger.turns[-1]["answer"] else _silence(ledger)


def _messages(state: Any) -> list[Any]:
    if not isinstance(state, Mapping) or "messages" not in state:
        raise TypeError('the graph should return a state with "messages", whose last one is the answer')
    return convert_to_messages(state["messages"])


def _silence(ledger: Ledger) -> str:
    """An empty reply that the budget cut off is the budget's doing."""
    last = ledger.calls[-1] if ledger.calls else {}
    return "budget_exhausted" if last.get("cut_short") and ledger.tokens >= ledger.budget.tokens else "no_answer"
