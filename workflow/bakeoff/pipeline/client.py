"""What a rule starts. It has the fork server run the job, and without one it becomes the job itself.

It is run by its path, and without site-packages, so that it starts in a few milliseconds. Its error stream
comes as descriptor 3.
"""

import marshal
import os
import signal
import socket
import sys

ADDRESS = "BAKEOFF_FORK_SERVER"


def main() -> int:
    server = socket.socket(socket.AF_UNIX)
    try:
        server.connect(os.environ[ADDRESS])
        socket.send_fds(server, [b"."], [0, 1, 2])
        server.sendall(marshal.dumps([sys.argv[1:], os.getcwd(), dict(os.environ)]))  # noqa: PTH109
        replies = server.makefile("rb")
        job = int(replies.readline())
    except (KeyError, OSError, ValueError):
        # -P keeps the study folder off the import path, where a user's file could shadow a library.
        os.execv(sys.executable, [sys.executable, "-P", "-m", "bakeoff.pipeline", *sys.argv[1:]])
    signal.signal(signal.SIGTERM, lambda number, _: os.kill(job, number))
    # Until the job's process has ended. One that was killed has written no status.
    return int(replies.read() or 128 + signal.SIGKILL)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.dup2(3, 2)
    os.close(3)
    sys.exit(main())
