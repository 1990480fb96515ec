"""How a table of the page keeps its names in view on a narrow screen, and how much room it needs on paper."""

from collections.abc import Collection
from dataclasses import dataclass

from bakeoff.report.blocks import Table

_NAMES = ("Design", "A", "B")
# On A4, a table any wider would be set in less than 6.5 points.
_MOST_EMS = 78
_NAME_EMS, _WORDS_EMS, _PADDING_EMS = 13, 11, 0.8


@dataclass(frozen=True)
class Pins:
    """`names` are the columns of designs. `key` columns tell the rows apart, and share one cell where room is short."""

    names: list[int]
    key: range
    first_name_ems: float
    paper_ems: float

    @property
    def fits_paper(self) -> bool:
        return self.paper_ems <= _MOST_EMS


def ems(text: str) -> float:
    """No less than the text's width in a wide sans-serif font."""
    return sum(
        1 if c >= "\u2e80" or c in "%@MWmw" else 0.42 if c in " .,:/-ijlft" else 0.77 if c.isupper() else 0.64
        for c in text
    )


def _key(table: Table, names: list[int]) -> range:
    words = next((n for n, heading in enumerate(table.headings) if heading not in table.words), len(table.headings))
    least = min(max(names, default=0) + 1, words)
    apart = (n for n in range(least, words + 1) if len({tuple(row[:n]) for row in table.rows}) == len(table.rows))
    return range(least if words == len(table.headings) else next(apart, least))


def pins(table: Table, designs: Collection[str]) -> Pins:
    columns = list(zip(*table.rows, strict=True))
    words = [n for n, heading in enumerate(table.headings) if heading in table.words]
    names = [n for n in words if table.headings[n] in _NAMES]
    names = names or [n for n in words if all(cell in designs for cell in columns[n])][:2]
    key, widths = _key(table, names), [max(map(ems, column)) for column in columns]
    paper = min(max((widths[n] + 2.5 for n in key), default=0), _NAME_EMS) + _PADDING_EMS
    for n in range(len(key), len(columns)):
        cell = (
            min(widths[n], _WORDS_EMS) if n in words else max(ems(w) for cell in columns[n] for w in cell.split(" to "))
        )
        paper += max([cell, *map(ems, table.headings[n].split())]) + _PADDING_EMS
    return Pins(names, key, round(widths[names[0]] + 1.2, 1) if names else 0, round(paper, 1))
