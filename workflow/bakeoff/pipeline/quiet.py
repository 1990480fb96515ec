"""Keeping Snakemake's account of its jobs off the terminal. Its log file still has all of it."""

import logging
from collections.abc import Callable

_OF_JOBS = {"workflow_started", "resources_info", "run_info"}
_OPENING = ("Building DAG", "Using shell", "Group jobs", "Conda environments", "Singularity containers")


class Quiet(logging.Filter):
    def __init__(self) -> None:
        super().__init__()
        self.on_job: Callable[[str], None] | None = None
        """Set once jobs run, to hear what each does. Until then Snakemake may be answering another request."""
        self.held: list[logging.LogRecord] = []
        """Errors of jobs, for the case that none of them has left a message of its own."""

    def filter(self, record: logging.LogRecord) -> bool:
        event, text = getattr(record, "event", None), str(record.msg)
        if self.on_job is None:
            return event not in _OF_JOBS and not text.startswith(_OPENING)
        if event == "job_info":
            self.on_job(getattr(record, "rule_msg", None) or getattr(record, "rule_name", ""))
        if record.levelno >= logging.ERROR:
            self.held.append(record)
        # A job's number is what it takes to look it up on the cluster.
        return record.levelno == logging.WARNING or "SLURM jobid" in text
