import json
import shutil
import tarfile

import polars as pl
import pytest

from bakeoff import BakeoffError
from bakeoff.gateway.journal import LimitReached, Spending, Spent
from bakeoff.study.folder import load_study
from scripted import Say, text_of
from shop_model import support_agent
from study_folder import ROOT
from two_models import BIG_CALL, CHEAP, DEAR, MIXED, SMALL_CALL


def spent(study):
    return Spending(load_study(study.folder)).total()


@pytest.mark.full
def test_the_pipeline_stops_at_the_limit_and_resumes_once_it_is_raised(pair, model, big):
    pair.set(designs=[MIXED], shards=2, model={"slots": 1}, models={"big": {"slots": 1}}, limit={"money": 0.04})
    output = pair.snakemake("results/episodes.parquet", succeeds=False)
    assert output.count("has spent its limit, limit.money: 0.04, and has stopped") == 1
    assert "raise or remove the limit in config.yaml" in output
    assert len(big.requests) == 2
    assert f"and {2 * BIG_CALL + len(model.requests) * SMALL_CALL:.4f} of 0.04 in money" in output
    assert not (pair.folder / "results/episodes.parquet").exists()

    output = pair.set(limit={"money": 1}).snakemake("results/episodes.parquet")
    assert "spent 5,720 tokens and 0.0888 of 1 in money" in output
    assert (len(model.requests), len(big.requests)) == (4, 4)
    assert pair.table("model_calls")["money"].sum() == pytest.approx(0.0888)


def test_the_limit_counts_earlier_runs_and_lets_a_paid_study_through(pair, model):
    pair.set(model={"slots": 1}).run("gather_records")
    pair.set(limit={"tokens": 4400}).run("gather_records")
    with pytest.raises(LimitReached, match=r"limit\.tokens: 6,000"):
        pair.set(designs=["cot"], limit={"tokens": 6000}).run()
    assert len(model.requests) == 6
    assert "has spent its limit" in pair.bakeoff("ask", "Which number is #9?", succeeds=False)
    assert "So far the study has spent 6,600 of 6,000 tokens and 0.00720 in money." in pair.bakeoff("check")


@pytest.fixture
def shop(study, model):
    model.script = support_agent
    shutil.copy(ROOT / "examples/shop.py", study.folder)
    return study.own_task("shop.py:Shop", model={"slots": 1})


def test_the_simulated_user_is_paid_for_too(shop, model):
    model.script = lambda request: Say(
        "[END]" if "Be brief" in text_of(request["messages"][0]) else "Hi", tokens=(9, 1)
    )
    shop.edit("shop.py", "turns=turns,", "persona='Be brief',")
    shop.set(prices=CHEAP, user_model={"name": "other:test", "prices": DEAR}).run("gather_records")
    assert spent(shop) == Spent(160, pytest.approx(8 * (9 + 2 + 450 + 200) / 1e6), 0)
    # The user's 8 turns in each of 8 episodes are bounded by its context and output.
    most = 8 * (8000 * 2 + 32384) + 64 * (16384 * 50 + 400 * 200)
    assert f"may take 1,074,176 more. At the given prices it costs at most {most / 1e6:.2f}." in shop.bakeoff("check")


def test_an_episode_that_has_touched_something_real_is_finished_and_never_repeated(shop):
    shop.edit("shop.py", "replayable = True", "replayable = False")
    shop.edit(
        "shop.py",
        "        if (status :=",
        "        with open('log', 'a') as log:\n            log.write('x')\n        if (status :=",
    )
    with pytest.raises(LimitReached):
        shop.set(limit={"tokens": 1}).run()
    assert (shop.folder / "log").read_text() == "x"
    assert shop.set(limit=None).run().table("scores")["correct"].all()
    assert (shop.folder / "log").read_text() == "x" * shop.table("tool_calls").height


def write_spent(study, name, heading, lines):
    heading = {"format": 1, "condition": "base", "key": "model", "prices": None} | heading
    study.write(f"journal/spent/{name}.txt", f"{json.dumps(heading)}\n{lines}")


def test_spending_goes_by_todays_prices_or_else_by_those_of_the_time(pair):
    pair.set(prices={"cached_input": 0.5})
    write_spent(pair, "typo", {"name": pair.config["model"]["name"], "prices": DEAR}, "1000 400 100\n1000 0 1")
    write_spent(pair, "removed", {"name": "gone", "prices": DEAR}, "1000 400 100\n")
    write_spent(pair, "never_priced", {"name": "local"}, "5 0 2\n")
    assert spent(pair) == Spent(2207, pytest.approx(0.001 + 0.07), 7)
    assert Spending(load_study(pair.folder)).describe().endswith("0.0710 in money (7 of the tokens have no price)")


def test_a_damaged_count_stops_only_a_study_with_a_limit(pair):
    write_spent(pair, "bad", {"name": "x"}, "5 0 2\n5 \0\0\n")
    assert spent(pair).tokens == 7
    with pytest.raises(BakeoffError, match=r"bad\.txt: the file is damaged"):
        pair.set(limit={"tokens": 10**6}).run()


def test_what_an_earlier_release_paid_is_counted_once(tmp_path):
    with tarfile.open(ROOT / "tests/released/6f0b130/qa_json.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    (folder,) = (path.parent for path in tmp_path.glob("*/config.yaml"))
    paid = pl.read_parquet(folder / "results/episodes.parquet")["tokens"].sum()
    assert [Spending(load_study(folder)).total().tokens for _ in range(2)] == [paid, paid]
