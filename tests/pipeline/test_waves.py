"""Studies in waves: through the real Snakemake where the point is what it runs again, and else in this process."""

import json
import re
import shutil
from collections import Counter
from contextlib import chdir
from pathlib import Path

import polars as pl
import pytest

import bakeoff
from bakeoff.provenance.fingerprints import Fingerprints
from bakeoff.study.analysis_plan import wave_order
from bakeoff.study.folder import load_study
from played import asked, plan, play, rates_table
from scripted import ScriptedModel
from study_folder import StudyFolder

# `good` and `dear` are always right, but to show that within 15 points takes more than one wave of 20 items.
TABLE = rates_table(100, good=lambda _: True, dear=lambda _: True, poor=lambda item: item % 10 == 0)
TOKENS = {"poor": 10, "good": 20, "dear": 30}


def in_waves(study, model, **keys):
    return plan(play(study, model, TABLE, TOKENS), stopping="waves", margin=0.15, **keys)


def calls(model):
    return Counter(asked(request) for request in model.requests)


def stopping(study):
    return {row["design"]: (row["items"], row["reason"]) for row in study.table("stopping").to_dicts()}


def decisions(study):
    return study.timeless(), stopping(study), study.table("looks").to_dicts(), study.table("recommendation").to_dicts()


def deviations(study):
    manifest = json.loads((study.folder / "results/manifest.json").read_text())
    return [deviation["reason"] for deviation in manifest["preregistration"]["deviations"]]


def look_fingerprint(study):
    """Snakemake takes the looks again when this changes."""
    with chdir(study.folder):
        return Fingerprints(load_study(Path())).look


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    with ScriptedModel() as model:
        study = in_waves(StudyFolder(tmp_path_factory.mktemp("waves"), model.url), model)
        study.output, study.calls = study.snakemake(), calls(model)
    return study


@pytest.fixture
def finished(unbroken, study, model):
    shutil.copytree(unbroken.folder, study.folder, dirs_exist_ok=True)
    return in_waves(study, model)


@pytest.mark.full
@pytest.mark.xdist_group("waves")
class TestWithAFinishedStudy:
    def test_each_design_is_asked_the_start_of_the_order_and_no_more(self, unbroken):
        stopped = stopping(unbroken)
        assert stopped["poor"] == (20, "hopeless")
        assert stopped["good"] == (60, "picked")
        order = wave_order(map(str, range(100)), 0)
        assert unbroken.calls == Counter((design, id_) for design, (n, _) in stopped.items() for id_ in order[:n])
        assert re.findall(r"^bakeoff: look (\d) of 5", unbroken.output, re.MULTILINE) == ["1", "2", "3"]
        assert "Pick good." in unbroken.output
        assert "140/140 episodes" in unbroken.output
        assert deviations(unbroken) == []
        assert unbroken.would_run() == {}

    def test_sigkill_in_a_wave_and_between_two_repeats_only_the_calls_in_flight(self, unbroken, study, model):
        in_waves(study, model)
        model.delay = 0.01
        looks = study.folder / "results/looks"
        points = [lambda: len(model.requests) >= 25, (looks / "1/look.json").exists, lambda: len(model.requests) >= 110]
        for reached in points:
            study.kill_when(reached).unlock()
        study.snakemake()
        assert decisions(study) == decisions(unbroken)
        assert calls(model).keys() == unbroken.calls.keys()
        assert calls(model).total() <= unbroken.calls.total() + 2 * 2
        assert deviations(study) == []

    def test_a_scorer_fix_asks_before_it_pays_and_pays_only_for_what_never_ran(self, unbroken, finished, model):
        finished.edit("scorer.py", '("42",)', '("42", "43")')
        finished.snakemake()
        assert (model.requests, deviations(finished)) == ([], [])

        finished.edit("scorer.py", '"43"', '"7", "41"')
        output = finished.snakemake(succeeds=False)
        assert "goes on with poor, which had stopped. That takes at least 20 and" in output
        assert model.requests == []

        finished.snakemake("--config", re.search(r"approve=\S+", output)[0])
        assert stopping(finished)["poor"] == (60, "picked")
        assert calls(model) == Counter(("poor", id_) for id_ in wave_order(map(str, range(100)), 0)[20:60])
        (said,) = deviations(finished)
        assert "the path changed" in said
        assert "poor after look 1, and picked good" in said
        assert said in bakeoff.load(finished.folder).verdict

    def test_another_design_and_a_fixed_size_after_a_look_are_deviations(self, finished, model):
        finished.write("late.md", "late is asked {{ question }}")
        late = {"name": "late", "use": "direct", "prompts": {"direct": "late.md"}}
        finished.set(designs=[*finished.config["designs"], late]).snakemake()
        assert [said.split(". ")[0] for said in deviations(finished)] == ["After look 3, the study gained late"]
        plan(finished, margin=0.15).snakemake()
        assert "the study went on at a fixed size" in deviations(finished)[-1]
        assert finished.table("episodes").height == 400
        assert not (finished.folder / "results/stopping.parquet").exists()


