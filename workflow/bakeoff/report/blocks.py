"""What a report is made of. All text in these is plain: each format escapes it in its own way."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from bakeoff.core.tables import Row
from bakeoff.report import wording as say

Columns = Mapping[str, Callable[[Row], str]]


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
