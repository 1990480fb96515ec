"""Building results/dataset/ from what may be published.

Whatever is not listed here is left out, so a new column or key is private until it is.
"""

import re
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import polars as pl
import yaml

from bakeoff.core import tables
from bakeoff.core.files import read_json, write_json, write_text
from bakeoff.publish.checksums import write_checksums
from bakeoff.publish.licences import hub_licence
from bakeoff.report.document import escape
from bakeoff.report.page import write_report
from bakeoff.report.results import ResultsFolder
from bakeoff.study.config import BASE, Design, is_own
from bakeoff.study.folder import Study
from bakeoff.study.models import Model, ModelChange
from bakeoff.study.preregistration import FILE, read_preregistration
from bakeoff.study.privacy import REMOVED

# Numbers and bools are allowed in every table. Of text, only these columns are.
_LABELS = {
    *tables.KEY,
    *("item_id", "type", "language", "status", "error_kind", "findings", "reader", "versions"),
    *("node", "tool", "origin", "failure", "mishaps", "date", "timed_in", "stopping", "graded_by"),
}
_RUBRIC = "rubric.md"
_ANSWERS = {"answer", "extracted"}
_FINDINGS = [
    *("unreadable_plan", "unreadable_route", "plan_too_long", "duplicate_variable", "unknown_tool"),
    *("undefined_variable", "forward_variable", "cycle", "user_cut_short", "user_turns_exhausted", "doubtful_failure"),
    *("unmetered", "unclear_answer", "open_question", "own_output_cap"),
    *("ignored_setting: tool_failure", "ignored_setting: extra_tools"),
]

_DECODING = ["context", "max_output", "temperature", "think", "protocol", "guided"]
_MODEL = ["use", "prices", "provider", "slots", "timeout", "retry_seconds", *_DECODING]
_CONDITION = ["tool_failure", "extra_tools", "budget", "prices"]
_CONFIG = [
    *("name", "note", "credit", "seed", "user_turns", "budget", "repeats", "scoring"),
    *("prices", "currency", "limit", "shards"),
]
_MANIFEST = [
    *("format_version", "fingerprint", "name", "note", "credit", "task", "seed", "plan", "preregistration", "floors"),
    *("verifiers", "prices", "embeddings", "scoring_rule", "repeats", "corpus", "questions"),
    *("harness", "reader", "scoring", "analysis", "versions", "waves", "currency", "factors", "sweeps"),
]


def _only(given: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in given.items() if name in names}


