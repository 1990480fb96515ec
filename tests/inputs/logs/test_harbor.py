import json
import os

import pytest

from bakeoff.comparison.logs import harbor
from bakeoff.comparison.logs.log import Choice, Source
from bakeoff.core.errors import BakeoffError

SPAN = {"started_at": "2026-01-01T10:00:00Z", "finished_at": "2026-01-01T10:01:30Z"}


def trial(task="chess", rewards=None, raised=None, agent="terminus", **more):
    return {
        "task_name": task,
        "source": "bench",
        "agent_info": {"name": agent, "model_info": {"name": "big"}},
        "agent_result": None,
        "verifier_result": rewards and {"rewards": rewards},
        "exception_info": raised and {"exception_type": raised, "exception_message": "boom"},
    } | more


def save(file, document):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(document))


def job(folder, *trials):
    for number, each in enumerate(trials):
        save(folder / f"t{number}/result.json", each)
    return folder


def read(path, metric=None):
    assert harbor.recognises(Source(path))
    return harbor.read(Source(path), Choice(metric))


@pytest.mark.parametrize("given", ["", "result.json"])
def test_a_job_is_one_design_named_by_its_folder_and_attempts_are_repeats(tmp_path, given):
    used = {"n_input_tokens": 100, "n_cache_tokens": 60, "n_output_tokens": 7, "cost_usd": 0.5}
    first = trial(rewards={"reward": 1}, agent_result=used, agent_execution=SPAN)
    job(tmp_path, first, trial(rewards={"reward": 0}), trial("maze", raised="EnvironmentStartTimeoutError"))
    stats = {"evals": {"terminus__big__bench": {"metrics": [{"mean": 1 / 3}]}}}
    save(tmp_path / "result.json", {"n_total_trials": 4, "stats": stats})
    [log] = read(tmp_path / given)
    assert (log.path, log.design, log.stated) == (tmp_path, {}, pytest.approx(1 / 3))
    assert [
        (e.question_id, e.repeat, e.score, e.tokens_in, e.tokens_out, e.money, e.seconds) for e in log.episodes
    ] == [
        ("chess", 0, 1, 100, 7, 0.5, 90),
        ("chess", 1, 0, None, None, None, None),
        ("maze", 0, None, None, None, None, None),
    ]
    assert log.warnings == [f"{tmp_path.name}: the job has results for 3 of the 4 episodes that were planned"]


@pytest.mark.parametrize("given", ["t0", "t0/result.json"])
def test_one_trial_is_read_without_its_neighbours(tmp_path, given):
    [log] = read(job(tmp_path, trial(rewards={"reward": 1}), trial("maze", {"reward": 0})) / given)
    assert [episode.question_id for episode in log.episodes] == ["chess"]


@pytest.mark.parametrize(
    ("result", "score"),
    [
        (trial(rewards={"reward": 1}, raised="AgentTimeoutError"), 1),
        (trial(raised="AgentTimeoutError"), 0),
        (trial(raised="NonZeroAgentExitCodeError", agent_setup=SPAN, agent_execution=SPAN), 0),
        (trial(raised="NonZeroAgentExitCodeError", agent_setup=SPAN, agent_execution=None), None),
        (trial(raised="RuntimeError"), None),
        (trial(raised="VerifierTimeoutError"), None),
        (trial(rewards={"reward": 0}, raised="ApiRateLimitError"), None),
        (trial(rewards={"reward": 0}, exception_info={"policy": {"has_valid_reward": False}}), None),
    ],
)
def test_the_agents_own_failure_is_an_outcome_and_the_infrastructures_is_not(tmp_path, result, score):
    [log] = read(job(tmp_path, result))
    assert log.episodes[0].score == score


def test_several_rewards_need_a_choice(tmp_path):
    job(tmp_path, trial(rewards={"tests": 1, "style": 0.5}))
    with pytest.raises(BakeoffError, match="--metric: style, tests"):
        read(tmp_path)
    assert read(tmp_path, "style")[0].episodes[0].score == 0.5


def test_each_agent_and_each_of_its_settings_is_a_design(tmp_path):
    configs = [{"agent": {"kwargs": {"max_turns": turns, "api_key": f"k{turns}"}}} for turns in (5, 9)]
    job(
        tmp_path,
        trial(rewards={"reward": 1}, agent="codex"),
        *(trial(rewards={"reward": 0}, config=c) for c in configs),
    )
    names = sorted(" ".join(log.design.values()) for log in read(tmp_path))
    assert names == ["codex big", "terminus big max_turns=5", "terminus big max_turns=9"]


def test_tasks_of_one_name_in_two_data_sets_are_two_questions(tmp_path):
    [log] = read(job(tmp_path, trial(rewards={"reward": 1}), trial(rewards={"reward": 1}, source="other")))
    assert [episode.question_id for episode in log.episodes] == ["bench/chess", "other/chess"]


def test_the_steps_of_a_task_add_up(tmp_path):
    steps = [{"agent_result": {"n_input_tokens": count}, "agent_execution": SPAN} for count in (10, 20)]
    [log] = read(job(tmp_path, trial(rewards={"reward": 1}, step_results=steps)))
    assert (log.episodes[0].tokens_in, log.episodes[0].seconds) == (30, 180)


def test_a_trajectory_is_the_conversation_and_a_broken_one_costs_no_score(tmp_path):
    job(tmp_path, trial(rewards={"reward": 1}), trial("maze", {"reward": 1}))
    call = {"tool_call_id": "a", "function_name": "bash", "arguments": {"command": "ls"}}
    steps = [
        {"source": "user", "message": [{"type": "text", "text": "Win."}]},
        {"source": "agent", "message": "Look.", "tool_calls": [call], "observation": {"results": [{"content": "e4"}]}},
    ]
    save(tmp_path / "t0/agent/trajectory.json", {"steps": steps})
    save(tmp_path / "t1/agent/trajectory.json", [1])
    [log] = read(tmp_path)
    told = [(message.role, message.text, message.tool) for message in log.episodes[0].messages]
    assert told == [("user", "Win.", ""), ("assistant", "Look.", ""), ("tool", "e4", "bash")]
    assert log.episodes[1].score == 1
    assert "1 of its trajectories cannot be read" in log.warnings[0]


def test_the_limit_of_size_holds_for_the_files_together(tmp_path):
    job(tmp_path, *[trial(rewards={"reward": 1})] * 2)
    save(tmp_path / "result.json", {"n_total_trials": 2, "stats": {}})
    for name in ("t0", "t1"):
        save(tmp_path / name / "agent/trajectory.json", {})
        os.truncate(tmp_path / name / "agent/trajectory.json", 300_000_000)
    assert "trajectories are over the limit" in read(tmp_path)[0].warnings[0]
    for name in ("t0", "t1"):
        os.truncate(tmp_path / name / "result.json", 300_000_000)
    with pytest.raises(BakeoffError, match="600 MB is over the limit"):
        read(tmp_path)


def test_an_empty_result_is_named(tmp_path):
    (job(tmp_path, trial(rewards={"reward": 1}), {}) / "t1/result.json").write_text("")
    with pytest.raises(BakeoffError, match=r"t1/result\.json: it holds no JSON object"):
        read(tmp_path)


def test_other_folders_and_tables_are_not_claimed(tmp_path):
    save(tmp_path / "a/result.json", {"task_name": "chess", "design": "a", "reward": 1})
    (tmp_path / "result.json").write_text('{"cut')
    assert not any(harbor.recognises(Source(tmp_path / name)) for name in ("", "a", "a/result.json"))
