"""The hypotheses, held or not, and the deviations from the protocol."""

from bakeoff.core.tables import HYPOTHESES, Row
from bakeoff.report.blocks import Columns, Section, tabulate, text
from bakeoff.report.results import ResultsFolder

_HELD = {True: "held", False: "not held", None: "undecided"}


def hypotheses(results: ResultsFolder) -> Section:
    columns: Columns = {
        "Hypothesis": text("name"),
        "Result": lambda row: _HELD[row["held"]],
        "Claim": text("claim"),
        "Evidence": lambda row: "; ".join(row["evidence"] or ()),
    }
    found = tabulate("Hypotheses", results.rows(HYPOTHESES), columns, {}, folded=False)
    frozen = results.manifest["preregistration"]["status"] == "frozen"
    caution = ["These were not frozen before the test split ran, so they are exploratory."]
    return Section("hypotheses", "Hypotheses", caution if found and not frozen else [], found)


def after_a_look(results: ResultsFolder) -> list[str]:
    """What changed once a study in waves had seen results. These reasons are bakeoff's own sentences."""
    return [row["reason"] for row in results.manifest["preregistration"]["deviations"] if row.get("after_look")]


def _recorded(row: Row) -> str:
    how = "automatically" if row["automatic"] else f"by the author, {row['time'][:10]}"
    return f"{how}, after a look" if row.get("after_look") else how


def deviations(results: ResultsFolder) -> Section:
    columns: Columns = {
        "Changed": lambda row: ", ".join(row["changed"]),
        "Reason": text("reason"),
        "Recorded": _recorded,
    }
    rows = results.manifest["preregistration"]["deviations"]
    return Section("deviations", "Deviations", tables=tabulate("Deviations", rows, columns, {}, folded=False))
