"""An agent as it is shipped, through bakeoff and through Inspect's agent bridge, against one scripted loopback server.

Both run tests/frameworks/agents/openai_chat on the same interpreter and SDK, up to the scores.
Each figure is the median of several rounds, in which the two take turns. Then endpoint_cpu.py's figures follow.
"""

import argparse
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

import endpoint_cpu
from against_inspect import bakeoff, inspect_python, print_medians
from workload import ROOT, Say, ScriptedModel, StudyFolder, call, timed

AGENT = ROOT / "tests/frameworks/agents/openai_chat/agent.py"
SLOTS = 8


def adder(request: dict[str, Any]) -> Say:
    last = request["messages"][-1]
    if last["role"] == "tool":
        return Say(f"Answer: {last['content']}")
    asked = re.search(r"What is (\d+) plus 1", str(last["content"]))
    return call("add", a=int(asked[1]), b=1) if asked else call("weather", city="Oslo")


def check_calls(model: ScriptedModel, episodes: int) -> None:
    calls = sum("plus 1" in str(request["messages"]) for request in model.requests)
    assert calls == 2 * episodes, f"{calls} calls for {episodes} episodes"
    assert model.most_in_flight <= SLOTS, f"{model.most_in_flight} calls in {SLOTS} slots"
    model.requests, model.most_in_flight = [], 0


def against_bridge(python: Path, model: ScriptedModel, folder: Path, episodes: int) -> dict[str, float]:
    study, url = StudyFolder(folder / "study", model.url), f"{model.url}/v1"
    shutil.copy(AGENT, study.folder)
    rows = [f"What is {number} plus 1?,{number + 1}" for number in range(episodes)]
    study.write("questions.csv", "\n".join(["question,answer", *rows]))
    study.own_task("qa", questions={"path": "questions.csv"}, shards=4)
    study.set(model={"provider": "openai", "url": url, "slots": SLOTS})
    study.set(designs=[{"name": "openai_chat", "agent": "agent.py:answer", "python": str(python)}])
    seconds = bakeoff(study, "results/scores.parquet")
    assert study.table("scores")["correct"].sum() == episodes
    check_calls(model, episodes)
    command = [python, ROOT / "benchmarks/inspect_bridge.py", AGENT, study.folder / "questions.csv", url]
    baseline, _ = timed(
        [*command, study.config["model"]["name"], SLOTS], folder, OPENAI_API_KEY="unused", OPENAI_BASE_URL=url
    )
    check_calls(model, episodes)
    return {"Inspect's seconds": baseline, "seconds to scores.parquet": seconds, "over Inspect's": seconds / baseline}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=960)
    parser.add_argument("--rounds", type=int, default=3)
    given, python = parser.parse_args(), inspect_python()
    print(f"{given.episodes} episodes of two calls, instant replies, {SLOTS} slots", flush=True)
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel(adder) as model:
        print_medians([against_bridge(python, model, Path(scratch), given.episodes) for _ in range(given.rounds)])
    print("The endpoint's CPU for a call", flush=True)
    endpoint_cpu.main()


if __name__ == "__main__":
    main()
