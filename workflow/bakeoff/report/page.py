"""report.html, one file that needs no network, and report.md beside it."""

import json
from pathlib import Path

import jinja2

from bakeoff.files import write_text
from bakeoff.report.document import compose
from bakeoff.report.markdown import as_markdown
from bakeoff.report.results import Results

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("bakeoff.report"),
    autoescape=jinja2.select_autoescape(),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_report(out: Path, inputs: Path) -> None:
    results = Results(out)
    document = compose(results)
    page = _TEMPLATES.get_template("report.html").render(
        document=document,
        colours=results.colours,
        manifest=json.dumps(results.manifest, ensure_ascii=False, indent=2),
    )
    write_text(out / "report.md", as_markdown(document))
    write_text(out / "report.html", page)
