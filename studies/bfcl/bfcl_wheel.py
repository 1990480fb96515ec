"""BFCL's data and classes, read straight from its makers' wheel. The wheel is neither installed nor unpacked."""

import hashlib
import importlib
import importlib.util
import json
import subprocess
import sys
import tempfile
import zipfile
from functools import cache
from pathlib import Path
from typing import Any

import bakeoff

VERSION = "2026.3.23"
SHA256 = "3bb6dfa5f0c68ad403c9ec50b00db2bb3b4cc9b38ab1ff33f48fe30d853d3a0a"
WHEEL = f"bfcl_eval-{VERSION}-py3-none-any.whl"

# A class's module and its function docs share this name.
FILES = {
    "GorillaFileSystem": "gorilla_file_system",
    "MathAPI": "math_api",
    "MessageAPI": "message_api",
    "TicketAPI": "ticket_api",
    "TradingBot": "trading_bot",
    "TravelAPI": "travel_booking",
    "TwitterAPI": "posting_api",
    "VehicleControlAPI": "vehicle_control",
}


def fetch(folder: Path) -> Path:
    """The wheel in this folder, downloaded first if it is not there."""
    wheel = folder / WHEEL
    if wheel.exists():
        return _verified(wheel, f"Delete {wheel}, and it is downloaded again.")
    # Through pip, so that the user's own index, proxy and certificates apply.
    pip = ["pip", "download", "--no-deps", "--only-binary=:all:", f"bfcl-eval=={VERSION}"]
    by_hand = f"Run `{' '.join(pip)}` where it works, and put {WHEEL} in {folder}."
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Jobs that start at once each download their own copy, and the rename shows no half-written one.
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            command = [sys.executable, "-m", *pip, "--no-input", "--disable-pip-version-check", "--dest", scratch]
            done = subprocess.run(command, capture_output=True, text=True, errors="replace")
            if done.returncode:
                raise OSError(done.stderr.strip().rpartition("\n")[2])
            return _verified(Path(scratch, WHEEL), f"Check pip's index. {by_hand}").replace(wheel)
    except OSError as error:
        raise bakeoff.BakeoffError(f"cannot download BFCL ({error}). {by_hand}") from None


def _verified(wheel: Path, advice: str) -> Path:
    if (found := hashlib.sha256(wheel.read_bytes()).hexdigest()) != SHA256:
        raise bakeoff.BakeoffError(f"{WHEEL} has the SHA-256 {found}, but should have {SHA256}. {advice}")
    return wheel


@cache
def _wheel() -> Path:
    if importlib.util.find_spec("mpmath") is None:
        raise bakeoff.BakeoffError("BFCL's classes need mpmath; install it with `pip install mpmath`")
    wheel = fetch(Path(__file__).resolve().parent / "data")
    # First, so that an installed bfcl-eval of another version does not stand in for it.
    sys.path.insert(0, str(wheel))
    return wheel


@cache
def read(name: str) -> list[dict[str, Any]]:
    """One of the wheel's data files, which are JSON Lines. The rows are shared: copy one before changing it."""
    with zipfile.ZipFile(_wheel()) as archive:
        return [json.loads(line) for line in archive.read(f"bfcl_eval/data/{name}.json").splitlines()]


def function_docs(class_name: str) -> list[dict[str, Any]]:
    return read(f"multi_turn_func_doc/{FILES[class_name]}")


def new_instance(class_name: str) -> Any:
    _wheel()
    module = importlib.import_module(f"bfcl_eval.eval_checker.multi_turn_eval.func_source_code.{FILES[class_name]}")
    return getattr(module, class_name)()
