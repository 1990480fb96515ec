"""The hypotheses, held or not, and the deviations from the protocol."""

from itertools import permutations

from bakeoff.core.tables import HYPOTHESES, Row
from bakeoff.report import wording as say
from bakeoff.report.blocks import Columns, Section, tabulate, text
from bakeoff.report.results import ResultsFolder

_HELD = {True: "held", False: "not held", None: "undecided"}
UNKNOWN = "unknown"


def preregistration_status(results: ResultsFolder) -> str:
    """`bakeoff compare` knows nothing of how results were planned, whatever its manifest says."""
    return str(results.manifest["preregistration"]["status"]) if results.is_study else UNKNOWN


def _in_order(results: ResultsFolder, evidence: str) -> str:
    """The analysis starts its evidence on a pair with the two names, in its own order."""
    for pair in results.pairs:
        for one, other in permutations((pair["design_a"], pair["design_b"])):
            if evidence.startswith(start := f"{one} and {other}: "):
                return f"{say.pair_name(pair)}: {evidence.removeprefix(start)}"
    return evidence


def hypotheses_section(results: ResultsFolder) -> Section:
    columns: Columns = {
        "Hypothesis": text("name"),
        "Result": lambda row: _HELD[row["held"]],
        "Claim": text("claim"),
        "Evidence": lambda row: "; ".join(_in_order(results, evidence) for evidence in row["evidence"] or ()),
    }
    found = tabulate("Hypotheses", results.rows(HYPOTHESES), columns, {}, folded=False)
    caution = {
        "frozen": [],
        UNKNOWN: ["Whether these were written before the results were seen is not known."],
    }.get(
        preregistration_status(results), ["These were not frozen before the test split ran, so they are exploratory."]
    )
    return Section("hypotheses", "Hypotheses", caution if found else [], found)


def changes_after_a_look(results: ResultsFolder) -> list[str]:
    """What changed once a study in waves had seen results. These reasons are bakeoff's own sentences."""
    return [row["reason"] for row in results.manifest["preregistration"]["deviations"] if row.get("after_look")]


def _recorded(row: Row) -> str:
    how = "automatically" if row["automatic"] else f"by the author, {row['time'][:10]}"
    return f"{how}, after a look" if row.get("after_look") else how


def deviations_section(results: ResultsFolder) -> Section:
    columns: Columns = {
        "Changed": lambda row: ", ".join(row["changed"]),
        "Reason": text("reason"),
        "Recorded": _recorded,
    }
    rows = results.manifest["preregistration"]["deviations"]
    return Section("deviations", "Deviations", tables=tabulate("Deviations", rows, columns, {}, folded=False))
