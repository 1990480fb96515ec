"""Whether the analysis plan speaks of things that the config has."""

from collections.abc import Iterable, Iterator, Sequence

from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.study.analysis_plan import GROUPINGS, AnalysisPlan
from bakeoff.study.config import Config
from bakeoff.study.preregistration import FILE
from bakeoff.tasks.catalog import SOURCES


def _unknown(kind: str, named: Iterable[str | None], known: Sequence[str]) -> Iterator[str]:
    for name in dict.fromkeys(named):
        if name and name not in known:
            yield f'{FILE}: unknown {kind} "{name}"; {suggest(name, known)}'


def check_plan(plan: AnalysisPlan, config: Config) -> list[str]:
    """Refuses a plan whose comparisons cannot be made, and returns what leaves only a hypothesis undecided.

    That is a warning, so that a study still runs with fewer designs. It does stop a freeze.
    """
    designs = [design.name for design in config.designs]
    metrics = _unknown(f"metric of the {config.task} task", [plan.metric], SOURCES[config.task].metrics)
    if faults := [*metrics, *_unknown("design", plan.paired_designs, designs)]:
        raise BakeoffError(faults[0])
    return [
        *_unknown("design", plan.named_designs, designs),
        *_unknown("condition", (check.condition for check in plan.checks), config.condition_names),
        *_unknown("column", (name for check in plan.checks for name in (*check.where, check.by)), GROUPINGS),
    ]
