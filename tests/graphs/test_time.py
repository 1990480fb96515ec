"""An episode's `seconds`, and its `episode_timeout`."""

import asyncio
import shutil
import threading
import time
from concurrent.futures import wait
from contextvars import copy_context

import pytest

from bakeoff.core.errors import BakeoffError
from bakeoff.core.loop import OWNER, Owner, start_async
from scripted import error

DESIGN = """\
import asyncio, time
from langchain_core.runnables import RunnableParallel
from langgraph.graph import START, MessagesState, StateGraph

def spin():
    while True:
        pass

def build(model, tools, prompts):
    {kind} work(state):
        first = state["messages"][0].text == "First."
        {body}
        return dict(messages=[{call}(state["messages"])])

    graph = StateGraph(MessagesState)
    for name in {nodes!r}:
        graph.add_node(name, work).add_edge(START, name)
    return graph.compile()
"""
HANGS = {
    "sleep": ("def", "time.sleep(1e6)"),
    "spin": ("def", "spin()"),
    "await": ("async def", "await asyncio.sleep(1e6)"),
    "sleep on the loop": ("async def", "time.sleep(1e6)"),
    "spin on the loop": ("async def", "spin()"),
}


def designed(graphs, body, kind="def", nodes="a"):
    call = "model.invoke" if kind == "def" else "await model.ainvoke"
    return graphs.write("d.py", DESIGN.format(kind=kind, body=body, call=call, nodes=nodes)).set(designs=["d.py"])


def column(graphs, name):
    return graphs.run("gather_records").table("episodes")[name].to_list()


@pytest.fixture
def skip(monkeypatch):
    """`time.skip(seconds)` puts the clock ahead. Thousands of seconds tell it from the time that a test takes."""
    real, skipped = time.perf_counter, []
    monkeypatch.setattr(time, "perf_counter", lambda: real() + sum(skipped))
    monkeypatch.setattr(time, "skip", skipped.append, raising=False)
    return time.skip


def thousands(seconds):
    return [value // 1000 for value in seconds]


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_seconds_hold_the_designs_own_time_through_a_rerun_and_follow_an_edit(graphs, skip, kind):
    reply_to = graphs.reply_to
    graphs.reply_to = lambda request: (skip(2000), reply_to(request))[1]
    first = column(designed(graphs, "time.skip(5000)", kind), "seconds")
    assert thousands(first) == [7]
    shutil.rmtree(graphs.folder / "results")
    assert column(graphs, "seconds") == first
    assert thousands(column(designed(graphs, "time.skip(1000)", kind), "seconds")) == [3]
    assert len(graphs.requests) == 1


def test_seconds_follow_an_edit_to_a_file_that_the_design_reads(graphs, skip):
    designed(graphs, "time.skip(int(open('pause').read()))")
    assert [thousands(column(graphs.write("pause", pause), "seconds")) for pause in ("1000", "4000")] == [[1], [4]]


def test_a_retry_is_left_out(graphs, skip):
    replies = iter([lambda request: (skip(4000), error(503, "busy"))[1], graphs.reply_to])
    graphs.reply_to = lambda request: next(replies)(request)
    assert thousands(column(designed(graphs, "time.skip(1000)"), "seconds")) == [1]


def test_branches_side_by_side_count_once(graphs, skip, monkeypatch):
    monkeypatch.setattr(time, "all_three", threading.Barrier(3, lambda: skip(5000), 20), raising=False)
    assert thousands(column(designed(graphs, "time.all_three.wait()", nodes="abc"), "seconds")) == [5]


@pytest.mark.parametrize(
    ("kind", "body", "seconds"),
    [
        ("def", "model.batch(list('abc'))", 2),
        ("def", "RunnableParallel(a=model, b=model).invoke('x')", 2),
        ("async def", "await model.abatch(list('abc'))", 2),
        ("def", "model.batch(list('abc'), dict(max_concurrency=1))", 4),
    ],
)
def test_a_batch_counts_once_unless_the_design_has_it_take_turns(graphs, skip, kind, body, seconds):
    reply_to = graphs.reply_to
    graphs.reply_to = lambda request: (skip(1000), reply_to(request))[1]
    assert thousands(column(designed(graphs, body, kind), "seconds")) == [seconds]


def test_an_episode_hears_how_long_another_has_blocked_the_event_loop():
    own, others, both_begun = [], [], threading.Event()

    async def block():
        both_begun.wait(20)
        time.sleep(0.05)

    def start(heard, coroutine):
        OWNER.set(Owner(heard.append))
        return start_async(coroutine)

    blocking = copy_context().run(start, own, block())
    waiting = copy_context().run(start, others, asyncio.sleep(0.01))
    both_begun.set()
    wait([blocking, waiting], 20)
    assert sum(others) >= 0.04


@pytest.mark.parametrize("nodes", ["a", "ab"])
@pytest.mark.parametrize("hang", HANGS)
def test_a_node_that_hangs_ends_its_own_episode_alone(graphs, hang, nodes):
    kind, body = HANGS[hang]
    designed(graphs.talking(["First."], ["Second."]), f"first and {body}", kind, nodes).set(episode_timeout=1)
    assert column(graphs, "status") == ["timeout", "answered"]
    assert graphs.table("episodes")["seconds"][0] >= 0.5


def test_a_slow_model_uses_up_none_of_the_time(graphs, model):
    model.delay = 1.3
    assert column(designed(graphs, "pass").set(episode_timeout=1), "status") == ["answered"]


def test_an_abandoned_episode_makes_no_further_call(graphs, monkeypatch):
    woken, ended = threading.Event(), threading.Semaphore(0)
    monkeypatch.setattr(time, "signals", (woken, ended), raising=False)
    body = """for late in (time.signals[0].wait, lambda: model.invoke("Late."), lambda: tools[0].invoke("late")):
            try:
                late()
            except BaseException:
                time.signals[1].release()"""
    designed(graphs.talking(["First."]), body).set(episode_timeout=0.2)
    assert column(graphs, "status") == ["timeout"]
    woken.set()
    assert all(ended.acquire(timeout=20) for _ in range(3))
    assert not graphs.requests


def test_a_timeout_stands_until_the_limit_is_raised(graphs):
    designed(graphs, "open('journal/ran', 'a').write('.'); time.sleep(0.6)").set(episode_timeout=0.1)
    assert column(graphs, "status") == column(graphs, "status") == ["timeout"]
    assert (graphs.folder / "journal/ran").read_text() == "."
    assert column(graphs.set(episode_timeout=60), "status") == ["answered"]


def test_a_build_that_hangs_stops_the_job(graphs):
    graphs.write("d.py", "import time\ndef build(*given):\n    time.sleep(1e6)\n")
    with pytest.raises(BakeoffError, match=r"d\.py: build did not return within 0\.2 seconds"):
        graphs.set(designs=["d.py"], episode_timeout=0.1, tool_timeout=0.2).run()


def test_a_tool_that_hangs_meets_its_own_deadline_and_is_not_scored(graphs):
    graphs.write("t.py", "import time\ndef slow(text: str):\n    time.sleep(1e6)\n")
    designed(graphs, "tools[0].invoke('x')").set(tools=["t.py:slow"], episode_timeout=0.1, tool_timeout=0.5)
    with pytest.raises(BakeoffError, match="tool_timeout"):
        graphs.run()
