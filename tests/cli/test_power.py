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
