"""Tables that invite a wrong pick or wrong advice. Those in outcomes/ were written for this project."""

import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats
from typer.testing import CliRunner

import bakeoff
from bakeoff.api import compare as comparing
from bakeoff.cli import app

CASES = Path(__file__).parent / "outcomes"


@pytest.fixture
def compare(no_figures):
    return lambda given, **options: comparing.compare(
        CASES / f"{given}.csv" if isinstance(given, str) else given, **options
    )


def design(name, right=120, questions=200, **columns):
    """Right on the first questions. A column is one value, or a function of the question's number."""
    return [
        {"design": name, "question_id": f"q{q}", "correct": q < right}
        | {column: value(q) if callable(value) else value for column, value in columns.items()}
        for q in range(questions)
    ]


def table(*designs):
    return pl.DataFrame([row for rows in designs for row in rows], infer_schema_length=None)


def pick(results, *columns):
    return results.recommendation.select(columns or ("design", "established", "robust")).row(0)


def health(results):
    return results.table("health").select("design", "kind", "episodes").rows()


def written(results, name="report.md"):
    return (results.folder / name).read_text()


def test_a_pick_that_lacks_questions_which_its_rival_solves_is_not_robust_wherever_it_is_told(tmp_path):
    shown = CliRunner().invoke(app, ["compare", str(CASES / "missing.csv"), "--out", str(tmp_path)]).output
    results = bakeoff.load(tmp_path)
    assert pick(results, "design", "robust", "doubt", "alternative") == ("cheap", False, "spoiled", "dear")
    assert results.table("health").row(0) == ("test", "base", "cheap", "missing", 30, 30 / 130)
    assert results.verdict.startswith("Not robust")
    assert "Had those episodes gone against cheap, the choice would be dear." in results.verdict
    texts = [written(results, name) for name in ("report.md", "report.html", "verdict.json")]
    for text in (shown, repr(results), results._repr_html_(), *texts[:2]):
        assert text.index("30 of 130 episodes of cheap") < text.index("Not robust")
    for text in (shown, results.verdict, *texts):
        assert "Pick cheap" not in text
    found = json.loads(texts[-1])
    assert found["recommendation"] == results.recommendation.row(0, named=True)
    assert (found["pairs"], found["health"]) == (results.comparisons.to_dicts(), results.table("health").to_dicts())
    assert "q100" not in texts[-1]


def test_a_clear_pick_survives_a_few_missing_questions(compare):
    results = compare(table(design("good", 180, 197, tokens=9), design("poor", 100, tokens=1)))
    assert (pick(results), health(results)) == (("good", True, True), [("good", "missing", 3)])
    assert results.verdict.startswith("Pick good.")


def test_repeats_that_a_design_lacks_are_missing_too(compare):
    cheap = [row for r in range(3) for row in design("cheap", 200, repeat=r, tokens=1)[: 140 if r else 200]]
    results = compare(table(cheap, *(design("dear", 200, repeat=r, tokens=9) for r in range(3))))
    assert (pick(results), health(results)) == (("cheap", True, False), [("cheap", "missing", 120)])


@pytest.mark.parametrize(
    ("columns", "kind", "robust"),
    [
        ({"cut_short": lambda q: q >= 100}, "cut_short", False),
        ({"finish_reason": lambda q: "length" if q >= 100 else "stop"}, "cut_short", False),
        ({"error_kind": lambda q: "no_extraction" if q >= 100 else None}, "no_extraction", False),
        ({"status": lambda q: "budget_exhausted" if q >= 100 else "answered"}, "budget_exhausted", True),
        ({"cut_short": lambda q: q < 100}, "cut_short", True),
    ],
)
def test_a_rival_that_the_set_up_held_back_could_have_won(compare, columns, kind, robust):
    results = compare(table(design("direct", 160, tokens=1), design("cot", 100, tokens=9, **columns)))
    assert (pick(results), health(results)) == (("direct", True, robust), [("cot", kind, 100)])
    assert "100 of 200 episodes of cot" in results.verdict


