"""The report's content and its order, and that as Markdown: report.md, and gate.md for a pull request."""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bakeoff.report import designs, health, pairs, preregistration, waves
from bakeoff.report import wording as say
from bakeoff.report.about import about, setups_section, sources_section
from bakeoff.report.blocks import Figure, Part, Section, Table, fit
from bakeoff.report.factors import factors_section
from bakeoff.report.gate import GateSummary, gate_summary
from bakeoff.report.judge import judge_section
from bakeoff.report.requirements import requirements_table
from bakeoff.report.results import ResultsFolder, one_line
from bakeoff.report.verdict import Verdict, verdict

_STANDING = {"exploratory": "Exploratory", "frozen": "Preregistered", "frozen_after_test": "Frozen after the test run"}
SECTIONS = (
    factors_section,
    waves.waves_section,
    designs.accuracy_section,
    judge_section,
    setups_section,
    pairs.pairs_section,
    designs.planners_section,
    designs.nodes_section,
    designs.errors_section,
    designs.breakdowns_section,
    designs.noise_section,
    pairs.conditions_section,
    pairs.other_groups_section,
    preregistration.hypotheses_section,
    preregistration.deviations_section,
    health.health_section,
    health.mishaps_section,
    health.replay_section,
    health.warnings_section,
    sources_section,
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
        _STANDING.get(preregistration.preregistration_status(results)),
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
        warnings=[*found.alarms, *health.top_warnings(results)],
        summary=designs.summary(results),
        grounds=[*designs.verdict_tables(results), *requirements_table(results)],
        sections=[section for section in sections if section.paragraphs or section.figures or section.tables],
        credit=manifest.get("credit") or "",
    )


# An underscore inside a word is no markup, and design names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]|$~#]|(?<![^\W_])_|_(?![^\W_])|^[-+=](?![\d.])|:(?=//)|(?<=www)\.")
_NUMBERED = re.compile(r"^(\d+)([.)])(?= |$)")
# GitHub finds mentions, references and emoji after it has read the Markdown, so a backslash does not stop them.
_LINKED = re.compile(r"(?:@|#|\bGH-|:(?=[\w+-]+:))(?=\S)", re.IGNORECASE)
_WORD_JOINER = "\u2060"


def escape(text: str) -> str:
    plain = _MARKUP.sub(r"\\\g<0>", one_line(text).strip())
    return html.escape(_NUMBERED.sub(r"\1\\\2", plain), quote=False)


def _tables(tables: Sequence[Table], under: str) -> Iterator[str]:
    for table in tables:
        if table.title != under:
            yield f"### {escape(table.title)}"
        rule = ["---" if heading in table.words else "--:" for heading in table.headings]
        lines = [map(escape, table.headings), rule, *(map(escape, row) for row in table.rows)]
        yield "\n".join(f"| {' | '.join(line)} |" for line in lines)
        yield escape(table.note)


def _gate(gate: GateSummary) -> Iterator[str]:
    yield f"**{escape(gate.headline)}**"
    yield from map(escape, gate.reasons)
    yield from _tables([gate.table], gate.table.title)
    yield from map(escape, [*gate.broke, gate.scope])


def gate_as_markdown(gate: GateSummary, alarms: Sequence[str]) -> str:
    parts = [*_gate(gate), *(f"> **Warning:** {escape(alarm)}" for alarm in alarms)]
    return _LINKED.sub(rf"\g<0>{_WORD_JOINER}", "\n\n".join(parts)) + "\n"


_MOST_WORDS = 2400
_WARNING, _TOP, _OPEN, _CAPTION, _FOLDED = range(1, 6)


def _points(points: dict[str, str]) -> str:
    return "\n".join(f"- **{label}:** {escape(text)}" for label, text in points.items())


def _table_part(table: Table, under: str = "") -> Part:
    """Among tables of one kind the short go first, so that one of all pairs does not crowd out ten others."""
    text = "\n\n".join(filter(None, _tables([table], under)))
    return Part(text, _FOLDED + len(text) if table.folded else _OPEN, table.title)


def _parts(document: Document) -> Iterator[Part]:
    verdict = document.verdict
    yield from map(Part, (f"# {escape(document.name)}", escape(" · ".join(document.facts)), escape(document.note)))
    if document.gate:
        yield from map(Part, ("## Gate", *_gate(document.gate), escape(document.gate.beside_the_verdict)))
    yield Part("## Verdict")
    yield from (Part(f"> **Warning:** {escape(text)}", _WARNING, "Further warnings") for text in document.warnings)
    yield from map(Part, (f"**{escape(verdict.headline)}**", _points(verdict.answer), *_tables(document.summary, "")))
    yield Part(_points(verdict.notes), _TOP, "Notes on the verdict")
    yield from map(Part, ("## Behind the verdict", *map(escape, document.about)))
    yield Part(_points(verdict.details), _TOP, "Details of the verdict")
    yield from (_table_part(replace(table, folded=False)) for table in document.grounds)
    for section in document.sections:
        yield Part(f"## {escape(section.title)}")
        yield from (Part(escape(paragraph), _OPEN, section.title) for paragraph in section.paragraphs)
        for figure in section.figures:
            image = f"![{escape(figure.title)}](figures/{figure.name}.png)"
            yield Part(f"{image}\n\n{escape(figure.caption)}", _CAPTION, figure.title)
        yield from (_table_part(table, section.title) for table in section.tables)


def as_markdown(document: Document) -> str:
    """The verdict, and as much of the rest as fits in some 2,500 words. report.html has it all."""
    kept, left_out = fit(list(_parts(document)), _MOST_WORDS, lambda text: len(text.split()))
    texts = [part.text for part in kept if part.text]
    texts = [a for a, b in zip(texts, [*texts[1:], "## "], strict=True) if not a[:3] == b[:3] == "## "]
    names = [f"“{escape(name)}”" for name in dict.fromkeys(part.name for part in left_out)]
    more = f" So are {say.listed(names, 10)}." if len(names) > 1 else "".join(f" So is {name}." for name in names)
    texts += [f"The episodes and the manifest are in [report.html](report.html).{more}", escape(document.credit)]
    return "\n\n".join(filter(None, texts)) + "\n"
