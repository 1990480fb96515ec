"""The report's content and its order, before it becomes HTML or Markdown."""

from dataclasses import dataclass, replace

from bakeoff.report import setups
from bakeoff.report import wording as say
from bakeoff.report.blocks import Figure, Section, Table
from bakeoff.report.gate import GateSummary, gate_summary
from bakeoff.report.results import ResultsFolder
from bakeoff.report.sections import designs, pairs, planners, preregistration, records, sources, waves
from bakeoff.report.verdict import STANDING, Verdict, verdict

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
    pairs.conditions,
    pairs.other_groups,
    preregistration.hypotheses,
    preregistration.deviations,
    records.health,
    records.mishaps,
    records.replay,
    sources.section,
)


@dataclass(frozen=True)
class Document:
    name: str
    facts: list[str]
    note: str
    gate: GateSummary | None
    verdict: Verdict
    warnings: list[str]
    summary: list[Table]
    sections: list[Section]
    credit: str


def _facts(results: ResultsFolder) -> list[str]:
    manifest, most = results.manifest, max(results.summary.values(), key=lambda row: row["n"])
    size = "up to " * results.items_differ + say.count(most["n"], "question")
    facts = [
        STANDING[manifest["preregistration"]["status"]],
        say.listed(setups.model_names(results, list(results.summary)), 3) or (manifest.get("model") or {}).get("name"),
        say.count(len(results.summary), "design"),
        size if most["n"] == most["items"] else f"{size} on {say.count(most['items'], 'item')}",
        results.in_waves and ("replayed in waves" if waves.is_replay(results) else "in waves"),
        say.place(results.headline),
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
        note=manifest.get("note") or "",
        gate=gate_summary(results),
        verdict=found,
        warnings=[*found.alarms, *results.warnings],
        summary=designs.summary(results),
        sections=[section for section in sections if section.paragraphs or section.figures or section.tables],
        credit=manifest.get("credit") or "",
    )
