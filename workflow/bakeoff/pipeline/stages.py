"""The stages: each reads its tables, makes one call, and writes its tables.

Imports are inside the functions, because every job pays for what this module imports.
"""

from dataclasses import asdict
from itertools import product
from pathlib import Path

import polars as pl

from bakeoff.core import tables
from bakeoff.core.files import read_json, write_json, write_text
from bakeoff.core.records import Records
from bakeoff.core.terminal import say
from bakeoff.study import layout
from bakeoff.study.config import BASE, MAIN
from bakeoff.study.fingerprints import Fingerprints
from bakeoff.study.folder import Study
from bakeoff.study.setup import Setup

# These make sure that the files are still those of which the fingerprint was taken.
READ_USERS_FILES = {
    "prepare_table",
    "make_questions",
    "check_protocol",
    "write_manifest",
    "run_design",
    "replay_tools",
    "score_answers",
}


def prepare_table(study: Study, step: str) -> None:
    table = study.extended.prepared[step]
    table.write(study.make(table), study.results)


def make_questions(study: Study) -> None:
    questions = study.make(tables.QUESTIONS)
    for warning in study.extended.warnings(questions):
        say(f"bakeoff: warning: {warning}")
    study.questions_table.write(questions, study.results)


def check_model(study: Study, card: str) -> None:
    """`card` is a condition for the study's own model, and else as `card_name` gives it."""
    from bakeoff.episodes.cards import card_of
    from bakeoff.study.model_use import cards_of

    chosen = cards_of(study.config)[card]
    found = card_of(study, chosen)
    if card == BASE and study.config.user_model.model_fields_set:
        card_of(study, study.config.user)
    write_json(layout.model_card(study.results, card), asdict(found))
    place = card if chosen.key == MAIN else chosen.key
    say(f"bakeoff: {place}: {found.name} ({found.digest:.19}) on {found.server}, with {found.protocol} tool calling")


def check_protocol(study: Study) -> None:
    from bakeoff.study.protocol import enforce
    from bakeoff.study.size import describe_size

    setup = Setup(study)
    protocol, questions = enforce(setup), study.table(tables.QUESTIONS)
    say(f"bakeoff: {describe_size(setup, questions, study.config.repeats.model_dump())}")
    write_json(study.results / "protocol.json", protocol)


def write_manifest(study: Study, out: Path) -> None:
    from bakeoff.episodes.cards import model_warnings, sent_for_user
    from bakeoff.study.manifest import build_manifest

    hashes = Fingerprints(study)
    write_json(out / "manifest.json", build_manifest(hashes, model_warnings(hashes.setup), sent_for_user(study)))


def run_design(study: Study, out: Path, condition: str, design: str, shard: str) -> list[Path]:
    from bakeoff.episodes.shard import run_shard

    return run_shard(Fingerprints(study), out, condition, design, int(shard))


def gather_records(study: Study, out: Path) -> list[Path]:
    """The rows are in the config's order of conditions and designs, whatever the shards were.

    Returns its inputs, which can be too many for a command line.
    """
    from bakeoff.audit.money import call_money

    config = study.config
    for table in tables.RECORDS:
        order = ["split", "question_id", "repeat", *(name for name in ("step", "turn") if name in table.columns)]
        parts = []
        for condition, design in product(config.condition_names, config.designs):
            shards = (layout.shard_folder(out, condition, design.name, n, config.shards) for n in range(config.shards))
            part = pl.concat(map(table.scan, shards)).sort(order)
            parts.append(
                part.with_columns(money=call_money(study, condition, design)) if table == tables.MODEL_CALLS else part
            )
        table.write(pl.concat(parts, parallel=False), out)
    first = {design.name: layout.shard_folder(out, BASE, design.name, 0, config.shards) for design in config.designs}
    write_json(out / "graphs.json", {name: read_json(folder / layout.GRAPH) for name, folder in first.items()})
    return [table.path(folder) for folder in layout.shard_folders(out, config) for table in tables.RECORDS]


def replay_tools(study: Study, out: Path, own_code: bool = True) -> None:
    from bakeoff.audit.replay import replay

    replayed = replay(study, Records.read(out, study.table(tables.QUESTIONS)), own_code)
    tables.REPLAY.write(replayed, out)
    if differing := replayed["matches"].not_().sum():
        say(f"bakeoff: {differing} replayed tool results differ from the record; see {tables.REPLAY.path(out)}")


def score_answers(study: Study, out: Path) -> None:
    from bakeoff.audit.scoring import score

    for table, frame in score(study, Records.read(out, study.table(tables.QUESTIONS))):
        table.write(frame, out)


def analyse_scores(study: Study, out: Path) -> None:
    from bakeoff.analysis.summary import tokens_by_node
    from bakeoff.analysis.tables import Settings, analyse
    from bakeoff.audit.health import with_mishaps
    from bakeoff.audit.money import with_call_money, with_episode_money, without_partial_money
    from bakeoff.audit.outcomes import outcomes_of
    from bakeoff.study.analysis_plan import AnalysisPlan

    config, manifest = study.config, read_json(out / "manifest.json")
    plan, questions = AnalysisPlan.model_validate(manifest["plan"]), study.table(tables.QUESTIONS)
    # Priced again, for a published study from before calls had money.
    calls = with_call_money(study, tables.MODEL_CALLS.scan(out))
    episodes = with_mishaps(tables.EPISODES.read(out), calls, tables.REPLAY.scan(out))
    table, outcomes = outcomes_of(
        study, plan, with_episode_money(study, episodes, calls), tables.SCORES.read(out), questions
    )
    table.write(outcomes, out)
    settings = Settings(
        plan=plan,
        floors=frozenset(manifest["floors"]),
        breakdowns=["type", "language"],
        seed=config.seed,
        post_hoc=manifest["preregistration"].get("plan_changed", False),
    )
    for table, frame in analyse(without_partial_money(outcomes), settings):
        table.write(frame, out)
    tables.NODES.write(tokens_by_node(calls, outcomes), out)


def export_blueprints(study: Study) -> None:
    from bakeoff.audit.blueprints import blueprints

    lines = blueprints(tables.PLANS.read(study.dev), tables.SCORES.read(study.dev))
    write_text(study.results / "blueprints.jsonl", "".join(f"{line}\n" for line in lines))
    say(f"bakeoff: {len(lines)} plans of correct dev episodes")


def draw_figures(study: Study, out: Path) -> None:
    from bakeoff.report.figures import draw_all

    draw_all(out)


def write_report(study: Study, out: Path) -> None:
    from bakeoff.report.page import write_report

    write_report(out, study.results, study.extended.panels())


def build_dataset(study: Study) -> None:
    from bakeoff.publish.dataset import build_dataset

    build_dataset(study, study.results / "dataset")


def upload_dataset(study: Study) -> None:
    from bakeoff.publish.hub import upload

    upload(study.results / "dataset", study.config.publish)
