"""The process that runs `ollama serve`, and ends it once no holder of a lease is alive.

A pipeline that is killed cannot clean up, so this is done from outside its session and its tree of processes.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from filelock import Timeout

from bakeoff.models.managed.processes import MARK, Identity, end_group
from bakeoff.models.managed.state import Record, State

POLL_SECONDS = 0.2


def keep(state: State, program: str, port: int) -> None:
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda received, _: signals.append(received))

    mark = str(state.folder)
    child = subprocess.Popen([program, "serve"], stdout=sys.stderr, env={**os.environ, MARK: mark}, process_group=0)
    keeper, server = Identity.of(os.getpid()), Identity.of(child.pid)
    try:
        state.write(Record(port, keeper, server))
        # The starter waits for the end of our standard output: by then the record is there, if ever.
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        while not signals and server.alive() and (record := state.read()) and record.keeper == keeper:
            if not state.leased():
                # Under the lock, nobody can take a lease on a server that is about to end.
                with suppress(Timeout), state.lock(timeout=0):
                    if not state.leased():
                        end_group(server, mark)
                        state.forget()
                        return
            time.sleep(POLL_SECONDS)
    finally:
        end_group(server, mark)
        child.poll()


if __name__ == "__main__" and os.fork() == 0:
    try:
        keep(State(Path(sys.argv[1])), sys.argv[2], int(sys.argv[3]))
    except OSError as error:
        sys.exit(str(error))
