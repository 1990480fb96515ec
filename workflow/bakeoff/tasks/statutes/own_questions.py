"""The law, gold and anchor of a question that a user wrote."""

from typing import Any

from bakeoff.inputs.rows import Row
from bakeoff.tasks.statutes.library import Library
from bakeoff.tasks.statutes.numbers import read_article

_BETWEEN = r"\s*(?:[;,、，；|/・&\n]|\band\b|及び|および|と)\s*|(?<=\d) +(?=\d)"


def read_key(row: Row, library: Library) -> dict[str, Any]:
    titles = list(library.english)
    named = row.text("law") or (titles[0] if len(titles) == 1 else row.required("law"))
    if (law := library.laws.resolve(named)) is None:
        raise row.fault(f'the law "{named}" is not in the corpus, which has {", ".join(titles)}')

    def articles(column: str) -> list[str]:
        found = []
        for written in row.texts(column, _BETWEEN):
            if (article := read_article(written)) is None:
                raise row.fault(f'{column} "{written:.40}" is not one article number; write it like 709 or 415-2')
            if column == "gold" and library.get(law, article) is None:
                raise row.fault(f"gold article {article} is not in {law}, or is deleted")
            found.append(article)
        return list(dict.fromkeys(found))

    if not (gold := articles("gold")):
        raise row.fault("gold is empty")
    return {"law": law, "gold": gold, "anchor": articles("anchor")}
