"""Reports for the explorer's tests, and a page of Chromium that fails on a console error, a dialog or a request."""

import json
import random
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import polars as pl

from bakeoff.core import tables
from bakeoff.report.page import write_report

HOSTILE = "</script><img src=x onerror=alert(1)><!--<script>"
ODD = "<img src=x>/$ |日本?&+"
TOOLS = "\n".join(json.dumps({"name": name, "description": f"Use {name}."}) for name in ("calculator", "unused_tool"))


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


@contextmanager
def served(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@contextmanager
def watched(browser):
    page, faults = browser.new_page(), []
    page.set_default_timeout(10_000)
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))
    yield page
    page.close()
    assert faults == []


def write(folder, rows):
    for table, found in rows.items():
        table.write(table.from_rows(found), folder)


def keys(folder):
    return tables.OUTCOMES.read(folder).select(tables.KEY).to_dicts()


def said(*messages):
    return [{"role": role, "text": text} for role, text in messages]


def sums(results_in, folder):
    """Of 40 questions, react has the first 20 right, ODD the first 28, and twin the same as react.

    On q0021 alone a calculator returns 360. ODD passes that on to its synthesiser, and react passes on 120.
    Under `down`, react is cut short on the first eight.
    """

    def edit(row):
        own = {
            "q0001": dict.fromkeys(["answer", "result", "question"], HOSTILE),
            "q0002": {"findings": ["unreadable_route"]},
            "q0003": {"gold": ["Straße ７７７"]},
        }.get(row["question_id"], {})
        is_cut = (row["condition"], row["design"]) == ("down", "react") and row["question_id"] < "q0008"
        return own | {"mishaps": "cut_short" if is_cut else None}

    designs = {"react": (0.5, 100), "twin": (0.5, 500), ODD: (0.7, 900)}
    groups = [("test", "base", 1), ("test", "down", 1)]
    results_in(folder, designs, 40, groups, edit, {"task": "mine.py:Mine"})
    model, tool, requests = tables.MODEL_CALLS.read(folder).to_dicts(), tables.TOOL_CALLS.read(folder).to_dicts(), []
    for key, call in zip(keys(folder), tool, strict=True):
        start = said(("tools", TOOLS), ("system", "You have calculator and unused_tool."), ("user", "How many?"))
        requests += [key | {"step": 0, "kept": 0, "added": start}] * (key["design"] != "twin")
        if key["question_id"] == "q0021":
            call |= {"tool": "calculator", "result": "A line.\n" * 80 + "360"}
            model += [key | {"step": 2, "node": "agent", "reply": "Done."}]
            model += [key | {"step": 3, "node": "synthesiser", "reply": "So."}]
            history = said(("assistant", "calculator({})"), ("tool", call["result"]))
            notes = said(("user", f"Jottings: {360 if key['design'] == ODD else 120}"))
            requests += [key | {"step": 2, "after": 0, "kept": 3, "added": history}]
            requests += [key | {"step": 3, "after": 2, "kept": 2, "added": notes}]
    write(folder, {tables.MODEL_CALLS: model, tables.TOOL_CALLS: tool, tables.REQUESTS: requests})
    write_report(folder, folder)


def conversations(results_in, folder):
    """Two turns, with a refund in the second. The metric is F1, and `b` earns 0.6 on each question that it misses."""

    def edit(row):
        return {"f1": 1.0 if row["correct"] else 0.6 * (row["design"] == "b")}

    results_in(folder, {"a": (0.5, 100), "b": (0.5, 200)}, 4, edit=edit, manifest={"task": "shop.py:Shop"}, metric="f1")
    turns = [
        {"turn": 0, "user": "My kettle leaks.", "answer": "Which order?", "state": '{"A7": "delivered"}'},
        {"turn": 1, "user": "It was A7.", "simulated": True, "answer": "All done.", "state": '{"A7": "refunded"}'},
    ]
    calls = [{"step": step, "turn": turn, "node": "agent", "reply": "Hm."} for step, turn in [(0, 0), (1, 1), (3, 1)]]
    refund = {"step": 2, "turn": 1, "tool": "refund", "args": '{"order_id": "A7"}', "ok": True, "result": "OK"}
    each = {tables.TURNS: turns, tables.MODEL_CALLS: calls, tables.TOOL_CALLS: [refund]}
    write(folder, {table: [key | row for key in keys(folder) for row in rows] for table, rows in each.items()})
    write_report(folder, folder)


def long_histories(results_in, folder, passages):
    """960 episodes of four searches, each giving five of `passages` texts of some 600 characters, and then a
    synthesiser whose prompt quotes all four results. Each question's designs make the same first two searches."""
    results_in(folder, dict.fromkeys("abcd", (0.5, 100)), items=240, manifest={"task": "mine.py:Mine"})
    seeded = random.Random(0)
    words = ["".join(seeded.choices("etaoinshrdlu", k=seeded.randint(2, 9))) for _ in range(3000)]
    corpus = [" ".join(" ".join(seeded.choices(words, k=15)) + "." for _ in range(6)) for _ in range(passages)]
    system = said(("tools", TOOLS), ("system", " ".join(corpus[:3])))
    rows = {tables.MODEL_CALLS: [], tables.TOOL_CALLS: [], tables.REQUESTS: []}
    for key in keys(folder):
        added, kept, results = [*system, *said(("user", f"What of {key['question_id']}?"))], 0, []
        for step in range(0, 12, 2):
            if step == 10:
                added, kept = said(("user", f"Answer {key['question_id']} from these notes: " + "\n".join(results))), 0
            search = random.Random(f"{key['question_id']} {step} {key['design'] * (step > 2)}")
            args = json.dumps({"query": " ".join(search.choices(words, k=4))})
            reply = {"reply": "", "requested_tools": f'[{{"name": "search", "args": {args}}}]'}
            call = key | {"step": step, "turn": 0, "node": "agent", "model": "granite4:3b"}
            rows[tables.MODEL_CALLS].append(call | reply | {"tokens_in": 900 * step, "tokens_out": 40})
            rows[tables.REQUESTS].append(call | {"after": step - 2 if kept else None, "kept": kept, "added": added})
            if step < 8:
                results.append("\n\n".join(f"[{n}] {text}" for n, text in enumerate(search.sample(corpus, 5), 1)))
                found = {"step": step + 1, "tool": "search", "args": args, "ok": True, "result": results[-1]}
                rows[tables.TOOL_CALLS].append(call | found | {"node": "tools", "origin": "tool"})
                kept, added = kept + len(added), said(("assistant", f"search({args})"), ("tool", results[-1]))
    write(folder, rows)
    write_report(folder, folder)
    return tables.REQUESTS.read(folder).filter(pl.col("step") == 10)
