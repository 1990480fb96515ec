"""Shares and named metrics, from a task or a scorer, through the statistics to the report."""

import json
import re

import pytest

from bakeoff import BakeoffError
from scripted import Say, in_turn
from study_folder import one_episode

RETURN = 'return {"correct": episode.state == question.gold, "harmless": harmless}'


def plan(study, text):
    return study.write("preregistration.md", f"```yaml\n{text}\n```\n")


def test_a_share_is_the_score_and_is_correct_at_one(shop):
    shop.edit("shop.py", RETURN, "return sum(episode.state[k] == v for k, v in question.gold.items()) / 4")
    plan(shop, "metric: score").set(designs=["react", "direct"]).run("write_report")
    # Six cases change one order of four, and two change two.
    assert shop.table("summary").select("accuracy", "correct_mean").rows() == [(1, 1), ((6 * 0.75 + 2 * 0.5) / 8, 0)]
    assert shop.table("comparisons").select("metric", "difference").rows() == [("score", -0.3125)]
    assert shop.table("secondary").select("metric", "difference").rows() == [("correct", -1)]
    assert (
        "| Design | Score | 95% interval | Chance | Tokens | Per correct | Correct |"
        in (shop.folder / "results/report.md").read_text()
    )


def test_named_metrics_are_columns_and_only_shares_are_compared(shop):
    metrics = "'idle': not episode.tool_calls, 'said': len(episode.messages), "
    metrics += "'error_kind': None if episode.tool_calls else 'lazy'"
    shop.edit("shop.py", '"harmless": harmless', metrics)
    plan(shop, "hypotheses: [{name: talks, all: [{measure: said, above: 3}]}]").set(designs=["react", "direct"])
    shop.run("write_report")
    assert shop.table("summary").select("idle_mean", "said_mean").rows() == [(0, 26 / 8), (1, 26 / 8)]
    assert shop.table("secondary").select("metric", "verdict").rows() == [("idle", "b_better")]
    assert shop.table("hypotheses")["held"].to_list() == [True]
    report = (shop.folder / "results/report.md").read_text()
    assert "direct is higher" in report
    assert "| lazy |" in report


def test_a_scorer_may_ask_for_the_data_and_the_episode_on_a_built_in_task(study, model):
    model.script = in_turn(Say("Answer: 11"))
    study.write("q.csv", "question,answer,Tolerance\nHow many?,10,2\n")
    study.write(
        "s.py",
        "def score(extracted, gold, data, episode):\n"
        "    near = abs(int(extracted) - int(gold[0])) <= int(data['tolerance'])\n"
        "    return {'correct': near, 'share': 0.25, 'last': episode.messages[-1]['content']}\n",
    )
    episode = one_episode(study.own_task("qa", questions={"path": "q.csv"}), scorer="s.py")
    assert [episode[name] for name in ("correct", "exact_match", "share", "last")] == [True, False, 0.25, "Answer: 11"]


def test_a_scorer_need_not_be_ready_for_an_episode_that_broke_off(shop):
    shop.edit("shop.py", RETURN, "return {'correct': True, 'polite': episode.answer[0].isupper()}")
    scores = shop.set(budget={"calls": 2}).run().table("scores")
    assert sorted(set(scores.select("correct", "polite").rows())) == [(False, False), (True, True)]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return episode.stat", r"shop.py, line \d+: AttributeError"),
        ("return 80", "should return True or False, a share from 0 to 1"),
        ("return float('nan')", "should return True or False, a share from 0 to 1"),
        ("return {'harmless': True}", "with `correct` among them"),
        ("return {'correct': True, 'tokens': 3}", 'a metric called "tokens"'),
        ("return {'correct': True, 'steps': [1]}", "a metric is a bool, a number or a text"),
        ("return {'correct': True, 'precise': 0.5}", "give yours another name"),
    ],
)
def test_check_shows_a_scorers_mistake_before_anything_is_paid(logged, model, body, message):
    assert re.search(message, logged.edit("shop.py", RETURN, body).bakeoff("check", succeeds=False))
    assert model.requests == []
    assert logged.count("open") == logged.count("close") > 0


@pytest.mark.parametrize("command", ["check", "freeze"])
def test_a_plan_whose_metric_the_scorer_does_not_give_is_refused(shop, command):
    assert 'did you mean "harmless"' in plan(shop, "metric: harmles").bakeoff(command, succeeds=False)


def test_a_number_that_is_no_share_cannot_be_the_metric(shop):
    shop.edit("shop.py", '"harmless": harmless', "'said': len(episode.messages)")
    with pytest.raises(BakeoffError, match="must be a share from 0 to 1"):
        plan(shop, "metric: said").run("analyse_scores")


def test_a_frozen_task_may_have_its_scorer_fixed_but_not_its_environment(shop):
    plan(shop, "metric: harmless").bakeoff("freeze")
    shop.edit("shop.py", '"harmless": harmless', '"harmless": not harmless').run("write_manifest")
    standing = json.loads((shop.folder / "results/manifest.json").read_text())["preregistration"]
    assert [(entry["changed"], entry["automatic"]) for entry in standing["deviations"]] == [(["scoring code"], True)]
    with pytest.raises(BakeoffError, match="changed since: tools"):
        shop.edit("shop.py", '"placed", "cancelled")', '"placed", "refunded")').run()
