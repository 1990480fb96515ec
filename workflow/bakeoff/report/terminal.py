"""What the terminal shows at the end: the verdict on one screen, or with `details` all that is behind it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from bakeoff.core.metrics import FAILED, UNDECIDED
from bakeoff.report import wording as say
from bakeoff.report.about import about, what_was_read
from bakeoff.report.blocks import Part, Table, fit
from bakeoff.report.designs import chance_note, summary
from bakeoff.report.gate import gate_summary
from bakeoff.report.health import shortened
from bakeoff.report.pairs import brief_pairs
from bakeoff.report.results import ResultsFolder, one_line
from bakeoff.report.verdict import Verdict, verdict
from bakeoff.report.waves import stops_table

_LINES, _COLUMNS, _LOG_WIDTH = 30, 100, 200
_LONGEST, _WIDEST_NAME = 5, 48
"""The lines of a paragraph, and the columns to which a table pads a name."""
_FIRST_WARNINGS, _GATE, _LEADERS, _WARNINGS, _NOT_PASSED, _NOTES, _REST = range(1, 8)
_FEW = 3


def _grid(table: Table) -> Grid:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in table.headings:
        grid.add_column(Text(heading), justify="left" if heading in table.words else "right", overflow="fold")
    for row in table.rows:
        grid.add_row(*(Text(one_line(cell)) for cell in row))
    return grid


def _wrapped(text: str) -> list[str]:
    return [line.plain for line in Text(text).wrap(Console(), _COLUMNS)]


def _height(text: str) -> int:
    return len(_wrapped(text))


def _paragraph(text: str) -> str:
    lines = _wrapped(text := one_line(text))
    return text if len(lines) <= _LONGEST else " ".join([*map(str.strip, lines[: _LONGEST - 1]), "…"])


def _lines(table: Table) -> list[str]:
    """The headings, and then the rows. No cell is cut or folded, so a number stays whole."""
    rows = [list(map(one_line, row)) for row in (table.headings, *table.rows)]
    widths = [min(max(map(cell_len, column)), _WIDEST_NAME) for column in zip(*rows, strict=True)]

    def padded(cell: str, heading: str, width: int) -> str:
        space = " " * (width - cell_len(cell))
        return cell + space if heading in table.words else space + cell

    return ["  ".join(map(padded, row, table.headings, widths)).rstrip() for row in rows]


def _with_columns(table: Table, headings: list[str]) -> Table:
    return replace(
        table, headings=headings, rows=[[row[table.headings.index(h)] for h in headings] for row in table.rows]
    )


def _rows(table: Table, rank: int, noun: str, not_passed: int = 0) -> Iterator[Part]:
    """`not_passed` counts the rows at the top that hold a gate back."""
    headings, *rows = _lines(table)
    yield Part(f"\n{headings}", style="bold")
    for n, row in enumerate(rows):
        yield Part(row, 0 if not n else rank if n <= _FEW else _NOT_PASSED if n < not_passed else _REST, noun)


def _warnings(results: ResultsFolder, found: Verdict) -> Iterator[Part]:
    for n, warning in enumerate([*found.alarms, *map(shortened, results.warnings)]):
        yield Part(f"Warning: {warning}", _FIRST_WARNINGS if n < _FEW else _WARNINGS, "warning", "yellow")
    if note := results.manifest.get("note"):
        yield Part(note, _FIRST_WARNINGS, "note", "dim")


def _answer(found: Verdict) -> Iterator[Part]:
    yield Part(found.headline, style="bold")
    yield from (Part(f"{label}: {text}") for label, text in found.answer.items())


def _table(results: ResultsFolder) -> Iterator[Part]:
    (table,) = summary(results)
    if cell_len(_lines(table)[0]) > _COLUMNS:
        # Long names leave no room for the interval, and a row that wraps cannot be read.
        table = _with_columns(table, [heading for heading in table.headings if not heading.endswith("interval")])
        table = replace(table, headings=[heading.removesuffix(" questions") for heading in table.headings])
    yield from _rows(table, _LEADERS, "design")
    items = (
        "each design's own items" if results.items_differ else say.count(results.items(results.contenders[0]), "item")
    )
    chance = f" {chance_note(results)}." * bool(results.chances)
    yield Part(f"On {items} ({one_line(say.place(results.headline))}).{chance}", style="dim")
    # Which of a log's scores was taken is bakeoff's own choice, so the reader should see it.
    logs = [row for row in results.manifest.get("read") or () if row["format"] != "table"]
    if read := list(dict.fromkeys(f"{row['metric']} of {row['format']}" for row in logs)):
        yield Part(one_line(f"Scores were read from {say.listed(read, _FEW)}."), _WARNINGS, "note", "dim")


def _gate(results: ResultsFolder) -> Iterator[Part]:
    """It comes last, where the log of a CI job ends."""
    if gate := gate_summary(results):
        table = gate.table
        cells = dict(zip(table.headings, zip(*table.rows, strict=True), strict=True))
        shown = [heading for heading in table.headings if not set(cells[heading]) <= {"0", "–"}]
        not_passed = sum(outcome in (FAILED, UNDECIDED) for outcome in cells["Gate"])
        costs = [heading for heading in shown if heading in ("Cost", "Time")]
        if costs and cell_len(_lines(_with_columns(table, shown))[0]) > _COLUMNS:
            yield from _rows(_with_columns(table, [h for h in shown if h not in costs]), _GATE, "row", not_passed)
            shown = [shown[0], *costs]
        yield from _rows(_with_columns(table, shown), _GATE, "row", not_passed)
        yield Part(f"- {one_line(gate.scope)}", _GATE, "note")
        yield from (Part(f"- {one_line(sentence)}", _REST, "note") for sentence in gate.broke)
        for n, sentence in enumerate(gate.reasons):
            yield Part(f"- {one_line(sentence)}", _GATE if n < _FEW else _NOTES, "note")
        yield Part(one_line(gate.headline), style="bold")


def print_summary(out: Path, details: bool = False) -> None:
    results, console = ResultsFolder(out), Console()
    console.width = min(console.width, _COLUMNS) if console.is_terminal else _LOG_WIDTH

    def show(part: Part) -> None:
        console.print(Text(part.text, part.style), soft_wrap=not console.is_terminal)

    def prose(parts: Iterator[Part]) -> list[Part]:
        return [replace(part, text=(one_line if details else _paragraph)(part.text)) for part in parts]

    found = verdict(results)
    notes = (Part(f"- {text}", _NOTES, "note") for text in (found.points if details else found.notes).values())
    report = Part(f"Report: {one_line(str(out / 'report.html'))}")
    gate = list(_gate(results))
    # Whoever gates a change did not ask which design to pick.
    pick = [*prose(_answer(found)), *_table(results), *prose(notes)] if details or not gate else []
    parts = [*prose(_warnings(results, found)), *pick, report, *gate]
    kept, left_out = (parts, []) if details else fit(parts, _LINES - 1, _height)
    for part in kept:
        if part is report and left_out:
            counts = [say.count(n, f"more {name}") for name, n in Counter(part.name for part in left_out).items()]
            show(Part(f"The report has {say.listed(counts)}.", style="yellow" if "warning" in counts[0] else "dim"))
        if part is report and details:
            for table in (*brief_pairs(results), *stops_table(results), *what_was_read(results)):
                show(Part(f"\n{table.title}", style="bold"))
                console.print(_grid(table))
            show(Part("\n".join(["", *map(one_line, about(results))]), style="dim"))
        show(part)
