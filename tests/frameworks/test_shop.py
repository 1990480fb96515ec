"""Two frameworks and `react` change the shop's database: one through MCP, and one through tools that it is handed."""

import json
import shutil

import pytest

from bakeoff.gateway.managed.server import stop_server
from shop_model import support_agent
from study_folder import ROOT

BEFORE = {"A7": "delivered", "B2": "delivered", "C4": "placed", "D9": "placed"}
GOLD = {"c1": BEFORE | {"A7": "refunded"}, "c2": BEFORE | {"C4": "cancelled"}}
DESIGNS = ("shop_mcp", "shop_tools", "react")


@pytest.fixture
def shop(study, bring):
    shutil.copy(ROOT / "examples/shop.py", study.folder)
    study.edit("shop.py", "enumerate(CASES, 1)", "enumerate(CASES[:2], 1)")
    shipped = [bring(study, f"{name}/agent.py:answer") for name in DESIGNS[:2]]
    return study.own_task("shop.py:Shop", designs=[*shipped, "react"])


def states_and_scores(study):
    episodes = study.table("turns").join(study.table("scores"), on=["design", "question_id"]).to_dicts()
    return {(row["design"], row["question_id"]): (json.loads(row["state"]), row["correct"]) for row in episodes}


@pytest.mark.full
def test_each_leaves_the_state_that_a_scripted_model_asks_for(shop, model):
    model.script = support_agent
    expected = {(design, case): (state, True) for design in DESIGNS for case, state in GOLD.items()}
    assert states_and_scores(shop.run()) == expected, shop.table("episodes").to_dicts()


@pytest.mark.generates
def test_the_states_that_a_real_model_leaves_are_scored(shop, granite):
    shop.config["model"] = {"name": granite, "slots": 1, "context": 2048, "max_output": 64}
    try:
        scored = states_and_scores(shop.set(budget={"calls": 4}).run())
    finally:
        stop_server(shop.folder)
    episodes = shop.table("episodes")
    assert set(episodes["status"]) <= {"answered", "no_answer", "budget_exhausted"}, episodes.to_dicts()
    assert (episodes["tokens_in"] > 0).sum() == len(scored) == 6
    for design, case, status in episodes["design", "question_id", "status"].rows():
        state, correct = scored[design, case]
        assert correct == (status == "answered" and state == GOLD[case])
    # Under react's longer prompt, a model this small may change nothing.
    assert {design for (design, _), (_, correct) in scored.items() if correct} >= {"shop_mcp", "shop_tools"}
