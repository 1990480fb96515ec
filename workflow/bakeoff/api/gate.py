"""The gate over a table of outcomes: what it refuses, what it covers, and a row for each design."""

from collections.abc import Collection
from dataclasses import dataclass

import polars as pl

from bakeoff.analysis.costs import priced, rank
from bakeoff.analysis.gate import judge, overall
from bakeoff.analysis.health import examine
from bakeoff.analysis.panel import Panel
from bakeoff.analysis.tables import Settings
from bakeoff.api.pairing import pair_up
from bakeoff.api.replay import waves_in
from bakeoff.core.errors import BakeoffError
from bakeoff.core.gate import UNDECIDED, UNGATED
from bakeoff.core.tables import GATE, Row
from bakeoff.inputs.outcomes import Outcomes
from bakeoff.study.analysis_plan import AnalysisPlan, Baseline, Pair
from bakeoff.study.config import BASE


def baseline_of(plan: AnalysisPlan) -> str:
    """Refuses a plan that cannot be gated."""
    if not isinstance(plan.pairs, Baseline):
        raise BakeoffError("--gate needs --baseline: the design that the others must not fall behind")
    if plan.in_waves:
        raise BakeoffError("--gate holds for a fixed size, so it does not go with waves; leave out one of them")
    return plan.pairs.baseline


@dataclass(frozen=True)
class Gate:
    table: pl.DataFrame
    record: Row
    """For the manifest."""


def run_gate(outcomes: Outcomes, baseline: str, settings: Settings) -> Gate:
    """On the split and condition of the verdict."""
    if stopped := next((file for waves, file in waves_in(outcomes).items() if waves), None):
        raise BakeoffError(
            f"{stopped} is from a study in waves, which stopped on its results, and --gate holds for a fixed size; "
            "run it with `stopping: fixed`"
        )
    plan, table = settings.plan, priced(outcomes.table, settings.prices)
    everything = examine(table, outcomes.unanalysed, plan.metric, settings.floors)
    pairing = pair_up(baseline, outcomes)
    if not pairing.pairs:
        raise BakeoffError(
            f"--gate needs a design to set against {baseline}, which is the only one; give its outcomes too"
        )
    groups = everything.select("split", "condition").unique(maintain_order=True).to_dicts()
    where = min(
        groups, key=lambda group: (group["split"] != "test", group["split"] != "dev", group["condition"] != BASE)
    )
    examined, panel = everything.filter(**where), Panel(table.filter(**where), "design", settings.seed)
    unmetered = set(examined.filter("unmetered")["design"])
    rows = [
        judge(examined, *pair, plan, len(pairing.pairs)) | _cost(panel, pair, unmetered, plan) for pair in pairing.pairs
    ]
    rows += [
        {"design": name, "baseline": own, "outcome": UNDECIDED, "causes": ["absent"]} for own, name in pairing.absent
    ]
    rows += [{"design": name, "outcome": UNGATED, "causes": []} for name in pairing.new]
    record = {"outcome": overall(rows, outcomes.skipped), "baseline": baseline, **where}
    record |= {"not_covered": [group for group in groups if group != where], "skipped": list(outcomes.skipped)}
    return Gate(GATE.from_rows(rows), record)


def _cost(panel: Panel, pair: Pair, unmetered: Collection[str], plan: AnalysisPlan) -> Row:
    if not set(pair) <= set(panel.arms):
        return {}
    ranking = rank(panel, pair, unmetered, plan.cost)
    before, after = map(ranking.costs.get, pair)
    return {"cost": ranking.measure, "cost_change": after / before - 1} if before and after is not None else {}
