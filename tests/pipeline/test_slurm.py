"""On the one-node cluster that `.ci/slurm start` provides, and never on anybody's real one."""

import shutil
import subprocess
import sys
import threading
import time

import pytest

from played import plan, play, rates_table
from real import unavailable
from scripted import ScriptedModel, diligent
from study_folder import ROOT, StudyFolder

PROFILE = [
    *("--profile", ROOT / "workflow/profiles/slurm"),
    *("--slurm-status-command", "squeue", "--slurm-init-seconds-before-status-checks", "1"),
    *("--seconds-between-status-checks", "1"),
]


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=60).stdout


@pytest.fixture(autouse=True)
def cluster():
    if not shutil.which("scontrol") or "= bakeoff\n" not in slurm("scontrol", "show", "config"):
        unavailable("no test cluster: run `sudo .ci/slurm start`")


def test_a_cancelled_job_resumes_and_gives_the_tables_of_a_local_run(study, model, tmp_path):
    settings = {"shards": 2, "model": {"slots": 1}}
    with ScriptedModel() as other:
        local = StudyFolder(tmp_path / "local", other.url).set(**settings).run()
    stalled, cancelled = threading.Event(), threading.Event()

    def stalls_once(request):
        if len(model.requests) == 8:
            stalled.set()
            cancelled.wait(120)
        return diligent(request)

    model.script = stalls_once
    process = study.set(**settings).start(*PROFILE)
    while not stalled.wait(0.1):
        assert process.poll() is None, process.communicate()[0]
    queue = [line.split(maxsplit=1) for line in slurm("squeue", "--noheader", "--format=%i %Z").splitlines()]
    jobs = [job for job, folder in queue if folder == str(study.folder)]
    assert jobs
    slurm("scancel", *jobs)
    while slurm("squeue", "--noheader", f"--jobs={','.join(jobs)}"):
        time.sleep(0.2)
    cancelled.set()
    process.communicate(timeout=300)
    assert process.returncode != 0

    assert "SLURM jobid" in study.snakemake(*PROFILE)
    assert study.timeless() == local.timeless()
    assert (study.folder / "results/report.html").exists()
    # The one call in flight is repeated, unless the job got its reply before Slurm killed it.
    assert len(model.requests) - len(other.requests) in (0, 1)


def test_waves_give_the_tables_of_a_local_run(study, model, tmp_path):
    table = rates_table(40, good=lambda _: True, dear=lambda _: True, poor=lambda _: False)
    local = StudyFolder(tmp_path / "local", model.url)
    for one in (local, study):
        plan(play(one, model, table, {"dear": 30}), stopping="waves", margin=0.2)
        # `good` is an agent as shipped, which asks what the built-in design would.
        shutil.copytree(ROOT / "examples/command", one.folder / "command")
        one.edit("command/agent.py", "sys.stdin.read()", '"good is asked " + sys.stdin.read()')
        one.set(designs=[{"name": "good", "command": [sys.executable, "command/agent.py"]}, *one.config["designs"][1:]])
    local.snakemake("results/stopping.parquet")
    assert "SLURM jobid" in study.snakemake("results/stopping.parquet", *PROFILE)
    assert sorted(study.table("stopping")["look"]) == [1, 2, 2]
    assert study.timeless() == local.timeless()
    assert all(study.table(name).equals(local.table(name)) for name in ("stopping", "looks", "recommendation"))
