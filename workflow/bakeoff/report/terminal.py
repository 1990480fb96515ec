"""What the terminal shows at the end."""

from dataclasses import replace
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from bakeoff.report import wording as say
from bakeoff.report.about import about, what_was_read
from bakeoff.report.blocks import Table
from bakeoff.report.designs import brief_summary
from bakeoff.report.factors import by_factor
from bakeoff.report.gate import gate_summary
from bakeoff.report.health import shortened
from bakeoff.report.pairs import brief_pairs
from bakeoff.report.requirements import ruled_out
from bakeoff.report.results import ResultsFolder, one_line
from bakeoff.report.verdict import verdict
from bakeoff.report.waves import stops_table

_LOG_WIDTH = 200
_LEADERS = 4
_LEFT_TO_THE_REPORT = ("Result and cost", "Besides their graphs", "Settled", "Still open", "The test")


def _grid(table: Table) -> Grid:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in table.headings:
        grid.add_column(Text(heading), justify="left" if heading in table.words else "right", overflow="fold")
    for row in table.rows:
        grid.add_row(*(Text(one_line(cell)) for cell in row))
    return grid


def _leaders(results: ResultsFolder) -> list[Table]:
    """The pick, and the most accurate of the designs that ran longest. One that is ruled out does not lead."""
    (table,), pick = brief_summary(results), results.recommendation["design"]
    rows = dict(zip(results.summary, table.rows, strict=True))
    missed = ruled_out(results)
    left = [name for name in results.contenders if name not in missed]
    ranked = sorted(left or missed, key=lambda n: (n != pick, -results.items(n), -results.summary[n]["accuracy"]))
    # The columns up to the first of cost, so that a long name has room on its line.
    costs = (n for n, heading in enumerate(table.headings, 1) if heading.startswith(("Cost", "Seconds", "Tokens")))
    width = next(costs, len(table.headings))
    shown = [rows[name][:width] for name in ranked[:_LEADERS]]
    title = f"{say.count(len(shown), 'leading design')} of {len(rows)}"
    return [replace(table, title=title, headings=table.headings[:width], rows=shown)]


def print_summary(out: Path) -> None:
    results, console = ResultsFolder(out), Console()
    if not console.is_terminal:
        console.width = _LOG_WIDTH

    def line(text: str = "", style: str = "") -> None:
        console.print(Text(one_line(text), style), soft_wrap=True)

    found = verdict(results)
    # A sweep has too many designs and pairs for a screen, and its factors say more.
    is_brief = bool(by_factor(results)) and len(results.summary) > _LEADERS
    for paragraph in about(results)[: 1 if is_brief else None]:
        line(paragraph, "dim")
    for table in () if is_brief else what_was_read(results):
        line(table.title, "bold")
        console.print(_grid(table))
    line()
    for warning in results.warnings:
        line(f"Warning: {shortened(warning)}", "yellow")
    if note := results.manifest.get("note"):
        line(note, "dim")
    line(found.headline, "bold")
    line(found.reason)
    for alarm in found.alarms:
        line(alarm, "bold yellow")
    for label, point in found.points.items():
        if not (is_brief and label in _LEFT_TO_THE_REPORT):
            line(f"- {point}")
    for table in (
        _leaders(results) if is_brief else (*brief_pairs(results), *brief_summary(results), *stops_table(results))
    ):
        line()
        line(f"{table.title} ({say.place(results.headline)})", "bold")
        console.print(_grid(table))
    line()
    line(f"Report: {out / 'report.html'}")
    if gate := gate_summary(results):
        line()
        console.print(_grid(gate.table))
        for sentence in (gate.scope, *gate.broke, *gate.reasons):
            line(f"- {sentence}")
        line(gate.headline, "bold")
