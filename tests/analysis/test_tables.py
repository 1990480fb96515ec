import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

from bakeoff.analysis.summary import tokens_by_node
from bakeoff.core.tables import MODEL_CALLS
from bakeoff.study.config import Prices


def first(table, **where):
    return (table.filter(**where) if where else table).row(0, named=True)


def wrong_on(questions, of):
    return [q not in questions for q in range(of)]


def test_repeats_are_averaged_within_a_question(episodes, analysed):
    a = episodes("a", [[1, 1, 1, 1], [0], [1, 0]], tokens=[100, 400, 700])
    tables = analysed(a, episodes("b", [[1], [1, 1], [1, 0, 0]], tokens=200))
    row, pair = first(tables["summary"]), first(tables["comparisons"])
    assert (row["episodes"], row["n"], row["accuracy"]) == (7, 3, 0.5)
    assert (row["tokens_mean"], row["tokens_per_correct"]) == (400, 800)
    assert (pair["only_a"], pair["only_b"], pair["cost_ratio"], pair["tokens_difference"]) == (1, 1, 0.5, -200)
    assert pair["difference"] == pytest.approx((1 - 1 / 6) / 3)
    assert pair["relative_difference"] == pytest.approx(pair["difference"] / 0.5)


def test_identical_repeats_add_no_evidence(episodes, analysed):
    a, b = [1, 0, 0, 0, 1, 0], [1, 1, 1, 1, 0, 1]
    once = analysed(episodes("a", a), episodes("b", b))
    often = analysed(episodes("a", [[x] * 5 for x in a]), episodes("b", [[x] * 5 for x in b]))
    assert_frame_equal(once["comparisons"], often["comparisons"])
    assert_frame_equal(once["summary"].drop("episodes"), often["summary"].drop("episodes"))


@pytest.mark.parametrize(("test", "verdict"), [("item", "inconclusive"), ("mcnemar", "b_better")])
def test_four_items_won_in_both_languages_are_four_wins_by_item(episodes, analysed, test, verdict):
    items = [f"i{q // 2}" for q in range(8)]
    tables = analysed(episodes("a", [0] * 8, item_id=items), episodes("b", [1] * 8, item_id=items), plan={"test": test})
    pair = first(tables["comparisons"])
    assert (pair["p_item"], pair["p_mcnemar"], pair["verdict"]) == (pytest.approx(2 / 16), 2 / 256, verdict)


def test_the_order_of_rows_changes_nothing(episodes, analysed):
    random = np.random.default_rng(0)
    frames = [episodes(d, random.random((30, 2)) < 0.6, tokens=random.integers(9, 999, 30).tolist()) for d in "ab"]
    shuffled = analysed(*(frame.sample(fraction=1, shuffle=True, seed=1) for frame in frames))
    for name, table in analysed(*frames).items():
        assert_frame_equal(table, shuffled[name])


def test_token_and_cost_ratio_intervals_are_near_scipys_bootstrap_of_items(episodes, analysed):
    random = np.random.default_rng(0)
    a = random.integers(500, 5000, 150)
    b = 2 * a + random.integers(0, 3000, 150)
    items = [f"i{q // 2}" for q in range(300)]
    tables = analysed(
        *(episodes(d, [1] * 300, item_id=items, tokens=np.repeat(t, 2).tolist()) for d, t in (("a", a), ("b", b)))
    )
    mean = stats.bootstrap((a,), np.mean, rng=0).confidence_interval
    ratio = stats.bootstrap((a, b), lambda x, y, axis: y.sum(axis) / x.sum(axis), paired=True, rng=0)
    row, pair = first(tables["summary"]), first(tables["comparisons"])
    assert (row["tokens_low"], row["tokens_high"]) == pytest.approx(tuple(mean), rel=0.015)
    assert (pair["cost_ratio_low"], pair["cost_ratio_high"]) == pytest.approx(tuple(ratio.confidence_interval), 0.01)


def test_money_and_latency(episodes, analysed):
    a = episodes("a", [1, 0, 0, 0], tokens_in=2000, tokens_out=500, seconds=[1, 2, 3, 10], tool_calls=[0, 1, 2, 5])
    row = first(analysed(a, prices={"base": Prices(input=0.1, output=0.4)})["summary"])
    assert (row["money_mean"], row["money_per_correct"]) == pytest.approx((0.0004, 0.0016))
    assert (row["seconds_p50"], row["seconds_p95"]) == pytest.approx(np.percentile([1, 2, 3, 10], [50, 95]))
    assert (row["no_tool_mean"], row["tool_calls_mean"]) == (0.25, 2)
    assert first(analysed(a)["summary"])["money_mean"] is None


def test_tokens_by_node_are_means_over_all_episodes(episodes):
    calls = episodes("a", [1, 1, 1]).with_columns(node=pl.Series(["plan", "plan", "act"]), tokens_in=10, tokens_out=2)
    calls = calls.with_columns(
        money=pl.Series([1.0, None, 2.0]), tokens_cached=pl.Series([8, None, None]), model=pl.lit("m")
    )
    nodes = tokens_by_node(MODEL_CALLS.filled(calls.lazy()), episodes("a", [1] * 4))
    assert nodes.drop("split", "condition", "design").rows() == [
        ("plan", 5, 1, 0.5, 2, None, None, ["m"]),
        ("act", 2.5, 0.5, 0.25, None, None, 0.5, ["m"]),
    ]


