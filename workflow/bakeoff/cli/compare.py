"""Statistics and a report for any table of per-question outcomes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from bakeoff.analysis.tables import Settings, analyse
from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.core.files import hash_file, write_json
from bakeoff.core.tables import EPISODES, OUTCOMES
from bakeoff.inputs.outcomes import read_outcomes
from bakeoff.report.figures import draw_all
from bakeoff.report.page import write_report
from bakeoff.study.analysis_plan import FLOOR, AnalysisPlan
from bakeoff.study.config import Prices
from bakeoff.study.manifest import FORMAT, versions


def compare_files(
    files: Sequence[Path],
    out: Path,
    plan: AnalysisPlan,
    renamed: Mapping[str, str],
    by: Sequence[str],
    prices: Prices | None,
    seed: int,
) -> None:
    if EPISODES.path(out).exists():
        raise BakeoffError(f"{out} holds a study's results, which would be overwritten; choose another --out")
    if clash := next((file for file in files if file.resolve() == OUTCOMES.path(out).resolve()), None):
        raise BakeoffError(f"{clash} would be overwritten; choose another --out")
    outcomes = read_outcomes(files, renamed, by)
    designs = outcomes.table["design"].unique().to_list()
    if unknown := next((name for name in plan.named_designs if name not in designs), None):
        raise BakeoffError(
            f'the plan names the design "{unknown}", which is not in the table; {suggest(unknown, designs)}'
        )
    if outcomes.table[plan.metric].has_nulls():
        raise BakeoffError(f"the plan's metric is {plan.metric}, which the table does not give for every row")
    floors = frozenset({FLOOR}.intersection(designs))
    OUTCOMES.plus(outcomes.breakdowns).write(outcomes.table, out)
    priced = dict.fromkeys(outcomes.table["condition"].unique(), prices)
    for table, frame in analyse(outcomes.table, Settings(plan, floors, outcomes.breakdowns, priced, seed)):
        table.write(frame, out)
    manifest = {
        "format_version": FORMAT,
        "name": ", ".join(file.name for file in files),
        "seed": seed,
        "sources": [{"name": file.name, "sha256": hash_file(file)} for file in files],
        "plan": plan.model_dump(mode="json"),
        "floors": sorted(floors),
        "prices": prices and prices.model_dump(),
        "preregistration": {"status": "exploratory", "deviations": []},
        "warnings": outcomes.warnings,
        "versions": versions(),
    }
    write_json(out / "manifest.json", manifest)
    draw_all(out)
    write_report(out, out)