def test_a_cheaper_rival_is_given_its_chance_by_itself(compare):
    """Were both rivals lucky, `middle` would still be picked."""
    cheap = design("cheap", 1100, 2000, tokens=1, cut_short=lambda q: 1100 <= q < 1140)
    dear = design("dear", 1200, 2000, tokens=9, cut_short=lambda q: 1200 <= q < 1250)
    results = compare(table(cheap, design("middle", 1200, 2000, tokens=5), dear))
    assert pick(results, "design", "robust", "alternative") == ("middle", False, "cheap")
    assert "40 of 2,000 episodes of cheap" in results.verdict


@pytest.mark.parametrize(("cut", "told"), [(10, False), (11, True)])
def test_a_mishap_that_cannot_change_the_pick_is_told_above_five_percent(compare, cut, told):
    results = compare(
        table(design("good", 180, tokens=1, cut_short=lambda q: q >= 200 - cut), design("poor", tokens=9))
    )
    assert (pick(results), "cut short" in results.verdict) == (("good", True, True), told)


def test_one_large_item_establishes_nothing(compare):
    results = compare("unequal_items")
    assert (pick(results, "established"), results.comparisons["verdict"].item()) == ((False,), "inconclusive")


@pytest.mark.parametrize("test", ["item", "mcnemar"])
def test_one_repeat_is_not_better_than_ten_for_missing_their_rare_slips(compare, test):
    results = compare("unequal_repeats", test=test)
    assert (results.comparisons["verdict"].item(), health(results)) == ("inconclusive", [])
    assert "Unequal repeats" in written(results)


def test_a_real_gap_is_still_found_with_unequal_repeats(compare):
    results = compare(table(design("once", 180, repeat=0), *(design("twice", repeat=r) for r in range(2))))
    assert results.comparisons["verdict"].item() == "a_better"


def test_prices_rank_the_designs_by_money_unless_the_plan_says_tokens(compare):
    results = compare("money", prices=(3, 15))
    assert pick(results, "design", "cost") == ("reader", "money")
    assert results.comparisons["money_ratio"].item() == pytest.approx((1450 * 3 + 50 * 15) / (200 * 3 + 800 * 15))
    assert pick(compare("money", prices=(3, 15), cost="tokens"), "design", "cost") == ("talker", "tokens")
    assert pick(compare("money", prices=(0, 0)), "design", "cost") == ("talker", "tokens")


@pytest.mark.parametrize("column", ["money", "cost", "cost_usd", "Cost USD"])
def test_a_column_of_money_outranks_tokens(compare, column):
    results = compare(table(design("a", tokens=1, **{column: "$0.36"}), design("b", tokens=9, **{column: "0.23"})))
    assert pick(results, "design", "cost") == ("b", "money")
    assert results.summary["money_mean"].to_list() == pytest.approx([0.36, 0.23])


def test_money_alone_is_a_cost_and_is_drawn():
    results = bakeoff.compare(table(design("a", cost=0.36), design("b", cost=0.23)))
    assert results.verdict.startswith("Pick b. b scored as high as the runner-up, a, and a costs 1.57 times as much.")
    assert "Accuracy against money" in written(results)


def test_money_that_only_some_designs_have_gives_way_to_tokens_and_is_told(compare):
    results = compare(table(design("a", tokens=1), design("b", tokens=9, cost=0.1)))
    assert pick(results, "design", "cost") == ("a", "tokens")
    assert "Money is not known for every design" in results.verdict


def test_the_plan_may_rank_by_seconds_but_not_by_what_the_table_lacks(compare):
    given = table(design("a", tokens=1, seconds=9), design("b", tokens=9, seconds=1))
    assert "and a takes 9 times as long. b is shown" in compare(given, cost="seconds").verdict
    with pytest.raises(bakeoff.BakeoffError, match="the plan's cost is money, which no episode has"):
        compare(given, cost="money")


def test_one_blank_cost_leaves_the_other_rows_in_use(compare):
    results = compare("one_blank_token")
    assert (pick(results), results.summary["tokens_mean"].to_list()) == (("cheap", True, True), [900, 100])


def test_blank_costs_on_the_dearest_questions_do_not_make_a_design_cheap(compare):
    blank = design("blank", cost=lambda q: 2 if q < 150 else None)
    assert pick(compare(table(blank, design("whole", cost=lambda q: 1 if q < 150 else 50)))) == ("whole", True, True)


