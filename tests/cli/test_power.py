import re

import numpy as np
import polars as pl
import pytest
from scipy import stats
from typer.testing import CliRunner

from bakeoff.cli import app
from bakeoff.core.errors import BakeoffError


def power(*arguments, exit_code=0):
    result = CliRunner().invoke(app, ["power", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.output


def number(pattern, text):
    return float(re.search(pattern.replace("#", r"([\d,.]+)"), text)[1].replace(",", ""))


def exact_power(items, disagreement, gap, alpha=0.05):
    """Of the sign test, summed over every number of disagreements."""
    disagreements = np.arange(int(items) + 1)
    most_losses = stats.binom.ppf(alpha / 2, disagreements, 0.5) - 1
    found = stats.binom.cdf(most_losses, disagreements, (1 - gap / disagreement) / 2)
    return stats.binom.pmf(disagreements, int(items), disagreement) @ found


def write_pilot(path, designs=("retrieval", "a", "b"), repeats=1):
    """a and b disagree on 20 of 100 items."""
    right = {"retrieval": range(5), "a": range(60), "b": range(10, 70)}
    rows = [(d, f"q{q}", r, q in right[d]) for d in designs for q in range(100) for r in range(repeats)]
    pl.DataFrame(rows, schema=["design", "question_id", "repeat", "correct"], orient="row").write_parquet(path)
    return path


@pytest.mark.parametrize(("disagreement", "gap", "pairs"), [(0.2, 0.05, 1), (0.2, 0.1, 6), (0.05, 0.05, 1)])
def test_the_size_for_a_gap_has_eighty_percent_power(disagreement, gap, pairs):
    items = number("# items", power("--disagreement", disagreement, "--gap", gap, "--pairs", pairs))
    assert exact_power(items, disagreement, gap, 0.05 / pairs) == pytest.approx(0.8, abs=0.025)


def test_the_gap_for_a_size_has_the_power_asked_for():
    points = number("gap of # points", power("--disagreement", 0.3, "--items", 120, "--power", 0.9))
    assert exact_power(120, 0.3, points / 100) == pytest.approx(0.9, abs=0.025)


def test_given_both_it_gives_the_power():
    percent = number("#% power", power("--disagreement", 0.2, "--items", 240, "--gap", 0.05, "--alpha", 0.1))
    assert percent / 100 == pytest.approx(exact_power(240, 0.2, 0.05, 0.1), abs=0.025)


@pytest.mark.parametrize(("correlation", "unit"), [(1, "items"), (0, "questions")])
def test_a_second_question_counts_as_far_as_it_is_independent(correlation, unit):
    output = power("--disagreement", 0.2, "--questions-per-item", 2, "--correlation", correlation)
    assert exact_power(number(f"# {unit}", output), 0.2, 0.05) == pytest.approx(0.8, abs=0.025)


def test_six_items_detect_nothing():
    assert "no gap" in power("--disagreement", 0.2, "--items", 6)


def test_a_pilot_gives_its_rate_of_disagreement_and_leaves_out_the_floor(tmp_path):
    write_pilot(tmp_path / "outcomes.parquet")
    output = power(tmp_path)
    assert "retrieval" not in output
    assert "repeats" not in output
    assert exact_power(number("a and b: # items", output), 0.2, 0.05) == pytest.approx(0.8, abs=0.025)


def test_a_pilot_with_repeats_says_that_it_counts_on_them(tmp_path):
    assert "fewer repeats" in power(write_pilot(tmp_path / "pilot.parquet", repeats=2))


def test_a_pilot_needs_two_designs(tmp_path):
    with pytest.raises(BakeoffError, match="two designs"):
        power(write_pilot(tmp_path / "pilot.parquet", designs=["retrieval", "a"]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give either a pilot"),
        (["--disagreement", 0], "further apart than they disagree"),
        (["--disagreement", 0.1, "--gap", 0.2], "further apart than they disagree"),
    ],
)
def test_an_impossible_request_is_explained(arguments, message):
    with pytest.raises(BakeoffError, match=message):
        power(*arguments)


def test_points_are_not_taken_for_a_share():
    assert "write 0.05" in power("--disagreement", 0.2, "--gap", 5, exit_code=2)


@pytest.fixture
def few_studies(monkeypatch):
    monkeypatch.setattr("bakeoff.cli.power._MOST_STUDIES", 50)


def lines(output):
    return [next(line for line in output.splitlines() if line.startswith(start)) for start in ("A fixed", "Waves")]


def test_waves_from_rates_give_the_figures_of_a_separate_simulation():
    """Independent designs of 55% and 60% disagree on 49% of questions. That simulation had 10,000 studies."""
    fixed, waves = lines(power("--waves", "--disagreement", 0.49, "--gap", 0.05, "--items", 600))
    assert number("#% of the full", fixed) == 100
    assert number("#% of the full", waves) == pytest.approx(62, abs=3)
    assert number("a pick in #%", waves) == pytest.approx(98, abs=2)
    assert number("the dearer #%", waves) == pytest.approx(94, abs=3)


@pytest.mark.parametrize(("margin", "chance"), [(0.05, 0), (0.2, 100)])
def test_thirty_items_have_one_look_and_save_nothing(few_studies, margin, chance):
    """Two designs that never disagree need 78 items for a margin of five points."""
    for line in lines(power("--waves", "--disagreement", 0, "--items", 30, "--margin", margin)):
        assert f"100% of the full cost, and a pick in {chance}%" in line


@pytest.mark.parametrize(
    ("columns", "options", "full", "first_wave"),
    [
        ({}, [], "800 episodes", "80 episodes"),
        ({"tokens": [10, 30]}, [], "16,000 tokens", "1,600 tokens"),
        ({"tokens": [10, 30], "money": [0.5, 0.25]}, [], "300.00 in money", "30.00 in money"),
        ({"tokens": [10, 30], "money": [0.5, 0.25]}, ["--cost", "tokens"], "16,000 tokens", "1,600 tokens"),
        ({"tokens": [10, None]}, [], "800 episodes", "80 episodes"),
    ],
)
def test_a_pilot_with_a_clear_winner_costs_one_wave(few_studies, tmp_path, columns, options, full, first_wave):
    designs = pl.DataFrame({"design": ["weak", "strong"], "correct": [False, True], **columns})
    designs.join(pl.DataFrame({"question_id": range(50)}), how="cross").write_csv(tmp_path / "pilot.csv")
    fixed, waves = lines(power(tmp_path / "pilot.csv", "--waves", "--items", 400, *options))
    assert f"100% of the full cost ({full}" in fixed
    assert f"10% of the full cost ({first_wave}" in waves
    assert "a pick in 100% (strong 100%)" in waves


def test_waves_leave_out_a_pilots_floor_and_say_the_same_each_time(few_studies, tmp_path):
    write_pilot(tmp_path / "outcomes.parquet")
    output = power(tmp_path, "--waves", "--items", 30)
    assert "(60 episodes" in output
    assert output == power(tmp_path, "--waves", "--items", 30)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--disagreement 0.2 --waves", "needs --items"),
        ("--disagreement 0.2 --waves --items 20001", "to 20,000"),
        ("--disagreement 0.2 --margin 0.1", "go with --waves"),
        ("--disagreement 0.2 --waves --items 99 --gap 0.3", "further apart"),
        ("--disagreement 0.2 --waves --items 99 --cost-ratio 0.5", "above 1"),
        ("--disagreement 0.2 --waves --items 99 --pairs 6", "leave out --pairs"),
        ("--disagreement 0.2 --waves --items 99 --alpha 0.9", "under 0.5"),
        ("--disagreement 0.2 --waves --items 99 --cost money", "give --cost-ratio"),
        ("PILOT --waves --items 99 --gap 0.1", "leave out --gap"),
        ("PILOT --waves --items 99 --cost euros", "not 'euros'"),
        ("PILOT --waves --items 99 --cost money", "no design has money"),
    ],
)
def test_waves_explain_an_impossible_request(tmp_path, arguments, message):
    pilot = write_pilot(tmp_path / "pilot.parquet")
    with pytest.raises(BakeoffError, match=message):
        power(*(pilot if word == "PILOT" else word for word in arguments.split()))
