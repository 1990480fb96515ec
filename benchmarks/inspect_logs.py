"""Does `bakeoff compare` give Inspect AI's own accuracies and tokens from its log folder? Exits 1 if not.

Inspect, in an environment of its own, runs two solvers against a scripted loopback server. Its figures are read with
its own API. The server counts what the grader spent, since Inspect adds that to the agent's tokens.
An episode that ended in an error is missing, so what Inspect says it spent is taken out too.
"""

import json
import math
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

RUNS = {
    "plain": {},
    "json": {"log_format": "json"},
    "epochs": {"epochs": 3},
    "error": {"epochs": 2, "fail_on_error": False},
    "grader": {"epochs": 2},
}
QUESTIONS = 20
GRADER_TOKENS = (1000, 7)


def run_inspect(url: str, folder: Path) -> None:
    """In Inspect's environment."""
    from inspect_ai import Task, eval
    from inspect_ai.dataset import Sample
    from inspect_ai.scorer import accuracy, match, model_graded_qa, scorer
    from inspect_ai.solver import chain_of_thought, generate

    @scorer(metrics=[accuracy()])
    def faulty() -> Any:
        async def score(state: Any, target: Any) -> Any:
            if (state.sample_id, state.epoch) in ((3, 1), (3, 2), (4, 2)):
                raise RuntimeError("the sandbox is gone")
            return await match(numeric=True)(state, target)

        return score

    scorers = {"grader": model_graded_qa(), "error": faulty()}
    figures: dict[str, Any] = {}
    for run, options in RUNS.items():
        for name, steps in {"generate": [generate()], "chain_of_thought": [chain_of_thought(), generate()]}.items():
            task = Task(
                name="doubling",
                dataset=[Sample(f"What is twice {n}?", target=str(2 * n), id=n) for n in range(1, QUESTIONS + 1)],
                solver=steps,
                scorer=scorers.get(run, match(numeric=True)),
            )
            where = {"model": "ollama/scripted", "model_base_url": f"{url}/v1", "log_dir": str(folder / run)}
            (log,) = eval(task, display="none", **where, **options)
            failed = [usage for sample in log.samples if sample.error for usage in sample.model_usage.values()]
            figures.setdefault(run, {})[name] = {
                "accuracy": log.results.scores[0].metrics["accuracy"].value,
                "episodes": log.results.completed_samples,
                "tokens": sum(usage.total_tokens for usage in log.stats.model_usage.values())
                - sum(usage.total_tokens for usage in failed),
            }
    (folder / "inspect.json").write_text(json.dumps(figures))


def figures_of(out: Path, design: str) -> dict[str, float]:
    import polars as pl

    summary, outcomes = (pl.read_parquet(out / f"{name}.parquet") for name in ("summary", "outcomes"))
    scored = outcomes.filter(pl.col("correct").is_not_null(), design=design)
    accuracy = summary.filter(design=design)["accuracy"].item()
    return {"accuracy": accuracy, "episodes": scored.height, "tokens": scored["tokens"].sum()}


def main() -> None:
    from against_inspect import BIN, inspect_python
    from workload import Say, ScriptedModel

    def script(request: Any) -> Say:
        asked = str(request["messages"][-1]["content"])
        number = int(re.findall(r"twice (\d+)", asked)[0])
        if "GRADE" in asked:
            return Say(f"GRADE: {'C' if f'ANSWER: {2 * number}' in asked else 'I'}", tokens=GRADER_TOKENS)
        # The count makes a question's epochs differ.
        wrong = len(model.requests) % (5 if "step" in asked else 2) == 0
        return Say(f"ANSWER: {0 if wrong else 2 * number}")

    mismatches = 0
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel(script) as model:
        folder = Path(scratch)
        subprocess.run([inspect_python(), Path(__file__).resolve(), model.url, folder], check=True, cwd=folder)
        for run, designs in json.loads((folder / "inspect.json").read_text()).items():
            out = folder / f"{run}_out"
            subprocess.run([BIN / "bakeoff", "compare", folder / run, "--out", out], check=True, stdout=subprocess.PIPE)
            for name, theirs in designs.items():
                if run == "grader":
                    theirs["tokens"] -= theirs["episodes"] * sum(GRADER_TOKENS)
                ours = figures_of(out, name)
                agree = all(math.isclose(ours[key], theirs[key]) for key in theirs)
                mismatches += not agree
                pairs = ", ".join(f"{key} {ours[key]:.6g} (Inspect {theirs[key]:.6g})" for key in theirs)
                print(f"{run}, {name}: {pairs}{'' if agree else ' MISMATCH'}")
    sys.exit(bool(mismatches))


if __name__ == "__main__":
    run_inspect(sys.argv[1], Path(sys.argv[2])) if sys.argv[1:] else main()
