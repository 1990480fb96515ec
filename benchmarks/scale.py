"""Time and memory from replay to report, for 9,600 episodes and for 96,000.

ReAct runs once on 2,400 questions. Its records are then copied to four designs, and to one repeat or ten, with
each answer and each search made different from every other, so that no stage gains from seeing one twice.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import polars as pl
from workload import ScriptedModel, StudyFolder, arguments, react_study, timed

from bakeoff.core import tables
from bakeoff.study.folder import load_study

DESIGNS = ["a", "b", "c", "d"]
STAGES = ["replay_tools", "score_answers", "write_manifest", "analyse_scores", "draw_figures", "write_report"]


def multiply(source: Path, target: Path, repeats: int) -> None:
    copies = pl.LazyFrame({"design": DESIGNS}).join(pl.LazyFrame({"repeat": range(repeats)}), how="cross")
    mark = pl.format("{}{}{}", "design", "repeat", "question_id")
    # A fifth of the answers lose their citation, so that designs and repeats disagree.
    answer = pl.when(mark.hash(0) % 5 > 0).then("answer").otherwise(pl.lit("No idea."))
    changes = {
        "episodes": [pl.format("{} [{}]", answer, mark).alias("answer")],
        "tool_calls": [
            pl.col("args").str.slice(0, pl.col("args").str.len_chars() - 1) + pl.format(', "n": "{}"', mark) + "}"
        ],
    }
    for table in tables.RECORDS:
        copied = copies.join(table.scan(source).drop("design", "repeat"), how="cross", maintain_order="left_right")
        table.write(copied.with_columns(changes.get(table.name, [])), target)


def measure(study: StudyFolder) -> dict[str, tuple[float, float]]:
    config = load_study(study.folder).config.model_dump_json(exclude_unset=True, by_alias=True)
    (started := study.folder / "started.json").write_text(f'{{"config": {config}}}')
    command = [sys.executable, "-m", "bakeoff.pipeline", "/dev/stderr"]
    return {
        stage: timed([*command, stage, "out=results"], study.folder, BAKEOFF_STARTED=str(started)) for stage in STAGES
    }


def main() -> None:
    laws = arguments(__doc__).parse_args().laws
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel() as model:
        seed = react_study(Path(scratch, "seed"), model.url, laws, questions={"generate": {"test": 400}})
        seed.set(model={"slots": 8}).snakemake("results/episodes.parquet")
        totals = []
        for repeats in (1, 10):
            study = StudyFolder(Path(scratch, str(repeats)), model.url).set(**seed.config)
            study.set(designs=[{"name": name, "use": "react"} for name in DESIGNS], repeats={"test": repeats})
            shutil.copytree(seed.folder / "results", study.folder / "results")
            multiply(seed.folder / "results", study.folder / "results", repeats)
            stages = measure(study)
            totals.append(sum(seconds for seconds, _ in stages.values()))
            peak = max(memory for _, memory in stages.values())
            print(f"{study.table('scores').height:,} episodes: {totals[-1]:.1f} s, {peak:.2f} GB at the peak")
            for stage, (seconds, memory) in stages.items():
                print(f"  {stage}: {seconds:.1f} s, {memory:.2f} GB")
        print(f"ratio of times: {totals[1] / totals[0]:.1f}")


if __name__ == "__main__":
    main()
