"""The gate over a table of outcomes: which design is set against which, what is refused, and a row for each.

The baseline is a design, or the prefix of several.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from bakeoff.analysis.correction import whole_labels, with_stand_ins
from bakeoff.analysis.gate import judge, overall
from bakeoff.analysis.panel import Panel, lacks_prices, priced, rank
from bakeoff.analysis.requirements import against_margin, against_requirements
from bakeoff.analysis.summary import examine
from bakeoff.analysis.tables import Settings
from bakeoff.analysis.timing import timed_apart
from bakeoff.comparison.money import priced_otherwise
from bakeoff.comparison.outcomes import Outcomes
from bakeoff.comparison.waves import waves_in
from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.core.metrics import FAILED, PASSED, UNDECIDED, UNGATED
from bakeoff.core.tables import GATE, Row, changed_models
from bakeoff.study.analysis_plan import AnalysisPlan, Baseline, Pair
from bakeoff.study.config import BASE


@dataclass(frozen=True)
class Pairing:
    """In each pair the baseline's design comes first."""

    pairs: list[Pair]
    absent: Sequence[Pair] = ()
    """The second of each is the namesake that a change lacks."""
    new: Sequence[str] = ()


def _folders(outcomes: Outcomes) -> dict[str, Path]:
    return {record["design"]: part.file.parent for part in outcomes.parts for record in part.records}


def _prefixes(folders: dict[str, Path], depth: int) -> dict[str, str]:
    """A log whose name needed no prefix to be distinct has that of the logs beside it."""
    written = {design: "/".join(design.split("/")[:depth]) for design in folders}
    names = [design.removeprefix(prefix) for design, prefix in written.items()]
    twins = [design for design, name in zip(written, names, strict=True) if name and names.count(name) > 1]

    def prefix(design: str) -> str:
        beside = {written[twin] for twin in twins if folders[twin] == folders[design]}
        return beside.pop() if len(beside) == 1 else written[design]

    return {design: prefix(design) for design in folders}


def _pair_up(baseline: str, outcomes: Outcomes) -> Pairing:
    """With the prefix `main`, `branch/react` is set against `main/react`."""
    if baseline in (designs := _folders(outcomes)):
        return Pairing([(baseline, design) for design in designs if design != baseline])
    prefixes = _prefixes(designs, baseline.count("/") + 1)
    if not (own := [design for design in designs if prefixes[design] == baseline]):
        hint = suggest(baseline, {*designs, *prefixes.values()})
        raise BakeoffError(f'the plan names the design "{baseline}", which is not in the table; {hint}')
    changes = [prefix for prefix in dict.fromkeys(prefixes.values()) if prefix != baseline]
    wanted = [(design, f"{change}/{design.removeprefix(f'{baseline}/')}") for change in changes for design in own]
    if not (pairs := [pair for pair in wanted if pair[1] in designs]):
        raise BakeoffError(
            f'no other design has the name of one under "{baseline}/"; give --baseline one design, such as {own[0]}'
        )
    paired = {*own, *(design for _, design in pairs)}
    absent = [pair for pair in wanted if pair[1] not in designs]
    return Pairing(pairs, absent, [design for design in designs if design not in paired])


def with_namesakes(plan: AnalysisPlan, outcomes: Outcomes) -> AnalysisPlan:
    """Where the plan's baseline is a prefix, its pairs are those of namesakes."""
    if not isinstance(plan.pairs, Baseline) or plan.pairs.baseline in _folders(outcomes):
        return plan
    return plan.model_copy(update={"pairs": _pair_up(plan.pairs.baseline, outcomes).pairs})


def baseline_of(plan: AnalysisPlan) -> str:
    """Refuses a plan that cannot be gated."""
    if not isinstance(plan.pairs, Baseline):
        raise BakeoffError("--gate needs --baseline: the design that the others must not fall behind")
    if plan.in_waves:
        raise BakeoffError("--gate holds for a fixed size, so it does not go with waves; leave out one of them")
    return plan.pairs.baseline


_WIDEST_MARGIN = 5


def margins_of(gate: bool, **given: float | None) -> dict[str, float]:
    """Those of `cost` and `time` that are set."""
    margins = {name: margin for name, margin in given.items() if margin is not None}
    for name, margin in margins.items():
        if not gate:
            raise BakeoffError(f"--{name}-margin goes with --gate")
        if not 0 < margin < _WIDEST_MARGIN:
            raise BakeoffError(
                f"--{name}-margin is a share above 0 and below {_WIDEST_MARGIN}, not {margin:g}: write 0.2 for 20%"
            )
    return margins


@dataclass(frozen=True)
class Gate:
    table: pl.DataFrame
    record: Row
    """For the manifest."""


