"""What a run prints, and how its jobs are started."""

import os
import pty
import re
import subprocess
from contextlib import suppress

import psutil
import pytest

from study_folder import BIN, ROOT

pytestmark = pytest.mark.full

DESIGN = """\
import os

import numpy as np

LOG = open("seen", "a")


def build(model, tools, prompts):
    from bakeoff.designs.direct import build

    print(os.getpid(), os.getppid(), np.random.random(), file=LOG)
    return build(model, tools, prompts)
"""


def test_into_a_pipe_it_prints_a_few_plain_lines_and_the_log_has_the_jobs(study):
    output = study.set(shards=3).snakemake("results/episodes.parquet")
    assert len(output.splitlines()) < 8
    assert "bakeoff: 6/6 episodes" in output
    assert "\x1b" not in output and "Running react" not in output
    assert next(study.folder.glob(".snakemake/log/*")).read_text().count("Running react") == 3
    assert "Running react" in study.snakemake("results/episodes.parquet", "-p", "--forcerun", "run_design")


def test_the_size_of_a_study_is_told_before_any_shard_takes_the_only_core(study):
    study.set(shards=3).snakemake("--cores", "1")
    log = next(study.folder.glob(".snakemake/log/*")).read_text()
    assert log.index("Checking the protocol") < log.index("Running react")


def test_on_a_terminal_progress_is_one_line_that_is_drawn_again(study, model):
    model.delay = 0.1
    ours, theirs = pty.openpty()
    command = [BIN / "snakemake", "results/episodes.parquet", "--cores", "2", "--directory", study.folder]
    shown = b""
    with subprocess.Popen(command, cwd=ROOT, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"}) as run:
        os.close(theirs)
        with os.fdopen(ours, "rb", buffering=0) as screen, suppress(OSError):
            while piece := screen.read(4096):
                shown += piece
    assert run.returncode == 0
    assert len(re.findall(rb"[0-5]/6 episodes", shown)) > 1
    assert shown.count(b"\n") < 8


def test_an_error_is_one_message(study):
    refused = study.set(designs=["recat"]).snakemake(succeeds=False)
    assert refused.strip().endswith('bakeoff: config.yaml: unknown design "recat"; did you mean "react"?')
    failed = study.write("d.py", "def build(*given):\n    1 / 0\n").set(designs=["d.py"], shards=2)
    failed = failed.snakemake("results/episodes.parquet", succeeds=False)
    assert failed.count("d.py, line 2: ZeroDivisionError") == 1
    assert not re.search(r"WorkflowError|RuleException|Snakefile|\.smk|Error in rule", refused + failed)


def test_a_job_that_is_killed_is_named(study):
    study.write("d.py", "import os\ndef build(*given):\n    os.kill(os.getpid(), 9)\n").set(designs=["d.py"])
    output = study.snakemake("results/episodes.parquet", succeeds=False)
    assert "run_design/base/d/0-of-1 ended without a message" in output


DYING = """\
import os, subprocess, time
from concurrent.futures import ThreadPoolExecutor
from langchain_core.runnables import RunnableLambda

def build(model, tools, prompts):
    return RunnableLambda(lambda state: {} if "Fatal" in state["messages"][0].text else "1")
"""


def with_a_fatal_question(study, deed):
    study.write("q.csv", "id,question,answer\nq1,Harmless?,1\nq2,Fatal?,1\n").write("d.py", DYING.format(deed))
    return study.own_task("qa", questions={"path": "q.csv"}, designs=["d.py"])


@pytest.mark.parametrize(
    ("deed", "cause", "forked"),
    # The signal may go to another thread, and this one must not end its episode meanwhile.
    [("os.kill(os.getpid(), 11) or time.sleep(60)", "killed by SIGSEGV", True), ("os._exit(0)", "exit code 0", False)],
)
def test_a_job_that_dies_names_the_cause_and_the_questions_in_flight(study, tmp_path, deed, cause, forked):
    if not forked:
        # Too long a path for the fork server's socket.
        (long := tmp_path / ("x" * 120)).mkdir()
        study.env["TMPDIR"] = str(long)
    output = with_a_fatal_question(study, deed).snakemake("results/episodes.parquet", succeeds=False)
    assert re.search(f'run_design/base/d/0-of-1 .*{cause}.* Questions in flight: ("q1", )?"q2";', output)


def test_a_job_ends_though_a_thread_hangs_and_only_a_timeout_is_run_again_under_a_higher_limit(study):
    hang = "ThreadPoolExecutor().submit(subprocess.run, ['sleep', '9999']).result()"
    with_a_fatal_question(study, hang).set(episode_timeout=1, shards=2).snakemake("results/episodes.parquet")
    assert study.table("episodes")["status"].to_list() == ["answered", "timeout"]
    assert study.set(episode_timeout=2).would_run()["run_design"] == 1


def test_forked_jobs_share_nothing_and_leave_nothing(study):
    study.write("d.py", DESIGN).set(designs=["d.py"], shards=3).snakemake("results/episodes.parquet")
    jobs, servers, draws = zip(*map(str.split, (study.folder / "seen").read_text().splitlines()), strict=True)
    assert (len(set(jobs)), len(set(servers)), len(set(draws))) == (3, 1, 3)
    assert not psutil.pid_exists(int(servers[0]))
