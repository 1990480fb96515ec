"""Every episode starts from the same memory, and keeps its own through its turns."""

import json
import zlib

import pytest

HEAD = """\
import functools
from langgraph.cache.memory import InMemoryCache
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_store
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore
from langgraph.types import CachePolicy

def one(node, **compiled):
    return StateGraph(MessagesState).add_node("work", node).add_edge(START, "work").compile(**compiled)

def say(text):
    return {"messages": [("ai", str(text))]}

def seeded(store):
    store.put(("notes",), "seed", {})
    return store

def count(store):
    store.put(("notes",), str(len(store.search(("notes",), limit=99))), {})
    return say(len(store.search(("notes",), limit=99)))

class Database(BaseStore):
    def __init__(self):
        self.rows = InMemoryStore()

    def batch(self, ops):
        ops = list(ops)
        assert all(op.key == "seed" for op in ops if hasattr(op, "value")), "a write has reached the database"
        return self.rows.batch(ops)

    async def abatch(self, ops):
        return self.batch(ops)

class Counter:
    n = 1

    def __call__(self, state):
        self.n += 1
        return say(self.n)

def noting(notes, state):
    notes.append(1)
    return say(len(notes))

STORE, DATABASE = seeded(InMemoryStore()), seeded(Database())
SAVED = one(lambda state: say(1 + len(state["messages"]) // 2 + 1), checkpointer=InMemorySaver())

def build(model, tools, prompts, given=None):
    open("builds", "a").write(".")
"""
BUILT_ONCE = {
    "store": "return one(lambda state: count(get_store()), store=seeded(InMemoryStore()))",
    "held_store": "store = seeded(InMemoryStore()); return one(lambda state: count(store))",
    "module_store": "return one(lambda state: count(STORE), store=STORE)",
    "subgraph_store": "return one(one(lambda state: count(get_store()), store=STORE), store=STORE)",
    "database": "return one(lambda state: count(DATABASE), store=DATABASE)",
    "inner_saver": "return one(lambda state: say(SAVED.invoke({'messages': ['x']}, "
    "{'configurable': {'thread_id': '1'}})['messages'][-1].text))",
}
BUILT_AGAIN = {
    "closure": "notes = [1]; return one(lambda state: noting(notes, state))",
    "partial": "return one(functools.partial(noting, [1]))",
    "option": "return one(lambda state: noting(given, state))",
    "instance": "return one(Counter())",
    "nonlocal": "n = 1\n    def work(state):\n        nonlocal n\n        n += 1\n        return say(n)\n"
    "    return one(work)",
}


@pytest.mark.parametrize("kind", BUILT_ONCE | BUILT_AGAIN)
def test_an_episode_sees_the_seed_and_its_own_writes_alone(graphs, kind):
    graphs.write("d.py", f"{HEAD}    {(BUILT_ONCE | BUILT_AGAIN)[kind]}\n").talking(*[["One.", "Two."]] * 3)
    graphs.set(designs=[{"name": "d", "use": "d.py", "options": {"given": [1]}}]).run("gather_records")
    assert graphs.table("turns")["answer"].to_list() == ["2", "3"] * 3
    assert len((graphs.folder / "builds").read_text()) == (1 if kind in BUILT_ONCE else 4)


def test_what_an_earlier_release_kept_from_a_shared_store_is_run_again(graphs):
    graphs.write("d.py", f"{HEAD}    {BUILT_ONCE['store']}\n").set(designs=["d.py"]).run("gather_records")
    (file,) = graphs.folder.glob("journal/calls/*/*/*")
    records = [json.loads(line.partition(b" ")[2]) for line in file.read_bytes().splitlines()]
    (kept,) = [record for record in records if "episodes" in record["value"]]
    kept["value"]["episodes"][0]["answer"] = "9"
    del kept["value"]["files"]
    body = json.dumps(kept).encode()
    file.write_bytes(b"%08x %s\n" % (zlib.crc32(body), body))
    assert graphs.run("gather_records").table("episodes")["answer"].to_list() == ["2"]
