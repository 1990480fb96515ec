"""Statistics and a report for any per-question outcomes: tables, other harnesses' logs, or studies' results."""

import atexit
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from bakeoff.analysis.tables import Settings, analyse
from bakeoff.api.results import Results
from bakeoff.comparison.factors import sweeps_in
from bakeoff.comparison.from_logs import origin_of
from bakeoff.comparison.gate import baseline_of, margins_of, run_gate, with_namesakes
from bakeoff.comparison.labels import label_warnings, with_batches
from bakeoff.comparison.logs.log import Choice
from bakeoff.comparison.money import settle_money
from bakeoff.comparison.outcomes import Outcomes, read_outcomes, title_of, what_was_read, write_traces
from bakeoff.comparison.parts import Given
from bakeoff.comparison.scores import Scale
from bakeoff.comparison.waves import replay
from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.core.files import hash_file, write_json
from bakeoff.core.metrics import GOLD_READ, METRICS, further_numbers
from bakeoff.core.sections import validate
from bakeoff.core.tables import FLOAT, GATE, OUTCOMES, STOPPING, TEXT, Row
from bakeoff.provenance.fingerprints import refuse_mixed
from bakeoff.provenance.manifest import FORMAT, versions
from bakeoff.provenance.output import writing
from bakeoff.report.figures import draw_all
from bakeoff.report.page import write_report
from bakeoff.report.preregistration import UNKNOWN
from bakeoff.study.analysis_plan import FLOOR, AnalysisPlan
from bakeoff.study.preregistration import check_names, read_preregistration
from bakeoff.study.prices import Prices

Location = str | PathLike[str]


def compare(
    outcomes: Any,
    out: Location | None = None,
    *,
    columns: Mapping[str, str | None] = {},
    by: Sequence[str] = (),
    factors: Sequence[str] = (),
    plan: Location | None = None,
    baseline: str | None = None,
    prices: tuple[float, float] | None = None,
    seed: int = 0,
    metric: str | None = None,
    filter: str | None = None,
    scale: str | tuple[float, float] | None = None,
    gate: bool = False,
    cost_margin: float | None = None,
    time_margin: float | None = None,
    title: str | None = None,
    note: str | None = None,
    currency: str | None = None,
    encoding: str | None = None,
    **changes: Any,
) -> Results:
    """As `bakeoff compare`, for a path, several, a mapping from names to paths, or a polars or pandas data frame.

    `columns` gives the table's own name for a column of ours. `changes` are keys of the analysis plan, such as
    `margin` or `stopping`. Without `out`, the tables and the report last as long as the process. With `gate`,
    the result's `gate` says whether every other design is shown to lose less than the margin to `baseline`,
    and to be less than `cost_margin` dearer and `time_margin` slower, where those shares are given.
    `title` and `note` head the report. `currency` names the unit of `prices`, or of money whose files do not name it.
    `encoding` is that of the files that are not Unicode. `factors` are the columns that hold each design's levels.
    `scale` is the lowest and the highest rating, such as `(1, 5)`, where a table's scores are not from 0 to 1.
    """
    folder, paths = Path(out) if out else _scratch(), _paths(outcomes)
    with writing(folder, "compare", [given.path for given in paths or ()]) as draft:
        planned = (read_preregistration(_existing(plan)).plan if plan else AnalysisPlan()).model_dump()
        changes |= {"pairs": {"baseline": baseline}} if baseline else {}
        if isinstance(require := changes.get("require"), Mapping):
            changes["require"] = {**planned.get("require", {}), **require}
        chosen = validate(AnalysisPlan, planned | {k: v for k, v in changes.items() if v is not None}, "the options")
        margins = margins_of(gate, cost=cost_margin, time=time_margin)
        gated = (baseline_of(chosen), margins) if gate else None
        renamed = {ours: theirs for ours, theirs in columns.items() if theirs}
        money = prices and validate(Prices, {"input": prices[0], "output": prices[1]}, "prices")
        named = [chosen.metric, *chosen.secondary, *(check.measure for check in chosen.checks)]
        by = [by] if isinstance(by, str) else by
        factors = [factors] if isinstance(factors, str) else factors
        given, rated = paths or [_saved(outcomes)], None if scale is None else Scale.parse(scale)
        read = read_outcomes(given, renamed, by, Choice(metric, filter), named, encoding, factors, rated)
        if factors and (log := next((part for part in read.parts if part.log), None)):
            raise BakeoffError(f"{log.file}: --factor names a column of a table, and this is a log; leave it out")
        if metric or chosen.metric == "correct":
            chosen = chosen.model_copy(update={"metric": read.metric})
        read, money, unit = settle_money(read, money, currency)
        heading = {"name": (title or "").strip() or title_of(read.parts), "note": note, "currency": unit}
        _compare(read, draft, chosen, money, seed, gated, heading)
    return Results(folder)


