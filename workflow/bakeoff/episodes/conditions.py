"""What a condition does to the tools. Episodes and their replay both take it from here."""

from collections.abc import Mapping, Sequence
from typing import Any

from bakeoff.core.files import hash_value
from bakeoff.core.tool import Tool, ToolResult

NO_EVIDENCE = ToolResult("No evidence found", ok=False)

_DISTRACTORS = {
    "web_lookup": "Look a topic up on the web.",
    "encyclopedia": "Fetch an encyclopedia entry.",
    "case_database": "Find court decisions on a topic.",
    "news_archive": "Find news reports on a topic.",
    "glossary": "Look up the definition of a term.",
    "expert_notes": "Fetch commentary by specialists on a topic.",
    "fact_check": "Check a claim against published sources.",
    "statistics_office": "Look up official figures.",
    "library_catalogue": "Find books and papers on a topic.",
    "faq": "Find answers to questions that are often asked.",
    "gazette": "Find official announcements.",
    "knowledge_graph": "Look up the relations of a person, place or thing.",
}


def fails(share: float, seed: int, question_id: str, repeat: int, tool: Tool, args: Mapping[str, Any]) -> bool:
    """The design is not in the draw, so the same call fails for every design."""
    return (
        share > 0 and int(hash_value([seed, question_id, repeat, tool.name, tool.canonical(args)]), 16) < share * 2**256
    )


def _look_up(query: str) -> str:
    return "No relevant results."


def distractors(count: int, beside: Sequence[Tool]) -> list[Tool]:
    """Plausible, and useless. None takes the name of a real tool."""

    def distractor(name: str, description: str) -> Tool:
        tool = Tool(_look_up, name=name, description=description)
        tool.distractor = True
        return tool

    taken = {tool.name for tool in beside}
    return [distractor(name, description) for name, description in _DISTRACTORS.items() if name not in taken][:count]
