"""What can be seen of a design's graph before it runs."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.pregel import Pregel

from bakeoff.episodes.langgraph_private import (
    input_types,
    is_async,
    main_graph,
    parts,
    unwrapped,
)
from bakeoff.episodes.memory import keep_in_memory
from bakeoff.episodes.metered_tool import MeteredTool
from bakeoff.episodes.state_keys import StateKeys
from bakeoff.study.config import Design
from bakeoff.tools.tool import graph_accessors

# A compiled graph does not show these two, so they are looked for in the design's source.
_ASYNC_MIDDLEWARE = re.compile(r"async def awrap_\w+_call|@(wrap_\w+_call|dynamic_prompt)\b.*\n\s*async def")
_INTERRUPTS = re.compile(r"\binterrupt\(|\bHumanInTheLoopMiddleware\(")


@dataclass(frozen=True)
class Agent:
    """A compiled graph, with what it takes to run it."""

    graph: Runnable[Any, Any]
    keys: StateKeys
    awaited: bool
    saver: BaseCheckpointSaver[Any] | None
    """The design's own, which no episode uses: it may be a real database, or hold an earlier run."""
    interrupts: bool
    caches: bool
    stores: bool

    @classmethod
    def of(cls, graph: Runnable[Any, Any], design: Design, tools: Collection[MeteredTool], source: str) -> "Agent":
        found, bare, main = list(parts(graph)), unwrapped(graph), main_graph(graph)
        direct = {tool.name for tool in (*found, *tools) if isinstance(tool, BaseTool) and tool.return_direct}
        outputs = getattr(bare, "output_channels", ())
        graphs = [part for part in found if isinstance(part, Pregel)]
        for each in graphs:
            # A breakpoint asks nothing.
            each.interrupt_before_nodes = each.interrupt_after_nodes = ()
            keep_in_memory(each)
        awaited = any(is_async(part) for part in found if not isinstance(part, MeteredTool))
        asks = _INTERRUPTS.search(source) or any("interrupt" in graph_accessors(each.tool.function) for each in tools)
        return cls(
            graph,
            StateKeys.find(design, input_types(bare), () if isinstance(outputs, str) else outputs, direct),
            awaited or bool(_ASYNC_MIDDLEWARE.search(source)),
            saver=main.checkpointer if main and isinstance(main.checkpointer, BaseCheckpointSaver) else None,
            interrupts=bool(main and asks),
            caches=any(each.cache is not None for each in graphs),
            stores=any(each.store is not None for each in graphs),
        )