@pytest.mark.parametrize("tokens", [0, None])
def test_a_design_of_unknown_cost_is_never_called_cheapest(compare, tokens):
    assert pick(compare(table(design("own", tokens=tokens), design("react", tokens=9)))) == ("react", True, True)
    results = compare(table(design("own", 190, tokens=tokens), design("react", tokens=9)))
    assert pick(results, "design", "robust", "doubt") == ("own", False, "unknown_cost")
    assert "cheapest" not in results.verdict
    assert health(results) == ([("own", "unmetered", 200)] if tokens == 0 else [])


@pytest.mark.parametrize(
    ("case", "headline"),
    [
        (
            "floor_beats_open",
            "a is the best bet that calls a model, but no design is established, and the floor is better.",
        ),
        ("floor_ties", "Pick a only if you need a model: the floor ties with a."),
        ("floor_with_tokens", "Pick retrieval."),
    ],
)
def test_the_headline_says_where_the_floor_stands_and_one_that_uses_a_model_is_no_floor(compare, case, headline):
    assert json.loads(written(compare(case), "verdict.json"))["headline"] == headline


def test_the_items_needed_are_the_fewest_that_settle_the_pick(compare):
    results = compare("all_equivalent_none_established")
    (needed,) = pick(results, "items_needed")
    assert re.findall(r"(\d+) more items", written(results)) == [str(needed - 85)]
    assert "That is each pair by itself; a pick must pass a stricter test" in written(results)
    for items in (needed - 1, needed):
        again = compare(table(*(design(name, 50, items, tokens=1) for name in "abc")))
        assert pick(again, "established") == (items == needed,)


def test_a_settled_pick_comes_with_no_advice_to_add_items(compare):
    results = compare("settled_pick_with_open_pairs")
    assert pick(results, "design", "established", "items_needed", "runner_up") == ("dear", True, None, None)
    assert "more item" not in written(results).lower()


in_both_ways = pytest.mark.parametrize("stopping", ["fixed", "waves"])


def by_design(results, name):
    return dict(results.summary.select("design", name).rows())


@in_both_ways
def test_the_advice_goes_by_the_chances_and_not_by_what_a_small_study_cannot_show(compare, stopping):
    results = compare("advice_far_behind", stopping=stopping)
    assert pick(results, "design", "established", "runner_up") == ("team", False, "verify")
    assert "team is the likeliest to be within 5 points of the best: its chance is 78%, against 44%" in results.verdict
    assert "team scored 5.0 points higher than the runner-up, verify, at 1.67 times the tokens." in results.verdict


def test_the_chance_of_one_of_two_designs_is_a_normal_tail(compare):
    results = compare(table(design("a", 20, 40, tokens=1), design("b", 23, 40, tokens=9), design("retrieval", 40, 40)))
    error = np.sqrt(40 * np.var([1] * 3 + [0] * 37) + 4) / 40
    expected = {"a": stats.norm.cdf(0.05, 0.075, error), "b": stats.norm.cdf(0.05, -0.075, error), "retrieval": None}
    assert by_design(results, "chance") == pytest.approx(expected, abs=0.01)


def test_a_design_that_stopped_early_has_a_chance_from_the_items_that_it_ran(compare):
    close = [design(name, 60, 100, tokens=1, correct=lambda q, n=n: q % 5 != n) for n, name in enumerate("ab")]
    results = compare(table(design("poor", 5, 100, tokens=1), *close), stopping="waves")
    assert by_design(results, "items")["poor"] == 20
    assert by_design(results, "chance")["poor"] < 0.01 < 0.5 < by_design(results, "chance")["a"]


def test_the_pick_spends_nine_tenths_of_alpha(compare):
    """Between designs that never differ, only the pseudo-items and the step of continuity are left of the bound."""
    (loss,) = pick(compare(table(design("a", tokens=1), design("b", tokens=9))), "max_loss")
    assert loss == pytest.approx(stats.t.isf(0.045, 203) * np.sqrt(4 / 203 / 204) + 0.7 / 200)


def test_rounding_errors_beside_three_real_differences_find_none(compare):
    assert compare("rounding_dust").comparisons.select("p_item", "only_a", "only_b").row(0) == (1, 1, 2)