@pytest.mark.full
def test_the_floor_keeps_to_the_maximum_and_a_larger_one_breaks_the_freeze_and_is_shown(study, model):
    plan(study, stopping="waves", max_items=2).set(designs=["react", "direct", "retrieval"]).bakeoff("freeze")
    assert "no design is established" in study.snakemake()
    assert study.table("scores").filter(split="test").group_by("design").n_unique()["item_id"].to_list() == [2, 2, 2]
    paid = len(model.requests)
    study.edit("preregistration.md", "max_items: 2", "max_items: 3")
    assert "the protocol has changed since: analysis plan; waves" in study.snakemake(succeeds=False)
    assert len(model.requests) == paid
    study.bakeoff("deviate", "Nothing was settled.")
    study.snakemake()
    assert "After look 1, the maximum went from 2 to 3 items." in " ".join(deviations(study))
    assert len(model.requests) == study.table("model_calls").height


@pytest.mark.full
def test_conditions_run_as_far_as_each_design_got_and_dev_runs_whole(study, model):
    in_waves(study, model).set(shards=2, conditions={"brief": {"budget": {"calls": 1}}}, repeats={"dev": 1})
    study.set(scorer=None, publish={"include_corpus": True})
    study.edit("questions.csv", "split\n", "split\n900,number 900?,42,dev\n").snakemake("results/dataset")
    study.bakeoff("rescore", "results/dataset", "--out", "again")
    assert bakeoff.load(study.folder / "again").table("looks").equals(study.table("looks"))
    ran = study.table("episodes").group_by("split", "condition", "design").agg(pl.col("question_id").sort())
    order, reached = wave_order(map(str, range(100)), 0), {"good": 60, "dear": 60, "poor": 20}
    assert ran.height == 2 * 2 * 3
    for split, _, design, ids in ran.rows():
        assert ids == (["900"] if split == "dev" else sorted(order[: reached[design]]))
    assert "This is a pilot on the dev split" in study.snakemake("dev")


def test_waves_after_a_finished_fixed_size_pay_nothing_and_are_a_deviation(study, model):
    play(study, model, TABLE.filter(pl.col("question_id").cast(int) < 4), TOKENS).run("analyse_scores")
    plan(study, stopping="waves").run("analyse_scores")
    assert len(model.requests) == 3 * 4
    (said,) = deviations(study)
    assert said.startswith("Waves were chosen after the test split had been scored at a fixed size")
    first = look_fingerprint(study)
    study.set(repeats={"test": 2}).run("analyse_scores")
    assert look_fingerprint(study) != first
    assert [later.split(". ")[0] for later in deviations(study)[1:]] == ["After look 1, the repeats went from 1 to 2"]


def test_waves_need_two_designs(study):
    with pytest.raises(bakeoff.BakeoffError, match="needs two that call a model"):
        plan(study, stopping="waves").run()


@pytest.mark.full
def test_gsm8k_is_settled_from_a_quarter_of_the_calls_as_a_replay_settles_it(shared, study, model):
    file = shared / "outcomes/gsm8k_verifier.csv"
    table = pl.read_csv(file)
    plan(play(study, model, table), stopping="waves").set(model={"slots": 8}).run("analyse_scores")
    replayed = bakeoff.compare(file, stopping="waves")
    assert study.table("recommendation").select("design", "established").row(0) == ("175b_verification", True)
    assert len(model.requests) <= 0.25 * table.height
    decided = ["design", "items", "look", "reason"]
    assert study.table("stopping").select(decided).equals(replayed.table("stopping").select(decided))
    assert study.table("looks").equals(replayed.table("looks"))
