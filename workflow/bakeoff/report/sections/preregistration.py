"""The hypotheses, held or not, and the deviations from the frozen protocol."""

from bakeoff.report.blocks import Columns, Section, tabulate, text
from bakeoff.report.results import Results
from bakeoff.study.tables import HYPOTHESES

_HELD = {True: "held", False: "not held", None: "undecided"}


def hypotheses(results: Results) -> Section:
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


def deviations(results: Results) -> Section:
    columns: Columns = {
        "Changed": lambda row: ", ".join(row["changed"]),
        "Reason": text("reason"),
        "Recorded": lambda row: "automatically" if row["automatic"] else f"by the author, {row['time'][:10]}",
    }
    rows = results.manifest["preregistration"]["deviations"]
    return Section("deviations", "Deviations", tables=tabulate("Deviations", rows, columns, {}, folded=False))
