"""Keeping Snakemake's account of its jobs off the terminal. Its log file still has all of it."""

import logging
from collections.abc import Callable
from pathlib import Path

_OF_JOBS = {"workflow_started", "resources_info", "run_info"}
_OPENING = (
    "Building DAG",
    "Updating checkpoint",
    "Using shell",
    "Group jobs",
    "Conda environments",
    "Singularity containers",
)
_STOPPING = ("Terminating processes", "Will exit after")


class Quiet(logging.Filter):
    def __init__(self) -> None:
        super().__init__()
        self.on_job: Callable[[str], None] | None = None
        """Set once jobs run, to hear what each does. Until then Snakemake may be answering another request."""
        self.failed: list[logging.LogRecord] = []
        """Snakemake's records of the jobs that failed."""
        self.errors: list[logging.LogRecord] = []
        self.interrupted = False

    def filter(self, record: logging.LogRecord) -> bool:
        event, text = getattr(record, "event", None), str(record.msg)
        if self.on_job is None:
            return event not in _OF_JOBS and not text.startswith(_OPENING)
        if event == "job_info":
            self.on_job(getattr(record, "rule_msg", None) or getattr(record, "rule_name", ""))
        self.interrupted |= text.startswith(_STOPPING)
        if record.levelno >= logging.ERROR:
            (self.failed if event == "job_error" else self.errors).append(record)
        # A job's number is what it takes to look it up on the cluster.
        return record.levelno == logging.WARNING or "SLURM jobid" in text or text.startswith(_STOPPING)

    def unexplained(self, terminal: logging.Handler, folder: Path) -> list[str]:
        """For a failure of which no job has left a message."""
        if self.interrupted:
            return ["stopped. Finished calls are kept in journal/; run the same command to go on."]
        logs = [str(log) for record in self.failed for log in getattr(record, "log", ()) if "/logs/" in str(log)]
        started = [log for log in logs if (folder / log).is_file()]
        if not started:
            return [terminal.format(record) for record in [*self.errors[:1], *self.failed[:1]]]
        job = started[0].removesuffix(".log").partition("/logs/")[2]
        return [
            f"the job {job} ended without a message. It was stopped or killed, perhaps for lack of memory; "
            ".snakemake/log/ has Snakemake's account."
        ]
