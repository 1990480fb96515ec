"""The stages: each reads its tables, makes one call, and writes its tables.

A stage imports what does its work inside its own function. So no job pays for another's imports, and those lines say
which code the stage's fingerprint covers and what the fork server loads for it.
"""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from bakeoff.core import tables
from bakeoff.core.errors import say
from bakeoff.core.files import read_json, write_json, write_text
from bakeoff.core.records import Records
from bakeoff.provenance.fingerprints import Fingerprints
from bakeoff.provenance.setup import Setup
from bakeoff.study import layout
from bakeoff.study.analysis_plan import AnalysisPlan, Waves
from bakeoff.study.config import BASE, cards_of
from bakeoff.study.designs import PLANNING
from bakeoff.study.folder import Study
from bakeoff.study.models import MAIN

# These make sure that the files are still those of which the fingerprint was taken.
READ_USERS_FILES = {
    "prepare_table",
    "make_questions",
    "check_protocol",
    "write_manifest",
    "run_design",
    "take_look",
    "replay_tools",
    "score_answers",
}


def prepare_table(study: Study, step: str) -> None:
    table = study.extended.own_tables.prepared[step]
    table.write(study.make(table), study.results)


def make_questions(study: Study) -> None:
    questions = study.make(tables.QUESTIONS)
    for warning in study.extended.warnings(questions):
        say(f"bakeoff: warning: {warning}")
    study.questions_table.write(questions, study.results)


def check_model(study: Study, card: str) -> None:
    """`card` is a condition for the study's own model, and else as `card_name` gives it."""
    from bakeoff.gateway.cards import card_of

    chosen = cards_of(study.config)[card]
    found = card_of(study, chosen)
    if card == BASE and study.config.user_model.model_fields_set:
        card_of(study, study.config.user)
    write_json(layout.model_card(study.results, card), asdict(found))
    place = card if chosen.key == MAIN else chosen.key
    use = "for embeddings" if chosen.model.embeds else f"with {found.protocol} tool calling"
    say(f"bakeoff: {place}: {found.name} ({found.digest:.19}) on {found.server}, {use}")


def check_protocol(study: Study) -> None:
    from bakeoff.episodes.size import describe_size
    from bakeoff.provenance.freeze import enforce

    setup = Setup(study)
    protocol, questions = enforce(setup), study.table(tables.QUESTIONS)
    say(f"bakeoff: {describe_size(setup, questions, study.config.repeats.model_dump())}")
    write_json(study.results / "protocol.json", protocol)


def write_manifest(study: Study, out: Path) -> None:
    from bakeoff.gateway.cards import model_warnings, sent_for_user
    from bakeoff.provenance.manifest import build_manifest

    hashes = Fingerprints(study)
    manifest = build_manifest(hashes, model_warnings(hashes.setup), sent_for_user(study), with_test=out != study.dev)
    write_json(out / "manifest.json", manifest)


def run_design(study: Study, out: Path, condition: str, design: str, shard: str) -> list[Path]:
    from bakeoff.pipeline.shard import run_shard

    return run_shard(Fingerprints(study), out, condition, design, int(shard))


def take_look(study: Study, look: str) -> list[Path]:
    """Returns the wave's records, which can be too many for a command line."""
    from bakeoff.scoring import looks

    hashes, number = Fingerprints(study), int(look)
    looks.take_look(hashes.setup, number, hashes.look)
    return _record_files(study, layout.asked_for(study.results, number - 1)[1] if number else [])


def _record_files(study: Study, parts: list[layout.Part]) -> list[Path]:
    return [table.path(folder) for folder in layout.shard_folders(parts, study.config) for table in tables.RECORDS]


def gather_records(study: Study, out: Path) -> list[Path]:
    """Returns its inputs, which can be too many for a command line."""
    from bakeoff.scoring.gathering import gathered, without_idle_tokens

    setup = Setup(study)
    in_waves = out != study.dev and setup.in_waves
    parts = layout.parts_of_waves(out) if in_waves else layout.whole_parts(out, study.config)
    for table in tables.RECORDS:
        rows = gathered(study, parts, table, in_waves)
        table.write(without_idle_tokens(rows, setup.floors) if table == tables.EPISODES else rows, out)
    graphs = {}
    for design in study.config.designs:
        first = next(part for part in parts if (part.condition, part.design) == (BASE, design.name))
        graphs[design.name] = read_json(first.shard(0, study.config.shards) / layout.GRAPH)
    write_json(out / "graphs.json", graphs)
    return _record_files(study, parts)


