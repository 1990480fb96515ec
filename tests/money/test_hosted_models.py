"""Named models on hosted services: from the counts on the wire to the pick, with histories that cross models."""

import json

import pytest
from pytest import approx

from bakeoff import BakeoffError
from quiz_model import number, questions
from scripted import MODEL, Raw, Say, ScriptedModel, as_openai, call, refusal, text_of
from study_folder import StudyFolder
from two_models import BIG, CHEAP, MIXED

SIGNATURE = {"google": {"thought_signature": "signed"}}
RELAY = """\
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

def build(model, tools, prompts):
    def step(state):
        return {"messages": [model.bind_tools(tools).invoke(state["messages"])]}

    steps = [("first", step), ("tools", ToolNode(tools)), ("second", step)]
    return StateGraph(MessagesState).add_sequence(steps).add_edge(START, "first").compile()
"""


def hosted(request):
    """A call reads 1,000 tokens and writes 100. After a tool it reads 1,200, of which 1,000 are cached.

    The small model reasons within its 100. The big one thinks for 50 more, which only the total shows, refuses a
    temperature, and wants every tool call signed.
    """
    big, last = request["model"] == BIG, request["messages"][-1]
    if big and "temperature" in request:
        return refusal(400, "temperature cannot be set for this model")
    if big and not all("extra_content" in one for m in request["messages"] for one in m.get("tool_calls", ())):
        return refusal(400, "the function call lacks a thought signature")
    say, again = Say(f"Answer: {number(request)}"), last["role"] == "tool"
    if "Plan the #E steps" in text_of(last):
        say = Say("#E1 = calculator[1+1]")
    elif request.get("tools") and not again:
        say = call("calculator", expression="1+1")
    body = json.loads(as_openai(request, say, (1200 if again else 1000, 100)).body)
    message, usage = body["choices"][0]["message"], body["usage"]
    usage["prompt_tokens_details"] = {"cached_tokens": 1000 * again}
    if big:
        usage["total_tokens"] += 50
        message["tool_calls"] = [one | {"extra_content": SIGNATURE} for one in message.get("tool_calls", ())]
    else:
        usage["completion_tokens_details"] = {"reasoning_tokens": 40}
        message["reasoning_content"] = "small thoughts"
    return Raw(200, json.dumps(body))


def on_services(study, url, designs):
    big = {"provider": "openai", "url": url, "name": BIG, "prices": {"input": 10, "output": 40, "cached_input": 1}}
    study.write("q.csv", questions(2)).write("relay.py", RELAY).own_task("qa", questions={"path": "q.csv"})
    return study.set(model={"provider": "openai"}, prices=CHEAP, models={"big": big}, designs=designs)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    up = {"name": "up", "use": "relay.py", "roles": {"second": "big"}}
    down = {"name": "down", "use": "relay.py", "roles": {"first": "big"}}
    with ScriptedModel(hosted) as server:
        study = StudyFolder(tmp_path_factory.mktemp("hosted"), server.url)
        on_services(study, server.url, ["react", "rewoo", MIXED, up, down]).run("analyse_scores")
    study.requests = server.requests
    return study


def test_cached_and_reasoning_tokens_reach_each_calls_money(finished):
    calls = finished.table("model_calls").filter(design="up", question_id="q1")
    assert calls.select("model", "tokens_in", "tokens_cached", "tokens_out", "tokens_reasoning", "money").rows() == [
        (MODEL, 1000, 0, 100, 40, approx((1000 * 1 + 100 * 2) / 1e6)),
        (BIG, 1200, 1000, 150, 50, approx((200 * 10 + 1000 * 1 + 150 * 40) / 1e6)),
    ]


def test_cached_input_at_its_own_price_turns_the_pick_round(finished):
    def outcome(prices):
        finished.set(prices=prices).stages("gather_records", "write_manifest", "analyse_scores", "write_report")
        money = finished.table("summary")["money_mean"].to_list()[:3]
        report = (finished.folder / "results/report.md").read_text()
        return money, finished.table("recommendation")["design"].item(), "is billed in full" in report

    assert outcome(CHEAP) == (approx([0.0026, 0.0024, 0.0172]), "rewoo", True)
    assert outcome(CHEAP | {"cached_input": 0.1}) == (approx([0.0017, 0.0024, 0.0172]), "react", False)


def test_reasoning_and_signatures_go_back_only_to_their_own_model(finished):
    assert finished.table("scores")["correct"].all()
    sent = {
        (request["model"], message.get("reasoning_content"), json.dumps(one.get("extra_content")))
        for request in finished.requests
        for message in request["messages"]
        for one in message.get("tool_calls", ())
    }
    stand_in = json.dumps({"google": {"thought_signature": "skip_thought_signature_validator"}})
    assert sent == {
        (MODEL, "small thoughts", "null"),
        (MODEL, None, "null"),
        (BIG, None, "null"),
        (BIG, None, stand_in),
    }


def test_the_report_says_which_model_got_no_temperature(finished):
    report = (finished.stages("write_report").folder / "results/report.md").read_text()
    assert f"planner: {BIG} (temperature not sent)" in report
    assert f"{BIG} refuses temperature 0" in report


def test_an_error_names_the_key_of_the_model_that_met_it(study, model):
    on_services(study, model.url, [MIXED]).set(models={"big": {"api_key_env": "NO_SUCH_KEY"}})
    with pytest.raises(BakeoffError, match=r"^config\.yaml: models\.big\.api_key_env: the variable"):
        study.run()


def test_the_advice_on_an_error_names_the_model_that_met_it(study, model):
    def script(request):
        return refusal(400, "unreadable plan") if request["model"] == BIG and number(request) else hosted(request)

    model.script = script
    on_services(study, model.url, [MIXED]).set(models={"big": {"retry_seconds": 0}})
    with pytest.raises(BakeoffError, match=r'set models\.big\.failures to \["unreadable plan"\]'):
        study.run()
