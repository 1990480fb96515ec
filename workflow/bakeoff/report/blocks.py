"""What a report is made of: sections, tables, figures and links. All text is plain, and each format escapes it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import quote, urlencode

from bakeoff.core.tables import Row
from bakeoff.report import wording as say

Columns = Mapping[str, Callable[[Row], str]]


class Linked(str):
    """Plain text, of which the page makes some parts links. A part is words, or words and their address."""

    parts: list[tuple[str, str]]

    def __new__(cls, *parts: str | tuple[str, str]) -> Self:
        both = [(part, "") if isinstance(part, str) else part for part in parts]
        whole = super().__new__(cls, "".join(words for words, _ in both))
        whole.parts = both
        return whole


def listed_links(links: Sequence[tuple[str, str]], most: int, rest: str) -> list[str | tuple[str, str]]:
    """The parts of `say.listed`. `rest` is the address for those that are only counted."""
    shown = [*links[:most], (f"{len(links) - most} more", rest)] if len(links) > most + 1 else links
    joints = [*[", "] * (len(shown) - 2), *[" and "] * (len(shown) > 1), ""]
    return [part for pair in zip(shown, joints, strict=True) for part in pair if part]


@dataclass(frozen=True)
class Table:
    """The columns named in `words` hold text, and the others numbers. A folded table opens on a click."""

    title: str
    headings: list[str]
    rows: list[list[str]]
    words: frozenset[str]
    note: str = ""
    folded: bool = True


@dataclass(frozen=True)
class Figure:
    name: str
    section: str
    title: str
    caption: str


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    paragraphs: Sequence[str] = ()
    tables: Sequence[Table] = ()
    figures: list[Figure] = field(default_factory=list)


def tabulate(
    title: str, rows: Iterable[Row], words: Columns, numbers: Columns, note: str = "", folded: bool = True
) -> list[Table]:
    """A list of one table, or of none if it has no rows. A column with nothing in it is left out."""
    rows = list(rows)
    cells = {heading: [cell(row) for row in rows] for heading, cell in {**words, **numbers}.items()}
    filled = {heading: [cell or "–" for cell in column] for heading, column in cells.items() if any(column)}
    if not filled or (numbers and filled.keys().isdisjoint(numbers)):
        return []
    lines = [list(line) for line in zip(*filled.values(), strict=True)]
    return [Table(title, list(filled), lines, frozenset(words), note, folded)]


@dataclass(frozen=True)
class Part:
    """A piece of a text of limited length. The lowest rank gets room first, and rank 0 is never left out."""

    text: str
    rank: int = 0
    name: str = ""
    """What to call it, should it be left out."""
    style: str = ""


def fit(parts: Sequence[Part], room: int, size: Callable[[str], int]) -> tuple[list[Part], list[Part]]:
    """Those that fit and those that do not, each in their order."""
    kept = set()
    for n, part in sorted(enumerate(parts), key=lambda entry: entry[1].rank):
        if (needed := size(part.text)) <= room or not part.rank:
            kept.add(n)
            room -= needed
    return [p for n, p in enumerate(parts) if n in kept], [p for n, p in enumerate(parts) if n not in kept]


def text(column: str) -> Callable[[Row], str]:
    return lambda row: row[column] or ""


def cell(column: str, write: Callable[[float | None], str]) -> Callable[[Row], str]:
    return lambda row: write(row.get(column))


def interval(stem: str, write: Callable[[float | None], str]) -> Callable[[Row], str]:
    def both_ends(row: Row) -> str:
        low, high = write(row[f"{stem}_low"]), write(row[f"{stem}_high"])
        return f"{low} to {high}" if low and high else ""

    return both_ends


def places(groups: Sequence[Mapping[str, str]]) -> Columns:
    """Columns for the split and the condition, each only where it tells rows apart."""
    return {name.title(): text(name) for name in ("split", "condition") if len({g[name] for g in groups}) > 1}


DESIGN: Columns = {"Design": text("design")}
ITEMS: Columns = {"Items": cell("items", say.number)}


def episodes_link(health: str, design: str | None = None, group: Mapping[str, str] | None = None) -> str:
    """The explorer, listing the episodes that met this kind of mishap. templates/address.js reads the address.

    `group` has a `split` and a `condition`, as a row of the health table does. Without it, all are listed.
    """
    place = group and f"{group['split']} / {group['condition']}"
    filters = {name: value for name, value in {"health": health, "design": design, "group": place}.items() if value}
    return f"#episodes?{urlencode(filters, safe='/', quote_via=quote)}"