def _public_table(study: Study, table: tables.Table) -> pl.LazyFrame:
    """A column that is withheld stays, with nulls. The analysis holds only what it made of allowed columns."""
    frame, settings = table.scan(study.results), study.config.publish
    if table in (tables.MODEL_CALLS, tables.GRADING_CALLS):
        # These are a server's words, which can repeat a key or an address.
        frame = frame.with_columns(reply=pl.when(pl.col("failure").is_null()).then("reply"))
    if table == tables.EPISODES:
        # What an agent as shipped has raised or printed may quote its command, its options or its paths.
        agents = [design.name for design in study.config.designs if design.as_shipped]
        error = pl.when(~pl.col("design").is_in(agents)).then("error")
        frame = frame.with_columns(error=error, stderr=pl.lit(None, pl.String))
    if table == tables.HYPOTHESES and not settings.include_corpus:
        # The evidence of a check names each value of the column that it groups by.
        hypotheses = read_preregistration(study.path(FILE)).plan.hypotheses
        private = [h.name for h in hypotheses if any(check.by and check.by not in _LABELS for check in h.all)]
        frame = frame.with_columns(evidence=pl.when(~pl.col("name").is_in(private)).then("evidence"))
    if settings.include_corpus or table in (*tables.ANALYSIS, *tables.OF_WAVES, tables.NODES, tables.PLANNERS):
        return frame
    if table == tables.QUESTIONS and (bare := study.extended.public_questions()):
        text = pl.col("question_id").replace_strict(bare, default=None, return_dtype=pl.String)
        frame = frame.with_columns(question=text)
    elif table == tables.QUESTIONS and study.config.questions.template:
        # It can put any column into a question.
        frame = frame.with_columns(question=pl.lit(None, pl.String))
    if table == tables.REQUESTS:
        # Without their text, the rows would pass for requests that added nothing.
        return frame.clear()
    allowed = {*_LABELS, *study.extended.own_tables.public_columns, *(_ANSWERS if settings.include_answers else ())}
    if table == tables.TURNS:
        allowed -= _ANSWERS
    if table in (tables.MODEL_CALLS, tables.GRADING_CALLS, tables.OUTCOMES):
        allowed |= {"model", "served_model"}
    if table == tables.EPISODES and settings.include_answers:
        allowed.add("error")
    schema = frame.collect_schema()
    texts = {name: kind for name, kind in schema.items() if not (kind.is_numeric() or kind == pl.Boolean)}
    frame = frame.with_columns(pl.lit(None, kind).alias(name) for name, kind in texts.items() if name not in allowed)
    if "findings" in schema:
        known = pl.when(pl.element().is_in(_FINDINGS)).then(pl.element()).otherwise(pl.lit(REMOVED))
        frame = frame.with_columns(pl.col("findings").list.eval(known))
    if "tool" in schema:
        # The name of a tool that does not exist is whatever the model wrote.
        real = tables.TOOL_CALLS.scan(study.results).filter(pl.col("origin") != "unknown").select("tool").unique()
        frame = frame.with_columns(tool=pl.when(pl.col("tool").is_in(real.collect()["tool"].implode())).then("tool"))
    return frame


def _options(study: Study, design: str) -> dict[str, Any]:
    """Those of a built-in design are limits. Of a user's, even a number may be a password."""
    entry = next(entry for entry in study.config.designs if entry.name == design)
    return dict.fromkeys(entry.options, REMOVED) if is_own(entry.use) or entry.as_shipped else entry.options


def _source(entry: Design) -> dict[str, Any]:
    if entry.as_shipped:
        return {"command": [REMOVED]} if entry.command else {"agent": f"{REMOVED}.py:{REMOVED}"}
    return {"use": Path(entry.use).name}


def _public_manifest(study: Study, manifest: Mapping[str, Any]) -> dict[str, Any]:
    def model(given: Mapping[str, Any]) -> dict[str, Any]:
        decoding = _only(given["decoding"], _DECODING) | {
            "extra_body": dict.fromkeys(given["decoding"]["extra_body"], REMOVED)
        }
        return _only(given, ["model", "extra_body_values", *_CONDITION]) | {"decoding": decoding}

    def condition(given: Mapping[str, Any]) -> dict[str, Any]:
        return model(given) | {"models": {key: model(one) for key, one in given["models"].items()}}

    grading = {}
    if judge := manifest.get("judge"):
        # Like a judge's reasons, its rubric may quote the corpus.
        grading["judge"] = model(judge) | {"rubric": judge["rubric"] if study.config.publish.include_corpus else None}
    if of_scorer := manifest.get("scorer_models"):
        grading["scorer_models"] = {name: model(one) for name, one in of_scorer.items()}
    user = manifest["user"] and manifest["user"] | {"decoding": _only(manifest["user"]["decoding"], _DECODING)}
    return {
        **_only(manifest, _MANIFEST),
        # A file that was left out of the corpus is private, whether or not the corpus is.
        "warnings": [re.sub(r"(?s)^(corpus\.path: \d+ left out) .*", r"\1", text) for text in manifest["warnings"]],
        **condition(manifest),
        **grading,
        "conditions": {name: condition(given) for name, given in manifest["conditions"].items()},
        "user": user and _only(user, ["model", "decoding", "sent", "turns", "prompt"]),
        "designs": {
            name: _only(design, ["function", "code", "prompts", "models", "tools", "stated", "libraries"])
            | {"options": _options(study, name)}
            for name, design in manifest["designs"].items()
        },
        "tools": _only(manifest["tools"], ["offered", "snippet", "code", "task"]),
    }


