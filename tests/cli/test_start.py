"""init, check and ask, and the wheel that must carry all that they need."""

import os
import subprocess
import sys
import sysconfig

import pytest
import yaml

from scripted import MODEL
from study_folder import ROOT, StudyFolder


def started(study, model, *options):
    study.bakeoff("init", "new", *options)
    folder = study.folder / "new"
    config = yaml.safe_load((folder / "config.yaml").read_text())
    assert config["model"]["name"] == "qwen3.5:9b"
    new = StudyFolder(folder, None)
    new.config = config
    return new.set(model={"name": MODEL, "url": model.url})


@pytest.mark.parametrize(
    ("task", "size"),
    [("statutes", "144 episodes, with a budget of 2,304,000"), ("qa", "18 episodes, with a budget of 432,000")],
)
def test_a_new_study_checks_out_and_freezes(study, model, task, size):
    new = started(study, model, "--task", task)
    output = new.bakeoff("check")
    assert "native tool calling works" in output
    assert size in output
    assert len(model.requests) == 2
    assert "Froze" in new.bakeoff("freeze")
    assert (new.folder / "workflow/profiles/slurm/config.yaml").exists()


def test_init_never_overwrites(study):
    before = (study.folder / "config.yaml").read_text()
    assert "already has config.yaml" in study.bakeoff("init", ".", succeeds=False)
    assert [path.read_text() for path in study.folder.iterdir()] == [before]


def test_ask_prints_the_trace_and_touches_no_result(study):
    output = study.bakeoff("ask", "灯台猫法で「定年」は?", "--design", "draft_verify")
    assert output.index("[draft] search_articles") < output.index("[draft] get_article") < output.index("answered: ")
    assert "3 model calls, 2 tool calls" in output
    assert not (study.folder / "results").exists()


@pytest.mark.full
def test_the_wheel_runs_a_study_outside_the_checkout(tmp_path, model):
    """It is installed into an empty environment, which borrows the dependencies, but not bakeoff, from this one."""

    def run(*command, cwd=tmp_path):
        done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, env=os.environ | {"PYTHONPATH": ""})
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT)
    run(sys.executable, "-m", "venv", "--without-pip", "env")
    python = tmp_path / "env/bin/python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", *tmp_path.glob("*.whl"))
    next(tmp_path.glob("env/lib/*/site-packages")).joinpath("borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert str(tmp_path) in run(python, "-c", "import bakeoff; print(bakeoff.__file__)")

    run(tmp_path / "env/bin/bakeoff", "init", "my study", "--quickstart")
    folder = tmp_path / "my study"
    assert (folder / "config.yaml").read_text() == (ROOT / "config.yaml").read_text()
    (folder / "scripted.yaml").write_text(
        f"{{model: {{name: '{MODEL}', url: '{model.url}'}}, scoring: {{embeddings: false}}}}"
    )
    run(python, "-m", "snakemake", "--cores", "8", "--configfile", "scripted.yaml", cwd=folder)
    assert "draft_verify" in (folder / "results/report.html").read_text()
