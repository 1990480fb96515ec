import json
import shutil
import subprocess
from contextlib import chdir
from pathlib import Path

import pytest
from typer.testing import CliRunner

from bakeoff.cli import app
from bakeoff.core.bundle import PACKAGE
from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_file
from bakeoff.provenance import code, setup
from bakeoff.study import sources
from bakeoff.study.folder import load_study
from bakeoff.study.preregistration import FILE, read_preregistration
from scripted import ScriptedModel
from study_folder import ROOT

PLAN = """Prose.

```yaml
margin: 0.05
hypotheses:
  - {name: searches, all: [{measure: no_tool, at_most: 0}]}
  - {name: free, all: [{measure: tokens, designs: [react], at_most: 0}]}
```
"""


@pytest.fixture
def planned(study):
    shutil.copytree(ROOT / "data" / "statutes", study.folder / "laws")
    return study.set(corpus={"path": "laws"}, designs=["retrieval", "react"]).write(FILE, PLAN)


@pytest.fixture
def frozen(planned):
    bakeoff(planned, "freeze")
    return planned


@pytest.fixture
def edit(monkeypatch):
    """Makes a file of the package hash as if it had been edited."""

    def edited(name):
        assert (PACKAGE / name).is_file()
        for module in (setup, code):
            monkeypatch.setattr(module, "hash_file", lambda path: "0" if path == PACKAGE / name else hash_file(path))

    return edited


def bakeoff(study, *arguments):
    with chdir(study.folder):
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def replace(study, name, old, new):
    text = (study.folder / name).read_text(encoding="utf-8")
    assert old in text
    study.write(name, text.replace(old, new))


def stopped_by(study, model):
    """The parts that the refusal names."""
    calls = len(model.requests)
    with pytest.raises(BakeoffError, match="bakeoff deviate") as refusal:
        study.run()
    assert len(model.requests) == calls
    return str(refusal.value).partition("since: ")[2].partition(".\n")[0].split("; ")


def standing(study):
    study.run("analyse_scores")
    return json.loads((study.folder / "results" / "manifest.json").read_text())["preregistration"]


@pytest.mark.parametrize(
    ("change", "part"),
    [
        ({"questions": {"generate": {"test": 2}}}, "questions"),
        ({"seed": 1}, "seed"),
        ({"repeats": {"test": 2}}, "repeats"),
        ({"model": {"name": "other:test"}}, "model"),
        ({"model": {"temperature": 0.5}}, "decoding"),
        ({"model": {"max_output": 99}}, "decoding"),
        ({"budget": {"calls": 9}}, "budget"),
        ({"tools": ["search_articles", "get_article"]}, "tools"),
        ({"corpus": {"snippet": 30}}, "tools"),
        ({"prompts": {"system": "mine.md"}}, "prompt system of react"),
        ({"designs": ["retrieval", {"use": "react", "options": {"turns": 3}}]}, "design react"),
        ({"designs": ["retrieval", {"name": "react", "use": "supervisor"}]}, "design react"),
        ({"designs": ["retrieval", "react", "supervisor"]}, "design supervisor"),
        ({"designs": ["retrieval", "react", {"name": "digest", "use": "retrieval"}]}, "design digest"),
        ({"designs": ["react"]}, "design retrieval"),
    ],
)
def test_a_change_to_the_config_stops_the_test_split_and_is_named(frozen, model, change, part):
    frozen.write("mine.md", "Answer well.").set(**change)
    assert part in stopped_by(frozen, model)


@pytest.mark.parametrize(
    ("file", "part"),
    [
        ("designs/react.py", "design react"),
        ("tasks/statutes/retrieval.py", "design retrieval"),
        ("tasks/statutes/task.py", "tools"),
    ],
)
def test_a_new_version_of_a_built_in_stops_the_test_split(frozen, model, monkeypatch, file, part):
    monkeypatch.setattr(sources, "constant", lambda path, name, default: 2 if path == PACKAGE / file else 1)
    assert stopped_by(frozen, model) == [part]


def test_an_edit_to_a_built_in_prompt_stops_the_test_split(frozen, model, edit):
    edit("designs/loop.forced_answer.md")
    assert stopped_by(frozen, model) == ["prompt forced_answer of react"]


def test_an_edit_to_the_corpus_stops_the_test_split(frozen, model):
    replace(frozen, "laws/cloud-ranch.xml", "ひつじ雲", "やぎ雲")
    assert stopped_by(frozen, model) == ["corpus"]


def test_other_weights_under_the_same_name_stop_the_test_split(frozen, model):
    model.digest = "sha256:retrained"
    assert stopped_by(frozen, model) == ["model digest"]


def test_a_model_that_is_away_at_the_freeze_is_frozen_by_name(planned, model):
    model.stop()
    assert "pinned on first use" in bakeoff(planned, "freeze")
    model.start()
    assert standing(planned)["deviations"] == []


def test_reverting_lets_the_study_run_as_frozen(frozen, model):
    assert stopped_by(frozen.set(budget={"calls": 9}), model) == ["budget"]
    record = standing(frozen.set(budget=None))
    assert (record["status"], record["deviations"]) == ("frozen", [])
    assert frozen.table("hypotheses").select("name", "held").rows() == [("searches", True), ("free", False)]
    assert not frozen.table("comparisons")["post_hoc"].any()