def test_breakdowns_give_each_group_its_own_accuracy(episodes, analysed):
    a = episodes("a", [1, 1, 0, 1, 0], type=["x", "x", "x", "y", None], language="en", tokens=[1, 2, 3, 4, 5])
    table = analysed(a, breakdowns=["type", "language"])["breakdowns"]
    assert table.select("value", "n", "accuracy", "tokens_mean").rows() == [
        ("(none)", 1, 0, 5),
        ("x", 3, 2 / 3, 2),
        ("y", 1, 1, 4),
    ]


def test_noise_counts_flips_and_pass_k_counts_subsets_of_repeats(episodes, analysed):
    a = episodes("a", [[1, 1, 1], [1, 0, 1], [0, 0, 1, 1]])
    a = a.with_columns(answer=pl.Series(["x", "x", "y", "x", None, "x", None, None, "x", "x"]))
    row = first(analysed(a)["noise"])
    assert (row["pairs"], row["flipped_to_wrong"], row["flipped_to_right"]) == (7, 1, 2)
    assert row["identical"] == pytest.approx(3 / 7)
    assert row["pass_k"] == pytest.approx([(1 + 2 / 3 + 2 / 4) / 3, (1 + 1 / 3 + 1 / 6) / 3, 1 / 3])


def test_noise_needs_repeats_and_identical_needs_answers(episodes, analysed):
    noise = analysed(episodes("a", [[1, 1]]), episodes("b", [1]))["noise"]
    assert noise.select("design", "identical").rows() == [("a", None)]


@pytest.mark.parametrize(("correction", "verdict"), [("bonferroni", "inconclusive"), ("holm", "a_better")])
def test_holm_finds_what_bonferroni_just_misses(episodes, analysed, correction, verdict):
    frames = [episodes(design, wrong_on(range(n), 40)) for design, n in (("a", 0), ("b", 6), ("c", 30))]
    pair = first(analysed(*frames, plan={"correction": correction})["comparisons"])
    assert (pair["p_adjusted"], pair["verdict"]) == (pytest.approx((1 if correction == "holm" else 3) / 32), verdict)


@pytest.mark.parametrize(
    ("pairs", "primary", "post_hoc"),
    [
        ("all", {"ab", "ac", "bc"}, set()),
        ({"baseline": "b"}, {"ab", "bc"}, {"ac"}),
        ([["c", "a"]], {"ac"}, {"ab", "bc"}),
        ({"baseline": "retrieval"}, {"ra", "rb", "rc"}, {"ab", "ac", "bc"}),
    ],
)
def test_each_family_is_corrected_by_itself(episodes, analysed, pairs, primary, post_hoc):
    frames = [episodes(d, wrong_on(range(8 * n), 24)) for n, d in enumerate(["retrieval", "a", "b", "c"])]
    table = analysed(*frames, plan={"pairs": pairs})["comparisons"]
    rows = {row["design_a"][0] + row["design_b"][0]: row for row in table.to_dicts()}
    assert {name for name, row in rows.items() if row["family"] == "primary"} == primary
    assert {name for name, row in rows.items() if row["post_hoc"]} == post_hoc
    for family in (primary, post_hoc, rows.keys() - primary - post_hoc):
        for name in family:
            assert rows[name]["p_adjusted"] == pytest.approx(len(family) * rows[name]["p_item"])


def test_only_the_primary_metric_on_the_test_split_in_base_is_primary(episodes, analysed):
    places = [{"split": "dev"}, {}, {"condition": "tight"}]
    frames = [episodes(d, [1, 0], grounded=False, precise=True, **place) for place in places for d in "ab"]
    tables = analysed(*frames)
    assert tables["comparisons"].filter(family="primary").select("split", "condition").rows() == [("test", "base")]
    marks = set(tables["secondary"].select("metric", "family", "post_hoc").rows())
    assert marks == {("grounded", "secondary", False), ("precise", "secondary", True)}
    assert analysed(*frames, post_hoc=True)["comparisons"]["post_hoc"].all()


def test_f1_can_be_the_primary_metric(episodes, analysed):
    a, b = np.random.default_rng(0).random((2, 50))
    tables = analysed(*(episodes(d, [1] * 50, f1=f1.tolist()) for d, f1 in (("a", a), ("b", b))), plan={"metric": "f1"})
    pair, expected = first(tables["comparisons"]), stats.ttest_rel(b, a)
    assert (pair["difference_low"], pair["difference_high"]) == pytest.approx(tuple(expected.confidence_interval()))
    assert pair["p_item"] == pytest.approx(expected.pvalue, abs=0.02)
    assert pair["items_needed"] == pytest.approx(2.8**2 * np.mean((b - a) ** 2) / 0.05**2, rel=0.1)


