"""The report."""

import base64
import json
from pathlib import Path

import jinja2
import polars as pl

from bakeoff.files import write_text
from bakeoff.study import tables

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("bakeoff.report"),
    autoescape=jinja2.select_autoescape(),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_report(out: Path, inputs: Path) -> None:
    manifest = json.loads((out / "manifest.json").read_text(encoding="utf-8"))
    content = {
        "manifest": manifest,
        "summary": tables.SUMMARY.read(out).to_dicts(),
        "comparisons": tables.COMPARISONS.read(out).to_dicts(),
        "differing": tables.REPLAY.read(out).filter(~pl.col("matches")).to_dicts() if "reader" in manifest else [],
        "older_reader": tables.EPISODES.read(out).filter(pl.col("reader") != manifest["reader"]).to_dicts()
        if "reader" in manifest
        else [],
        "figure": base64.b64encode((out / "figures" / "accuracy_cost.svg").read_bytes()).decode(),
    }
    write_text(out / "report.md", f"# {manifest['name']}\n")
    write_text(out / "report.html", _TEMPLATES.get_template("report.html").render(content))
