"""What users made with a released bakeoff still opens, and is not paid for again. See released/make.py."""

import importlib
import json
import re
import shutil
import sys
import tarfile

import polars as pl
import pytest
import yaml
from polars.testing import assert_frame_equal

import bakeoff
from bakeoff.core.bundle import PACKAGE
from bakeoff.core.tables import KEY
from bakeoff.gateway.journal import Spending
from bakeoff.provenance.freeze import enforce
from bakeoff.provenance.setup import Setup
from bakeoff.study import sources
from bakeoff.study.designs import BUILT_IN, resolve_all
from bakeoff.study.folder import load_study
from bakeoff.study.tools import offered_names
from scripted import ScriptedModel
from study_folder import ROOT, StudyFolder

ARCHIVES = sorted((ROOT / "tests/released").glob("*/*.tar.xz"))
NAMES = [f"{archive.parent.name}/{archive.name.partition('.')[0]}" for archive in ARCHIVES]
OLD_PROMPTS = ROOT / "tests/released/prompts"
RECORDED = ["corpus", "questions", "episodes", "model_calls", "tool_calls", "plans", "turns", "requests", "replay"]
CALL = [*KEY, "step"]
SCORED = ["shown", "exposure", "citations", "scores", "outcomes", "summary", "nodes", "noise"]


@pytest.fixture(autouse=True)
def old_import(request, monkeypatch):
    """A user would mend this import in 6f0b130's tools. That edit would roll the fixture's die again."""
    if "c52bb4d" not in request.node.name:
        monkeypatch.setitem(sys.modules, "bakeoff.contract", bakeoff)


def upgraded(study):
    """The changelog's steps for going on with a study as it ran."""
    designs = []
    for entry in resolve_all(load_study(study.folder)).values():
        shipped = {name: file for name, file in entry.prompts.items() if str(file).startswith(str(PACKAGE))}
        old = {name: OLD_PROMPTS / f"{'qa_' * ('qa' in file.parts[-3:])}{name}.md" for name, file in shipped.items()}
        prompts = entry.design.prompts | {name: file for name, file in old.items() if file.exists()}
        designs.append(entry.design.model_dump(mode="json", exclude_unset=True))
        designs[-1]["prompts"] = {name: str(file) for name, file in prompts.items()}
    # A tool that is safe to run again now has to say so.
    safe = {"use": "my_tools.py:convert", "deterministic": True}
    tools = [safe if tool == safe["use"] else tool for tool in study.config.get("tools", ())]
    return study.set(designs=designs, tools=tools or None)


def unpack(name, folder, upgrade=upgraded):
    """The study, whose server has gone, and a copy of the results that the release made."""
    with tarfile.open(ARCHIVES[NAMES.index(name if "/" in name else f"6f0b130/{name}")]) as archive:
        archive.extractall(folder, filter="data")
    name = name.rpartition("/")[2]
    config = yaml.safe_load((folder / name / "config.yaml").read_text())
    with ScriptedModel() as gone:
        study = StudyFolder(folder / name, None)
    study.config = config
    named = {name: {"url": gone.url} for name in config.get("models", {})}
    study.set(model={"url": gone.url}, models=named or None)
    return upgrade(study), shutil.copytree(folder / name / "results", folder / "released")


def assert_as_released(results, released):
    """Every table has every column. What the changelog corrects may differ, and versions are today's."""
    mended = r"reader|versions|error_kind|tokens_(low|high)|seconds_\w+"
    if (results.parent / "my_scorer.py").exists():
        mended += "|extracted|(exact_match|f1)(_mean)?"
    for file in released.glob("*.parquet"):
        before, after = pl.read_parquet(file), pl.read_parquet(results / file.name)
        assert before.schema.items() <= after.schema.items(), file.name
        if file.stem in RECORDED + SCORED:
            same = [n for n in before.columns if not re.fullmatch(mended, n)]
            if file.stem in ("episodes", "outcomes"):
                # They now include the design's own time.
                same.remove("seconds")
                assert (after["seconds"] >= before["seconds"]).all()
            assert_frame_equal(after.select(same), before.select(same))
    standing, frozen = (json.loads((f / "manifest.json").read_text())["preregistration"] for f in (results, released))
    assert standing["status"] == "frozen"
    assert [entry for entry in standing["deviations"] if not entry["automatic"]] == frozen["deviations"]


LARGE = ("6f0b130/qa_own", "6f0b130/statutes_json", "6f0b130/statutes_native", "c52bb4d/qa_own")


