"""Conversations in the Agent Trajectory Interchange Format, which Harbor's agents write."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from bakeoff.inputs.logs.chat import conversation
from bakeoff.inputs.logs.folders import peek
from bakeoff.inputs.logs.log import Message
from bakeoff.inputs.text import MOST_BYTES


def trajectories(trials: Sequence[Path]) -> tuple[dict[Path, list[Message]], list[str]]:
    """The conversation in each trial's folder, and warnings. No score depends on them, so none is refused."""
    patterns = ("agent/trajectory.json", "steps/*/agent/trajectory.json")
    files = [(trial, file) for trial in trials for each in patterns for file in sorted(trial.glob(each))]
    conversations: dict[Path, list[Message]] = {trial: [] for trial in trials}
    if sum(file.stat().st_size for _, file in files if file.is_file()) > MOST_BYTES:
        return conversations, [f"its trajectories are over the limit of {MOST_BYTES / 1e6:,.0f} MB, and are left out"]
    broken = 0
    for trial, file in files:
        try:
            conversations[trial] += conversation(message for step in peek(file)["steps"] for message in _chat(step))
        except (KeyError, TypeError, AttributeError):
            broken += 1
    return conversations, [f"{broken} of its trajectories cannot be read, and are left out"] if broken else []


def _chat(step: dict[str, Any]) -> Iterator[dict[str, Any]]:
    calls = [
        {"id": call.get("tool_call_id"), "name": call.get("function_name"), "arguments": call.get("arguments")}
        for call in step.get("tool_calls") or ()
    ]
    role = "assistant" if step["source"] == "agent" else step["source"]
    yield {"role": role, "content": step.get("message"), "tool_calls": calls, "usage": step.get("metrics")}
    for result in (step.get("observation") or {}).get("results") or ():
        # A terminal's screen answers all of a step's calls at once, and names none.
        call = result.get("source_call_id") or (calls[-1]["id"] if calls else None)
        yield {"role": "tool", "content": result.get("content"), "id": call, "name": "observation"}
