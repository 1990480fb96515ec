"""Each episode has an environment of its own, and nothing that is rerun changes a score."""

import json
import shutil

import polars as pl
import pytest

from bakeoff import BakeoffError
from bakeoff.study.designs import BUILT_IN
from scripted import Say, call, error, in_turn
from study_folder import ROOT, one_episode

CASES, TURNS, CALLS = 8, 13, 10
REAL = ("    replayable = True\n", "")


def right(study):
    return dict(study.table("scores").group_by("design", maintain_order=True).agg(pl.col("correct").sum()).rows())


def add_case(study):
    study.edit("shop.py", "]\n\n\n", '    (["Please refund order B2."], {"B2": "refunded"}),\n]\n\n\n')


def test_the_example_is_short():
    assert len((ROOT / "examples/shop.py").read_text().splitlines()) < 100


def test_designs_cannot_see_each_others_writes_and_direct_scores_nothing(shop):
    shop.set(designs=["react", {"name": "second", "use": "react"}, "direct"]).run("write_report")
    assert right(shop) == {"react": CASES, "second": CASES, "direct": 0}
    assert shop.table("tool_calls")["ok"].to_list() == [True] * 2 * CALLS
    assert shop.table("replay")["matches"].to_list() == [True] * 2 * CALLS
    turns = shop.table("turns").filter(design="react", question_id="c5")
    assert [list(json.loads(state).values()) for state in turns["state"]] == [
        ["delivered", "refunded", "placed", "placed"],
        ["delivered", "refunded", "placed", "cancelled"],
    ]
    assert "And cancel order D9 too." in (shop.folder / "results/report.html").read_text()


@pytest.mark.parametrize("design", [*BUILT_IN, "retrieval"])
def test_every_design_works_or_refuses_with_the_reason(shop, design):
    shop.set(designs=[design])
    if design in ("retrieval", "draft_verify", "read_verify"):
        with pytest.raises(BakeoffError, match=r"which the shop.py:Shop task does not have"):
            shop.run()
    else:
        assert right(shop.run()) == {design: 0 if design in ("direct", "cot") else CASES}
        assert shop.table("turns").height == TURNS
        assert shop.table("replay")["matches"].all(ignore_nulls=False)


def test_langchains_prebuilt_agent_reaches_sqlite_from_its_own_threads(shop):
    shutil.copy(ROOT / "examples/prebuilt.py", shop.folder)
    assert right(shop.set(designs=["prebuilt.py"]).run()) == {"prebuilt": CASES}


@pytest.mark.full
def test_sigkill_lost_results_and_an_added_case_change_no_score_and_repeat_no_finished_call(logged, model):
    logged.edit("shop.py", *REAL).set(model={"slots": 1})
    model.delay, target = 0.05, "results/scores.parquet"
    logged.kill_when(lambda: len(model.requests) >= 12, target).snakemake("--unlock")
    logged.snakemake(target, "--config", "approve=repeat")
    assert right(logged) == {"react": CASES}
    # One call was in flight, and two episodes were open, whose tools have run again.
    assert len(model.requests) <= TURNS + CALLS + 1
    assert logged.count("call") <= CALLS + 4

    before, paid, called = logged.timeless(), len(model.requests), logged.count("call")
    shutil.rmtree(logged.folder / "results")
    logged.run()
    assert (logged.timeless(), len(model.requests), logged.count("call")) == (before, paid, called)
    add_case(logged)
    logged.run()
    assert (right(logged), len(model.requests), logged.count("call")) == ({"react": CASES + 1}, paid + 2, called + 1)


def test_a_tool_that_is_not_replayable_runs_once_whatever_is_rerun(logged, model):
    logged.edit("shop.py", *REAL).run()
    assert logged.table("replay")["matches"].to_list() == [None] * CALLS
    model.stop()
    logged.edit("shop.py", "import sqlite3", "import re\nimport sqlite3")
    logged.edit("shop.py", "class Shop(", "def lenient():\n    return re.match('', '')\n\n\nclass Shop(")
    logged.edit("shop.py", '"harmless": harmless', '"harmless": bool(lenient())')
    logged.edit("shop.py", "turns=turns,", "turns=turns, type='support',")
    logged.edit("shop.py", '{"C4": "cancelled"}),', '{"C4": "placed"}),')
    logged.write("s.py", "def score(correct):\n    return correct\n").set(scorer="s.py", shards=3, model={"slots": 5})
    assert right(logged.run()) == {"react": CASES - 1}
    assert (logged.count("call"), logged.count("open"), logged.count("close")) == (CALLS, CASES, CASES)


@pytest.mark.parametrize(
    "edit",
    [
        ('f"Order {order_id} is {after}."', 'f"Order {order_id} is {after}!"'),
        ('("B2", "lamp", "delivered")', '("B2", "shade", "delivered")'),
        ("change nothing else.", "be kind."),
    ],
)
def test_a_finished_episode_runs_again_once_something_that_it_ran_with_changes(logged, edit):
    logged.edit("shop.py", *REAL).run().edit("shop.py", *edit).run()
    assert logged.count("call") == 2 * CALLS


def test_an_unfinished_episode_starts_again_with_its_tools_and_the_journals_replies(logged, model):
    model.script = in_turn(call("refund", order_id="A7"), error(401, "unauthorized"), Say("Done."))
    with pytest.raises(BakeoffError, match="401"):
        one_episode(logged)
    assert (logged.count("open"), logged.count("close")) == (1, 1)
    assert one_episode(logged)["correct"]
    # Once in each try, and once at replay.
    assert (logged.count("call"), len(model.requests)) == (3, 3)


