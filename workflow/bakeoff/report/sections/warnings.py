"""The manifest's warnings: short enough for the top, and whole in a section of their own."""

from bakeoff.report.blocks import Linked, Section
from bakeoff.report.results import ResultsFolder

_TITLE = "Warnings in full"
_LONGEST, _KEPT, _MOST = 450, 180, 5
_WHOLE = (f"the report's section “{_TITLE}”", "#warnings")


def shortened(warning: str) -> str:
    if len(warning) <= _LONGEST:
        return warning
    start = warning[:_KEPT]
    return Linked(f"{start.rpartition(' ')[0] or start} … The rest is in ", _WHOLE, ".")


def at_the_top(results: ResultsFolder) -> list[str]:
    shown = [shortened(warning) for warning in results.warnings]
    if len(shown) <= _MOST + 1:
        return shown
    return [*shown[:_MOST], Linked(f"There are {len(shown) - _MOST:,} more warnings in ", _WHOLE, ".")]


def section(results: ResultsFolder) -> Section:
    return Section("warnings", _TITLE, results.warnings if at_the_top(results) != results.warnings else ())
