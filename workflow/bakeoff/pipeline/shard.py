"""The run stage: one design, under one condition, on its share of the questions."""

import gc
import json
from functools import partial
from pathlib import Path
from typing import Any

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import write_json, write_text
from bakeoff.core.records import question_of
from bakeoff.core.tables import RECORDS
from bakeoff.designs.adapters import adapter_for
from bakeoff.episodes.design import Job
from bakeoff.episodes.leaks import refuse_leaks
from bakeoff.episodes.ledger import Assignment
from bakeoff.episodes.progress import Reporter
from bakeoff.episodes.runner import Runner
from bakeoff.gateway.cards import checked_card
from bakeoff.provenance.fingerprints import Fingerprints
from bakeoff.provenance.freeze import enforce
from bakeoff.provenance.manifest import RUNTIME, versions
from bakeoff.study import layout


def run_shard(hashes: Fingerprints, out: Path, condition: str, design: str, shard: int) -> list[Path]:
    """Returns the part of the journal on which it rests that the failures in it are the model's."""
    study, config, setup = hashes.study, hashes.config, hashes.setup
    if out != study.dev and setup.preregistration.frozen:
        enforce(setup)
    if out != study.dev:
        refuse_leaks(setup)

    repeats, questions = layout.repeats(study, out), layout.questions_of(study, out)
    if questions.is_empty():
        splits = " or ".join(split for split, count in repeats.items() if count) or "repeated"
        raise BakeoffError(f"config.yaml: there is no {splits} question to run; see `questions` and `repeats`")
    shares = [questions[number :: config.shards] for number in range(config.shards)]
    own = [question_of(row) for row in shares[shard].iter_rows(named=True)]
    episodes = [
        Assignment.of(question, condition, design, repeat, config.seed)
        for question in own
        for repeat in range(repeats[question.split or "test"])
    ]

    job = Job.open(setup, design, condition, partial(checked_card, study, condition), own)
    with adapter_for(job) as adapter:
        # The manifest has today's versions, which after an upgrade are not those that ran the episodes.
        runner = Runner(job, adapter, {"reader": hashes.reader, "versions": json.dumps(versions(RUNTIME))})
        if not study.has_environment:
            adapter.prepare(())
        # All that is loaded by now lives as long as the job, so the collector need never walk it.
        gc.freeze()
        gc.enable()
        folder = layout.Part(out, condition, design).shard(shard, config.shards)
        reporter = Reporter(folder, [sum(repeats[split] for split in share["split"]) for share in shares])
        if any(episode.key.split == "test" for episode in episodes):
            write_text(study.path(layout.TEST_SPLIT_RAN), "")
        finished: list[Any] = runner.run_all(episodes, reporter.advance)

    if shard == 0:
        write_json(folder / layout.GRAPH, finished[0]["graph"])
    for table in RECORDS:
        table.write(table.from_rows(row for episode in finished for row in episode[table.name]), folder)
    failed = any(call["failure"] for episode in finished for call in episode["model_calls"])
    return [study.journal / "passing_errors"] if failed else []
