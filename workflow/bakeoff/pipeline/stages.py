"""The stages: each reads its tables, makes one call, and writes its tables.

Imports are inside the functions, because every job pays for what this module imports.
"""

from dataclasses import asdict
from pathlib import Path

import polars as pl

from bakeoff.core import tables
from bakeoff.core.files import read_json, write_json, write_text
from bakeoff.study import layout
from bakeoff.study.config import BASE
from bakeoff.study.folder import Study


def read_corpus(study: Study) -> None:
    from bakeoff.tasks.base import load_task

    tables.CORPUS.write(load_task(study.config.task).read_corpus(study), study.results)


def build_index(study: Study) -> None:
    from bakeoff.tasks.base import load_task

    tables.INDEX.write(load_task(study.config.task).build_index(tables.CORPUS.read(study.results)), study.results)


def make_questions(study: Study) -> None:
    from bakeoff.tasks.base import load_task

    task = load_task(study.config.task)
    questions = task.make_questions(study, tables.CORPUS.read(study.results))
    for warning in task.warnings(questions):
        print(f"bakeoff: warning: {warning}")
    tables.QUESTIONS.write(questions, study.results)


def check_model(study: Study, condition: str) -> None:
    from bakeoff.models.identity import identify

    card = identify(study, study.config.under(condition).model)
    write_json(layout.model_card(study.results, condition), asdict(card))
    print(f"bakeoff: {condition}: {card.name} ({card.digest:.19}) on {card.server}, with {card.protocol} tool calling")


def check_protocol(study: Study) -> None:
    from bakeoff.study.fingerprints import Fingerprints
    from bakeoff.study.protocol import enforce
    from bakeoff.study.size import describe_size

    hashes = Fingerprints(study)
    protocol, questions = enforce(hashes), tables.QUESTIONS.read(study.results)
    print(f"bakeoff: {describe_size(hashes, questions, study.config.repeats.model_dump())}")
    write_json(study.results / "protocol.json", protocol)


def write_manifest(study: Study, out: Path) -> None:
    from bakeoff.study.fingerprints import Fingerprints
    from bakeoff.study.manifest import build_manifest

    write_json(out / "manifest.json", build_manifest(Fingerprints(study)))


def run_design(study: Study, out: Path, condition: str, design: str, shard: str, fingerprint: str) -> None:
    from bakeoff.episodes.shard import run_shard

    run_shard(study, out, condition, design, int(shard), fingerprint)


def gather_records(study: Study, out: Path) -> None:
    """The rows are in the config's order of conditions and designs, whatever the shards were."""
    config = study.config
    for table in tables.RECORDS:
        order = ["split", "question_id", "repeat", *(["step"] if "step" in table.columns else [])]
        parts = [
            pl.concat(
                table.scan(layout.shard_folder(out, condition, design.name, shard, config.shards))
                for shard in range(config.shards)
            ).sort(order)
            for condition in config.condition_names
            for design in config.designs
        ]
        table.write(pl.concat(parts, parallel=False), out)
    first = {design.name: layout.shard_folder(out, BASE, design.name, 0, config.shards) for design in config.designs}
    write_json(out / "graphs.json", {name: read_json(folder / layout.GRAPH) for name, folder in first.items()})


def replay_tools(study: Study, out: Path, own_tools: bool = True) -> None:
    from bakeoff.audit.replay import replay, shown
    from bakeoff.study.tools import open_toolbox
    from bakeoff.tasks.base import load_task

    toolbox = open_toolbox(study, tables.CORPUS.read(study.results), tables.INDEX.read(study.results), own_tools)
    calls = tables.TOOL_CALLS.scan(out)
    if not own_tools:
        absent = ~pl.col("tool").is_in([tool.name for tool in toolbox.tools]) & pl.col("origin").is_in(
            ["tool", "failure"]
        )
        calls = calls.with_columns(origin=pl.when(absent).then(pl.lit("recorded")).otherwise("origin"))
    replayed = replay(calls, toolbox.tools, study.config)
    tables.REPLAY.write(replayed, out)
    tables.SHOWN.write(shown(calls, load_task(study.config.task)), out)
    if differing := replayed["matches"].not_().sum():
        print(f"bakeoff: {differing} replayed tool results differ from the record; see {tables.REPLAY.path(out)}")


def score_answers(study: Study, out: Path) -> None:
    from bakeoff.audit.scorer import grading_task
    from bakeoff.audit.scoring import score

    scored = score(
        grading_task(study),
        study.config.scoring,
        tables.EPISODES.read(out),
        tables.QUESTIONS.read(study.results),
        tables.CORPUS.read(study.results),
        tables.SHOWN.read(out),
    )
    for table, frame in scored:
        table.write(frame, out)


def analyse_scores(study: Study, out: Path) -> None:
    from bakeoff.analysis.summary import tokens_by_node
    from bakeoff.analysis.tables import Settings, analyse
    from bakeoff.study.analysis_plan import AnalysisPlan

    config, manifest = study.config, read_json(out / "manifest.json")
    questions = tables.QUESTIONS.scan(study.results).select("question_id", "type", "language")
    joined = tables.EPISODES.scan(out).join(
        tables.SCORES.scan(out), on=tables.KEY, validate="1:1", maintain_order="left"
    )
    tables.OUTCOMES.write(joined.join(questions, on="question_id", maintain_order="left"), out)
    outcomes = tables.OUTCOMES.read(out)
    settings = Settings(
        plan=AnalysisPlan.model_validate(manifest["plan"]),
        floors=frozenset(manifest["floors"]),
        breakdowns=["type", "language"],
        prices={name: config.under(name).prices for name in config.condition_names},
        seed=config.seed,
        post_hoc=manifest["preregistration"].get("plan_changed", False),
    )
    for table, frame in analyse(outcomes, settings):
        table.write(frame, out)
    tables.NODES.write(tokens_by_node(tables.MODEL_CALLS.scan(out), outcomes), out)


def export_blueprints(study: Study) -> None:
    from bakeoff.audit.blueprints import blueprints

    lines = blueprints(tables.PLANS.read(layout.DEV), tables.SCORES.read(layout.DEV))
    write_text(study.results / "blueprints.jsonl", "".join(f"{line}\n" for line in lines))
    print(f"bakeoff: {len(lines)} plans of correct dev episodes")


def draw_figures(study: Study, out: Path) -> None:
    from bakeoff.report.figures import draw_all

    draw_all(out)


def write_report(study: Study, out: Path) -> None:
    from bakeoff.report.page import write_report

    write_report(out, study.results)


def build_dataset(study: Study) -> None:
    from bakeoff.publish.dataset import build_dataset

    build_dataset(study, study.results / "dataset")


def upload_dataset(study: Study) -> None:
    from bakeoff.publish.hub import upload

    upload(study.results / "dataset", study.config.publish)
