"""A table of outcomes, cut to what a study in waves would have run."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import polars as pl

from bakeoff.analysis.costs import priced
from bakeoff.analysis.tables import Settings
from bakeoff.analysis.waves.savings import stopping_rows
from bakeoff.analysis.waves.stops import Stops, places
from bakeoff.core.errors import BakeoffError
from bakeoff.core.tables import OUTCOMES, QUESTIONS, STOPPING
from bakeoff.inputs.outcomes import Outcomes
from bakeoff.study.analysis_plan import AnalysisPlan
from bakeoff.study.config import BASE
from bakeoff.study.wave_order import look_sizes, wave_order

_LEAST_WAVE = 20
_IS_TEST = pl.col("split") == "test"


@dataclass(frozen=True)
class Replay:
    outcomes: Outcomes
    settings: Settings
    stopping: pl.DataFrame | None
    """With the true cost of the full size. None if the table itself ran in waves, and so does not hold it."""


def _recorded(files: Sequence[Path]) -> tuple[int, int] | None:
    """The maximum size and the seed, if the table still lies among the results of a study in waves."""
    for file in files:
        folder, manifest = file.parent, file.parent / "manifest.json"
        if file == OUTCOMES.path(folder) and STOPPING.path(folder).exists() and manifest.exists():
            try:
                return STOPPING.read(folder)["max_items"][0], int(json.loads(manifest.read_bytes())["seed"])
            except (ValueError, LookupError, TypeError):
                raise BakeoffError(f"{folder}: the record of its waves is damaged; run the study again") from None
    return None


def _item_sets(outcomes: Outcomes) -> list[frozenset[str]]:
    """The different sets of test items that designs have, from the smallest. No other harness runs in waves."""
    if all(part.log for part in outcomes.parts):
        return []
    base = pl.concat([outcomes.table, outcomes.left_out]).filter(_IS_TEST, condition=BASE)
    return sorted({frozenset(own["item_id"]) for own in base.partition_by("design")}, key=len)


def _is_staggered(sets: Sequence[frozenset[str]]) -> bool:
    """Whether each set holds the one before, and their sizes are those of some study's looks."""
    sizes = {len(items) for items in sets}
    if len(sets) < 2 or min(sizes) < _LEAST_WAVE or not all(few < more for few, more in pairwise(sets)):
        return False
    return any(sizes <= set(look_sizes(most)) for most in range(max(sizes), 10 * min(sizes) + 1))


def with_warning_of_waves(outcomes: Outcomes, files: Sequence[Path]) -> Outcomes:
    """For an analysis of a fixed size."""
    if _recorded(files):
        sign = "this table is from a study in waves"
    elif _is_staggered(_item_sets(outcomes)):
        sign = "the designs' items are nested, as they are after a study in waves"
    else:
        return outcomes
    warning = (
        f"{sign}. A study that stopped on its results breaks the tests and intervals given here. "
        "Such a study cannot be gated; for its verdict, use --waves"
    )
    return replace(outcomes, warnings=[warning, *outcomes.warnings])


def replay(outcomes: Outcomes, files: Sequence[Path], settings: Settings) -> Replay:
    plan, seed = settings.plan, settings.seed
    if outcomes.table.filter(_IS_TEST).is_empty():
        raise BakeoffError("waves are of the test split, and the table has none; leave out --waves")
    recorded, sets = _recorded(files), _item_sets(outcomes)
    if ran_in_waves := bool(recorded or _is_staggered(sets)):
        outcomes, order = outcomes.with_every_test_question(), _own_order(sets, recorded, plan, seed)
    else:
        outcomes, order = _up_to_the_maximum(outcomes, plan, seed)
    test, warnings = priced(outcomes.table, settings.prices).filter(_IS_TEST), list(outcomes.warnings)
    sizes = (_planned_sizes(files, order, seed) if recorded else []) or _item_sizes(test)
    if never_ran := len(order) - len(sizes):
        warnings.append(f"the {never_ran:,} items that never ran are taken to have as many questions as the others")
    settings = replace(settings, order=order, item_sizes=sizes)
    stops = Stops.of(test, order, plan, settings.floors, seed, sizes)
    stopping = None if ran_in_waves else STOPPING.from_rows(stopping_rows(stops, stops.cut(test), full=test))
    if len(stops.course.rule.sizes) == 1:
        warnings.append(f"fewer than {2 * _LEAST_WAVE} items make a single wave, so nothing can stop early")
    return Replay(replace(outcomes, table=stops.cut(outcomes.table), warnings=warnings), settings, stopping)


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
            f"max_items is {plan.max_items:,}, but the looks are laid out for the table's {len(every):,} items. If it "
            "is from a study that stopped early, compare the outcomes.parquet in that study's own results folder"
        )
    found = places(every, outcomes.unanalysed.filter(_IS_TEST)["item_id"], seed)
    kept = ~_IS_TEST | pl.col("item_id").is_in([item for item, place in found.items() if place < len(order)])
    table, left_out, missing = (frame.filter(kept) for frame in (outcomes.table, outcomes.left_out, outcomes.missing))
    return replace(outcomes, table=table, left_out=left_out, missing=missing, warnings=warnings), order


def _own_order(
    sets: Sequence[frozenset[str]], recorded: tuple[int, int] | None, plan: AnalysisPlan, seed: int
) -> list[str]:
    """Any other seed or size would give looks that the study never had, on items that its results selected."""
    order = wave_order(frozenset().union(*sets), seed)
    if recorded:
        most, own_seed = recorded
        if seed != own_seed:
            raise BakeoffError(f"this table is from a study in waves with the seed {own_seed}; give --seed {own_seed}")
        if plan.max_items and plan.max_items < most:
            raise BakeoffError(f"this table is from a study in waves of up to {most:,} items; leave out max_items")
    else:
        most = plan.max_items or 0
        if not all(items == set(order[: len(items)]) and len(items) in look_sizes(most) for items in sets):
            raise BakeoffError(
                "the designs' items are nested, as they are after a study in waves. To replay one, give its --seed, "
                "and as --max-items the max_items of its stopping table. If it is none, remove the questions that "
                "some design lacks"
            )
    # The items that never ran have no names here, but their number sets the looks.
    return order + [f"\0{place}" for place in range(len(order), most)]
