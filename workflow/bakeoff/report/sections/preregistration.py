"""The hypotheses, held or not, and the deviations from the frozen protocol."""

from bakeoff.core.tables import HYPOTHESES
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


def deviations(results: ResultsFolder) -> Section:
    columns: Columns = {
        "Changed": lambda row: ", ".join(row["changed"]),
        "Reason": text("reason"),
        "Recorded": lambda row: "automatically" if row["automatic"] else f"by the author, {row['time'][:10]}",
    }
    rows = results.manifest["preregistration"]["deviations"]
    return Section("deviations", "Deviations", tables=tabulate("Deviations", rows, columns, {}, folded=False))
