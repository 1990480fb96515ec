"""Which folders and files are those of a Harbor job."""

from pathlib import Path
from typing import Any

from bakeoff.inputs.logs.folders import peek

_OWN_FILES = ("config.json", "job.log", "lock.json")


def is_trial(result: Any) -> bool:
    keys = result.keys() if isinstance(result, dict) else set()
    return "task_name" in keys and bool(keys & {"verifier_result", "exception_info", "agent_info"})


def is_job(result: Any) -> bool:
    return isinstance(result, dict) and {"n_total_trials", "stats"} <= result.keys()


def job_of(path: Path) -> Path | None:
    """The job that this is a trial of, a trial's result, or a file of settings."""
    member = path.absolute().parent if path.name == "result.json" else path.absolute()
    # A trial that was stopped has its settings and no result.
    is_member = member.name in _OWN_FILES or any((member / name).is_file() for name in ("result.json", "config.json"))
    return member.parent if is_member and is_job(peek(member.parent / "result.json")) else None
