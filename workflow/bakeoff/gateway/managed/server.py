"""The one Ollama of a study on this machine: started on demand, and alive while somebody holds a lease."""

import os
import socket
import subprocess
import sys
import time
from contextlib import closing, suppress
from dataclasses import replace
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import psutil

from bakeoff.core.bundle import PACKAGE
from bakeoff.core.errors import BakeoffError
from bakeoff.gateway.managed.install import find_ollama, model_store
from bakeoff.gateway.managed.keeper import Identity, Record, State, end, end_group

START_SECONDS = 120
PORT_ATTEMPTS = 3


def ensure_server(study: Path, slots: int, pinned: bool = False) -> str:
    """The URL of the study's server, which then lives as long as this process or the BAKEOFF_OWNER does.

    A server that is running already keeps the program and the slots that it started with.
    """
    state = State.of(study)
    try:
        state.prepare()
        with state.lock():
            for holder in _holders():
                state.lease(holder)
            record = state.read()
            if record and record.ready and record.alive():
                return record.url
            _stop(state)
            # After a crash, the same port keeps good the URL that other jobs have.
            return _start(state, _log_path(study), slots, record.port if record else 0, pinned).url
    except OSError as error:
        raise BakeoffError(
            f"could not start Ollama: {error}. Mend that, or set model.url to a running server."
        ) from error


def expect(study: Path, slots: int, models: int, pinned: bool) -> None:
    """Have the next server of the study take this many requests at once for a model, and keep this many loaded."""
    state = State.of(study)
    state.prepare()
    state.expect(slots, models, pinned)


def stop_server(study: Path) -> None:
    """Stop the study's server, whoever holds a lease, and wait until its processes are gone."""
    state = State.of(study)
    if state.read():
        state.prepare()
        with state.lock():
            _stop(state)


def _holders() -> list[Identity]:
    holders = [Identity.of(os.getpid())]
    with suppress(KeyError, ValueError, psutil.Error):
        owner = psutil.Process(int(os.environ["BAKEOFF_OWNER"]))
        job = os.environ.get("SLURM_JOB_ID")
        # An owner outside the job outlives it, and on another node its pid means some other process.
        if job is None or owner.environ().get("SLURM_JOB_ID") == job:
            holders.append(Identity.of(owner.pid))
    return holders


def _stop(state: State) -> None:
    if record := state.read():
        end_group(record.server, str(state.folder))
        end(lambda: [record.keeper])
        state.forget()


def _start(state: State, log: Path, slots: int, port: int, pinned: bool) -> Record:
    most_slots, models, pinned_for_another = state.expected()
    program = find_ollama(pinned or pinned_for_another)
    log.parent.mkdir(parents=True, exist_ok=True)
    for _ in range(PORT_ATTEMPTS):
        port = _free_port(port)
        with log.open("ab") as output:
            offset = output.tell()
            subprocess.run(
                [sys.executable, "-m", "bakeoff.gateway.managed.keeper", state.folder, program, str(port)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=output,
                cwd=PACKAGE.parent,
                env=_environment(port, max(slots, most_slots), models),
                start_new_session=True,
            )
        if (record := state.read()) and _comes_up(record):
            state.write(replace(record, ready=True))
            return record
        _stop(state)
        said = log.read_bytes()[offset:].decode(errors="replace").strip()
        # Another program can take the port between our choosing it and Ollama's binding it.
        if "address already in use" not in said:
            break
    ending = "\n".join(f"  {line[:300]}" for line in said.splitlines()[-8:]) or "  (nothing)"
    raise BakeoffError(
        f"`{program} serve` did not start. The end of {log}:\n{ending}\n"
        "Mend that, or set model.url to a running server."
    )


def _environment(port: int, slots: int, models: int) -> dict[str, str]:
    # Proxy variables stay, since a pull may need them; Ollama never applies them to loopback.
    return {
        # Ollama keeps three loaded by itself. With more, the roles of one episode would unload each other.
        **({"OLLAMA_MAX_LOADED_MODELS": str(models)} if models > 3 else {}),
        **os.environ,
        "OLLAMA_HOST": f"127.0.0.1:{port}",
        "OLLAMA_MODELS": str(model_store()),
        "OLLAMA_NUM_PARALLEL": str(slots),
        "OLLAMA_KEEP_ALIVE": "-1",
        "OLLAMA_NO_CLOUD": "1",
        # Pruning at start would delete what another server is just pulling or importing into the same store.
        "OLLAMA_NOPRUNE": "1",
    }


def _free_port(preferred: int) -> int:
    try:
        with socket.create_server(("127.0.0.1", preferred)) as probe:
            return int(probe.getsockname()[1])
    except OSError:
        if not preferred:
            raise
        return _free_port(0)


def _comes_up(record: Record) -> bool:
    deadline = time.monotonic() + START_SECONDS
    while record.alive() and time.monotonic() < deadline:
        connection = HTTPConnection("127.0.0.1", record.port, timeout=2)
        with suppress(OSError, HTTPException), closing(connection):
            connection.request("GET", "/api/version")
            if connection.getresponse().status == 200:
                return record.alive()
        time.sleep(0.03)
    return False


def _log_path(study: Path) -> Path:
    parts = ["ollama", socket.gethostname(), os.environ.get("SLURM_JOB_ID")]
    return study / "results/logs" / f"{'-'.join(filter(None, parts))}.log"
