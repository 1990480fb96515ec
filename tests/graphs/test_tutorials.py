"""Graphs in the manner of the guides: streams, wrappers, limits, caches and stores."""

import re
import shutil
import time
from pathlib import Path

import pytest

from bakeoff.episodes import ledger
from scripted import text_of

ANSWERING = ["chunks", "events", "with_context", "list_input", "list_state", "async_map", "final_response"]
ENDING = dict.fromkeys(["model_limit", "tool_limit", "few_steps"], "step_limit")
ENDING |= dict.fromkeys(["blocking", "evaluating", "awaiting_a_failure"], "design_error")
ASKING = '''\
from langgraph.types import interrupt

def lookup(name: str) -> str:
    """Ask the user."""
    return interrupt("Which one?")
'''


def using(graphs, *names):
    shutil.copy(Path(__file__).with_name("tutorial_designs.py"), graphs.folder)
    return graphs.set(designs=[{"name": name, "use": f"tutorial_designs.py:{name}"} for name in names])


def test_each_answers_rightly(graphs):
    episodes = using(graphs, *ANSWERING).run().episodes()
    assert {name: (row["correct"], row["findings"]) for name, row in episodes.items()} == {
        name: (True, []) for name in ANSWERING
    }


def test_a_chunk_in_the_history_is_the_same_request_as_its_message(graphs):
    using(graphs, "chunks").edit(
        "tutorial_designs.py", 'stream(state["messages"])', 'stream([AIMessage("Hm."), "Go."])'
    )
    graphs.run().edit("tutorial_designs.py", 'AIMessage("Hm.")', 'AIMessageChunk("Hm.")').run()
    assert len(graphs.requests) == 1


@pytest.mark.filterwarnings("ignore:create_react_agent")
def test_a_limits_notice_is_no_answer_and_bad_data_ends_only_the_episode(graphs, monkeypatch):
    monkeypatch.setattr(ledger, "_PATIENCE", 0.1)
    episodes = using(graphs, *ENDING).run().episodes()
    assert {name: row["status"] for name, row in episodes.items()} == ENDING


def test_branches_that_all_fail_log_no_traceback(graphs, caplog):
    assert using(graphs, "all_failing").run().episodes()["all_failing"]["model_calls"] == 8
    assert not [record for record in caplog.records if record.exc_info]


def test_gathered_chains_keep_their_seeds_whichever_is_slow_and_their_seconds_add_up(graphs):
    using(graphs, "chains").set(model={"temperature": 0.7})
    reply_to, seeds = graphs.reply_to, []
    for slow in "ac":

        def reply(request, slow=slow):
            time.sleep(0.1 if text_of(request["messages"][0]).startswith(slow) else 0)
            return reply_to(request)

        graphs.reply_to = reply
        shutil.rmtree(graphs.folder / "journal", ignore_errors=True)
        assert graphs.run().episodes()["chains"]["seconds"] >= 0.2
        seeds.append({text_of(request["messages"][0]): request["seed"] for request in graphs.requests[-6:]})
    assert seeds[0] == seeds[1]


def test_the_last_turns_answer_is_neither_stale_nor_the_users_own_words(graphs):
    using(graphs.talking(["One.", "Yes."]), "confirming", "structured_once", "piped").run()
    assert {row["answer"] for row in graphs.episodes().values()} == {"Answer: 36"}
    assert [text_of(message) for message in graphs.requests[-1]["messages"]] == ["One.", "Answer: 36", "Yes."]


def test_a_handed_tool_may_interrupt_a_built_in_design(graphs):
    graphs.talking(["One.", "The first."]).write("ask.py", ASKING)
    graphs.set(designs=[{"name": "react", "use": "react", "tools": ["ask.py:lookup"]}]).run()
    assert graphs.table("turns")["answer"].to_list() == ["Which one?", "Answer: 36"]
    assert graphs.table("tool_calls")["result"].to_list() == ["The first."]


def test_a_cache_serves_no_other_episode_and_a_store_makes_none_pay_again(graphs):
    using(graphs, "caching", "storing").set(repeats={"test": 3}, model={"slots": 1}).run().run()
    assert graphs.table("episodes")["model_calls"].to_list() == [1] * 6
    assert len(graphs.requests) == 6


def test_check_only_warns_of_what_a_stand_in_causes_and_of_a_question_that_goes_nowhere(graphs):
    warned = dict(re.findall(r'Warning: design "(\w+)" (.*)', using(graphs, "retrieving", "unasked").bakeoff("check")))
    assert "JSONDecodeError" in warned["retrieving"]
    assert "if it reads `question`" in warned["unasked"]
