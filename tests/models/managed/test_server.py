import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

from bakeoff.core.errors import BakeoffError
from bakeoff.gateway.managed.keeper import Identity, Record, State
from bakeoff.gateway.managed.server import ensure_server, stop_server

HOLDER = """
import pathlib, sys
from bakeoff.gateway.managed.server import ensure_server
print(ensure_server(pathlib.Path(sys.argv[1]), 2), flush=True)
sys.stdin.read()
"""
WITH_RUNNER = """
import http.server, os, subprocess
subprocess.Popen(["sleep", "60"])
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
http.server.HTTPServer(("127.0.0.1", int(os.environ["OLLAMA_HOST"].split(":")[1])), Handler).serve_forever()
"""


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.setenv("OLLAMA_MODELS", str(tmp_path / "models"))
    for name in ("BAKEOFF_OWNER", "SLURM_JOB_ID"):
        monkeypatch.delenv(name, raising=False)
    yield tmp_path
    stop_server(tmp_path)


@pytest.fixture
def spawn(study):
    """Start a process that lives until its input is closed; by default, one that holds the server."""
    started = []

    def start(code=HOLDER, **environment):
        process = subprocess.Popen(
            [sys.executable, "-c", code, study],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env={**os.environ, **environment},
            start_new_session=True,
        )
        started.append(process)
        return process

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def stand_in(study, monkeypatch):
    def put_on_path(code):
        program = study / "ollama"
        program.write_text(f"#!{sys.executable}\n{code}")
        program.chmod(0o755)
        monkeypatch.setenv("PATH", f"{study}{os.pathsep}{os.environ['PATH']}")

    return put_on_path


def family(study):
    keeper = psutil.Process(State.of(study).read().keeper.pid)
    return [keeper, *keeper.children(recursive=True)]


def running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def gone(processes):
    deadline = time.monotonic() + 15
    while any(map(running, processes)) and time.monotonic() < deadline:
        time.sleep(0.05)
    return not any(map(running, processes))


def answers(url):
    return httpx.get(f"{url}/api/version", trust_env=False).status_code == 200


def test_concurrent_processes_and_threads_share_one_server(real_ollama, study, spawn):
    holders = [spawn() for _ in range(8)]
    with ThreadPoolExecutor(4) as threads:
        urls = set(threads.map(lambda _: ensure_server(study, 2), range(4)))
    urls |= {holder.stdout.readline().strip() for holder in holders}

    assert len(urls) == 1
    assert answers(urls.pop())
    (log,) = (study / "results/logs").glob("ollama-*.log")
    assert log.read_text().count("Listening on") == 1


def test_it_listens_on_loopback_whatever_the_environment_says(real_ollama, study, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", "0.0.0.0:1")
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:1")
    url = ensure_server(study, 3)

    server = psutil.Process(State.of(study).read().server.pid)
    listening = [c.laddr for c in server.net_connections() if c.status == psutil.CONN_LISTEN]
    assert [f"http://{ip}:{port}" for ip, port in listening] == [url]
    assert listening[0].ip == "127.0.0.1"
    assert server.environ()["OLLAMA_NUM_PARALLEL"] == "3"


def test_it_ends_with_its_last_holder_even_one_that_is_killed(real_ollama, study, spawn):
    first = spawn()
    url = first.stdout.readline().strip()
    second = spawn()
    second.stdout.readline()
    processes = family(study)

    first.communicate(timeout=10)  # would hang if the server had inherited the pipes
    time.sleep(0.6)
    assert answers(url)

    os.killpg(second.pid, signal.SIGKILL)  # and not waited for, so it stays a zombie
    assert gone(processes)


def test_a_crashed_server_comes_back_at_the_same_url(real_ollama, study):
    url = ensure_server(study, 1)
    server = psutil.Process(State.of(study).read().server.pid)
    server.kill()
    assert gone([server])

    assert ensure_server(study, 1) == url
    assert answers(url)


def test_the_owner_keeps_it_between_jobs(study, spawn, stand_in):
    stand_in(WITH_RUNNER)
    owner = spawn("input()")
    url, _ = spawn(BAKEOFF_OWNER=str(owner.pid)).communicate(timeout=30)
    time.sleep(0.6)
    assert answers(url.strip())

    processes = family(study)
    owner.kill()
    assert gone(processes)


def test_a_slurm_job_has_its_own_server_which_ends_with_it(study, spawn, stand_in, monkeypatch):
    stand_in(WITH_RUNNER)
    outside = ensure_server(study, 1)
    job = spawn(BAKEOFF_OWNER=str(spawn("input()").pid), SLURM_JOB_ID="77")
    assert job.stdout.readline().strip() != outside
    with monkeypatch.context() as inside:
        inside.setenv("SLURM_JOB_ID", "77")
        processes = family(study)

    job.communicate(timeout=10)
    assert gone(processes)
    assert answers(outside)
    assert list(study.glob("results/logs/ollama-*-77.log"))


@pytest.mark.parametrize("killed", [0, 1, 2], ids=["nothing", "keeper", "keeper and server"])
def test_stopping_leaves_no_runner_whatever_was_killed_before(study, stand_in, killed):
    stand_in(WITH_RUNNER)
    ensure_server(study, 1)
    processes = family(study)
    assert len(processes) == 3
    for process in processes[:killed]:
        process.kill()

    stop_server(study)
    assert not any(map(running, processes))


def test_the_runner_of_a_crashed_server_is_ended(study, stand_in):
    stand_in(WITH_RUNNER)
    ensure_server(study, 1)
    processes = family(study)
    processes[1].kill()
    assert gone(processes)


def test_a_process_that_reuses_a_recorded_pid_is_left_alone(study, spawn):
    bystander = spawn("input()")
    earlier = Identity(bystander.pid, Identity.of(bystander.pid).started - 100)
    state = State.of(study)
    state.prepare()
    state.write(Record(1, earlier, earlier))

    stop_server(study)
    assert bystander.poll() is None


def test_stopping_where_nothing_runs_creates_nothing(study):
    stop_server(study)
    assert not State.of(study).folder.exists()


def test_a_failed_start_quotes_the_log(study, stand_in):
    stand_in("raise SystemExit('Error: no usable driver')")
    with pytest.raises(BakeoffError, match=r"(?s)did not start.*results/logs/ollama-.*no usable driver"):
        ensure_server(study, 1)


def test_a_state_folder_that_others_can_write_to_is_refused(tmp_path):
    (tmp_path / "open").mkdir()
    (tmp_path / "open").chmod(0o777)
    with pytest.raises(BakeoffError, match="not a private folder"):
        State(tmp_path / "open/study").prepare()