def run_gate(outcomes: Outcomes, baseline: str, settings: Settings, margins: Mapping[str, float] = {}) -> Gate:
    """On the split and condition of the verdict."""
    if stopped := next((file for waves, file in waves_in(outcomes).items() if waves), None):
        raise BakeoffError(
            f"{stopped} is from a study in waves, which stopped on its results, and --gate holds for a fixed size; "
            "run it with `stopping: fixed`"
        )
    plan, grading = settings.plan, settings.grading(outcomes.table)
    table = with_stand_ins(priced(outcomes.table, settings.prices), plan.metric, grading)
    everything = examine(table, outcomes.unanalysed, plan.metric, settings.floors)
    pairing = _pair_up(baseline, outcomes)
    if not pairing.pairs:
        raise BakeoffError(
            f"--gate needs a design to set against {baseline}, which is the only one; give its outcomes too"
        )
    groups = everything.select("split", "condition").unique(maintain_order=True).to_dicts()
    where = min(
        groups, key=lambda group: (group["split"] != "test", group["split"] != "dev", group["condition"] != BASE)
    )
    examined = everything.filter(**where)
    panel = Panel(table.filter(**where).with_columns(human=whole_labels()), "design", settings.seed, grading)
    unmetered = set(examined.filter("unmetered")["design"])
    grading, changes = panel.grading_of_parts(plan.metric), len(pairing.pairs)
    for name, columns in (("cost", ["money", "tokens"] if plan.cost == "auto" else [plan.cost]), ("time", ["seconds"])):
        if name in margins and not any(table[column].count() for column in columns):
            raise BakeoffError(f"--{name}-margin needs a column {' or '.join(columns)}, which no episode has")
    # Each measure that has a margin is one more chance to fail by luck, and so are the requirements.
    tests, rows = changes * (1 + len(margins) + bool(plan.require)), []
    for pair in pairing.pairs:
        measure, no_price = _measure_of_cost(panel, pair, unmetered, plan)
        found = {
            name: against_margin(examined, pair, column, margins.get(name), plan.alpha, tests)
            for name, column in (("cost", measure or "tokens"), ("time", "seconds"))
        }
        if measure == "money" and not any(settings.prices.values()) and priced_otherwise(outcomes, pair):
            no_price = "priced_otherwise"
        if no_price and "cost" in margins:
            found["cost"] |= {"outcome": UNDECIDED, "cause": no_price}
        if plan.require:
            found["require"] = against_requirements(examined, pair[1], plan.require, plan.alpha, tests)
        row = _on_all_measures(judge(examined, *pair, plan, tests, grading), found)
        apart = timed_apart(*(panel.outcomes.filter(design=name) for name in pair))
        rows.append(row | {"cost": measure, "timed_apart": apart})
    rows = [_on_one_model(row, panel.outcomes) for row in rows]
    rows += [
        {"design": name, "baseline": own, "outcome": UNDECIDED, "causes": ["absent"]} for own, name in pairing.absent
    ]
    rows += [{"design": name, "outcome": UNGATED, "causes": []} for name in pairing.new]
    record = {"outcome": overall(rows, outcomes.skipped), "baseline": baseline, **where}
    record |= {"not_covered": [group for group in groups if group != where], "skipped": list(outcomes.skipped)}
    record |= {f"{name}_margin": margin for name, margin in margins.items()}
    return Gate(GATE.from_rows(rows), record)


def _on_one_model(row: Row, outcomes: pl.DataFrame) -> Row:
    """A better model could hide a worse design, so no change passes on another model than its baseline had."""
    if not changed_models(outcomes.filter(pl.col("design").is_in([row["design"], row["baseline"]]))):
        return row
    outcome = UNDECIDED if row["outcome"] == PASSED else row["outcome"]
    return row | {"outcome": outcome, "causes": [*row["causes"], "model_changed"]}


def _measure_of_cost(
    panel: Panel, pair: Pair, unmetered: Collection[str], plan: AnalysisPlan
) -> tuple[str | None, str | None]:
    """And the cause, if that measure cannot tell which is the dearer."""
    if not set(pair) <= set(panel.arms):
        return None, None
    ranking = rank(panel, pair, unmetered, plan.cost)
    return ranking.measure, "no_prices" if plan.cost == "auto" and lacks_prices(panel.outcomes, ranking) else None


def _on_all_measures(row: Row, found: Mapping[str, Row]) -> Row:
    """`row` is the gate on scores. A change passes if it does so on every measure, and one failure fails it."""
    outcome = overall([row, *(one for one in found.values() if "outcome" in one)], ())
    causes = [*row["causes"], *(f"{name}_{one['cause']}" for name, one in found.items() if "cause" in one)]
    columns = {f"{name}_{key}": value for name, one in found.items() for key, value in one.items() if key != "cause"}
    whole = {"score_outcome": row["outcome"], "outcome": outcome, "causes": [] if outcome == FAILED else causes}
    return row | columns | whole
