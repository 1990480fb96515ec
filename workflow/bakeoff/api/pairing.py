"""Which design is set against which, where the baseline is a design or the prefix of several."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.inputs.outcomes import Outcomes
from bakeoff.study.analysis_plan import AnalysisPlan, Baseline, Pair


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


def pair_up(baseline: str, outcomes: Outcomes) -> Pairing:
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
    return plan.model_copy(update={"pairs": pair_up(plan.pairs.baseline, outcomes).pairs})
