"""Where the question goes in and the answer comes out; checkpointers and interrupts."""

import json

import pytest

from bakeoff import BakeoffError
from scripted import text_of

ASYNC_MIDDLEWARE = """\
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call

@wrap_model_call
async def passing(request, handler):
    return await handler(request)

def build(model, tools, prompts):
    return create_agent(model, tools, middleware=[passing])
"""


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "takes the question cannot be told; set `input` to one of: problem, notes, verdict"),
        ({"input": "problem"}, "holds the answer cannot be told; set `output` to one of: notes, verdict"),
        ({"input": "problme", "output": "verdict"}, 'no key "problme"; did you mean "problem"'),
    ],
)
def test_keys_that_cannot_be_told_are_refused_before_any_call(graphs, keys, message):
    with pytest.raises(BakeoffError, match=message):
        graphs.using("odd_keys", **keys).run()
    assert not graphs.requests


def test_the_config_names_them(graphs):
    assert graphs.using("odd_keys", input="problem", output="verdict.answer").run().episodes()["odd_keys"]["correct"]
    for output, answer in (("answer", "37"), ("messages", "Answer: 36")):
        episode = graphs.using("two_answers", output=output).run().episodes()["two_answers"]
        assert (episode["answer"], episode["findings"]) == (answer, [])


def test_async_middleware_makes_the_graph_async(graphs):
    assert graphs.write("m.py", ASYNC_MIDDLEWARE).set(designs=["m.py"]).run().episodes()["m"]["correct"]


def test_a_checkpointer_has_a_thread_for_each_episode_and_sees_each_message_once(graphs):
    graphs.talking(["One.", "Two."], ["Three."]).set(repeats={"test": 2}).using("remembering").run()
    asked = {tuple(text_of(m) for m in request["messages"] if m["role"] == "user") for request in graphs.requests}
    assert asked == {("One.",), ("One.", "Two."), ("Three.",)}


@pytest.mark.parametrize("name", ["string_message", "answer_key", "own_state"])
def test_an_answer_that_was_no_reply_message_is_the_assistants_in_the_next_turn(graphs, name):
    graphs.talking(["One.", "Two."]).using(name).run()
    seen = [(message["role"], text_of(message)) for message in graphs.requests[-1]["messages"]]
    as_text = [("user", "User: One.\nAssistant: Answer: 36\nUser: Two.")]
    assert seen == (
        as_text if name == "own_state" else [("user", "One."), ("assistant", "Answer: 36"), ("user", "Two.")]
    )


def test_an_interrupt_is_a_question_that_the_next_turn_answers(graphs):
    graphs.talking(["Count.", "36"], ["Count."]).using("asking").run(through="analyse_scores")
    assert graphs.table("turns")["answer"].to_list() == ["How many?", "Answer: 36", "How many?"]
    assert graphs.table("episodes").select("status", "answer").rows() == [("answered", "Answer: 36"), ("no_answer", "")]
    assert ("asking", "open_question") in graphs.health()


APPROVING = ["Yes, please.", "Yes, no problem.", "はい。", '{"decisions": [{"type": "approve"}]}']
REFUSING = ["No.", "no, thanks", '{"type": "reject"}']
UNCLEAR = ["OK, cancel that.", "Yes, but not today.", "Yes, cancel that.", "Yes?", "Sure... never."]
FINDINGS = [[]] * len(APPROVING + REFUSING) + [["unclear_approval"]] * len(UNCLEAR)
BARE = """\
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt

def build(model, tools, prompts):
    def work(state):
        reply, name = interrupt("Send it?"), interrupt("To whom?")
        return {"messages": [model.invoke(name), ("ai", f"{'sent' if reply else 'kept'}: {reply}")]}

    return StateGraph(MessagesState).add_node(work).add_edge(START, "work").compile()
"""


def test_a_bare_interrupt_gives_the_text_which_is_true_only_if_it_approves(graphs):
    graphs.talking(*(["Write.", said, "Ann"] for said in APPROVING + REFUSING + UNCLEAR))
    episodes = graphs.write("d.py", BARE).set(designs=["d.py"]).run().table("episodes")
    by_number = episodes.sort(episodes["question_id"].str.slice(1).cast(int))
    expected = [f"sent: {said}" for said in APPROVING] + [f"kept: {said}" for said in REFUSING + UNCLEAR]
    assert by_number["answer"].to_list() == expected
    assert by_number["findings"].to_list() == FINDINGS


def test_a_no_is_false_in_a_users_module_that_is_named_like_a_library(graphs):
    graphs.talking(["Write.", "No.", "Ann"]).write("langgraph_mailer.py", BARE)
    graphs.write("d.py", "from langgraph_mailer import build\n").set(designs=["d.py"])
    assert graphs.run().table("episodes")["answer"].to_list() == ["kept: No."]


def test_only_a_stated_decision_or_a_plain_yes_approves_a_call(graphs):
    edit = '{"type": "edit", "edited_action": {"name": "write", "args": {"word": "y"}}}'
    replies = [*APPROVING, *REFUSING, *UNCLEAR, edit]
    graphs.talking(*(["Write.", said] for said in replies)).using("approved").run(through="analyse_scores")
    turns = graphs.table("turns")
    assert set(turns.filter(turn=0)["answer"]) == {'May I call write with {"word": "x"}? Say yes or no.'}
    written = {said: json.loads(state) for said, state in turns.filter(turn=1).select("user", "state").rows()}
    assert written == {said: ["x"] * (said in APPROVING) for said in replies} | {edit: ["y"]}
    assert ("approved", "unclear_approval") in graphs.health()