def test_an_effect_is_a_design_under_a_condition_minus_itself_under_base(episodes, analysed):
    down = [episodes("b", [1] * 10, condition="down"), episodes("a", wrong_on(range(8), 10), condition="down")]
    only_once = [episodes("c", [1] * 10), episodes("d", [1] * 10, condition="down")]
    effects = analysed(*down, episodes("a", [1] * 10), episodes("b", [1] * 10), *only_once)["effects"]
    assert effects.select("condition", "design", "difference", "verdict").rows() == [
        ("down", "a", -0.8, "a_better"),
        ("down", "b", 0, "inconclusive"),
    ]
    assert effects["p_adjusted"].to_list() == pytest.approx([2 * 2 / 256, 1])


@pytest.mark.parametrize(
    ("items", "behind", "design", "established"),
    [
        (400, {"cheap": 1, "dear": 0}, "cheap", True),
        (400, {"cheap": 60, "dear": 0}, "dear", True),
        (400, {"cheap": 60, "middle": 1, "dear": 0}, "middle", True),
        (2000, {"cheap": 20, "dear": 0}, "cheap", True),
        (40, {"cheap": 30, "middle": 0, "dear": 0}, "middle", False),
        (40, {"cheap": 30, "middle": 2, "dear": 0}, "dear", False),
        (20, {"cheap": 0, "dear": 0}, "cheap", False),
        (400, {"retrieval": 0, "cheap": 0, "dear": 0}, "cheap", True),
    ],
)
def test_the_recommendation_is_the_cheapest_design_within_the_margin(
    episodes, analysed, items, behind, design, established
):
    costs = {"retrieval": 0, "cheap": 1, "middle": 2, "dear": 3}
    frames = [episodes(d, wrong_on(range(n), items), tokens=costs[d]) for d, n in reversed(behind.items())]
    choice = first(analysed(*frames)["recommendation"])
    assert (choice["design"], choice["established"]) == (design, established)
    assert behind[design] / items <= choice["max_loss"]
    assert (choice["max_loss"] < 0.05) == established


def test_one_lucky_equivalence_among_several_designs_establishes_nothing(episodes, analysed):
    cheap, dear = episodes("cheap", wrong_on(range(11), 400), tokens=1), episodes("dear", [1] * 400, tokens=9)
    others = [episodes(design, wrong_on(range(20), 400), tokens=5) for design in "ab"]
    assert first(analysed(cheap, dear)["recommendation"])["design"] == "cheap"
    assert first(analysed(cheap, dear, *others)["recommendation"])["design"] == "dear"


def test_without_tokens_the_most_accurate_design_is_named(episodes, analysed):
    choice = first(analysed(episodes("a", [1, 0, 0]), episodes("b", [1, 1, 0]))["recommendation"])
    assert (choice["design"], choice["established"], choice["loss_against"]) == ("b", False, "a")


def test_one_design_has_no_pairs_and_is_not_established(episodes, analysed):
    tables = analysed(episodes("a", [1, 0], tokens=5))
    assert tables["comparisons"].is_empty()
    assert first(tables["recommendation"]).items() >= {"design": "a", "established": False, "max_loss": None}.items()


@pytest.mark.parametrize(("items", "verdict"), [(6, "inconclusive"), (40, "inconclusive"), (120, "equivalent")])
def test_designs_that_always_fail_are_equivalent_only_on_many_items(episodes, analysed, items, verdict):
    frames = [episodes(d, [0] * items, tokens=5, tokens_in=4, tokens_out=1) for d in "ab"]
    tables = analysed(*frames, prices={"base": Prices(input=1, output=1)})
    row, pair = first(tables["summary"]), first(tables["comparisons"])
    assert (pair["verdict"], pair["p_adjusted"]) == (verdict, 1)
    assert (pair["items_needed"] is None) == (verdict == "equivalent")
    assert row["tokens_per_correct"] is row["money_per_correct"] is pair["relative_difference"] is None


@pytest.mark.parametrize(
    ("a", "b", "ratio"),
    [(None, None, None), (5, None, None), (0, 0, None), (0, 5, None)],
)
def test_missing_or_zero_tokens_give_nulls(episodes, analysed, a, b, ratio):
    pair = first(analysed(episodes("a", [1, 0, 1], tokens=a), episodes("b", [1, 0, 1], tokens=b))["comparisons"])
    assert (pair["cost_ratio"], pair["cost_ratio_low"], pair["cost_ratio_high"]) == (ratio, None, None)


@pytest.mark.parametrize("questions", [1, 2])
def test_one_item_says_nothing(episodes, analysed, questions):
    frames = [episodes(d, scores[:questions], item_id="i", tokens=5) for d, scores in (("a", [0, 1]), ("b", [1, 1]))]
    tables = analysed(*frames)
    pair = first(tables["comparisons"])
    assert (pair["difference_low"], pair["difference_high"], pair["verdict"]) == (-1, 1, "inconclusive")
    assert first(tables["summary"])["tokens_low"] is pair["cost_ratio_low"] is None
