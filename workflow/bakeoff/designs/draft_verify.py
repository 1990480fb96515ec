"""ReAct drafts, every citation is checked against the corpus, and one that does not exist forces a revision."""

from collections.abc import Sequence

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool

from bakeoff.core.task import Check
from bakeoff.designs.base import Graph
from bakeoff.designs.loop import tool_loop
from bakeoff.designs.revising import revising
from bakeoff.inputs.prompts import Prompts

VERSION = 1


def build(
    model: BaseChatModel,
    tools: Sequence[BaseTool],
    prompts: Prompts,
    check: Check,
    *,
    turns: int = 8,
    revisions: int = 2,
    revision_turns: int = 5,
) -> Graph:
    def objections(answer: str) -> str | None:
        invented = [citation.name for citation in check(answer) if not citation.exists]
        return prompts.render("revision", invented=invented) if invented else None

    drafter, reviser = (tool_loop(model, tools, prompts, limit) for limit in (turns, revision_turns))
    return revising(drafter, objections, reviser, revisions)
