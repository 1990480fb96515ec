"""report.md: the verdict, the tables and the figures; and gate.md, for a pull request."""

import html
import re
from collections.abc import Iterator, Sequence

from bakeoff.report.blocks import Table
from bakeoff.report.document import Document
from bakeoff.report.gate import GateSummary
from bakeoff.report.results import one_line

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


def _parts(document: Document) -> Iterator[str]:
    verdict = document.verdict
    yield f"# {escape(document.name)}"
    yield escape(" · ".join(document.facts))
    yield escape(document.note)
    yield from map(escape, document.about)
    if document.gate:
        yield from ("## Gate", *_gate(document.gate), escape(document.gate.beside_the_verdict))
    yield "## Verdict"
    yield f"**{escape(verdict.headline)}** {escape(verdict.reason)}"
    yield from (f"> **Warning:** {escape(warning)}" for warning in document.warnings)
    yield "\n".join(f"- **{label}:** {escape(text)}" for label, text in verdict.points.items())
    yield from _tables([*document.summary, *document.grounds], "")
    for section in document.sections:
        yield f"## {escape(section.title)}"
        yield from map(escape, section.paragraphs)
        for figure in section.figures:
            yield f"![{escape(figure.title)}](figures/{figure.name}.png)"
            yield escape(figure.caption)
        yield from _tables(section.tables, section.title)
    yield "The episodes and the manifest are in [report.html](report.html)."
    yield escape(document.credit)


def as_markdown(document: Document) -> str:
    return "\n\n".join(filter(None, _parts(document))) + "\n"
