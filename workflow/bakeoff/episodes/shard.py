"""The run stage: one design, under one condition, on its share of the questions."""

import gc
import json
from pathlib import Path

import polars as pl

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import read_json, write_json, write_text
from bakeoff.core.tables import CORPUS, EPISODES, INDEX, MODEL_CALLS, PLANS, QUESTIONS, TOOL_CALLS
from bakeoff.episodes.assembly import episode_of, open_runner, outline
from bakeoff.models.client import ModelCard
from bakeoff.pipeline.progress import Reporter
from bakeoff.study import layout
from bakeoff.study.fingerprints import Fingerprints
from bakeoff.study.folder import Study
from bakeoff.study.manifest import RUNTIME, versions
from bakeoff.study.protocol import enforce
from bakeoff.study.tools import open_toolbox


def run_shard(study: Study, out: Path, condition: str, design: str, shard: int, fingerprint: str) -> None:
    config, hashes = study.config, Fingerprints(study)
    if hashes.run(condition, design) != fingerprint:
        raise BakeoffError(f'an input of design "{design}" changed while the pipeline was running; run it again')

    if out != layout.DEV and hashes.preregistration.frozen:
        enforce(hashes)

    repeats = layout.repeats(out, config)
    questions = (
        QUESTIONS.read(study.results)
        .select("split", "question_id", "question", "law", repeats=pl.col("split").replace_strict(repeats))
        .filter(pl.col("repeats") > 0)
    )
    if questions.is_empty():
        splits = " or ".join(split for split, count in repeats.items() if count) or "repeated"
        raise BakeoffError(f"config.yaml: there is no {splits} question to run; see `questions` and `repeats`")
    shares = [questions[number :: config.shards] for number in range(config.shards)]
    episodes = [
        episode_of(question, condition, design, repeat, config.seed)
        for question in shares[shard].iter_rows(named=True)
        for repeat in range(question["repeats"])
    ]

    entry = hashes.entries[design]
    card = ModelCard(**read_json(layout.model_card(study.results, condition))) if entry.uses_model else None
    toolbox = open_toolbox(study, CORPUS.read(study.results), INDEX.read(study.results))
    runner = open_runner(study, entry, condition, card, toolbox, set(shares[shard]["question_id"]))
    # All that is loaded by now lives as long as the job, so the collector need never walk it.
    gc.freeze()
    gc.enable()
    folder = study.path(layout.shard_folder(out, condition, design, shard, config.shards))
    reporter = Reporter(folder, [int(share["repeats"].sum()) for share in shares])
    if any(episode.key.split == "test" for episode in episodes):
        write_text(study.path(layout.TEST_SPLIT_RAN), "")
    with entry.locating_errors():
        records = runner.run_all(episodes, reporter.advance)
    reporter.flush()

    MODEL_CALLS.write(MODEL_CALLS.from_rows(call for r in records for call in r.model_calls), folder)
    TOOL_CALLS.write(TOOL_CALLS.from_rows(call for r in records for call in r.tool_calls), folder)
    PLANS.write(PLANS.from_rows(plan for r in records for plan in r.plans), folder)
    if shard == 0:
        write_json(folder / layout.GRAPH, outline(runner.graph))
    # The manifest has today's versions, which after an upgrade are not those that ran the episodes.
    ran_with = {"reader": hashes.reader, "versions": json.dumps(versions(RUNTIME))}
    EPISODES.write(EPISODES.from_rows(r.episode | ran_with for r in records), folder)
