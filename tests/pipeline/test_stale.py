"""Whatever is edited, killed, lost or copied, the tables are those of a run from nothing."""

import os
import random
import shutil
import signal
import subprocess
import sys

import polars as pl
import pytest

import bakeoff
from scripted import Say, call, text_of
from study_folder import ROOT

pytestmark = pytest.mark.full

FIXED = {
    "q.csv": "id,split,question,answer\nd,dev,Dev?,x\nt,test,Test?,x\n",
    "tools.py": (
        "import importlib, os\nimport polars as pl\n\n"
        "def look():\n"
        "    computed = importlib.import_module('word' + 'ing').WORD\n"
        "    compiled = pl.read_csv('table.csv').item()\n"
        "    return [open('fact' + '.txt').read(), computed, compiled, sorted(os.listdir('notes'))]\n"
    ),
    "mine.py": "from firm_agents import build\n",
}
AGENT = (
    "from langchain.agents import create_agent\n\n"
    "def build(model, tools, prompts):\n"
    "    return create_agent(model, tools, system_prompt=prompts['system'] + ' {}')\n"
)
SCORER = "def score(answer):\n    return {{'correct': True, 'code': '{}', 'data': open('rule' + '.txt').read()}}\n"
# Each of these shows in a table: the model repeats its prompt and the tool's result.
EDITABLE = {
    "system.md": "{}",
    "fact.txt": "{}",
    "wording.py": "WORD = '{}'\n",
    "table.csv": "value\n{}\n",
    "site-packages/firm_agents/__init__.py": AGENT,
    "scorer.py": SCORER,
    "rule.txt": "{}",
}
TABLES = ["episodes", "tool_calls", "replay", "scores", "outcomes", "summary"]


def echo(request):
    messages = request["messages"]
    return call("look") if len(messages) == 2 else Say(f"{text_of(messages[0])} {text_of(messages[-1])}")


