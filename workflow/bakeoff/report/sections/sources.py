"""What `bakeoff compare` read."""

from bakeoff.core.tables import Row
from bakeoff.report import wording as say
from bakeoff.report.blocks import DESIGN, ITEMS, Section, Table, cell, tabulate, text
from bakeoff.report.results import ResultsFolder

_NOTE = "Over all that the files hold. The comparison takes only the questions that every design has."


def _score(row: Row) -> str:
    total = say.number(row["total"], 0 if row["total"].is_integer() else 2)
    return f"{total} of {say.number(row['episodes'])}"


def what_was_read(results: ResultsFolder) -> list[Table]:
    words = {**DESIGN, "Format": text("format"), "Metric": text("metric")}
    numbers = {
        **ITEMS,
        "Repeats": cell("repeats", say.number),
        "Score": _score,
        "Missing": cell("missing", lambda count: say.number(count or None)),
        "Tokens in all": cell("tokens", say.number),
    }
    return tabulate("What was read", results.manifest.get("read") or (), words, numbers, _NOTE, folded=False)


def section(results: ResultsFolder) -> Section:
    return Section("sources", "Sources", [], what_was_read(results))