def test_a_deviation_lets_through_the_change_that_it_records_and_no_other(frozen, model):
    frozen.set(budget={"calls": 9}, designs=["react"])
    bakeoff(frozen, "deviate", "費用: too\n```\ndear")
    (deviation,) = standing(frozen)["deviations"]
    assert (deviation["reason"], deviation["automatic"]) == ("費用: too ``` dear", False)
    assert deviation["changed"] == ["budget", "design retrieval"]
    assert stopped_by(frozen.set(budget={"calls": 8}), model) == ["budget"]
    assert (frozen.folder / FILE).read_text(encoding="utf-8").startswith(PLAN)


def test_a_changed_plan_needs_a_deviation_and_is_then_post_hoc(frozen, model):
    replace(frozen, FILE, "margin: 0.05", "margin: 0.1")
    assert stopped_by(frozen, model) == ["analysis plan"]
    bakeoff(frozen, "deviate", "Five points is out of reach.")
    assert standing(frozen)["plan_changed"]
    assert frozen.table("comparisons")["post_hoc"].all()


def test_how_and_where_a_study_runs_is_not_protocol(frozen):
    (frozen.folder / "laws").rename(frozen.folder / "moved")
    (frozen.folder / "moved" / "cloud-ranch.xml").rename(frozen.folder / "moved" / "z.xml")
    shutil.copy(PACKAGE / "tasks/statutes/prompts/system.md", frozen.folder / "same.md")
    frozen.folder = frozen.folder.rename(frozen.folder.with_name("elsewhere"))
    replace(frozen, FILE, "Prose.", "Better prose.")
    replace(frozen, FILE, "margin: 0.05", "alpha: 0.05  # the default")
    with ScriptedModel() as other:
        frozen.set(shards=2, model={"slots": 1, "url": other.url}, corpus={"path": "moved"})
        frozen.set(questions={"generate": {"dev": 2}}, repeats={"dev": 1}, prompts={"system": "same.md"})
        assert standing(frozen)["deviations"] == []


@pytest.mark.parametrize(
    ("file", "part"),
    [
        ("scoring/scorers.py", "scoring code"),
        ("tasks/statutes/citations/__init__.py", "scoring code"),
        ("analysis/paired.py", "analysis code"),
        ("designs/loop.py", "runtime code"),
    ],
)
def test_a_change_to_bakeoffs_own_code_goes_through_and_is_listed(frozen, edit, file, part):
    edit(file)
    assert [(d["changed"], d["automatic"]) for d in standing(frozen)["deviations"]] == [([part], True)]


def test_a_study_is_exploratory_until_frozen_and_a_late_freeze_says_so_even_without_results(planned):
    assert standing(planned)["status"] == "exploratory"
    shutil.rmtree(planned.folder / "results")
    assert "already been run" in bakeoff(planned, "freeze")
    assert standing(planned)["status"] == "frozen_after_test"


def test_a_study_without_a_preregistration_is_exploratory(study):
    assert standing(study)["status"] == "exploratory"
    with pytest.raises(BakeoffError, match="there is no preregistration"):
        bakeoff(study, "freeze")


@pytest.mark.skipif(not shutil.which("git"), reason="no git")
def test_the_freeze_records_the_commit(planned):
    def git(*arguments):
        author = ["-c", "user.name=A", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=false"]
        return subprocess.check_output(["git", *author, *arguments], cwd=planned.folder, text=True).strip()

    git("init", "-q")
    git("commit", "-q", "--allow-empty", "-m", "Plan")
    bakeoff(planned, "freeze")
    assert read_preregistration(planned.folder / FILE).frozen.commit == git("rev-parse", "HEAD")


def test_freeze_and_deviate_refuse_what_makes_no_sense(planned):
    def refused(message, *arguments):
        with pytest.raises(BakeoffError, match=message):
            bakeoff(planned, *arguments)

    refused("not frozen", "deviate", "why")
    bakeoff(planned, "freeze")
    refused("was frozen on", "freeze")
    refused("no deviation to record", "deviate", "why")
    refused("give the reason", "deviate", " ")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Only prose.", "expected one ```yaml block"),
        ("```yaml\nmargin: 0.05\n", "never closed"),
        ("```yaml\nmargn: 0.05\n```", 'did you mean "margin"'),
        ("```yaml\ncost: money\n```", "has no `prices`"),
        ("```yaml\nmargin: 5\n```", "write 0.05"),
        ("\n\n```yaml\nalpha: 0.1\nalpha: 0.2\n```", "line 5"),
        ("```yaml\npairs: [[react, react]]\n```", "pairs should be"),
        ("```yaml\npairs: {baseline: recat}\n```", 'did you mean "react"'),
    ],
)
def test_a_faulty_plan_cannot_be_frozen(study, text, message):
    with pytest.raises(BakeoffError, match=message):
        bakeoff(study.write(FILE, text), "freeze")


@pytest.mark.parametrize("folder", [Path(), Path("studies", "japanese-law")])
def test_the_shipped_plans_fit_their_studies(folder):
    assert setup.Setup(load_study(ROOT / folder)).preregistration.plan.hypotheses


@pytest.mark.full
def test_snakemake_holds_the_test_split_to_the_freeze_and_leaves_dev_free(planned, model):
    study = planned.set(designs=["react"])
    study.snakemake("results/episodes.parquet")
    replace(study, FILE, "margin: 0.05", "margin: 0.1")
    bakeoff(study, "freeze")
    jobs = study.would_run()
    assert "check_protocol" in jobs
    assert "run_design" not in jobs

    model.requests.clear()
    study.set(model={"temperature": 0.5})
    assert "has changed since: decoding" in study.snakemake("--keep-going", succeeds=False)
    assert not model.requests
    study.snakemake("results/dev/episodes.parquet")
    assert model.requests
    assert set(study.table("dev/episodes")["split"]) == {"dev"}
