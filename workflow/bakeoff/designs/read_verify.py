"""Like draft_verify, but a cited source that was never opened is fetched and shown before the revision."""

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
    by_name = {tool.name: tool for tool in tools}

    def objections(answer: str) -> str | None:
        cited = check(answer)
        invented = [citation.name for citation in cited if not citation.exists]
        texts = [by_name[c.tool].run(dict(c.args)) for c in cited if c.exists and not c.opened]
        return prompts.render("reread", invented=invented, texts=texts) if invented or texts else None

    drafter, reviser = (tool_loop(model, tools, prompts, limit) for limit in (turns, revision_turns))
    return revising(drafter, objections, reviser, revisions)
