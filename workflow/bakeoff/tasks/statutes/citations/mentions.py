"""Every article number in a text, whichever way it is marked as one."""

import re
from collections.abc import Iterator, Sequence

from bakeoff.tasks.statutes.citations.english_numbers import bare_mentions, english_mentions
from bakeoff.tasks.statutes.citations.japanese_numbers import japanese_mentions
from bakeoff.tasks.statutes.citations.spans import Mention, Name
from bakeoff.tasks.statutes.citations.tables import Cell

_BEFORE_DIGIT = re.compile(" ?(?=[0-9])")
_ARTICLE_COLUMN = re.compile(
    r" ?(?:(?:該当|根拠)?条文?(?:番号|数)?|条項|(?i:articles?|art\.?)(?i: (?:numbers?|no\.?|id|#))?) ?"
)


def find_mentions(text: str, names: Sequence[Name], cells: Sequence[Cell]) -> list[Mention]:
    """In order. Of two readings that overlap, the one that starts first, or else the longer, is kept."""
    found = [*japanese_mentions(text), *english_mentions(text)]
    marked = {mention.start for mention in found}
    reached = 0
    for position in sorted(_announced(text, names, cells)):
        if position >= reached and position not in marked and (bare := bare_mentions(text, position)):
            found += bare
            reached = bare[-1].end
    mentions: list[Mention] = []
    for mention in sorted(found, key=lambda mention: (mention.start, -mention.end)):
        if not mentions or mention.start >= mentions[-1].end:
            mentions.append(mention)
    return mentions


def _announced(text: str, names: Sequence[Name], cells: Sequence[Cell]) -> Iterator[int]:
    """Where a number needs no 条 or "Article": after a law's name, and in a column of articles."""
    positions = [name.end for name in names if name.certain]
    for cell in cells:
        if cell.header and _ARTICLE_COLUMN.fullmatch(text, cell.header.start, cell.header.end):
            positions.append(cell.start)
    for position in positions:
        if gap := _BEFORE_DIGIT.match(text, position):
            yield gap.end()
