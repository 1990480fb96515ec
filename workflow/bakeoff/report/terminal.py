"""What the terminal shows at the end."""

from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from bakeoff.report import wording as say
from bakeoff.report.about import about, what_was_read
from bakeoff.report.blocks import Table
from bakeoff.report.designs import brief_summary
from bakeoff.report.gate import gate_summary
from bakeoff.report.health import shortened
from bakeoff.report.pairs import brief_pairs
from bakeoff.report.results import ResultsFolder, one_line
from bakeoff.report.verdict import verdict
from bakeoff.report.waves import stops_table

_LOG_WIDTH = 200


def _grid(table: Table) -> Grid:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in table.headings:
        grid.add_column(Text(heading), justify="left" if heading in table.words else "right", overflow="fold")
    for row in table.rows:
        grid.add_row(*(Text(one_line(cell)) for cell in row))
    return grid


def print_summary(out: Path) -> None:
    results, console = ResultsFolder(out), Console()
    if not console.is_terminal:
        console.width = _LOG_WIDTH

    def line(text: str = "", style: str = "") -> None:
        console.print(Text(one_line(text), style), soft_wrap=True)

    found = verdict(results)
    for paragraph in about(results):
        line(paragraph, "dim")
    for table in what_was_read(results):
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
    for point in found.points.values():
        line(f"- {point}")
    for table in (*brief_pairs(results), *brief_summary(results), *stops_table(results)):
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
