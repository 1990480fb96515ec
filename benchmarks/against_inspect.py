"""bakeoff and Inspect AI on the same work, one after the other, against one scripted loopback server.

Inspect is handed the corpus, index and questions that bakeoff built, so only bakeoff's time includes making them.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from workload import ROOT, ScriptedModel, StudyFolder, arguments, react_study, timed

ENVIRONMENT = ROOT / "benchmarks" / ".inspect"
REQUIREMENTS = ["inspect-ai==0.3.298", "openai", "polars", "kanjize"]


def inspect_python() -> Path:
    python = ENVIRONMENT / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", ENVIRONMENT], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", *REQUIREMENTS], check=True)
    return python


def bakeoff(study: StudyFolder, target: str) -> float:
    snakemake = Path(sys.executable).parent / "snakemake"
    return timed([snakemake, "--cores", 8, "--snakefile", ROOT / "Snakefile", target], study.folder)[0]


def inspect(python: Path, study: StudyFolder, repeats: int) -> float:
    model = study.config["model"]
    command = [python, ROOT / "benchmarks/inspect_side.py", "results", model["url"], model["name"]]
    return timed([*command, repeats, model["slots"]], study.folder, PYTHONPATH=str(ROOT / "workflow"))[0]


def served(model: ScriptedModel, episodes: int, slots: int) -> str:
    """Checks that the work was done, says how full the slots were, and clears the server's counts."""
    assert len(model.requests) == 3 * episodes, f"{len(model.requests)} calls for {episodes} episodes"
    starts, ends = zip(*model.spans, strict=True)
    busy = (sum(ends) - sum(starts)) / (slots * (max(ends) - min(starts)))
    line = f"slots {busy:.1%} busy, at most {model.most_in_flight} of {slots} in use"
    model.requests, model.spans, model.most_in_flight = [], [], 0
    return line


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=["overhead", "slots"])
    given = parser.parse_args()
    python = inspect_python()
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel() as model:
        if given.only != "slots":
            print("960 episodes, instant replies, 8 slots")
            seconds = {}
            for target in ("results/episodes.parquet", "results/report.html"):
                folder = Path(scratch, Path(target).stem)
                study = react_study(folder, model.url, given.laws, model={"slots": 8}, repeats={"test": 4})
                seconds[target] = bakeoff(study, target)
                served(model, 960, 8)
            baseline = inspect(python, study, 4)
            served(model, 960, 8)
            print(f"  Inspect: {baseline:.1f} s")
            for target, taken in seconds.items():
                print(f"  bakeoff to {target}: {taken:.1f} s, {taken / baseline:.2f} of Inspect's")
        if given.only != "overhead":
            print("240 episodes, 250 ms replies, 4 slots, 4 shards")
            model.delay = 0.25
            study = react_study(Path(scratch, "slots"), model.url, given.laws, model={"slots": 4})
            bakeoff(study, "results/episodes.parquet")
            print(f"  bakeoff: {served(model, 240, 4)}")
            inspect(python, study, 1)
            print(f"  Inspect: {served(model, 240, 4)}")


if __name__ == "__main__":
    main()
