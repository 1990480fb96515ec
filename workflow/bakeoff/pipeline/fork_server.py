"""A process that imports the libraries once, and is forked for each job on Snakemake's own machine.

Importing them takes far longer than most jobs. The server opens no study and runs no code of a user's, so a job is as
fresh as in a process of its own. Nor may it run a query: polars' threads do not survive a fork.
"""

import atexit
import gc
import importlib
import json
import marshal
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from bakeoff.pipeline.client import ADDRESS

# Snakemake sets these for each job, and the libraries read them as they are imported.
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


class ForkServer:
    """The pipeline's side. The server ends with this process, whose pipe is its standard input."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        # macOS's own libraries do not survive a fork. A path can be too long for a socket.
        with suppress(OSError), socket.socket(socket.AF_UNIX) as listener:
            if sys.platform == "linux":
                folder = tempfile.mkdtemp(prefix="bakeoff-")
                atexit.register(shutil.rmtree, folder, ignore_errors=True)
                listener.bind(address := f"{folder}/jobs")
                listener.listen(socket.SOMAXCONN)
                command = [sys.executable, "-P", "-m", __name__, str(listener.fileno())]
                self._process = subprocess.Popen(
                    command,
                    stdin=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    pass_fds=[listener.fileno()],
                    env=os.environ | _ONE_THREAD,
                    bufsize=0,
                )
                atexit.register(self._process.wait)
                atexit.register(self._process.kill)
                os.environ[ADDRESS] = address

    def expect(self, modules: Mapping[str, Sequence[str]]) -> None:
        """For each stage that is to come, in order, what to import before its first job, or while none is waiting."""
        if self._process and self._process.stdin:
            with suppress(OSError):
                self._process.stdin.write(json.dumps(modules).encode() + b"\n")


def _load(modules: Iterable[str]) -> None:
    for module in modules:
        # The job meets the same error, and has a log for it.
        with suppress(Exception):
            importlib.import_module(module)
    gc.freeze()
    # Again, because importing polars installs a handler. A job hears signals by itself.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)


def _serve(listener: socket.socket) -> tuple[socket.socket, list[int], list[str], str, dict[str, str]]:
    """Returns only in a child: with the client, its streams, and the job's arguments, folder and variables.

    A client that sends a number in place of those asks how the job with that process id has ended.
    """
    # Empty at the end of a pipeline that had nothing to do.
    needs: dict[str, list[str]] = json.loads(sys.stdin.buffer.readline() or "{}")
    expected = [module for modules in needs.values() for module in modules]
    ended: dict[int, int] = {}
    while True:
        ready, _, _ = select.select([listener.fileno(), 0], [], [], 0 if expected else None)
        if 0 in ready:
            shutil.rmtree(Path(listener.getsockname()).parent, ignore_errors=True)
            os._exit(0)
        if not ready:
            _load([expected.pop(0)])
        else:
            client, streams = listener.accept()[0], []
            with suppress(OSError, EOFError, ValueError):
                streams = socket.recv_fds(client, 1, 3)[1]
                with client.makefile("rb") as request:
                    asked = marshal.load(request)
                ended |= _reap()
                if isinstance(asked, int):
                    status = ended.pop(asked) if asked in ended else os.waitpid(asked, 0)[1]
                    client.sendall(b"%d" % os.waitstatus_to_exitcode(status))
                else:
                    arguments, folder, variables = asked
                    _load(needs.get(arguments[1], ()))
                    if (job := os.fork()) == 0:
                        return client, streams, arguments, folder, variables
                    ended.pop(job, None)
            client.close()
            for stream in streams:
                os.close(stream)


def _reap() -> Iterator[tuple[int, int]]:
    with suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            yield ended


def main(descriptor: str) -> int:
    gc.disable()
    _load([])
    with socket.socket(fileno=int(descriptor)) as listener:
        from bakeoff.pipeline import job, stages
        from bakeoff.study.designs import BUILT_IN
        from bakeoff.study.plugins import LOADED
        from bakeoff.study.sources import package_files

        _load([])
        # Fills the cache of what bakeoff's own files import.
        package_files(stages.__name__, *(f"bakeoff.designs.{name}" for name in BUILT_IN))
        connection, streams, arguments, folder, variables = _serve(listener)

    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if random := sys.modules.get("numpy.random"):
        random.seed()
    client, status = connection.detach(), 1
    try:
        os.write(client, b"%d\n" % os.getpid())
    except OSError:
        os._exit(status)
    job.end_with(client)

    @atexit.register
    def report() -> None:
        """After the exit handlers that the job registers."""
        with suppress(OSError):
            sys.stdout.flush()
            os.write(client, b"%d" % status)
        # Taking the interpreter apart is slow, and only a user's code may have left a file for it to close.
        if not LOADED:
            os._exit(status)

    status = job.main(arguments)
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
