"""What `compare` says of where its results came from, and of their currency."""

import json

import polars as pl
import pytest
from typer.testing import CliRunner

import bakeoff
from bakeoff.cli import app
from bakeoff.core import tables
from bakeoff.report import page
from bakeoff.report.results import ResultsFolder
from bakeoff.report.verdict import verdict

pytestmark = pytest.mark.usefixtures("no_figures")


def table(folder, column="cost", sign=""):
    rows = [f"{design},{n},{n % 2},{sign}0.002,900,100" for design in "ab" for n in range(6)]
    (folder / "t.csv").write_text("\n".join([f"design,question_id,correct,{column},tokens_in,tokens_out", *rows]))
    return folder / "t.csv"


def cost(results):
    return verdict(ResultsFolder(results.folder)).points["Result and cost"]


@pytest.mark.parametrize(
    ("column", "sign", "options", "amount"),
    [
        ("cost_usd", "", {}, "$2.00."),
        ("cost", "$", {}, "$2.00."),
        ("cost", "", {}, "2.00, in the currency of the files that were read."),
        ("cost", "", {"currency": "€"}, "€2.00."),
        ("cost_usd", "", {"prices": (1, 2)}, "1.10, in the currency of the given prices."),
        ("cost_usd", "", {"prices": (1, 2), "currency": "JPY"}, "1.10 JPY."),
    ],
)
def test_money_has_the_unit_that_is_known_and_no_other(tmp_path, column, sign, options, amount):
    assert f"1,000 questions would cost {amount}" in cost(bakeoff.compare(table(tmp_path, column, sign), **options))


def test_dollars_are_neither_renamed_nor_ranked_against_another_currency(tmp_path):
    with pytest.raises(bakeoff.BakeoffError, match=r"--currency is EUR, but the money of t.csv is in \$"):
        bakeoff.compare(table(tmp_path, "cost_usd"), currency="EUR")
    euros = bakeoff.compare(table(tmp_path), tmp_path / "euros", currency="EUR").folder
    mixed = bakeoff.compare({"old": euros, "new": table(tmp_path, "cost_usd")})
    assert "different currencies" in mixed.verdict
    assert mixed.recommendation["cost"].item() == "tokens"


def test_the_command_takes_a_title_and_a_note(tmp_path):
    out = tmp_path / "out"
    shown = CliRunner().invoke(
        app, ["compare", str(table(tmp_path)), "--out", out, "--title", "T", "--note", "In May."]
    )
    assert "In May." in shown.output
    assert (out / "report.md").read_text().startswith("# T\n\nIn May.\n")


def test_a_comparison_by_an_earlier_bakeoff_is_not_redrawn_as_exploratory(tmp_path):
    out = bakeoff.compare(table(tmp_path)).folder
    manifest = json.loads((out / "manifest.json").read_text())
    del manifest["origin"]
    manifest["preregistration"]["status"] = "exploratory"
    (out / "manifest.json").write_text(json.dumps(manifest))
    page.write_report(out, out)
    assert "xploratory" not in (out / "report.md").read_text()


def test_a_pair_that_the_gate_turns_round_has_the_figures_of_the_other_order():
    rows = [
        {"design": design, "question_id": n, "correct": n % step == 0, "tokens": 100 * step + n}
        for design, step in (("branch", 3), ("main", 2))
        for n in range(30)
    ]
    turned, straight = (
        ResultsFolder(bakeoff.compare(pl.DataFrame(some), baseline="main", gate=True).folder).rows(tables.COMPARISONS)[
            0
        ]
        for some in (rows, rows[30:] + rows[:30])
    )
    assert turned == pytest.approx(straight)


@pytest.mark.parametrize(
    ("log", "words"),
    [
        ("tau2/airline_5.json", "The task was airline. The model was openai/gpt-4.1-mini. They ran on 31 May 2026."),
        ("inspect/arc_qwen.json", "The task was arc_easy. The model was ollama/qwen2.5:0.5b. They ran on 21 October"),
        ("lm_eval/olot", "They ran on 30 April 2025."),
        ("promptfoo/gsm8k_repeat2.json", "They ran on 25 December 2026. The task is not known"),
        ("swebench/sb_cli_30.json", "The task, the model and the date are not known"),
    ],
)
def test_a_log_gives_its_own_task_model_and_date(shared, log, words):
    assert words in (bakeoff.compare(shared / "logs" / log).folder / "report.md").read_text()
