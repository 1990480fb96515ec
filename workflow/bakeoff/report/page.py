"""report.html, one file that needs no network, and report.md, verdict.json and any gate.md beside it."""

import base64
import hashlib
import json
import re
from pathlib import Path

import jinja2

from bakeoff.core.files import read_json, write_json, write_text
from bakeoff.core.tables import COMPARISONS, JUDGE
from bakeoff.report.document import as_markdown, compose, gate_as_markdown
from bakeoff.report.explorer import explore
from bakeoff.report.gate import gate_record
from bakeoff.report.health import health_alarms
from bakeoff.report.layout import lay_out, pins
from bakeoff.report.results import THEME, Panels, ResultsFolder
from bakeoff.report.verdict import Verdict
from bakeoff.report.waves import is_replay

FORMAT = 1


def _write_verdict(results: ResultsFolder, found: Verdict, out: Path) -> None:
    """verdict.json is published, so it holds only names, numbers and bakeoff's own sentences.

    The manifest's warnings stay out, since they may quote a user's file. `health` is null where it was not counted.
    """
    content = {
        "format_version": FORMAT,
        "headline": found.headline,
        "reason": found.reason,
        "warnings": found.alarms,
        **{key: results.plan[key] for key in ("metric", "margin", "alpha")},
        "recommendation": results.recommendation,
        "pairs": results.scan(COMPARISONS).filter(**results.headline).collect().to_dicts(),
        "health": results.health if results.has_health else None,
    }
    if results.in_waves:
        content |= {"stopping": list(results.stopping.values()), "replayed_in_waves": is_replay(results)}
    if results.labelled is not None:
        content["judge"] = results.rows(JUDGE, **results.headline)
    if gate := gate_record(results):
        content["gate"] = gate
    write_json(out / "verdict.json", content)


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("bakeoff.report"),
    autoescape=jinja2.select_autoescape(),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals["pins"] = pins


def _inline(path: Path) -> str:
    """A figure's SVG as part of the page, so that it takes the page's colours and its text can be selected."""
    svg = path.read_text(encoding="utf-8")
    svg = re.sub(r'(?s)^.*?<svg [^>]*?(viewBox="[^"]*")[^>]*>', r'<svg \1 aria-hidden="true">', svg)
    svg = re.sub(r"(?s)<style.*?</style>", "", svg)
    svg = re.sub(r'<g id="[^"]*"', "<g", svg)
    # Figures share the ids of equal markers, and a page may hold an id only once.
    svg = re.sub(r'(<\w+ id="|xlink:href="#|"url\(#)(?=[mp][0-9a-f]{10}["\)])', rf"\g<1>{path.stem}-", svg)
    for name, colour in THEME.items():
        svg = re.sub(rf"(fill|stroke): {colour}", rf"\1: var(--{name})", svg)
    return re.sub(r"\s*\n\s*", " ", svg)


def write_report(out: Path, inputs: Path, panels: Panels | None = None) -> None:
    results = ResultsFolder(out, panels)
    document = compose(results)
    figures = [figure.name for section in document.sections for figure in section.figures]
    graphs = read_json(out / "graphs.json") if (out / "graphs.json").exists() else {}
    script = "\n".join(_TEMPLATES.get_template(name).render() for name in ("explorer.js", "page.js"))
    page = _TEMPLATES.get_template("report.html").render(
        document=document,
        colours=results.colours,
        plots={name: _inline(out / "figures" / f"{name}.svg") for name in figures},
        explorer=explore(results, inputs),
        as_shipped=results.as_shipped,
        graphs={design: lay_out(graph) for design, graph in graphs.items() if graph["nodes"]},
        manifest=json.dumps(results.manifest, ensure_ascii=False, indent=2),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    _write_verdict(results, document.verdict, out)
    if document.gate:
        write_text(out / "gate.md", gate_as_markdown(document.gate, list(health_alarms(results))))
    write_text(out / "report.md", as_markdown(document))
    write_text(out / "report.html", page)
