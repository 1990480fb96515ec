"""A design's cost does not depend on what else the study sent to a prompt cache."""

import polars as pl
import pytest
from pytest import approx

from bakeoff.core.tables import MODEL_CALLS, REQUESTS
from bakeoff.gateway.journal import Spending
from bakeoff.scoring.caches import money_alone, with_borrowed
from bakeoff.study.folder import load_study
from bakeoff.study.prices import Prices
from claude import KEY, Claude
from scripted import Say, call
from study_folder import StudyFolder

PRICES = {"input": 3, "output": 15, "cached_input": 0.3, "cache_write": 3.75}


def script(request):
    asks = request.get("tools") and request["messages"][-1]["role"] != "tool"
    return call(request["tools"][0]["name"], expression="1 + 1", city="Kyoto") if asks else Say("Answer: 2")


def test_twins_repeats_and_conditions_cost_what_the_design_costs_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_KEY", KEY)

    def run(name, **more):
        with Claude(script) as claude:
            claude._ids = iter(lambda: 0, 1)
            model = {"provider": "anthropic", "name": "claude-old", "url": claude.url, "api_key_env": "CLAUDE_KEY"}
            (tmp_path / name).mkdir()
            study = StudyFolder(tmp_path / name, claude.url).set(model=model, prices=PRICES)
            study.write("q.csv", f"question,answer\n{'Some passage. ' * 200}What is 1 plus 1?,2\n")
            study.own_task("qa", questions={"path": "q.csv"}, tools=["calculator"], **more).run("analyse_scores")
        assert not claude.refused
        return study, Spending(load_study(study.folder)).total().money

    plain = {"name": "plain", "use": "react", "model": {"extra_body": {"cache_control": None}}}
    _, alone = run("alone", designs=["react"])
    designs = ["react", {"name": "twin", "use": "react"}, plain]
    study, paid = run("all", designs=designs, repeats={"test": 2}, conditions={"more": {"budget": {"calls": 30}}})
    outcomes, calls = study.table("outcomes"), study.table("model_calls")
    assert outcomes.filter(pl.col("design") != "plain")["money"].to_list() == approx([alone] * 8)
    assert calls.filter(design="plain")["tokens_borrowed"].sum() == 0
    assert calls["money"].sum() == approx(outcomes["money"].sum())
    assert paid == approx(calls["money"].sum() - calls["tokens_borrowed"].sum() * (3.75 - 0.3) / 1e6)
    assert paid < 0.7 * calls["money"].sum()


def borrowed(*calls, in_waves=False):
    """Each call is its design, its text, its cached tokens, and what else sets it apart."""
    key = {"split": "test", "condition": "base", "question_id": "q", "repeat": 0}
    rows = [
        key | {"design": design, "step": step, "tokens_in": 1000, "tokens_cached": cached, "server": "s"} | dict(*more)
        for step, (design, _, cached, *more) in enumerate(calls)
    ]
    sent = [
        row | {"kept": 0, "added": [{"role": "user", "text": one[1]}]} for row, one in zip(rows, calls, strict=True)
    ]
    table = MODEL_CALLS.plus({"server": pl.String()}).from_rows(rows)
    return with_borrowed(table.lazy(), REQUESTS.from_rows(sent).lazy(), in_waves).collect()["tokens_borrowed"].to_list()


@pytest.mark.parametrize(
    ("calls", "right"),
    [
        ([("a", "x", 900), ("b", "x", 600)], [300, 0]),
        ([("a", "x", 900), ("b", "y", 0)], [0, 0]),
        ([("a", "x", 900), ("b", "x", 0, {"question_id": "other"})], [0, 0]),
        ([("a", "x", 900), ("b", "x", 0, {"server": "other"})], [0, 0]),
        ([("a", "x", 900), ("a", "x", 0), ("b", "x", 900), ("b", "x", 900)], [0, 0, 900, 0]),
    ],
)
def test_only_the_same_request_in_another_episode_of_the_question_lends(calls, right):
    assert borrowed(*calls) == right


def test_a_condition_changes_no_cost_that_a_look_has_seen():
    calls = [("a", "x", 600), ("a", "x", 0, {"condition": "later"}), ("b", "x", 900)]
    assert (borrowed(*calls), borrowed(*calls, in_waves=True)) == ([600, 0, 900], [0, 0, 300])


def test_a_charge_gains_what_was_saved_and_is_unknown_without_prices():
    row = {"tokens_in": 10**6, "tokens_out": 0, "tokens_cached": 10**6, "charged": 0.4}
    calls = MODEL_CALLS.from_rows([row, row | {"tokens_borrowed": 10**6}]).with_columns(bills_writes=False)
    assert calls.select(money_alone(Prices(**PRICES), True)).to_series().to_list() == approx([0.4, 3.1])
    assert calls.select(money_alone(None, True)).to_series().to_list() == [0.4, None]
