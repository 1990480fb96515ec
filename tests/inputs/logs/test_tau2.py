import json

import pytest

from bakeoff.comparison.logs import tau2
from bakeoff.comparison.logs.log import Choice, NothingToCompareError, Source

HEAD = {
    "info": {
        "num_trials": 1,
        "agent_info": {"implementation": "llm_agent", "llm": "big", "llm_args": {"temperature": 0.5, "api_key": "k"}},
        "user_info": {"llm": "small"},
        "environment_info": {"domain_name": "airline"},
    },
    "tasks": [{"id": "0", "user_scenario": {"instructions": {"reason_for_call": "Cancel.", "known_info": "Emma"}}}],
}


def simulation(reason="user_stop", reward=1.0, **more):
    rewarded = None if reward is None else {"reward": reward}
    return {"id": "s", "task_id": "0", "trial": 0, "termination_reason": reason, "reward_info": rewarded} | more


def said(role, tokens_in, tokens_out, cost):
    usage = {"prompt_tokens": tokens_in, "completion_tokens": tokens_out}
    return {"role": role, "content": f"from the {role}", "usage": usage, "cost": cost}


def read(path):
    assert tau2.recognises(Source(path))
    [log] = tau2.read(Source(path), Choice())
    return log


def log_of(tmp_path, *simulations, **head):
    (tmp_path / "run.json").write_text(json.dumps(HEAD | {"simulations": simulations} | head))
    return read(tmp_path / "run.json")


def test_tokens_and_money_are_the_agents_alone(tmp_path):
    messages = [
        {"role": "assistant", "content": "Hi!", "usage": None, "cost": None},
        said("user", 900, 90, 9.0),
        {"role": "tool", "content": "the user's phone restarts", "requestor": "user"},
        said("assistant", 100, 10, 0.25),
        said("assistant", 200, 20, 0.5),
    ]
    log = log_of(tmp_path, simulation(messages=messages, agent_cost=None, user_cost=9.0))
    [episode] = log.episodes
    assert (episode.tokens_in, episode.tokens_out, episode.money) == (300, 30, 0.75)
    assert [message.role for message in episode.messages] == ["assistant", "user", "assistant", "assistant"]
    assert (episode.question, log.task) == ("Cancel.\n\nEmma", "airline")
    assert list(log.design.values()) == ["big", "llm_agent", "temperature=0.5", "user=small"]


def test_what_is_not_known_is_not_zero(tmp_path):
    [episode] = log_of(tmp_path, simulation(messages=None, agent_cost=0.0)).episodes
    assert (episode.tokens_in, episode.tokens_out, episode.money) == (None, None, None)


@pytest.mark.parametrize(
    ("reason", "reward", "score", "mishaps"),
    [
        ("infrastructure_error", None, None, []),
        ("infrastructure_error", 0.0, None, []),
        ("user_stop", None, None, []),
        ("max_steps", 0.0, 0, ["step_limit"]),
        ("timeout", None, 0, ["budget_exhausted"]),
        ("too_many_errors", 0.0, 0, ["model_error"]),
        ("user_error", 0.0, 0, []),
    ],
)
def test_the_reason_for_ending_decides_between_wrong_and_missing(tmp_path, reason, reward, score, mishaps):
    log = log_of(tmp_path, simulation(reason, reward))
    [episode] = log.episodes
    assert (episode.score, episode.mishaps, bool(episode.error)) == (
        score,
        mishaps,
        score is None or reason == "user_error",
    )
    assert bool(log.warnings) == (reason == "user_error")


@pytest.mark.parametrize("given", ["", "results.json"])
def test_simulations_are_read_from_their_own_files_or_else_from_the_index(tmp_path, given):
    index = [{"id": name, "task_id": 0, "trial": trial, "reward": 1.0} for trial, name in enumerate("st")]
    (tmp_path / "results.json").write_text(json.dumps(HEAD | {"simulation_index": index}))
    (tmp_path / "simulations").mkdir()
    (tmp_path / "simulations/s.json").write_text(json.dumps(simulation(agent_cost=0.5)))
    assert [(e.repeat, e.score, e.money) for e in read(tmp_path / given).episodes] == [(0, 1, 0.5), (1, 1, None)]


def test_an_unfinished_run_says_so(tmp_path):
    log = log_of(tmp_path, simulation(), info=HEAD["info"] | {"num_trials": 4})
    assert log.warnings == ["run.json: it holds 1 of the 4 episodes that were planned"]
    with pytest.raises(NothingToCompareError, match="no simulations"):
        log_of(tmp_path)


def test_a_users_table_is_not_claimed(tmp_path):
    (tmp_path / "results.json").write_text(json.dumps({"simulations": [{"design": "a", "task_id": 1, "reward": 1}]}))
    assert not tau2.recognises(Source(tmp_path / "results.json"))
    assert not tau2.recognises(Source(tmp_path))


@pytest.mark.parametrize(("name", "figures"), [("mock_10", (8, 10, 13_193)), ("airline_5", (1, 5, 192_549))])
def test_published_results_give_their_figures(shared, name, figures):
    episodes = read(shared / f"logs/tau2/{name}.json").episodes
    assert (sum(e.score for e in episodes), len(episodes), sum(e.tokens_in + e.tokens_out for e in episodes)) == figures


@pytest.mark.parametrize(("basis", "judge"), [("COMMUNICATE", None), ("NL_ASSERTION", "nl_assertions")])
def test_a_reward_that_a_model_had_a_part_in_is_a_judges(tmp_path, basis, judge):
    assert log_of(tmp_path, simulation(reward_info={"reward": 1, "reward_basis": ["DB", basis]})).judge == judge
