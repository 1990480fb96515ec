"""Graphs in the manner of LangGraph's and LangChain's guides."""

import ast
import asyncio
import json
import threading
from dataclasses import dataclass
from typing import Annotated, TypedDict

from langchain.agents import create_agent
from langchain.agents import middleware as stock
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, HumanMessage
from langchain_core.runnables import RunnableLambda, RunnableParallel
from langgraph.cache.memory import InMemoryCache
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from langgraph.prebuilt import create_react_agent
from langgraph.runtime import Runtime
from langgraph.store.memory import InMemoryStore
from langgraph.types import CachePolicy, Send, interrupt
from pydantic import BaseModel


class Final(BaseModel):
    answer: str


class Keyed(MessagesState):
    question: str
    structured_response: Final
    final_response: Final


class Plain(TypedDict):
    question: str
    answer: str


@dataclass
class Context:
    said: str


def _chain(*nodes, state=MessagesState, **compiled):
    graph = StateGraph(state).add_sequence([(f"n{number}", node) for number, node in enumerate(nodes)])
    return graph.add_edge(START, "n0").compile(**compiled)


def _replying(model):
    return lambda state: {"messages": [model.invoke(state["messages"])]}


def chunks(model, tools, prompts):
    return _chain(lambda state: {"messages": [sum(model.stream(state["messages"]), AIMessageChunk(""))]})


def events(model, tools, prompts):
    async def work(state):
        stream = create_agent(model, tools).astream_events(state)
        parts = [event["data"]["chunk"].text async for event in stream if event["event"] == "on_chat_model_stream"]
        return {"messages": [AIMessage("".join(parts))]}

    return _chain(work)


def with_context(model, tools, prompts):
    def work(state, runtime: Runtime[Context]):
        return {"messages": [model.invoke(runtime.context.said)]}

    graph = StateGraph(MessagesState, context_schema=Context).add_node(work).add_edge(START, "work")
    return graph.compile(checkpointer=InMemorySaver()).bind(context=Context("ECHO 36"))


def list_input(model, tools, prompts):
    @entrypoint()
    def agent(messages: list[BaseMessage]):
        return add_messages(messages, model.invoke(messages))

    return agent


def list_state(model, tools, prompts):
    return _chain(model, state=Annotated[list, add_messages])


def async_map(model, tools, prompts):
    async def reply(state):
        return await model.ainvoke(state["messages"])

    return _chain(RunnableParallel(messages=RunnableLambda(reply)))


def final_response(model, tools, prompts):
    return _chain(lambda state: {"final_response": model.with_structured_output(Final).invoke("Go.")}, state=Keyed)


def model_limit(model, tools, prompts):
    return create_agent(model, tools, middleware=[stock.ModelCallLimitMiddleware(run_limit=1)])


def tool_limit(model, tools, prompts):
    return create_agent(model, tools, middleware=[stock.ToolCallLimitMiddleware(run_limit=0, exit_behavior="end")])


def few_steps(model, tools, prompts):
    return create_react_agent(model, tools).with_config(recursion_limit=2)


def blocking(model, tools, prompts):
    return create_agent(model, tools, middleware=[stock.PIIMiddleware("word", detector="times", strategy="block")])


def evaluating(model, tools, prompts):
    return _chain(lambda state: {"messages": ast.literal_eval(model.invoke("ECHO [1,").text)})


def awaiting_a_failure(model, tools, prompts):
    @task
    def parse():
        return int(model.invoke("ECHO x").text)

    @task
    def double(parsed):
        return 2 * parsed.result()

    return entrypoint()(lambda state: double(parse()).result())


def all_failing(model, tools, prompts):
    together = threading.Barrier(8, timeout=20)

    def work(number):
        together.wait()
        return int(model.invoke("ECHO x").text)

    graph = StateGraph(MessagesState).add_node(work)
    graph.add_conditional_edges(START, lambda state: [Send("work", number) for number in range(8)])
    return graph.compile(checkpointer=InMemorySaver())


def chains(model, tools, prompts):
    async def twice(name):
        await model.ainvoke(f"{name} first")
        return await model.ainvoke(f"{name} second")

    async def work(state):
        return {"messages": await asyncio.gather(*map(twice, "abc"))}

    return _chain(work)


def confirming(model, tools, prompts):
    return _chain(_replying(model), lambda state: {"messages": [HumanMessage(interrupt("Send it?"))]})


def structured_once(model, tools, prompts):
    def work(state):
        first = len(state["messages"]) == 1
        return _replying(model)(state) | ({"structured_response": {"answer": "1"}} if first else {})

    return _chain(work, state=Keyed, checkpointer=InMemorySaver())


def piped(model, tools, prompts):
    return _chain(_replying(model), checkpointer=InMemorySaver()) | (lambda state: state["messages"][-1].text)


def caching(model, tools, prompts):
    graph = StateGraph(Plain).add_edge(START, "work")
    graph.add_node("work", lambda state: {"answer": model.invoke(state["question"]).text}, cache_policy=CachePolicy())
    return graph.compile(cache=InMemoryCache())


def storing(model, tools, prompts):
    def work(state, runtime: Runtime):
        runtime.store.put(("seen",), "last", {})
        return {"messages": [model.invoke(str(runtime.store.get(("seen",), "last").updated_at))]}

    return _chain(work, store=InMemoryStore())


def retrieving(model, tools, prompts):
    return _chain(lambda state: {"messages": [model.invoke(str(json.loads(tools[0].invoke("6*6"))))]})


def unasked(model, tools, prompts):
    return _chain(lambda state: {"messages": [model.invoke(f"Answer this: {state.get('question')}")]}, state=Keyed)