@pytest.mark.parametrize("name", [pytest.param(name, marks=[pytest.mark.full] * (name in LARGE)) for name in NAMES])
def test_a_frozen_study_runs_again_from_its_journal_alone(name, tmp_path):
    """The journal answers only the very requests of the release, so this also holds what each built-in sends."""
    study, released = unpack(name, tmp_path)
    shutil.rmtree(study.folder / "results")
    assert_as_released(study.run("analyse_scores").folder / "results", released)
    # Before format 4, an episode that was kept whole did not hold its requests.
    if not name.startswith(("journal-2", "journal-3")):
        assert_frame_equal(study.table("requests").select(CALL), study.table("model_calls").select(CALL))


@pytest.mark.parametrize("name", [name for name in NAMES if not name.startswith("journal-")])
def test_results_open_as_they_are(name, tmp_path):
    study, released = unpack(name, tmp_path, upgrade=lambda study: study)
    results = bakeoff.load(study.folder)
    assert results.verdict
    for file in released.glob("*.parquet"):
        stored = pl.read_parquet(file)
        assert_frame_equal(results.table(file.stem).select(stored.columns), stored)


def test_a_frozen_study_does_not_take_the_new_prompts_in_silence(tmp_path):
    study, _ = unpack("c52bb4d/statutes_native", tmp_path, upgrade=lambda study: study)
    with pytest.raises(bakeoff.BakeoffError, match=r"(?s)prompt react of react.*bakeoff deviate"):
        enforce(Setup(load_study(study.folder)))


@pytest.mark.full
def test_the_snakefile_that_init_wrote_brings_old_results_up_to_date(tmp_path):
    study, released = unpack("qa_json", tmp_path)
    assert bakeoff.load(study.folder).summary.height == 8
    assert_as_released(bakeoff.run(study.folder).folder, released)
    assert study.would_run() == {}


def test_episodes_that_were_kept_whole_need_no_environment(tmp_path, monkeypatch):
    study, released = unpack("c52bb4d/own_task", tmp_path)
    monkeypatch.delattr("sqlite3.connect")
    assert_as_released(study.run("analyse_scores").folder / "results", released)
    assert study.table("requests").height == study.table("model_calls").height


def test_what_a_study_has_spent_is_still_read(tmp_path):
    study, released = unpack("journal-3/several_models", tmp_path)
    calls, spent = pl.read_parquet(released / "model_calls.parquet"), Spending(load_study(study.folder)).total()
    assert spent.tokens == (calls["tokens_in"] + calls["tokens_out"]).sum()
    assert spent.money == pytest.approx(calls["money"].sum())


def test_a_published_folder_is_verified_redrawn_and_rescored(tmp_path):
    study, released = unpack("statutes_native", tmp_path)
    study.bakeoff("rescore", released / "dataset", "--out", tmp_path / "rescored")
    assert_as_released(tmp_path / "rescored", released)
    private, _ = unpack("qa_own", tmp_path / "private")
    assert "match their checksums" in private.bakeoff("verify", "results/dataset")
    private.bakeoff("redraw", "results/dataset", "--out", tmp_path / "redrawn")
    assert "Supporting documents" not in (page := (tmp_path / "redrawn/report.html").read_text())
    assert "cot needs a sterner prompt" in page


def test_every_built_in_design_and_tool_is_held_by_a_fixture_at_its_version(tmp_path):
    """Raising a version, or adding a built-in, needs a fixture that was made with it."""
    ran, used, offered = set(), set(), set()
    for name in NAMES:
        study, released = unpack(name, tmp_path / name)
        ran |= set(pl.read_parquet(released / "episodes.parquet")["design"])
        used |= set(pl.read_parquet(released / "tool_calls.parquet").filter("ok")["tool"])
        offered |= set(offered_names(load_study(study.set(tools=None).folder)))
    assert ran >= {*BUILT_IN, "retrieval"}
    assert used >= offered
    assert {sources.constant(file, "VERSION", 1) for file in PACKAGE.rglob("*.py")} == {1}


@pytest.mark.parametrize(
    "path",
    [
        "bakeoff.ToolError",
        "bakeoff.runtime.parallel.run_together",
        "bakeoff.study.extended_task.ExtendedTask",
        "bakeoff.pipeline.driver.Pipeline",
        "bakeoff.pipeline.driver.RULES",
        "bakeoff.cli.main",
    ],
)
def test_a_released_import_still_works(path):
    module, _, name = path.rpartition(".")
    assert getattr(importlib.import_module(module), name)
