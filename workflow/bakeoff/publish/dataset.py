"""Building results/dataset/."""

import shutil
from pathlib import Path

import yaml

from bakeoff.core import tables
from bakeoff.core.files import read_json, write_json, write_text
from bakeoff.publish.allowed import public_config, public_manifest, public_table
from bakeoff.publish.checksums import write_checksums
from bakeoff.report.markdown import escape
from bakeoff.report.page import write_report
from bakeoff.report.results import ResultsFolder
from bakeoff.study.folder import Study
from bakeoff.study.preregistration import FILE

_TABLES = (
    *tables.ANALYSIS,
    tables.NODES,
    tables.PLANNERS,
    tables.OUTCOMES,
    tables.QUESTIONS,
    *tables.RECORDS,
    tables.REPLAY,
    tables.SCORES,
)

_CARD = """\
---
{header}---

# {name}

A comparison of agent designs, made with bakeoff. The verdict is in [report.md](report.md), and every episode in
`report.html`, which works offline. The analysis is {standing}.

{note}

| to | run |
|---|---|
| check the files | `bakeoff verify .` or `sha256sum -c SHA256SUMS` |
| draw the report again | `bakeoff redraw . --out ../again` |
{rescore}

## Licence and credit

{licence}
"""
_RESCORE = "| replay and rescore, with no model | `bakeoff rescore . --out ../again` |"
_NO_CORPUS = "\nThe corpus and the text that may quote it are left out, so nothing can be rescored from here."


def build_dataset(study: Study, folder: Path) -> None:
    results, with_corpus = study.results, study.config.publish.include_corpus
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(results / "figures", folder / "figures", ignore=shutil.ignore_patterns(".*"))
    task = study.extended
    of_waves = tables.OF_WAVES if ResultsFolder(results).in_waves else ()
    included = (*_TABLES, *of_waves, *task.graded, *(task.published if with_corpus else ()))
    for table in included:
        frame = public_table(study, table)
        table.plus(frame.collect_schema()).write(frame, folder)
    write_json(folder / "manifest.json", public_manifest(study, read_json(results / "manifest.json")))
    for source in (results / "graphs.json", study.path(FILE)):
        if source.exists():
            shutil.copyfile(source, folder / source.name)
    # Drawn again from what is published, so that it cannot hold more than the tables do.
    write_report(folder, folder, task.panels())
    write_text(folder / "config.yaml", yaml.safe_dump(public_config(study), allow_unicode=True, sort_keys=False))
    _write_card(
        study, folder, [table.name for table in included if not table.scan(folder).head(1).collect().is_empty()]
    )
    write_checksums(folder)


def _write_card(study: Study, folder: Path, names: list[str]) -> None:
    config = study.config
    header = {
        "pretty_name": config.name,
        "license": config.publish.license,
        "tags": ["bakeoff", "agents", "evaluation"],
        "configs": [
            {"config_name": name, "data_files": f"{name}.parquet", **({"default": True} if name == "summary" else {})}
            for name in names
        ],
    }
    licence = f"Licence: {escape(config.publish.license)}. {escape(config.attribution or '')}".strip()
    standings = {"frozen": "preregistered", "frozen_after_test": "frozen, but only after the test split had been run"}
    card = _CARD.format(
        header=yaml.safe_dump(header, allow_unicode=True, sort_keys=False),
        name=escape(config.name),
        standing=standings.get(read_json(folder / "manifest.json")["preregistration"]["status"], "exploratory"),
        note=escape(config.note or ""),
        rescore=_RESCORE if config.publish.include_corpus else _NO_CORPUS,
        licence=licence,
    )
    write_text(folder / "README.md", card)
    write_text(folder / "LICENSE.md", f"{licence}\n")