def _existing(file: Location) -> Path:
    if not Path(file).is_file():
        raise BakeoffError(f"there is no file {file}")
    return Path(file)


def _scratch() -> Path:
    folder = tempfile.mkdtemp(prefix="bakeoff-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def _paths(outcomes: Any) -> list[Given] | None:
    if isinstance(outcomes, str | PathLike | list | tuple):
        paths = [outcomes] if isinstance(outcomes, str | PathLike) else outcomes
        if paths and all(isinstance(path, str | PathLike) for path in paths):
            return [Given.parse(path) for path in paths]
    if isinstance(outcomes, Mapping) and outcomes and all(isinstance(v, str | PathLike) for v in outcomes.values()):
        return [Given(Path(path).expanduser(), str(name)) for name, path in outcomes.items()]
    return None


def _saved(outcomes: Any) -> Given:
    """A data frame goes through the same reader as a file, and so meets the same checks."""
    file = _scratch() / "data frame"
    try:
        frame = outcomes.collect() if isinstance(outcomes, pl.LazyFrame) else pl.DataFrame(outcomes)
        frame.write_parquet(file)
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise BakeoffError(f"compare takes paths or a data frame, and cannot read this: {error}") from None
    return Given(file)


def _compare(
    outcomes: Outcomes,
    out: Path,
    plan: AnalysisPlan,
    prices: Prices | None,
    seed: int,
    gated: tuple[str, dict[str, float]] | None,
    heading: Row,
) -> None:
    """`gated` is the gate's baseline and margins, if one is asked for. `heading` goes into the manifest."""
    files = outcomes.files
    for study in (part.file.parent for part in outcomes.parts if part.is_study):
        refuse_mixed(study)
    designs = outcomes.table["design"].unique().to_list()
    plan = with_namesakes(plan, outcomes)
    if unknown := next((name for name in plan.named_designs if name not in designs), None):
        raise BakeoffError(
            f'the plan names the design "{unknown}", which is not in the table; {suggest(unknown, designs)}'
        )
    own = dict.fromkeys(further_numbers(outcomes.table), FLOAT)
    check_names(plan, [*METRICS, GOLD_READ, *own], [], "a table of outcomes")
    if outcomes.table.drop_nulls("correct")[plan.metric].has_nulls():
        raise BakeoffError(f"the plan's metric is {plan.metric}, which the table does not give for every row")
    floors, priced = outcomes.floors(FLOOR), dict.fromkeys(outcomes.table["condition"].unique(), prices)
    settings = Settings(plan, floors, outcomes.breakdowns, priced, seed, sweeps=sweeps_in(outcomes.parts))
    settings = with_batches(settings, outcomes)
    gate = None if gated is None else run_gate(outcomes, gated[0], settings, gated[1])
    if waves := replay(outcomes, settings):
        outcomes, settings = waves.outcomes, waves.settings
    analysed = dict(analyse(outcomes.table, settings, outcomes.unanalysed))
    if waves and waves.stopping is not None:
        analysed[STOPPING] = waves.stopping
    if gate:
        analysed[GATE] = gate.table
    OUTCOMES.plus(own | dict.fromkeys(outcomes.breakdowns, TEXT)).write(outcomes.table, out)
    write_traces(outcomes.parts, out)
    for table, frame in analysed.items():
        table.write(frame, out)
    manifest: dict[str, Any] = {
        "format_version": FORMAT,
        **heading,
        "origin": origin_of(outcomes.parts),
        "seed": settings.seed,
        "sources": [{"name": file.name, "sha256": hash_file(file) if file.is_file() else None} for file in files],
        "read": what_was_read(outcomes.parts),
        "plan": settings.plan.model_dump(mode="json"),
        "floors": sorted(floors),
        "prices": prices and prices.model_dump(exclude_none=True),
        "preregistration": {"status": UNKNOWN, "deviations": []},
        "warnings": [*label_warnings(outcomes.table, settings), *outcomes.warnings],
        "versions": versions(),
    }
    if waves:
        manifest["replayed_in_waves"] = waves.stopping is not None
    if gate:
        manifest["gate"] = gate.record
    write_json(out / "manifest.json", manifest)
    draw_all(out)
    write_report(out, out)
