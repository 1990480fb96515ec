"""How a rule calls a stage: `python -m bakeoff.pipeline LOG STAGE [NAME=VALUE ...]`."""

import gc
import json
import os
import signal
import sys
import traceback
from pathlib import Path
from typing import Any

from bakeoff.core.errors import BakeoffError


def main(log: Path, stage: str, arguments: list[str]) -> int:
    """Snakemake starts each job in the study's folder. A failure goes to the log alone.

    The pipeline prints each distinct one once, as its last words.
    """
    # Imports make many objects and no garbage; collecting meanwhile costs a fifth of a short job.
    gc.disable()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Slurm warns with SIGTERM before it kills. Leaving by an exception lets calls in flight reach the journal.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    from bakeoff.pipeline import stages
    from bakeoff.study.folder import load_study

    # Again, because importing polars installs a handler that swallows Ctrl-C.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    given: dict[str, Any] = dict(argument.split("=", 1) for argument in arguments)
    if "out" in given:
        given["out"] = Path(given["out"])
    log.write_text("")
    try:
        getattr(stages, stage)(load_study(Path(), document=json.loads(os.environ["BAKEOFF_CONFIG"])), **given)
    except BakeoffError as error:
        log.write_text(f"{error}\n", encoding="utf-8")
        return 1
    except Exception:
        log.write_text(f"this is a bug in bakeoff; please report it.\n{traceback.format_exc()}", encoding="utf-8")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:]))
