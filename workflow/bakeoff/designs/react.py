"""One model-and-tools loop, then a forced answer (Yao et al. 2022)."""

from collections.abc import Sequence

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool

from bakeoff.designs.base import Graph
from bakeoff.designs.loop import tool_loop
from bakeoff.inputs.prompts import Prompts

VERSION = 1


def build(model: BaseChatModel, tools: Sequence[BaseTool], prompts: Prompts, *, turns: int = 8) -> Graph:
    return tool_loop(model, tools, prompts, turns)
