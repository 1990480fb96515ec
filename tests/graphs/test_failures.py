"""What ends an episode, and what stops the study."""

import pytest

from bakeoff import BakeoffError
from scripted import Say, call, error

MIDDLEWARE = ["retrying", "giving_up", "middleware"]


def test_middleware_cannot_turn_a_spent_budget_into_an_answer(graphs):
    episodes = graphs.set(budget={"calls": 1}).using(*MIDDLEWARE).run().episodes()
    assert [(row["status"], row["answer"]) for row in episodes.values()] == [("budget_exhausted", "")] * 3


def test_nor_an_outage(graphs):
    graphs.reply_to = lambda request: error(503, "busy")
    with pytest.raises(BakeoffError, match="unreachable or failing"):
        graphs.set(model={"retry_seconds": 0}).using("giving_up").run()


def test_nor_the_models_failure_though_it_may_try_again(graphs):
    graphs.reply_to = lambda request: Say(calls=[("calculator", "{")])
    episode = graphs.using("giving_up").run().episodes()["giving_up"]
    assert (episode["status"], episode["model_calls"]) == ("model_error", 2)


@pytest.mark.parametrize(
    ("name", "reply", "status", "error"),
    [
        ("typed", call("Final", other=1), "model_error", "ValidationError"),
        ("typed", Say("36"), "model_error", "AttributeError"),
        ("json_schema", Say("{"), "model_error", "OutputParserException"),
        ("by_provider", Say("36"), "model_error", "StructuredOutputValidationError"),
        ("step_limit", call("calculator", expression="1"), "step_limit", "GraphRecursionError"),
        ("limited", call("calculator", expression="1"), "step_limit", "ToolCallLimitExceededError"),
        ("careless", Say("36"), "design_error", "more_designs.py, line"),
    ],
)
def test_a_failure_that_a_reply_causes_is_that_episodes_and_shows_in_health(graphs, name, reply, status, error):
    graphs.reply_to = lambda request: reply
    episode = graphs.using(name).run(through="analyse_scores").episodes()[name]
    assert (episode["status"], episode["correct"]) == (status, False)
    assert error in episode["error"]
    assert (name, status) in graphs.health()


def test_any_other_exception_stops_the_job(graphs):
    with pytest.raises(BakeoffError, match=r"more_designs.py, line \d+: NameError"):
        graphs.edit("more_designs.py", 'text.split("Result:")[1]', "text + typo").using("careless").run()


def test_a_design_that_calls_another_model_is_never_the_cheapest(graphs):
    graphs.write("q.csv", "question,answer\n" + "".join(f"What is {n} plus {36 - n}?,36\n" for n in range(4)))
    graphs.using("own_client", "vote").run(through="analyse_scores")
    assert graphs.table("recommendation")["design"].to_list() == ["vote"]


def test_a_condition_that_cannot_reach_a_designs_own_tools_says_so(graphs):
    graphs.set(conditions={"down": {"tool_failure": 1}}).using("inner_tool").run()
    assert graphs.table("episodes")["findings"].to_list() == [[], ["ignored_setting: tool_failure"]]