@pytest.fixture
def study(study, model):
    model.script = echo
    for name, text in {**FIXED, "notes/a": "", **{name: form.format("one") for name, form in EDITABLE.items()}}.items():
        study.write(name, text)
    study.env["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), "site-packages"]))
    own = {
        "tools": ["tools.py:look"],
        "scorer": "scorer.py",
        "designs": ["mine.py"],
        "prompts": {"system": "system.md"},
    }
    return study.own_task("qa", name="stale", questions={"path": "q.csv"}, repeats={"dev": 1}, **own)


def edit(study, name, word):
    study.write(name, EDITABLE[name].format(word))


def tables(results, split):
    found = {name: pl.read_parquet(results / f"{name}.parquet").filter(split=split) for name in TABLES}
    return {name: table.drop("^(seconds.*|date|timed_in)$").to_dicts() for name, table in found.items()}


def from_nothing(study, folder):
    """In a process of its own, which has imported none of the study's modules."""
    shutil.copytree(study.folder, folder, ignore=shutil.ignore_patterns("results", "journal", ".snakemake", "__pyc*"))
    code = (
        "import pathlib, sys, yaml, study_folder as s; f = pathlib.Path.cwd(); c = yaml.safe_load(open('config.yaml'));"
        "n = s.StudyFolder(f, None); n.config = c; n.set().run('analyse_scores')"
    )
    path = os.pathsep.join([study.env["PYTHONPATH"], str(ROOT / "tests")])
    subprocess.run([sys.executable, "-c", code], cwd=folder, env=os.environ | {"PYTHONPATH": path}, check=True)
    return folder / "results"


def kill_a_run(study, target, jobs):
    """With SIGKILL, as soon as that many jobs have finished."""
    process = study.start(target)
    for line in process.stdout:
        jobs -= line.startswith("Finished job")
        if jobs <= 0:
            os.killpg(process.pid, signal.SIGKILL)
            break
    process.communicate()
    study.unlock()


def copy(study, to):
    """As `cp -r` does, with new times in no useful order."""
    shutil.copytree(study.folder, to, copy_function=shutil.copyfile, ignore=shutil.ignore_patterns(".snakemake"))
    for path in to.rglob("*"):
        os.utime(path, (1_700_000_000, 1_700_000_000)) if path.suffix != ".py" else None
    study.folder = to


@pytest.mark.parametrize("seed", [int(seed) for seed in os.environ.get("BAKEOFF_TEST_SEEDS", "0").split()])
def test_after_random_edits_reverts_kills_and_copies_the_tables_are_those_of_a_run_from_nothing(study, tmp_path, seed):
    draw, targets = random.Random(seed), {"test": "results/summary.parquet", "dev": "results/dev/summary.parquet"}
    words = dict.fromkeys(EDITABLE, "one")
    study.snakemake(*targets.values())
    for step in range(2):
        for number in range(draw.randint(2, 3)):
            name = draw.choice(list(EDITABLE)[step % 2 :: 2] + [name for name in words if words[name] == "two"])
            words[name] = "two" if words[name] == "one" else "one"
            edit(study, name, words[name])
            match draw.choice(["kill", "copy", "lose", "nothing"]):
                case "kill":
                    kill_a_run(study, draw.choice(list(targets.values())), draw.randint(1, 5))
                case "copy":
                    copy(study, tmp_path / f"copy-{step}-{number}")
                case "lose":
                    shutil.rmtree(study.folder / draw.choice([".snakemake", "results/shards"]), ignore_errors=True)
        split = draw.choice(list(targets))
        study.snakemake(targets[split])
        found = tables((study.folder / targets[split]).parent, split)
        assert found == tables(from_nothing(study, tmp_path / f"fresh-{step}"), split)


def test_each_file_that_a_users_code_reads_counts_and_a_scorers_only_for_scoring(study, tmp_path):
    # Linux would allow no variable of this length.
    study.set(note="x" * 140_000).snakemake("all", "dev")
    copy(study, tmp_path / "copy")
    assert study.would_run() == {}
    for name in EDITABLE:
        edit(study, name, "two")
        jobs = study.would_run()
        assert ("score_answers" in jobs, "run_design" in jobs) == (True, name != "scorer.py"), name
        edit(study, name, "one")
    assert "run_design" in study.write("notes/b", "").would_run()
    (study.folder / "notes/b").unlink()

    # The main results are brought up to date, and those of dev must not pass for current beside them.
    edit(study, "system.md", "two")
    study.snakemake("results/manifest.json")
    with pytest.raises(bakeoff.BakeoffError, match="holds files of two runs"):
        bakeoff.load(study.folder)
    shutil.rmtree(study.folder / ".snakemake")
    study.snakemake("results/dev/episodes.parquet")
    assert study.table("dev/episodes")["answer"].item().startswith("two one")


def test_a_scorer_that_is_edited_during_a_run_and_then_restored_leaves_no_score_behind(study, model):
    def edits_meanwhile(request):
        edit(study, "scorer.py", "two")
        return echo(request)

    model.script = edits_meanwhile
    assert "changed while the pipeline was running" in study.snakemake("results/scores.parquet", succeeds=False)
    edit(study, "scorer.py", "one")
    study.snakemake("results/scores.parquet")
    assert set(study.table("scores")["code"]) == {"one"}


SHELF = """\
import functools, os, tempfile
import polars as pl
import bakeoff

@functools.cache
def shared():
    return open('rule' + '.txt').read()

class Shelf(bakeoff.Environment):
    def tools(self):
        return [self.look]

    def look(self):
        with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile():
            return [open('fact' + '.txt').read(), shared(), pl.read_csv('table.csv').item(), os.listdir(scratch)]

class Mine(bakeoff.Task):
    def questions(self):
        shared()
        return super().questions()

    def environment(self, question):
        return Shelf()
"""


def test_a_kept_episode_runs_again_once_a_file_that_its_environment_read_has_changed(study, model):
    target = "results/tool_calls.parquet"
    study.write("task.py", SHELF).set(task="task.py:Mine", tools=None, designs=["react"]).snakemake(target)
    shutil.rmtree(study.folder / "results")
    study.snakemake(target)
    assert "Nothing to be done" in study.snakemake(target)
    for changed, name in enumerate(["fact.txt", "rule.txt", "table.csv"], 1):
        edit(study, name, "two")
        study.snakemake(target)
        assert [result.count("two") for result in study.table("tool_calls")["result"]] == [changed] * 2
    assert len(model.requests) == 4 + 3 * 2
