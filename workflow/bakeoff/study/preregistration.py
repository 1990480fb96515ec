"""preregistration.md: prose for people, a YAML block with the plan, and once frozen a second block of hashes."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.core.files import write_text
from bakeoff.core.metrics import GOLD_READ, MEASURES, METRICS
from bakeoff.core.sections import MOST_BYTES, Section, parse_yaml, validate
from bakeoff.core.tables import BOOL, OUTCOMES
from bakeoff.inputs.text import read_text
from bakeoff.migrations.frozen import with_format
from bakeoff.study.analysis_plan import AnalysisPlan

FILE = "preregistration.md"
FORMAT = 3


_BLOCK = re.compile(r"^ {0,3}(```+|~~~+) *([^\n`]*)\n(.*?)(?:^ {0,3}\1 *$|(\Z))", re.MULTILINE | re.DOTALL)
_HEADING = "## Frozen protocol\n\nWritten by `bakeoff freeze` and `bakeoff deviate`.\n\n"


class Deviation(Section):
    time: str
    reason: str
    changed: dict[str, str | None]
    """The new hash of each part that changed; null for one that is gone."""


class Frozen(Section):
    format: int = FORMAT
    time: str
    commit: str | None
    after_test_run: bool
    protocol: dict[str, str]
    code: dict[str, str]
    deviations: list[Deviation] = []

    def unrecorded(self, protocol: dict[str, str]) -> list[str]:
        """The parts that are neither as frozen nor as the last deviation that names them left them."""
        recorded: dict[str, str | None] = dict(self.protocol)
        for deviation in self.deviations:
            recorded |= deviation.changed
        # A digest is known only once the model has been reached, and its absence is no change.
        unknown = {name for name in recorded.keys() ^ protocol.keys() if name.startswith("model digest")}
        names = [name for name in recorded | protocol if name not in unknown]
        return [name for name in names if protocol.get(name) not in (recorded.get(name), self.protocol.get(name))]


@dataclass(frozen=True)
class Preregistration:
    plan: AnalysisPlan
    frozen: Frozen | None = None


def _blocks(text: str, *labels: str) -> list[re.Match[str]]:
    return [block for block in _BLOCK.finditer(text) if block[2].strip().lower() in labels]


def read_preregistration(path: Path) -> Preregistration:
    """Without the file, the default plan."""
    if not path.exists():
        return Preregistration(AnalysisPlan())
    text = read_text(path, MOST_BYTES)
    plans, records = _blocks(text, "yaml", "yml"), _blocks(text, "yaml frozen")
    if any(block[4] is not None for block in plans + records):
        raise BakeoffError(f"{path}: a ``` block is never closed")
    if len(plans) != 1 or len(records) > 1:
        raise BakeoffError(f"{path}: expected one ```yaml block with the analysis plan, found {len(plans + records)}")

    def document(block: re.Match[str]) -> dict[str, object]:
        # Padded, so that a line number in an error is the file's.
        return parse_yaml("\n" * text.count("\n", 0, block.start(3)) + block[3], str(path))

    plan = validate(AnalysisPlan, document(plans[0]), str(path))
    if not records:
        return Preregistration(plan)
    record = with_format(document(records[0]))
    if isinstance(version := record.get("format"), int) and version > FORMAT:
        raise BakeoffError(f"{path}: frozen by a newer bakeoff; upgrade bakeoff")
    return Preregistration(plan, validate(Frozen, record, str(path)))


def write_frozen(path: Path, frozen: Frozen) -> None:
    text = read_text(path, MOST_BYTES)
    # On one line each, so that a fence inside a reason cannot end the block.
    body = yaml.safe_dump(frozen.model_dump(), allow_unicode=True, sort_keys=False, width=float("inf"))
    block = f"```yaml frozen\n{body}```"
    if records := _blocks(text, "yaml frozen"):
        write_text(path, text[: records[0].start()] + block + text[records[0].end() :])
    else:
        write_text(path, f"{text.rstrip()}\n\n{_HEADING}{block}\n")


_GROUPINGS = ["type", "language", "status", "error_kind", "no_tool"]


def unknown_names(kind: str, named: Iterable[str | None], known: Sequence[str]) -> Iterator[str]:
    for name in dict.fromkeys(named):
        if name and name not in known:
            yield f'{FILE}: unknown {kind} "{name}"; {suggest(name, known)}'


def check_names(plan: AnalysisPlan, metrics: Sequence[str], columns: Sequence[str], of: str) -> list[str]:
    """Refuses a metric or a measure that there is not, and returns the unknown columns that checks group by.

    `columns` are all that the scores have beyond those of every table of outcomes.
    """
    known = [*METRICS, GOLD_READ, *metrics, *columns]
    faults = [
        *unknown_names(f"metric of {of}", [plan.metric], metrics),
        *unknown_names("metric", plan.secondary, known),
        *unknown_names("measure", (check.measure for check in plan.checks), [*known, *MEASURES]),
    ]
    if faults:
        raise BakeoffError(faults[0])
    groupings = [*_GROUPINGS, *(name for name, kind in OUTCOMES.columns.items() if kind == BOOL), *columns]
    return list(
        unknown_names("column", (name for check in plan.checks for name in (*check.where, check.by)), groupings)
    )
