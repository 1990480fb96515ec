"""Further shapes of graph, beside those of own_designs.py."""

import asyncio
import operator
import random
import threading
from pathlib import Path
from typing import Annotated, TypedDict

from langchain.agents import create_agent
from langchain.agents import middleware as stock
from langchain.agents.structured_output import ProviderStrategy
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from langgraph.types import Send, interrupt
from own_designs import Final, WithAnswer, _one
from pydantic import BaseModel


def _says(reply, state=MessagesState):
    """One node, whose answer is `reply(messages)`."""
    return _one(lambda given: {"messages": [AIMessage(reply(given["messages"]))]}, state)


def json_schema(model, tools, prompts):
    return _says(lambda m: model.with_structured_output(Final, method="json_schema").invoke(m).answer)


def json_mode(model, tools, prompts):
    return _says(lambda m: model.with_structured_output(method="json_mode").invoke(m)["answer"])


def with_raw(model, tools, prompts):
    shaped = model.with_structured_output(Final.model_json_schema(), method="json_schema", include_raw=True)
    return _says(lambda m: shaped.invoke(m)["parsed"]["answer"])


def by_provider(model, tools, prompts):
    return create_agent(model, tools, response_format=ProviderStrategy(Final))


def named_choice(model, tools, prompts):
    return _says(
        lambda m: model.bind_tools([*tools, Final], tool_choice="Final").invoke(m).tool_calls[0]["args"]["answer"]
    )


def odd_keys(model, tools, prompts):
    class State(TypedDict):
        problem: str
        notes: str
        verdict: Final

    return _one(
        lambda state: {"notes": "-", "verdict": model.with_structured_output(Final).invoke(state["problem"])}, State
    )


def pydantic_state(model, tools, prompts):
    class State(BaseModel):
        query: str
        documents: list[str] = []
        generation: str = ""

    return _one(lambda state: {"generation": model.invoke(state.query).text}, State)


def other_list(model, tools, prompts):
    class State(TypedDict):
        history: Annotated[list, add_messages]
        answer: str

    return _one(lambda state: {"answer": model.invoke([SystemMessage("Hi."), *state["history"]]).text}, State)


def two_answers(model, tools, prompts):
    return _one(lambda state: {"messages": [model.invoke(state["messages"])], "answer": "37"}, WithAnswer)


def ends_on_critique(model, tools, prompts):
    return _one(lambda state: {"messages": [model.invoke(state["messages"]), HumanMessage("Answer: 36")]})


async def async_tool(model, tools, prompts):
    @tool
    async def lookup(name: str) -> str:
        """Look a name up."""
        await asyncio.sleep(0)
        return f"36 {random.random()}"

    return create_agent(model, [lookup])


def middleware(model, tools, prompts):
    added = [stock.SummarizationMiddleware(model, trigger=("fraction", 0.9)), stock.ToolRetryMiddleware()]
    added += [stock.TodoListMiddleware(), stock.ContextEditingMiddleware(), stock.PIIMiddleware("email")]
    return create_agent(model, tools, middleware=[*added, stock.ModelFallbackMiddleware(model)])


def giving_up(model, tools, prompts):
    return create_agent(model, tools, middleware=[stock.ModelRetryMiddleware(max_retries=1, initial_delay=0)])


def limited(model, tools, prompts):
    return create_agent(model, tools, middleware=[stock.ToolCallLimitMiddleware(run_limit=2, exit_behavior="error")])


def warmer(model, tools, prompts):
    return _says(lambda m: model.bind(temperature=0.7, max_tokens=400).invoke(m).text)


def own_client(model, tools, prompts):
    big = ChatOpenAI(model="big", base_url=Path("url").read_text(), api_key="none")
    return _says(lambda m: model.invoke("Ready?") and big.invoke(m, {"callbacks": []}).text)


def no_model(model, tools, prompts):
    return _says(lambda m: "Answer: 36")


def wrapped(model, tools, prompts):
    class Logged(BaseChatModel):
        _llm_type = property(lambda self: "logged")

        def _generate(self, messages, stop=None, run_manager=None):
            return ChatResult(generations=[ChatGeneration(message=model.invoke(messages))])

    return _says(lambda m: Logged().invoke(m).text)


def careless(model, tools, prompts):
    return _says(lambda m: model.invoke(m).text.split("Result:")[1])


class Notes(MessagesState):
    notes: Annotated[list, operator.add]


def _joined(graph, *ends):
    graph.add_node("join", lambda state: {"messages": [AIMessage(" ".join(state["notes"]) + "\nAnswer: 36")]})
    return graph.add_edge(list(ends) if len(ends) > 1 else ends[0], "join").compile()


def _three(node):
    graph = StateGraph(Notes)
    for name in "abc":
        graph.add_node(name, node(name)).add_edge(START, name)
    return _joined(graph, *"abc")


def branches(model, tools, prompts, calls=1):
    return _three(lambda name: lambda _: {"notes": [model.invoke(f"ECHO {name}{n}").text for n in range(calls)]})


def async_branches(model, tools, prompts):
    def node(name):
        async def work(_):
            return {"notes": [(await model.ainvoke(f"ECHO {name}0")).text]}

        return work

    return _three(node)


def gathered(model, tools, prompts):
    async def work(_):
        return {"notes": [r.text for r in await asyncio.gather(*(model.ainvoke(f"ECHO {name}0") for name in "abc"))]}

    return _joined(StateGraph(Notes).add_node(work).add_edge(START, "work"), "work")


def sent(model, tools, prompts, asked=("ECHO a0", "ECHO b0", "ECHO c0")):
    graph = StateGraph(Notes).add_node("work", lambda text: {"notes": [model.invoke(text).text]})
    return _joined(
        graph.add_conditional_edges(START, lambda _: [Send("work", text) for text in asked], ["work"]), "work"
    )


def functional(model, tools, prompts):
    @task
    def work(name):
        return model.invoke(f"ECHO {name}0").text

    @entrypoint()
    def agent(state):
        return " ".join(future.result() for future in [work(name) for name in "abc"]) + "\nAnswer: 36"

    return agent


def writers(model, tools, prompts, locked=False):
    """The first branch is the last to be ready."""
    lock = threading.Lock() if locked else threading.Semaphore(3)

    def node(name):
        def work(_):
            model.invoke(f"ECHO {name}0")
            with lock:
                return {"notes": [tools[0].invoke({"word": name})]}

        return work

    return _three(node)


def asking(model, tools, prompts):
    def work(state):
        return {"messages": [model.invoke(f"ECHO Answer: {interrupt('How many?')}")]}

    return _one(work)


def approved(model, tools, prompts):
    asks = stock.HumanInTheLoopMiddleware({"write": True})
    return create_agent(model, tools, middleware=[asks], checkpointer=InMemorySaver())
