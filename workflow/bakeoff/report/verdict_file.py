"""verdict.json: the recommendation, the pairs and the health, for programs.

It is published, so it holds only names, numbers and bakeoff's own sentences. The manifest's warnings stay out, since
they may quote a user's file.
"""

from pathlib import Path

from bakeoff.core.files import write_json
from bakeoff.core.tables import COMPARISONS
from bakeoff.report.gate import gate_record
from bakeoff.report.results import ResultsFolder
from bakeoff.report.sections.waves import is_replay
from bakeoff.report.verdict import Verdict

FORMAT = 1


def write_verdict(results: ResultsFolder, found: Verdict, out: Path) -> None:
    """`health` is null for results that were analysed before it was counted."""
    content = {
        "format_version": FORMAT,
        "headline": found.headline,
        "reason": found.reason,
        "warnings": found.alarms,
        **{key: results.plan[key] for key in ("metric", "margin", "alpha")},
        "recommendation": results.recommendation,
        "pairs": results.scan(COMPARISONS).filter(**results.headline).collect().to_dicts(),
        "health": results.health if results.has_health else None,
    }
    if results.in_waves:
        content |= {"stopping": list(results.stopping.values()), "replayed_in_waves": is_replay(results)}
    if gate := gate_record(results):
        content["gate"] = gate
    write_json(out / "verdict.json", content)
