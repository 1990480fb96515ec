"""Building results/dataset/."""

import shutil
from pathlib import Path
from typing import Any

import polars as pl
import yaml

from bakeoff.core import tables
from bakeoff.core.files import read_json, write_text
from bakeoff.publish.checksums import write_checksums
from bakeoff.report.markdown import escape
from bakeoff.report.page import write_report
from bakeoff.study.folder import Study
from bakeoff.study.preregistration import FILE
from bakeoff.study.privacy import REMOVED, scrub

_TABLES = (
    *tables.ANALYSIS,
    tables.NODES,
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
_NO_CORPUS = (
    "\nThe corpus and the tools' results are left out, so the answers cannot be replayed or rescored from here."
)


def build_dataset(study: Study, folder: Path) -> None:
    results, with_corpus = study.results, study.config.publish.include_corpus
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(results / "figures", folder / "figures", ignore=shutil.ignore_patterns(".*"))
    task = study.extended
    included = (*_TABLES, *task.graded, *(task.published if with_corpus else ()))
    for table in included:
        if not with_corpus and (withheld := _withheld(table, results)):
            frame = table.scan(results)
            table.plus(frame.collect_schema()).write(frame.with_columns(withheld), folder)
        else:
            shutil.copyfile(table.path(results), table.path(folder))
    for source in (results / "manifest.json", results / "graphs.json", study.path(FILE)):
        if source.exists():
            shutil.copyfile(source, folder / source.name)
    # Drawn again from what is published, so that it cannot hold more than the tables do.
    write_report(folder, folder, task.panels())
    write_text(folder / "config.yaml", yaml.safe_dump(_public_config(study), allow_unicode=True, sort_keys=False))
    _write_card(
        study, folder, [table.name for table in included if not table.scan(folder).head(1).collect().is_empty()]
    )
    write_checksums(folder)


def _withheld(table: tables.Table, results: Path) -> list[pl.Expr]:
    """What holds the tools' results. A plan passes one step's result on in the next step's arguments."""
    if table is tables.TOOL_CALLS:
        planners = tables.PLANS.scan(results).select("design").unique().collect()["design"].to_list()
        args = pl.when(pl.col("design").is_in(planners)).then(pl.lit('{"withheld": true}')).otherwise("args")
        return [pl.lit(None).alias("result"), args.alias("args")]
    columns = {
        tables.REPLAY: "replayed",
        tables.PLANS: "prompt",
        tables.TURNS: "state",
        tables.QUESTIONS: "data persona",
    }
    return [pl.lit(None).alias(column) for column in columns.get(table, "").split()]


def _public_config(study: Study) -> dict[str, Any]:
    """Still a valid config, which `bakeoff rescore` reads."""
    config = study.config
    public = config.model_dump(mode="json", exclude_unset=True, exclude={"publish"})
    for section in (public.get("corpus", {}), public.get("questions", {})):
        if section.get("path"):
            section["path"] = REMOVED
    for name, owner in (("base", public), *public.get("conditions", {}).items()):
        if model := owner.get("model"):
            kept = scrub({key: value for key, value in model.items() if key not in ("url", "api_key_env")})
            whole = config.under(name).model
            # That provider cannot do without one.
            url = {"url": f"http://{REMOVED}"} if whole.provider == "openai" else {}
            owner["model"] = kept | url | {"name": study.model_name(whole)}
    if "user_model" in public:
        public["user_model"] = {"name": study.model_name(config.changed_model(config.user_model))}
    for entry in (public, *public["designs"], *(public.get("tools") or ())):
        entry |= {key: Path(entry[key]).name for key in ("use", "scorer", "task") if entry.get(key)}
        entry |= {key: scrub(entry[key]) for key in ("options", "task_options") if key in entry}
        entry |= {"prompts": dict.fromkeys(entry["prompts"], REMOVED)} if "prompts" in entry else {}
    return public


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
