"""No model: search once for each caption and cite the top hit. The floor that a design has to beat."""

import re
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.tools import BaseTool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.state import CompiledStateGraph

from bakeoff.tasks.statutes.library import japanese
from bakeoff.tasks.statutes.tools import shown

VERSION = 1


def build(model: object, tools: Sequence[BaseTool], prompts: object, law: Any) -> CompiledStateGraph[Any]:
    by_name = {tool.name: tool for tool in tools}

    def retrieve(state: MessagesState) -> MessagesState:
        question = state["messages"][0].text
        wants_next = re.search(r"直後|次の条|right after|next article", re.sub(r"「.*?」", "", question))
        cited = []
        for query in re.findall(r"「(.*?)」", question) or [question]:
            hits = by_name["search_articles"].invoke({"query": query, "law": law(), "top_k": 1})
            for title, article, _ in shown("search_articles", hits):
                numbers = following(title, article) if wants_next else [article]
                cited += [f"{title}{japanese(number)}" for number in numbers]
        return {"messages": [AIMessage("、".join(cited))]}

    def following(title: str, article: str) -> list[str]:
        text = by_name["get_article"].invoke({"law": title, "article": article})
        return re.findall(r"Next article: ([\d-]+)\.$", text)

    return StateGraph(MessagesState).add_node(retrieve).add_edge(START, "retrieve").compile()