def public_config(study: Study) -> dict[str, Any]:
    """Still a valid config, which `bakeoff rescore` reads."""
    config = study.config
    given = config.model_dump(mode="json", exclude_unset=True)

    def model(changes: Mapping[str, Any], whole: Model) -> dict[str, Any]:
        # Without an address, it would mean the provider's own service.
        url = {} if whole.provider == "ollama" else {"url": f"http://{REMOVED}"}
        api = {"api": whole.api} if whole.api else {}
        return _only(changes, _MODEL) | url | api | {"name": study.model_name(whole)}

    def change(choice: ModelChange, whole: Model) -> dict[str, Any]:
        """It names a model or a server only if the original does, since a condition may change those below it."""
        changes = choice.model_dump(mode="json", exclude_unset=True)
        return _only(model(changes, whole), {*changes, *(["url", "api"] if "provider" in changes else [])})

    def design_models(entry: Design) -> dict[str, Any]:
        chosen = config.models_of(BASE, entry, with_named=False)
        roles = {node: change(choice, chosen.roles[node].model) for node, choice in entry.roles.items()}
        own = {"model": entry.model and change(entry.model, chosen.default.model), "roles": roles}
        return {key: value for key, value in own.items() if value}

    def named_changes(condition: str) -> dict[str, Any]:
        changes = config.condition(condition).models
        found = {name: change(one, config.named(name, condition).model) for name, one in changes.items()}
        return {"models": found} if found else {}

    public = _only(given, _CONFIG) | {"task": study.task_name, "model": model(given["model"], config.under(BASE).model)}
    for section, names in (("corpus", ["egov", "english", "snippet", "credit"]), ("questions", ["generate", "sample"])):
        if section in given:
            public[section] = _only(given[section], names) | ({"path": REMOVED} if given[section].get("path") else {})
    public["designs"] = [
        {"name": entry.name, **_source(entry), "options": _options(study, entry.name)}
        | {"prompts": dict.fromkeys(entry.prompts, REMOVED)}
        | design_models(entry)
        | ({"sweep": entry.sweep.model_dump()} if entry.sweep else {})
        | ({} if entry.tools is None else {"tools": [tool.public for tool in entry.tools]})
        for entry in config.designs
    ]
    public["conditions"] = {
        name: _only(changes, _CONDITION)
        | ({"model": model(changes["model"], config.under(name).model)} if "model" in changes else {})
        | named_changes(name)
        for name, changes in given.get("conditions", {}).items()
    }
    optional = {
        "user_model": "user_model" in given and model(given["user_model"], config.user.model),
        "models": {name: model(given["models"][name], entry) for name, entry in config.models.items()},
        "prompts": dict.fromkeys(config.prompts, REMOVED),
        "task_options": dict.fromkeys(config.task_options, REMOVED),
        "scorer": config.scorer and Path(config.scorer).name,
    }
    if config.judge and config.judge_model:
        rubric = {"rubric": _RUBRIC} if config.judge.rubric else {}
        public["judge"] = {"model": change(config.judge.model, config.judge_model.model), **rubric}
    if config.tools is not None:
        public["tools"] = [tool.public for tool in config.tools]
    return public | {name: value for name, value in optional.items() if value}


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
    graded = (*task.own_tables.graded, *[tables.GRADING_CALLS] * bool(study.graders))
    included = (*_TABLES, *of_waves, *graded, *(task.own_tables.published if with_corpus else ()))
    for table in included:
        frame = _public_table(study, table)
        table.plus(frame.collect_schema()).write(frame, folder)
    write_json(folder / "manifest.json", _public_manifest(study, read_json(results / "manifest.json")))
    for source in (results / "graphs.json", study.path(FILE)):
        if source.exists():
            shutil.copyfile(source, folder / source.name)
    if with_corpus and study.config.judge:
        write_text(folder / _RUBRIC, f"{study.rubric}\n")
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
        "license": hub_licence(config.publish.license),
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
