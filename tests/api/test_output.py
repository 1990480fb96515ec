"""What `--out` holds after a run that fails, and what it leaves of a user's files."""

import json
import shutil

import pytest
from typer.testing import CliRunner

import bakeoff
from bakeoff.api import compare as comparing
from bakeoff.cli import app
from bakeoff.provenance import output

GATE = ["compare", "o.csv", "--baseline", "old", "--gate"]


def run(*words):
    return CliRunner().invoke(app, list(words))


def files(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("passed")
    rows = [f"{design},q{q},{q < 150}" for design in ("old", "new") for q in range(200)]
    (folder / "o.csv").write_text("\n".join(["design,question_id,correct", *rows]))
    assert bakeoff.compare(folder / "o.csv", folder / "comparison", baseline="old", gate=True).gate["exit_code"] == 0
    return folder


@pytest.fixture
def out(first_run, tmp_path, monkeypatch):
    """With a gate that passed, and a file of the user's."""
    shutil.copytree(first_run, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(comparing, "draw_all", lambda out: None)
    (tmp_path / "comparison" / "figures" / "mine.png").write_bytes(b"mine")
    return tmp_path / "comparison"


@pytest.mark.parametrize(
    "words",
    [
        ["compare", "absent.csv", "--gate", "--baseline", "old"],
        ["compare", "o.csv", "--gate"],
        ["compare", "--gate"],
        [*GATE, "--margin", "7"],
        [*GATE, "--margin", "wide"],
        [*GATE, "--margn", "0.1", "--out=comparison"],
        [*GATE, "--plan", "absent.md", "--out", "comparison"],
        [*GATE, "--seed"],
    ],
    ids=" ".join,
)
def test_nothing_of_an_earlier_run_outlives_one_that_fails(out, words):
    assert run(*words).exit_code in (1, 2)
    assert files(out) == {"figures/mine.png": b"mine"}


def test_a_run_that_breaks_off_leaves_nothing_of_itself_either(out, monkeypatch):
    monkeypatch.setattr(comparing, "write_report", lambda *_: 1 / 0)
    assert isinstance(run(*GATE).exception, ZeroDivisionError)
    assert files(out) == {"figures/mine.png": b"mine"}


@pytest.mark.parametrize("words", [["compare", "--help"], [*GATE, "--out", "other", "--margn"]])
def test_help_and_a_run_to_another_folder_change_nothing(out, words):
    before = files(out)
    run(*words)
    assert files(out) == before


@pytest.mark.parametrize("name", ["report.md", "manifest.json", "gate.md", "summary.parquet"])
@pytest.mark.parametrize("folder", ["comparison", "notes"])
def test_a_users_own_file_is_never_overwritten(out, folder, name):
    (mine := out.parent / folder / name).parent.mkdir(exist_ok=True)
    mine.write_text("mine")
    assert f"{name} would be overwritten" in str(run(*GATE, "--out", folder).exception)
    assert set(files(mine.parent).values()) == {b"mine"} and mine.exists()


def test_a_users_file_with_a_name_that_this_run_does_not_need_stays(out):
    (out / "gate.md").write_text("mine")
    assert run("compare", "o.csv").exit_code == 0
    assert (out / "gate.md").read_text() == "mine" and not (out / "gate.parquet").exists()


def test_a_comparison_from_before_the_record_is_known_by_its_manifest(out):
    (out / output.RECORD).unlink()
    assert run("compare", "absent.csv").exit_code == 1
    assert files(out) == {"figures/mine.png": b"mine"}


@pytest.mark.parametrize("words", [["comparison"], ["a=comparison/outcomes.parquet"], ["comparison", "--margn"]])
def test_earlier_outcomes_that_are_the_input_are_kept_without_their_verdict(out, words):
    assert run("compare", *words).exit_code in (1, 2)
    assert {"outcomes.parquet", "verdict.json", "gate.md"} & set(files(out)) == {"outcomes.parquet"}


@pytest.mark.parametrize("folder", ["results", "results/dev"])
def test_a_studys_results_folder_is_refused_before_it_has_run(out, folder):
    (out.parent / "config.yaml").write_text("task: qa\ndesigns: [cot]\n")
    assert "a study's results" in str(run(*GATE, "--out", folder).exception)
    assert not (out.parent / "results").exists()
    (out.parent / "config.yaml").write_text("task: translation\n")
    assert run(*GATE, "--out", folder).exit_code == 0


@pytest.mark.parametrize("command", ["redraw", "rescore"])
def test_one_command_leaves_the_output_of_another(out, command):
    before = files(out)
    assert "what `bakeoff compare` wrote" in str(run(command, "download", "--out", "comparison").exception)
    assert files(out) == before


def test_a_record_cannot_reach_outside_its_folder(out):
    hashes = {"../o.csv": output.hash_file(out.parent / "o.csv")}
    (out / output.RECORD).write_text(json.dumps({"command": "compare", "files": hashes}))
    run("compare", "absent.csv")
    assert (out.parent / "o.csv").exists()


@pytest.mark.parametrize("path", ["tables", "tables/o.csv"])
def test_a_table_is_read_in_the_encoding_that_is_named(tmp_path, monkeypatch, path):
    monkeypatch.setattr(comparing, "draw_all", lambda out: None)
    (tmp_path / "tables").mkdir()
    rows = [f"{design},q{n},{n % 2}" for design in ("Маяк", "b") for n in range(4)]
    (tmp_path / "tables/o.csv").write_bytes("\n".join(["design,question_id,correct", *rows]).encode("cp1251"))
    assert set(bakeoff.compare(tmp_path / path, encoding="cp1251").summary["design"]) == {"Маяк", "b"}
