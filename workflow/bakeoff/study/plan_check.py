"""Whether the analysis plan speaks of things that the study has."""

from collections.abc import Iterable, Iterator, Sequence

from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.core.metrics import GOLD_READ, MEASURES, METRICS
from bakeoff.core.tables import BOOL, OUTCOMES
from bakeoff.core.task import defines
from bakeoff.study.analysis_plan import AnalysisPlan
from bakeoff.study.folder import Study
from bakeoff.study.preregistration import FILE

_GROUPINGS = ["type", "language", "status", "error_kind", "no_tool"]


def _unknown(kind: str, named: Iterable[str | None], known: Sequence[str]) -> Iterator[str]:
    for name in dict.fromkeys(named):
        if name and name not in known:
            yield f'{FILE}: unknown {kind} "{name}"; {suggest(name, known)}'


def check_names(plan: AnalysisPlan, metrics: Sequence[str], columns: Sequence[str], of: str) -> list[str]:
    """Refuses a metric or a measure that there is not, and returns the unknown columns that checks group by.

    `columns` are all that the scores have beyond those of every table of outcomes.
    """
    known = [*METRICS, GOLD_READ, *metrics, *columns]
    faults = [
        *_unknown(f"metric of {of}", [plan.metric], metrics),
        *_unknown("metric", plan.secondary, known),
        *_unknown("measure", (check.measure for check in plan.checks), [*known, *MEASURES]),
    ]
    if faults:
        raise BakeoffError(faults[0])
    groupings = [*_GROUPINGS, *(name for name, kind in OUTCOMES.columns.items() if kind == BOOL), *columns]
    return list(_unknown("column", (name for check in plan.checks for name in (*check.where, check.by)), groupings))


def check_plan(plan: AnalysisPlan, study: Study) -> list[str]:
    """Refuses a plan whose comparisons cannot be made, and returns what leaves only a hypothesis undecided.

    That is a warning, so that a study still runs with fewer designs. It does stop a freeze. The metrics of a user's
    own code are known only once it has scored an episode, and are checked then.
    """
    config, metrics = study.config, study.extended.metrics
    designs = [design.name for design in config.designs]
    columns = []
    if metrics is not None and not (config.scorer or defines(study.task, "score")):
        has_gold = GOLD_READ in study.extended.score_columns
        columns = check_names(plan, [*metrics, *[GOLD_READ] * has_gold], [], f"the {study.task_name} task")
    if fault := next(_unknown("design", plan.paired_designs, designs), None):
        raise BakeoffError(fault)
    return [
        *_unknown("design", plan.named_designs, designs),
        *_unknown("condition", (check.condition for check in plan.checks), config.condition_names),
        *columns,
    ]
