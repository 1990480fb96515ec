"""bakeoff and Inspect AI on the same work, one after the other, against one scripted loopback server.

Inspect is handed the corpus, index and questions that bakeoff built, so only bakeoff's time includes making them.
Each figure is the median of several rounds, in which the two take turns.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from workload import ROOT, ScriptedModel, StudyFolder, arguments, react_study, timed

ENVIRONMENT = ROOT / "benchmarks" / ".inspect"
REQUIREMENTS = ["inspect-ai==0.3.298", "openai", "polars", "kanjize"]
SIX = ["react", "plan_execute", "supervisor", "draft_verify", "read_verify", "rewoo"]
BIN = Path(sys.executable).parent


def inspect_python() -> Path:
    python = ENVIRONMENT / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", ENVIRONMENT], check=True)
    install = [BIN / "uv", "pip", "install", "--quiet", "--compile-bytecode", "--python", python]
    subprocess.run([*install, *REQUIREMENTS], check=True)
    return python


def bakeoff(study: StudyFolder, target: str) -> float:
    for made in ("results", "journal", ".snakemake"):
        shutil.rmtree(study.folder / made, ignore_errors=True)
    return timed([BIN / "snakemake", "--cores", 8, "--snakefile", ROOT / "Snakefile", target], study.folder)[0]


def inspect(python: Path, study: StudyFolder, repeats: int) -> float:
    model = study.config["model"]
    command = [python, ROOT / "benchmarks/inspect_side.py", "results", model["url"], model["name"]]
    return timed([*command, repeats, model["slots"]], study.folder, PYTHONPATH=str(ROOT / "workflow"))[0]


def served(model: ScriptedModel, episodes: int | None, slots: int) -> float:
    """How busy the slots were. Checks that the work was done within them, and clears the server's counts."""
    assert episodes is None or len(model.requests) == 3 * episodes, f"{len(model.requests)} calls for {episodes}"
    assert model.most_in_flight <= slots, f"{model.most_in_flight} calls in {slots} slots"
    starts, ends = zip(*model.spans, strict=True)
    model.requests, model.spans, model.most_in_flight = [], [], 0
    return (sum(ends) - sum(starts)) / (slots * (max(ends) - min(starts)))


def large(python: Path, model: ScriptedModel, folder: Path, laws: Path) -> dict[str, float]:
    """960 episodes, instant replies, 8 slots"""
    study, seconds = react_study(folder, model.url, laws, model={"slots": 8}, repeats={"test": 4}), {}
    for target in ("episodes.parquet", "report.html"):
        seconds[f"seconds to {target}"] = bakeoff(study, f"results/{target}")
        served(model, 960, 8)
    baseline = inspect(python, study, 4)
    served(model, 960, 8)
    shares = {f"{name}, over Inspect's": taken / baseline for name, taken in seconds.items()}
    return {"Inspect's seconds": baseline, **seconds, **shares}


def small(python: Path, model: ScriptedModel, folder: Path, laws: Path) -> dict[str, float]:
    """Six designs on 24 questions, instant replies, 8 slots; Inspect runs react six times on each"""
    study = react_study(folder, model.url, laws, model={"slots": 8}, designs=SIX, questions={"generate": {"test": 4}})
    seconds, calls = bakeoff(study, "results/report.html"), len(model.requests)
    lines = len((folder / "benchmark.log").read_text().splitlines())
    assert study.table("episodes").height == 144
    served(model, None, 8)
    baseline = inspect(python, study, 6)
    served(model, 144, 8)
    ours = {"seconds to the report": seconds, "over Inspect's": seconds / baseline, "lines": lines, "calls": calls}
    return {"Inspect's seconds": baseline, **ours}


def slots(python: Path, model: ScriptedModel, folder: Path, laws: Path) -> dict[str, float]:
    """240 episodes, 250 ms replies, 4 slots"""
    model.delay = 0.25
    study = react_study(folder, model.url, laws, model={"slots": 4})
    bakeoff(study, "results/episodes.parquet")
    ours = served(model, 240, 4)
    inspect(python, study, 1)
    return {"percent busy": 100 * ours, "percent busy under Inspect": 100 * served(model, 240, 4)}


def print_medians(rounds: list[dict[str, float]]) -> None:
    for name in rounds[0]:
        values = [figures[name] for figures in rounds]
        print(f"  {name}: {median(values):.3g} ({min(values):.3g} to {max(values):.3g})", flush=True)


def main() -> None:
    works = {work.__name__: work for work in (large, small, slots)}
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=list(works))
    parser.add_argument("--rounds", type=int, default=3)
    given, python = parser.parse_args(), inspect_python()
    for work in [works[given.only]] if given.only else works.values():
        print(work.__doc__, flush=True)
        with tempfile.TemporaryDirectory() as scratch, ScriptedModel() as model:
            rounds = [work(python, model, Path(scratch), given.laws) for _ in range(given.rounds)]
        print_medians(rounds)


if __name__ == "__main__":
    main()