def replay_tools(study: Study, out: Path, own_code: bool = True) -> None:
    from bakeoff.episodes.replay import replay

    replayed = replay(study, Records.read(out, study.table(tables.QUESTIONS)), own_code)
    tables.REPLAY.write(replayed, out)
    if differing := replayed["matches"].not_().sum():
        say(f"bakeoff: {differing} replayed tool results differ from the record; see {tables.REPLAY.path(out)}")


def open_graders(study: Study, out: Path) -> Any:
    """A part of `score_answers`, whose code counts only for a study in which a model grades."""
    from bakeoff.gateway.cards import checked_card
    from bakeoff.provenance.freeze import enforce
    from bakeoff.scoring.graders import GradingModels

    if out != study.dev:
        enforce(Setup(study))
    return GradingModels(study, lambda chosen: checked_card(study, BASE, chosen))


def score_answers(study: Study, out: Path) -> None:
    from bakeoff.scoring.scorers import require_a_score, score

    records = Records.read(out, study.table(tables.QUESTIONS))
    scored = score(study, records, open_graders(study, out) if study.graders else None)
    require_a_score(records, scored[0][1])
    tables.GRADING_CALLS.path(out).unlink(missing_ok=True)
    for table, frame in scored:
        table.write(frame, out)


def analyse_scores(study: Study, out: Path) -> None:
    from bakeoff.analysis.factors import sweeps_of
    from bakeoff.analysis.panel import without_false_zeros
    from bakeoff.analysis.summary import summarise_planners, tokens_by_node
    from bakeoff.analysis.tables import Settings, analyse
    from bakeoff.labelling.sample import with_labels
    from bakeoff.scoring.gathering import with_call_money
    from bakeoff.scoring.outcomes import outcomes_of, without_partial_money

    config, manifest = study.config, read_json(out / "manifest.json")
    plan, waves = AnalysisPlan.model_validate(manifest["plan"]), manifest.get("waves", {})
    # Priced again, since the calls of a published study may lack their money.
    calls = with_call_money(study, tables.MODEL_CALLS.scan(out))
    episodes, scores = tables.EPISODES.read(out), tables.SCORES.read(out)
    table, outcomes = outcomes_of(
        study, plan, episodes, scores, calls, tables.REPLAY.scan(out), tables.REQUESTS.scan_if_there(out)
    )
    outcomes, batches = with_labels(study, out, outcomes)
    order = layout.order_of_items(study, plan.max_items) if waves else ()
    stored = without_false_zeros(outcomes, manifest["floors"])
    table.write(Waves(config.seed, len(order)).mark(stored) if order else stored, out)
    settings = Settings(
        plan=plan,
        floors=frozenset(manifest["floors"]),
        breakdowns=["type", "language"],
        seed=config.seed,
        post_hoc=manifest["preregistration"].get("plan_changed", False),
        order=order,
        item_sizes=layout.item_sizes(study, order),
        batches=batches,
        sweeps=sweeps_of(manifest),
    )
    for table in tables.OF_WAVES:
        table.path(out).unlink(missing_ok=True)
        if plan.in_waves and out == study.dev:
            # The rule has the same outputs for every target.
            table.write(table.from_rows([]), out)
    for table, frame in analyse(without_partial_money(outcomes, waves.get("unpriced", ())), settings):
        table.write(frame, out)
    tables.NODES.write(tokens_by_node(calls, outcomes), out)
    planning = [design.name for design in config.designs if design.use in PLANNING]
    tables.PLANNERS.write(summarise_planners(tables.PLANS.scan(out), calls, outcomes, planning), out)


def export_blueprints(study: Study) -> None:
    from bakeoff.scoring.blueprints import blueprints

    plans, scores = tables.PLANS.read(study.dev), tables.SCORES.read(study.dev)
    lines, account = blueprints(study.config, plans, scores, study.table(tables.QUESTIONS))
    write_text(study.results / "blueprints.jsonl", "".join(f"{line}\n" for line in lines))
    say(f"bakeoff: {account}")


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
