"""A table of outcomes, cut to what a study in waves would have run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from bakeoff.analysis.panel import priced
from bakeoff.analysis.tables import Settings
from bakeoff.analysis.waves.course import Stops, places, stopping_rows
from bakeoff.comparison.outcomes import Outcomes
from bakeoff.core.errors import BakeoffError
from bakeoff.core.sections import validate
from bakeoff.core.tables import QUESTIONS, STOPPING
from bakeoff.migrations.analysis import waves_beside
from bakeoff.study.analysis_plan import AnalysisPlan, Waves, wave_order
from bakeoff.study.config import BASE

_LEAST_WAVE = 20
_IS_TEST = pl.col("split") == "test"


@dataclass(frozen=True)
class Replay:
    outcomes: Outcomes
    settings: Settings
    stopping: pl.DataFrame | None
    """With the true cost of the full size. None if the table itself ran in waves, and so does not hold it."""


def _unmarked(file: Path) -> Waves | None:
    return Waves(*found) if (found := waves_beside(file)) else None


def waves_in(outcomes: Outcomes) -> dict[Waves | None, Path]:
    """How the test episodes were run, each way with a file of it. None stands for a fixed size."""
    found: dict[Waves | None, Path] = {}
    for part in outcomes.parts:
        cells = {record.get("stopping") for record in part.records if record["split"] == "test"}
        found |= {Waves.parse(cell) or _unmarked(part.file): part.file for cell in cells}
    return found


def replay(outcomes: Outcomes, settings: Settings) -> Replay | None:
    """If the plan asks for waves, or the table ran in them: the tests of a fixed size do not hold for such a one."""
    ways = waves_in(outcomes)
    if not (recorded := next(filter(None, ways), None)):
        return _replay(outcomes, settings, None) if settings.plan.in_waves else None
    origin = f"{ways[recorded]} is from a study in waves, which stopped on its results"
    if len(ways) > 1:
        raise BakeoffError(f"{origin}, so it cannot be set against other episodes; run them with `stopping: fixed`")
    if settings.plan.in_waves:
        return _replay(outcomes, settings, recorded)
    try:
        plan = validate(AnalysisPlan, settings.plan.model_dump() | {"stopping": "waves"}, "the options")
        warning = f"this table is from a study in waves, so it is analysed in waves, with its seed {recorded.seed}"
        outcomes = replace(outcomes, warnings=[warning, *outcomes.warnings])
        return _replay(outcomes, replace(settings, plan=plan, seed=recorded.seed), recorded)
    except BakeoffError as error:
        raise BakeoffError(f"{origin}; give all of its outcomes, and its --plan. As it is, {error}") from None


def _replay(outcomes: Outcomes, settings: Settings, recorded: Waves | None) -> Replay:
    plan, seed = settings.plan, settings.seed
    if outcomes.table.filter(_IS_TEST).is_empty():
        raise BakeoffError("waves are of the test split, and the table has none; leave out --waves")
    if recorded:
        outcomes = outcomes.with_every_test_question()
        order = _own_order(outcomes.table, recorded, plan, seed)
    else:
        outcomes, order = _up_to_the_maximum(outcomes, plan, seed)
    test, warnings = priced(outcomes.table, settings.prices).filter(_IS_TEST), list(outcomes.warnings)
    sizes = (_planned_sizes(outcomes.files, order, seed) if recorded else []) or _item_sizes(test)
    if never_ran := len(order) - len(sizes):
        warnings.append(f"the {never_ran:,} items that never ran are taken to have as many questions as the others")
    settings = replace(settings, order=order, item_sizes=sizes)
    stops = Stops.of(test, order, plan, settings.floors, seed, sizes)
    stopping = None if recorded else STOPPING.from_rows(stopping_rows(stops, stops.cut(test), full=test))
    if len(stops.course.rule.sizes) == 1:
        warnings.append(f"fewer than {2 * _LEAST_WAVE} items make a single wave, so nothing can stop early")
    table = Waves(seed, len(order)).mark(stops.cut(outcomes.table))
    return Replay(replace(outcomes, table=table, warnings=warnings), settings, stopping)


def _item_sizes(test: pl.DataFrame) -> list[int]:
    return sorted(test.group_by("item_id").agg(pl.n_unique("question_id"))["question_id"])


def _planned_sizes(files: Sequence[Path], order: Sequence[str], seed: int) -> list[int]:
    """From the study's own questions, where they lie beside its outcomes."""
    questions = QUESTIONS.scan_if_there(files[0].parent).filter(_IS_TEST).select("item_id", "question_id").collect()
    planned = wave_order(questions["item_id"], seed, len(order))
    is_own = len(planned) == len(order) and planned[0] == order[0]
    return _item_sizes(questions.filter(pl.col("item_id").is_in(planned))) if is_own else []


def _up_to_the_maximum(outcomes: Outcomes, plan: AnalysisPlan, seed: int) -> tuple[Outcomes, list[str]]:
    every = wave_order(outcomes.table.filter(_IS_TEST)["item_id"], seed)
    order, warnings = every[: plan.max_items], list(outcomes.warnings)
    if plan.max_items and plan.max_items > len(every):
        warnings.append(
            f"max_items is {plan.max_items:,}, but the looks are laid out for the table's {len(every):,} items"
        )
    found = places(every, outcomes.unanalysed.filter(_IS_TEST)["item_id"], seed)
    kept = ~_IS_TEST | pl.col("item_id").is_in([item for item, place in found.items() if place < len(order)])
    table, left_out, missing = (frame.filter(kept) for frame in (outcomes.table, outcomes.left_out, outcomes.missing))
    return replace(outcomes, table=table, left_out=left_out, missing=missing, warnings=warnings), order


def _own_order(table: pl.DataFrame, recorded: Waves, plan: AnalysisPlan, seed: int) -> list[str]:
    """Any other seed or size would give looks that the study never had, on items that its results selected."""
    own_seed, most = recorded
    if seed != own_seed:
        raise BakeoffError(f"this table is from a study in waves with the seed {own_seed}; give --seed {own_seed}")
    if plan.max_items and plan.max_items < most:
        raise BakeoffError(f"this table is from a study in waves of up to {most:,} items; leave out max_items")
    order = wave_order(table.filter(_IS_TEST, condition=BASE)["item_id"], seed)
    # The items that never ran have no names here, but their number sets the looks.
    return order + [f"\0{place}" for place in range(len(order), most)]
