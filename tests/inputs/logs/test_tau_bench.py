import json

import pytest

from bakeoff.comparison.logs import tau_bench
from bakeoff.comparison.logs.log import Choice, Source
from bakeoff.core.errors import BakeoffError


def saved(tmp_path, entries):
    (tmp_path / "run.json").write_text(json.dumps(entries))
    return Source(tmp_path / "run.json")


def entry(reward=1.0, traj=(), trial=0, **info):
    return {"task_id": 7, "reward": reward, "info": info, "traj": list(traj), "trial": trial}


def read(source, metric=None):
    assert tau_bench.recognises(source)
    [log] = tau_bench.read(source, Choice(metric))
    return log


def test_an_episode_has_its_question_and_conversation_but_not_the_users_cost(tmp_path):
    calls = [
        {"id": "a", "function": {"name": "cancel", "arguments": '{"id": "Z7"}'}},
        {"id": "b", "function": {"name": "think", "arguments": '{"cut'}},
    ]
    traj = [
        {"role": "user", "content": "Cancel Z7."},
        {"role": "assistant", "content": None, "tool_calls": calls},
        {"role": "tool", "tool_call_id": "a", "content": "cancelled"},
        {"role": "assistant", "content": "Done."},
    ]
    task = {"instruction": "You are Mia.", "actions": [{"name": "cancel", "kwargs": {"id": "Z7"}}], "outputs": ["12"]}
    [episode] = read(saved(tmp_path, [entry(traj=traj, trial=3, task=task, user_cost=0.5)])).episodes
    assert (episode.question_id, episode.repeat, episode.score, episode.money) == ("7", 3, 1, None)
    assert (episode.question, episode.answer) == ("You are Mia.", "Done.")
    assert episode.gold == ['cancel({"id": "Z7"})', "12"]
    assert episode.messages[1].tool_calls == [("cancel", {"id": "Z7"}), ("think", '{"cut')]
    assert (episode.messages[2].tool, episode.messages[2].args) == ("cancel", {"id": "Z7"})


@pytest.mark.parametrize(
    ("info", "score", "mishaps"),
    [
        ({"error": "litellm.RateLimitError: slow down"}, None, []),
        ({"error": ""}, None, []),
        ({"error": "litellm.ContextWindowExceededError"}, 0, ["context_overflow"]),
        ({"error": "Expecting value", "traceback": "line 88, in message_to_action"}, 0, ["model_error"]),
        ({"reward_info": None}, 0, ["step_limit"]),
    ],
)
def test_only_a_failure_that_is_not_the_agents_is_missing(tmp_path, info, score, mishaps):
    log = read(saved(tmp_path, [entry(0.0, **info)]))
    assert (log.episodes[0].score, log.episodes[0].mishaps, bool(log.warnings)) == (score, mishaps, score is None)


@pytest.mark.parametrize(
    "table",
    [
        [{"design": "a", "question_id": 1, "correct": 1}],
        [{"task_id": 1, "reward": 1, "trial": 0, "model": "a"}],
        [entry() | {"model": "a"}],
        [[1]],
        [],
    ],
)
def test_a_users_table_is_not_claimed(tmp_path, table):
    assert not tau_bench.recognises(saved(tmp_path, table))


def test_an_id_that_was_saved_with_a_decimal_point_still_pairs(tmp_path):
    assert read(saved(tmp_path, [entry() | {"task_id": 10.0}])).episodes[0].question_id == "10"


def test_results_cut_down_to_their_rewards_are_still_read(tmp_path):
    assert read(saved(tmp_path, [{"task_id": 1, "trial": 0, "reward": 1.0}])).episodes[0].score == 1


def test_a_reward_that_is_no_share_and_an_unknown_metric_are_refused(tmp_path):
    with pytest.raises(BakeoffError, match="task 7: the score is 5"):
        read(saved(tmp_path, [entry(5)]))
    with pytest.raises(BakeoffError, match='"f1" is not in this log'):
        read(saved(tmp_path, [entry()]), "f1")


@pytest.mark.parametrize(("name", "right", "count"), [("all_no_traj", 84, 200), ("tasks0-9", 5, 40)])
def test_published_results_give_their_figures(shared, name, right, count):
    scores = [e.score for e in read(Source(shared / f"logs/tau_bench/gpt-4o-airline_{name}.json")).episodes]
    assert (sum(scores), len(scores)) == (right, count)
