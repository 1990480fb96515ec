"""The work that the benchmarks share: ReAct on real statutes, three calls an episode, against a scripted server."""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from scripted import Say, ScriptedModel, call  # noqa: E402
from study_folder import StudyFolder  # noqa: E402

__all__ = ["ROOT", "Say", "ScriptedModel", "StudyFolder", "arguments", "call", "react_study", "timed"]


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("laws", type=lambda path: Path(path).resolve(), help="the 11 laws of studies/japanese-law")
    return parser


def react_study(folder: Path, url: str, laws: Path, **changes: Any) -> StudyFolder:
    study = StudyFolder(folder, url).set(corpus={"path": str(laws)}, questions={"generate": {"test": 40}}, shards=4)
    return study.set(**changes)


def timed(command: Sequence[object], cwd: Path, **env: str) -> tuple[float, float]:
    """Wall seconds, and the peak memory in GB of the largest process."""
    began = time.perf_counter()
    log = cwd / "benchmark.log"
    with log.open("w") as output:
        process = subprocess.Popen(list(map(str, command)), cwd=cwd, env=os.environ | env, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(log.read_text())
    return time.perf_counter() - began, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
