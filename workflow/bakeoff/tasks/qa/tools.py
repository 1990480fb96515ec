"""Search and read over the documents, a calculator, and the model itself."""

import re

import polars as pl

from bakeoff.core.task import Constraints
from bakeoff.tasks.calculator import calculator
from bakeoff.tasks.corpus import Index, Shown, start_of
from bakeoff.tasks.llm import LLM
from bakeoff.tasks.qa.documents import SOURCE, clean_title, terms
from bakeoff.tools.tool import NO_MATCH, Tool, ToolError

_HITS = 3
_SNIPPET = 300
# Single spaces, and no mark at the start: a small model would otherwise pad the string, or write a web address.
_WORDS = r'^-?[^\x00-\x2f:-@\x5b-\x60{-~]( ?[^\x00-\x20"\\{}=]){0,60}$'

CONSTRAINTS = Constraints(
    first_tools=["search", "calculator"],
    arguments={
        "query": {"type": "string", "pattern": _WORDS},
        "expression": {"type": "string", "pattern": r"^[(]?[0-9.]{1,9}( [-+*/] [(]?[0-9.]{1,9}[)]?){1,8}$"},
    },
    answer={"type": "string", "pattern": _WORDS},
    render=lambda answer: f"Answer: {answer}",
)


def shown(tool: str, result: str) -> list[Shown]:
    if tool == "search":
        return [(SOURCE, name, "snippet") for name in re.findall(r"^\(id (.+?)\): ", result, re.MULTILINE)]
    opened = re.match(r"\(id (.+)\)\n", result) if tool == "read" else None
    return [(SOURCE, opened[1], "full")] if opened else []


def open_tools(corpus: pl.DataFrame, index: Index, snippet: int | None) -> list[Tool]:
    documents: list[tuple[str, str]] = corpus.select("article", "text").rows()
    by_name = {name.casefold(): (name, text) for name, text in documents} | {
        name: (name, text) for name, text in documents
    }

    def search(query: str) -> str:
        """Search the documents by keywords. Returns the id and the start of the best ones."""
        hits = [documents[row] for row in index.search(terms(query), _HITS)]
        return "\n".join(f"(id {name}): {start_of(text, snippet or _SNIPPET)}" for name, text in hits) or NO_MATCH

    def read(id: str) -> str:
        """Read a whole document, by its id."""
        name = clean_title(id)
        # A model may copy the label that a search puts around an id.
        names = (name, *re.findall(r"^id (.+)", name), *re.findall(r"^\(id (.+)\):?$", name))
        spellings = (spelling for one in names for spelling in (one, one.casefold()))
        if (found := next(filter(None, map(by_name.get, spellings)), None)) is None:
            raise ToolError("no document has that id. Search first.")
        return "(id {})\n{}".format(*found)

    reading = [Tool(search), Tool(read)] if documents else []
    return [*reading, Tool(calculator), LLM]
