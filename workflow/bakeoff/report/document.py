"""The report's content and its order, before it becomes HTML or Markdown."""

from dataclasses import dataclass, replace

from bakeoff.report import setups
from bakeoff.report import wording as say
from bakeoff.report.about import about
from bakeoff.report.blocks import Figure, Section, Table
from bakeoff.report.gate import GateSummary, gate_summary
from bakeoff.report.results import ResultsFolder
from bakeoff.report.sections import (
    conditions,
    designs,
    grounds,
    pairs,
    planners,
    preregistration,
    records,
    sources,
    warnings,
    waves,
)
from bakeoff.report.verdict import Verdict, verdict

_STANDING = {"exploratory": "Exploratory", "frozen": "Preregistered", "frozen_after_test": "Frozen after the test run"}
SECTIONS = (
    waves.section,
    designs.accuracy,
    setups.section,
    pairs.pairs,
    planners.section,
    designs.nodes,
    designs.errors,
    designs.breakdowns,
    designs.noise,
    conditions.section,
    pairs.other_groups,
    preregistration.hypotheses,
    preregistration.deviations,
    records.health,
    records.mishaps,
    records.replay,
    warnings.section,
    sources.section,
)


@dataclass(frozen=True)
class Document:
    name: str
    facts: list[str]
    about: list[str]
    note: str
    gate: GateSummary | None
    verdict: Verdict
    warnings: list[str]
    summary: list[Table]
    grounds: list[Table]
    sections: list[Section]
    credit: str


def _facts(results: ResultsFolder) -> list[str]:
    facts = [
        _STANDING.get(preregistration.standing(results)),
        results.in_waves and ("replayed in waves" if waves.is_replay(results) else "in waves"),
        f"{say.place(results.headline)} condition" * (results.is_study or len(results.groups) > 1),
    ]
    return [fact for fact in facts if fact]


def compose(results: ResultsFolder) -> Document:
    manifest, figures = results.manifest, [Figure(**entry) for entry in results.captions]
    sections = [*(build(results) for build in SECTIONS), *results.panels.sections(results)]
    sections = [replace(s, figures=[figure for figure in figures if figure.section == s.name]) for s in sections]
    found = verdict(results)
    return Document(
        name=manifest["name"],
        facts=_facts(results),
        about=about(results),
        note=manifest.get("note") or "",
        gate=gate_summary(results),
        verdict=found,
        warnings=[*found.alarms, *warnings.at_the_top(results)],
        summary=designs.summary(results),
        grounds=grounds.grounds(results),
        sections=[section for section in sections if section.paragraphs or section.figures or section.tables],
        credit=manifest.get("credit") or "",
    )
