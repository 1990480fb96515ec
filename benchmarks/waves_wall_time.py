"""Calls and wall time of a study in waves against the same study at a fixed size, through the real pipeline.

A scripted server plays a table of outcomes, at 100 ms a reply.
"""

import argparse
import tempfile
import time
from pathlib import Path

import polars as pl
from workload import ScriptedModel, StudyFolder

from played import plan, play


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="a CSV file of design, question_id and correct")
    parser.add_argument("--slots", type=int, default=8)
    given = parser.parse_args()
    table = pl.read_csv(given.table).select("design", "question_id", "correct")
    measured = {}
    for stopping in ("fixed", "waves"):
        with tempfile.TemporaryDirectory() as scratch, ScriptedModel(delay=0.1) as model:
            study = play(StudyFolder(Path(scratch), model.url), model, table)
            plan(study, stopping=stopping).set(model={"slots": given.slots}, shards=4)
            began = time.perf_counter()
            study.snakemake()
            measured[stopping] = calls, seconds = len(model.requests), time.perf_counter() - began
            print(f"{stopping}: {study.table('recommendation')['design'][0]}, {calls:,} calls, {seconds:.1f} s")
    calls, seconds = (waves / fixed for fixed, waves in zip(*measured.values(), strict=True))
    print(f"waves over fixed: {calls:.2f} of the calls, {seconds:.2f} of the time")


if __name__ == "__main__":
    main()
