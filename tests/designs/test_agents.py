import json

import polars as pl
import pytest

from scripted import Say, call, in_turn
from study_folder import one_episode

SEARCH = call("search_articles", query="猫")


def nodes(study):
    return study.table("model_calls")["node"].to_list()


def test_react_is_forced_to_answer_after_eight_turns(study, model):
    model.script = lambda request: SEARCH if request.get("tools") else Say("第1条")
    episode = one_episode(study)
    assert nodes(study) == ["agent"] * 8 + ["forced_answer"]
    assert (episode["answer"], episode["tool_calls"]) == ("第1条", 8)


@pytest.mark.parametrize("design", ["react", "draft_verify", "plan_execute", "supervisor"])
def test_every_tool_loop_is_told_to_reason_before_it_acts(study, model, design):
    one_episode(study, designs=[design])
    systems = {request["messages"][0]["content"] for request in model.requests if request.get("tools")}
    assert len(systems) == 1
    assert all(words in min(systems) for words in ("Japanese statutes", "write down your reasoning", "call a tool"))


def test_without_native_tools_the_reply_has_room_for_a_thought_which_is_kept(study, model):
    search = {"thought": "I need the article.", "tool": "search_articles", "arguments": {"query": "猫"}}
    answer = {"thought": "Not 第2条.", "answer": {"article": "第1条", "summary": "猫"}}
    model.script = in_turn(Say(json.dumps(search)), Say(json.dumps(answer)))
    episode = one_episode(study, model={"protocol": "json_schema"})
    fields = [list(choice["properties"]) for choice in model.requests[1]["format"]["anyOf"]]
    assert ["thought", "tool", "arguments"] in fields and ["thought", "answer"] in fields
    assert json.loads(model.requests[1]["messages"][-2]["content"]) == search
    assert "第1条" in episode["answer"] and "第2条" not in episode["answer"]


def test_plan_execute_runs_three_steps_at_most_and_passes_results_on(study, model):
    plan = Say("Plan:\n1. one\n2. **two**\n3) three\n4. four")
    model.script = in_turn(plan, SEARCH, Say("first"), Say("second"), Say("third"), Say("第1条"))
    episode = one_episode(study, designs=["plan_execute"])
    assert nodes(study) == ["planner", *["executor"] * 4, "synthesiser"]
    assert study.table("tool_calls")["node"].to_list() == ["executor"]
    assert all(word in model.requests[-1]["messages"][-1]["content"] for word in ("one\nfirst", "second", "third"))
    assert (episode["answer"], episode["findings"]) == ("第1条", [])


def test_an_unreadable_plan_becomes_one_step_and_is_counted(study, model):
    model.script = in_turn(Say("Hmm."), Say("found"), Say("第1条"))
    assert one_episode(study, designs=["plan_execute"])["findings"] == ["unreadable_plan"]
    assert nodes(study) == ["planner", "executor", "synthesiser"]


def test_the_supervisor_gets_three_rounds(study, model):
    model.script = in_turn(*[Say("RESEARCH: more"), Say("a note")] * 3, Say("第1条"))
    assert one_episode(study, designs=["supervisor"])["answer"] == "第1条"
    assert nodes(study) == ["supervisor", "researcher"] * 3 + ["writer"]


def test_an_unreadable_route_means_research_and_then_write(study, model):
    model.script = in_turn(Say("?"), Say("a note"), Say("?"), Say("第1条"))
    assert one_episode(study, designs=["supervisor"])["findings"] == ["unreadable_route"] * 2
    assert nodes(study) == ["supervisor", "researcher", "supervisor", "writer"]


def test_draft_verify_revises_an_invented_citation(study, model):
    model.script = in_turn(Say("第999条"), Say("第1条"))
    episode = one_episode(study, designs=["draft_verify"])
    assert nodes(study) == ["draft", "revise"]
    assert "第999条" in model.requests[1]["messages"][-1]["content"]
    assert (episode["answer"], episode["invented"]) == ("第1条", False)


def test_draft_verify_gives_up_after_two_revisions(study, model):
    model.script = in_turn(Say("第999条"))
    assert one_episode(study, designs=["draft_verify"])["invented"]
    assert nodes(study) == ["draft", "revise", "revise"]


def test_retrieval_needs_no_model_and_answers_every_type(study, model):
    study.set(designs=["retrieval"], questions={"generate": {"test": 8}}).run()
    scores = study.table("scores").join(study.table("questions"), on="question_id")
    assert model.requests == []
    assert scores.group_by("type").agg(pl.col("correct").any())["correct"].to_list() == [True] * 3
    assert scores.group_by("item_id").agg(pl.col("correct").n_unique())["correct"].max() == 1


def test_read_verify_catches_a_right_number_with_invented_content_that_draft_verify_lets_through(study, model):
    one_episode(study, designs=["retrieval"])
    question = study.table("questions").row(0, named=True)
    gold = question["gold"][0]
    text = study.table("corpus").filter(law=question["law"], article=gold)["text"].item()
    invented = f"第{gold}条は、宇宙船の免許を取り消す手続と罰金九百万円を定めています。"

    def faithful_only_once_shown(request):
        shown = any(text in message.get("content", "") for message in request["messages"])
        return Say(f"第{gold}条: {text}" if shown else invented)

    model.script = faithful_only_once_shown
    let_through = one_episode(study, designs=["draft_verify"])
    doubted = study.table("citations").row(0, named=True)
    caught = one_episode(study, designs=["read_verify"])
    borne_out = study.table("citations").row(0, named=True)
    assert (let_through["answer"], let_through["correct"], let_through["error_kind"]) == (invented, True, "unread")
    assert (caught["answer"], caught["grounded"], caught["model_calls"]) == (f"第{gold}条: {text}", True, 2)
    assert study.table("tool_calls").select("node", "tool").rows() == [("verify", "get_article")]
    assert (doubted["exposure"], borne_out["exposure"]) == ("none", "full")
    assert doubted["support"] < 0.5 < borne_out["support"]
