"""One job, which calls one stage: `python -m bakeoff.pipeline LOG STAGE [NAME=VALUE ...] [--made-from ...]`.

Snakemake starts each job in the study's folder.
"""

import argparse
import gc
import json
import os
import signal
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

from bakeoff.core.errors import BakeoffError, explain_os_error
from bakeoff.core.loop import LEFT_BEHIND
from bakeoff.core.secrets import scrub, scrub_output
from bakeoff.episodes.progress import FLIGHTS
from bakeoff.pipeline.client import RUNNING

STARTED = "BAKEOFF_STARTED"
"""Names the file with the config and the fingerprints that the pipeline started with."""


def run(job: argparse.Namespace) -> None:
    from bakeoff.pipeline import stages
    from bakeoff.provenance.fingerprints import StudyFingerprints, write_stamp
    from bakeoff.study.folder import load_study

    # Again, because importing polars installs a handler that swallows Ctrl-C.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    started = json.loads(Path(os.environ[STARTED]).read_bytes())
    study = load_study(Path(), document=started["config"])
    given: dict[str, Any] = dict(argument.split("=", 1) for argument in job.arguments)
    if "out" in given:
        given["out"] = Path(given["out"])
    expected = started["fingerprints"][job.made_from] if job.made_from else None
    checked = expected and job.stage in stages.READ_USERS_FILES
    if checked and StudyFingerprints(study).of(job.made_from) != started["study"][job.made_from]:
        raise BakeoffError(
            "a file of the study changed while the pipeline was running; run it again. "
            "If this comes back, see that the task gives the same questions each time."
        )
    further_inputs = getattr(stages, job.stage)(study, **given) or []
    if expected:
        write_stamp(study, job.log, (job.made_from, expected), [*job.input, *further_inputs], job.output)


def _leave(number: int, _: object) -> None:
    """Slurm warns with SIGTERM before it kills. Leaving by an exception lets calls in flight reach the journal."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.exit(128 + number)


def end_with(client: int) -> None:
    """`client` is a descriptor that closes with the process that waits for this job."""

    def watch() -> None:
        with suppress(OSError):
            os.read(client, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()


def _end_children() -> None:
    """A program that an abandoned episode waits for would outlast the job. Servers have sessions of their own."""
    import psutil

    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error, OSError):
            if os.getsid(child.pid) == os.getsid(0):
                child.kill()


def main(arguments: list[str]) -> int:
    """A failure goes to the log alone. The pipeline prints each distinct one once, as its last words."""
    parser = argparse.ArgumentParser()
    parser.add_argument("log", type=Path)
    parser.add_argument("stage")
    parser.add_argument("arguments", nargs="*")
    parser.add_argument("--made-from", help="the name of the stage's fingerprint")
    for files in ("--input", "--output"):
        parser.add_argument(files, nargs="*", type=Path, default=[])
    job = parser.parse_args(arguments)
    # Imports make many objects and no garbage; collecting meanwhile costs a fifth of a short job.
    gc.disable()
    scrub_output()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, _leave)
    try:
        job.log.write_text("")
        with FLIGHTS.kept_in(Path(f"{job.log}{RUNNING}")):
            run(job)
        return 0
    except BakeoffError as error:
        message = str(error)
    except Exception as error:
        message = explain_os_error(error) or f"this is a bug in bakeoff; please report it.\n{traceback.format_exc()}"
    finally:
        # Or a file that a user's code has left open would never be flushed.
        gc.unfreeze()
        if LEFT_BEHIND.is_set():
            _end_children()
    try:
        job.log.write_text(f"{scrub(message)}\n", encoding="utf-8", errors="replace")
    except OSError:
        print(f"bakeoff: {message}", file=sys.stderr)
    return 1
