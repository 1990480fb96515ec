"""The terminal during a run: one live line of progress, or into a pipe, a few plain ones.

Snakemake's account of its jobs is kept off the terminal. Its log file still has all of it.
"""

import logging
import sys
import threading
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from bakeoff.core.errors import BakeoffError
from bakeoff.episodes.progress import Progress, Tally

# Between plain lines. The pause doubles, so that a short run has few and a long one still shows life.
_FIRST_PAUSE, _LONGEST_PAUSE = 10.0, 600.0


class Display:
    def __init__(self, tally: Tally, spent: Callable[[], str], live: bool) -> None:
        """`spent` says what the whole study has spent so far."""
        self.stage = ""
        """What the latest job does."""
        self._tally, self._spent, self._console = tally, spent, Console(stderr=True)
        self._live = live and self._console.is_interactive
        self._began: float | None = None
        self._finished: tuple[Progress, str] | None = None
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        if not self._stopped.is_set():
            self._stopped.set()
            self._thread.join()
            if progress := self._tally.read():
                print(f"bakeoff: {self._line(progress)}", file=sys.stderr, flush=True)

    def _line(self, progress: Progress) -> str:
        self._began = self._began or time.monotonic() - 0.25
        line = progress.describe(time.monotonic() - self._began)
        if progress.done == progress.total:
            # The pace stays what it was when the last episode ended.
            self._finished = self._finished if self._finished and self._finished[0] == progress else (progress, line)
            line = self._finished[1]
        # What keeps the spending from being read also stops a job, which then says so.
        with suppress(BakeoffError, OSError):
            line += f"; {self._spent()}"
        return line

    def _watch(self) -> None:
        spinner, pause, due = Spinner("dots"), _FIRST_PAUSE, time.monotonic() + _FIRST_PAUSE
        live = Live(spinner, console=self._console, transient=True, auto_refresh=False)
        with live if self._live else nullcontext():
            while not self._stopped.wait(0.25):
                progress = self._tally.read()
                is_new = progress and (self._finished is None or self._finished[0] != progress)
                line = self._line(progress) if progress and is_new else ""
                if self._live:
                    spinner.update(text=Text(line or self.stage, no_wrap=True, overflow="ellipsis"))
                    live.refresh()
                elif progress and progress.done < progress.total and time.monotonic() >= due:
                    print(f"bakeoff: {line}", file=sys.stderr, flush=True)
                    pause = min(2 * pause, _LONGEST_PAUSE)
                    due = time.monotonic() + pause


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