@in_both_ways
@pytest.mark.parametrize("dust", [1e-10, 1e-7, 5e-7])
def test_rounding_dust_is_a_tie(compare, stopping, dust):
    def scored(name, more, tokens):
        return [{"design": name, "question_id": q, "score": q % 3 / 3 + more, "tokens": tokens} for q in range(60)]

    results = compare(table(scored("cheap", 0, 1), scored("dusty", dust, 9)), stopping=stopping)
    assert results.comparisons.select("verdict", "difference", "only_b").row(0) == ("inconclusive", 0, 0)
    assert pick(results, "design", "established") == ("cheap", False)


@in_both_ways
def test_nothing_right_is_no_pick(compare, stopping):
    results = compare("nothing_right", stopping=stopping)
    assert pick(results, "established", "robust", "doubt", "items_needed") == (False, False, "nothing_right", None)
    assert results.verdict.startswith("No design got a question right. On these data there is no pick.")
    assert "best bet" not in written(results)


@in_both_ways
@pytest.mark.parametrize("questions", [30, 400])
def test_a_design_with_nothing_right_is_not_named_beside_one_that_has_little(compare, stopping, questions):
    little = design("little", 0, questions, tokens=9, correct=lambda q: q % 100 == 0)
    assert pick(compare(table(design("none", 0, questions, tokens=1), little), stopping=stopping))[0] == "little"


@in_both_ways
def test_tokens_of_two_models_are_no_price(compare, stopping):
    results = compare("tokens_of_two_models", stopping=stopping)
    assert pick(results, "robust", "doubt") == (False, "no_prices")
    assert results.verdict.startswith("Not robust: the choice of frontier rests on tokens")
    assert "cheapest design" not in results.verdict


@pytest.mark.parametrize(
    ("one", "other", "options"),
    [
        ({"model": "big"}, {"model": "big"}, {}),
        ({"model": "big", "money": 2}, {"model": "small", "money": 1}, {}),
        ({"model": "big"}, {"model": "small", "right": 60}, {}),
        ({"model": "big"}, {"model": "small"}, {"cost": "tokens"}),
    ],
    ids=["one model", "money", "no price could change the pick", "the plan goes by tokens"],
)
def test_a_pick_that_needs_no_further_prices_is_robust(compare, one, other, options):
    assert pick(compare(table(design("a", tokens=1, **one), design("b", tokens=9, **other)), **options), "robust")[0]


@in_both_ways
@pytest.mark.parametrize("more", [{}, {"model_calls": 0}, {"model_calls": 2}, {"status": "design_error", "right": 0}])
def test_a_design_that_shows_no_usage_has_a_null_cost_in_every_table(compare, stopping, more):
    given = table(design("own", tokens=0, money=0, **more), design("react", tokens=9, money=0.1))
    results = compare(given, stopping=stopping)
    for rows in (results.summary, results.table("outcomes")):
        assert set(rows.filter(design="own").select(pl.col("^(tokens|money).*$")).row(0)) == {None}
    assert results.comparisons.select("cost_ratio", "money_ratio", "tokens_difference").row(0) == (None,) * 3
    assert pick(results)[0] == "react"


def test_a_floor_costs_nothing(compare):
    results = compare(table(design("retrieval", tokens=0, money=0), design("react", tokens=9, money=0.1)))
    assert (by_design(results, "tokens_mean")["retrieval"], by_design(results, "money_mean")["retrieval"]) == (0, 0)


@pytest.mark.parametrize("money", [0, lambda q: 0.2 * (q < 20)])
def test_money_of_zero_beside_tokens_is_unknown_where_others_paid(compare, money):
    results = compare(table(design("unpriced", tokens=5, money=money), design("paid", tokens=9, money=0.1)))
    assert by_design(results, "money_mean")["unpriced"] in (None, pytest.approx(0.2))
    assert pick(results, "cost", "robust", "doubt") == ("tokens", False, "no_prices")


def test_a_pick_that_is_the_dearest_says_what_its_lead_costs(compare):
    text = compare("dearest_is_best").verdict
    assert "large scored 30.0 points higher than the runner-up, small, at 20 times the tokens." in text
    assert "cheapest" not in text


def test_an_open_pair_does_not_take_back_the_pick(compare):
    text = written(compare("pick_beside_inconclusive"))
    assert "is not settled, but the pick does not need that: react is shown to lose less than 5 points" in text
    assert "comparison is inconclusive" not in text