@pytest.mark.full
def test_a_fix_to_the_scorer_needs_neither_a_model_nor_an_environment(logged, model):
    logged.snakemake("results/scores.parquet")
    model.stop()
    opened = logged.count("open")
    logged.edit("shop.py", "episode.state == question.gold", "episode.state != question.gold")
    logged.snakemake("results/scores.parquet")
    assert (right(logged), logged.count("open")) == ({"react": 0}, opened)


def test_replay_finds_state_that_episodes_share(shop):
    shop.edit("shop.py", "class Orders(", "SEEN = []\n\n\nclass Orders(")
    shop.edit(
        "shop.py",
        "        return dict(self.database",
        "        SEEN.append(1)\n        return {'n': len(SEEN)} | dict(self.database",
    )
    shop.edit("shop.py", "episode.state.items()", "[]").run("write_report")
    assert shop.table("replay").filter(matches=False)["tool"].to_list() == ["state()"] * TURNS
    assert "the state after turn 1" in (shop.folder / "results/report.html").read_text()


def test_a_failed_call_changes_nothing_and_replay_draws_the_same_failures(shop):
    shop.set(conditions={"down": {"tool_failure": 1.0}, "flaky": {"tool_failure": 0.5, "extra_tools": 2}}).run()
    correct = dict(shop.table("scores").group_by("condition").agg(pl.col("correct").sum()).rows())
    assert correct["down"] == 0 < correct["flaky"] < correct["base"]
    assert shop.table("replay")["matches"].all(ignore_nulls=False)


def test_tools_differ_by_question_and_the_configs_stand_beside_them(shop, model):
    shop.edit(
        "shop.py",
        '        return Orders(question.data["orders"])',
        (
            "        orders = Orders(question.data['orders'])\n"
            "        if question.id == 'c1':\n"
            "            orders.tools = lambda: [orders.refund]\n"
            "        return orders"
        ),
    )
    assert right(shop.set(tools=["calculator"]).run()) == {"react": CASES}
    offered = {tuple(tool["function"]["name"] for tool in request["tools"]) for request in model.requests}
    assert offered == {("refund", "calculator"), ("list_orders", "refund", "cancel", "calculator")}


def test_a_plan_can_give_an_environments_tool_a_list(shop, model):
    shop.edit("shop.py", "def refund(self, order_id: str)", "def refund(self, order_id: list[str])")
    shop.edit("shop.py", 'self._change(order_id, "delivered"', 'self._change(order_id[0], "delivered"')
    model.script = in_turn(Say('#E1 = refund[["A7"]]'), Say("Done."))
    assert one_episode(shop, designs=["llm_compiler"])["correct"]


def test_a_plan_can_take_a_field_of_a_json_result(shop, model):
    shop.edit(
        "shop.py", '        return "\\n".join(', '        return {"orders": [{"id": "A7"}]}\n        return "".join('
    )
    model.script = in_turn(Say("#E1 = list_orders[]\n#E2 = refund[#E1.orders.0.id]"), Say("Done."))
    assert one_episode(shop, designs=["rewoo"])["correct"]
    assert 'refund: {"order_id": {"type": "string"}}' in model.requests[0]["messages"][0]["content"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            '        self.database.execute("UPDATE',
            '        {}[order_id]\n        self.database.execute("UPDATE',
            r"shop.py, line \d+: KeyError",
        ),
        (
            'return dict(self.database.execute("SELECT id, status FROM orders ORDER BY id"))',
            "return {1: 'paid'}",
            "the key 1 is not text",
        ),
        (
            'return dict(self.database.execute("SELECT id, status FROM orders ORDER BY id"))',
            "return {'a': {1}}",
            "state.. should return a JSON",
        ),
        (
            'return f"Order {order_id} is {after}."',
            "return self.database",
            '"refund" should return valid text or a JSON',
        ),
        ('return f"Order {order_id} is {after}."', "return '\\ud800'", '"refund" should return valid text or a JSON'),
        ("self.refund, self.cancel]", "self.refund, self.refund]", 'two tools are called "refund"'),
        ("self.refund, self.cancel]", "self.refund, 'cancel']", "should be a plain function"),
        ("self.cancel]", "__import__('functools').partial(self.cancel, order_id='C4')]", "nor a partial"),
    ],
)
def test_a_mistake_in_an_environment_stops_the_job_and_it_is_still_closed(logged, old, new, message):
    with pytest.raises(BakeoffError, match=message):
        one_episode(logged.edit("shop.py", old, new))
    assert (logged.count("open"), logged.count("close")) == (1, 1)


@pytest.mark.parametrize(
    ("made", "message"),
    [
        ("ONE", "a fresh one at each call"),
        ("None", "should return a bakeoff.Environment, but returned None"),
        ("type('E', (bakeoff.Environment,), {'state': {}})()", "the attribute `state` hides the method"),
    ],
)
def test_what_is_no_fresh_environment_is_refused(shop, made, message):
    shop.edit("shop.py", 'return Orders(question.data["orders"])', f"return {made}")
    shop.edit("shop.py", "class Shop(", "ONE = bakeoff.Environment()\n\n\nclass Shop(")
    with pytest.raises(BakeoffError, match=message):
        shop.run()
