"""Studies for tests: run through the real Snakemake, or stage by stage in this process."""

import gc
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import chdir
from itertools import count
from pathlib import Path

import polars as pl
import yaml
from typer.testing import CliRunner

from bakeoff.cli import app
from bakeoff.core.errors import BakeoffError
from bakeoff.pipeline import stages
from bakeoff.pipeline.shard import run_shard
from bakeoff.provenance.fingerprints import Fingerprints
from bakeoff.study import layout
from bakeoff.study.folder import load_study, merge
from scripted import MODEL

ROOT = Path(__file__).resolve().parents[1]
BIN = Path(sys.executable).parent


class StudyFolder:
    def __init__(self, folder, url):
        self.folder, self.env, self.prefix = folder, {}, []
        folder.mkdir(parents=True, exist_ok=True)
        self.config = {
            "task": "statutes",
            "corpus": {"path": str(ROOT / "data" / "statutes")},
            "questions": {"generate": {"dev": 1, "test": 1}},
            "model": {"name": MODEL, "url": url, "slots": 2, "retry_seconds": 1},
            "designs": ["react"],
            "scoring": {"embeddings": False},
            "shards": 1,
        }
        self.set()

    def set(self, **changes):
        self.config = {key: value for key, value in merge(self.config, changes).items() if value is not None}
        self.write("config.yaml", yaml.safe_dump(self.config, allow_unicode=True, sort_keys=False))
        return self

    def own_task(self, use, **changes):
        return self.set(corpus=None, questions=None, scoring=None, task=use).set(**changes)

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text, encoding="utf-8")
        return self

    def edit(self, name, old, new):
        text = (self.folder / name).read_text(encoding="utf-8")
        assert old in text
        return self.write(name, text.replace(old, new, 1))

    def table(self, name):
        return pl.read_parquet(self.folder / "results" / f"{name}.parquet")

    def timeless(self):
        """The tables that must not depend on how the study was run."""
        names = ("episodes", "model_calls", "tool_calls", "scores", "citations", "exposure", "turns")
        present = [name for name in names if (self.folder / "results" / f"{name}.parquet").exists()]
        return {name: self.table(name).drop("seconds", "date", "timed_in", strict=False).to_dicts() for name in present}

    def start(self, *args):
        return subprocess.Popen(
            [*self.prefix, BIN / "snakemake", "--cores", "8", "--directory", self.folder, *args],
            cwd=ROOT,
            env={**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", **self.env},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def snakemake(self, *args, succeeds=True):
        process = self.start(*args)
        output, _ = process.communicate(timeout=840)
        assert (process.returncode == 0) == succeeds, output
        assert "Traceback" not in output, output
        return output

    def kill_when(self, reached, *args):
        """Starts Snakemake, and sends SIGKILL to it and its jobs as soon as `reached()` is true."""
        process = self.start(*args)
        while not reached():
            assert process.poll() is None, process.communicate()[0]
            time.sleep(0.002)
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
        return self

    def unlock(self):
        """What `snakemake --unlock` does, without the seconds that it takes to start."""
        shutil.rmtree(self.folder / ".snakemake" / "locks", ignore_errors=True)

    def bakeoff(self, *args, succeeds=True):
        """The output of the command, or its error message."""
        with chdir(self.folder):
            result = CliRunner().invoke(app, list(map(str, args)))
        if not isinstance(result.exception, BakeoffError | SystemExit | None):
            raise result.exception
        assert (result.exit_code == 0) == succeeds, result.exception or result.output
        return result.output if succeeds else str(result.exception)

    def would_run(self):
        """The number of jobs of each rule that a plain `snakemake` would start."""
        counts = re.findall(r"^(\w+) +(\d+)$", self.snakemake("--dry-run"), re.MULTILINE)
        return {rule: int(jobs) for rule, jobs in counts if rule not in ("all", "total")}

    def run(self, through="score_answers"):
        """The same stages as the rules call, without the seconds that each process takes to start."""
        with chdir(self.folder):
            study = prepared()
            hashes = Fingerprints(study)
            checked = set()
            for part in _parts(hashes):
                for card in hashes.setup.cards(part.condition, part.design).keys() - checked:
                    stages.check_model(study, card)
                    checked.add(card)
                for shard in range(study.config.shards):
                    run_shard(hashes, *part, shard)
            for card in set(hashes.setup.grading_cards) - checked:
                stages.check_model(study, card)
            stages.check_protocol(study)
            gc.unfreeze()
        order = "gather_records replay_tools score_answers write_manifest analyse_scores draw_figures write_report"
        return self.stages(*order.split()[: order.split().index(through) + 1])

    def stages(self, *names):
        with chdir(self.folder):
            for name in names:
                getattr(stages, name)(load_study(Path()), Path("results"))
        return self


def _parts(hashes):
    """What is to run, in order. In waves, each look is taken once the parts before it have run."""
    study = hashes.study
    if not hashes.setup.in_waves:
        yield from layout.whole_parts(study.results, study.config)
        return
    ran = set()
    for look in count():
        stages.take_look(study, str(look))
        ended, parts = layout.asked_for(study.results, look)
        yield from (part for part in parts if part not in ran)
        if ended:
            return
        ran.update(parts)


def prepared():
    study = load_study(Path())
    study.fetch()
    for step in study.extended.own_tables.prepared:
        stages.prepare_table(study, step)
    stages.make_questions(study)
    return study


def one_episode(study, **changes):
    """Runs a study of a single question, and returns its episode with its scores."""
    study.set(**changes)
    with chdir(study.folder):
        loaded = prepared()
        study.table("questions").filter(split="test").head(1).write_parquet("results/questions.parquet")
        hashes, design = Fingerprints(loaded), loaded.config.designs[0].name
        for card in hashes.setup.cards("base", design):
            stages.check_model(loaded, card)
        run_shard(hashes, loaded.results, "base", design, 0)
        gc.unfreeze()
    study.stages("gather_records", "replay_tools", "score_answers")
    return study.table("episodes").row(0, named=True) | study.table("scores").row(0, named=True)
