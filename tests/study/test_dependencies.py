"""No result outlives an edit to a file that it may rest on, and no real effect is repeated for one that it does not."""

import os
import shutil
import sys

import polars as pl
import pytest

from bakeoff import BakeoffError
from bakeoff.core.files import read_json
from bakeoff.provenance import files
from bakeoff.provenance.fingerprints import Fingerprints
from bakeoff.study.folder import load_study
from errands import AGENT, AGENTS, TASK, errand_runner, errands, results
from scripted import error, text_of

FIVE = {f"q{number}": [["send", {"to": f"user{number}"}]] for number in range(5)}
SEND = '''
import time

def send(to: str) -> str:
    """Send a mail."""
    with open("outbox.txt", "a") as outbox:
        print(to, file=outbox)
    return f"Sent at {time.time_ns()}."
'''
IN_AN_ENVIRONMENT = """
    def environment(self, question):
        return Mail()

class Mail(bakeoff.Environment):
    def __init__(self):
        self.sent = 0

    def state(self):
        return self.sent

    def tools(self):
        def counted(to: str) -> str:
            self.sent += 1
            return send(to)

        return [bakeoff.Tool(counted, name="send")]
"""
KINDS = {
    "environment": {"task": TASK + IN_AN_ENVIRONMENT + SEND},
    "task": {"task": TASK + "\n    def tools(self):\n        return [send]\n" + SEND},
    "entry": {"tools": ["mail.py:send"]},
}
RELAY = """\
import subprocess, sys
from agents import one_node

def build(model, tools, prompts):
    def work(state):
        prompt = subprocess.run([sys.executable, "agent.py"], capture_output=True, text=True, check=True).stdout
        return {"messages": [model.invoke(prompt)]}

    return one_node(work)
"""
SCRIPT = "print('ran', file=open('trace.txt', 'a')); print(open('prompt.md').read(), end='')"
PRICES = """
import pathlib
import polars as pl

def price() -> int:
    table = "pri" + "ces"
    return pl.read_parquet(pathlib.Path(__file__).parent / f"{table}.parquet").item()
"""
SERVER = """\
import json
from mcp.server.fastmcp import FastMCP

server = FastMCP("prices")

@server.tool()
def price() -> int:
    return json.load(open("prices.json"))

server.run()
"""


def mailing(study, model, kind, questions=FIVE):
    return errands(study.write("mail.py", SEND), model, questions, **KINDS[kind])


def sent(study):
    return len((study.folder / "outbox.txt").read_text().split())


def fingerprint(study, design="relay"):
    return Fingerprints(load_study(study.folder)).run("base", design)


@pytest.fixture
def relay(study, model):
    study.write("relay.py", RELAY).write("agent.py", SCRIPT).write("prompt.md", "one")
    return errands(study, model, {"q": []}, designs=["relay.py", "direct"])


@pytest.mark.parametrize("kind", KINDS)
def test_five_episodes_send_five_mails_and_pay_once_whatever_is_run_again(study, model, kind, capsys):
    mailing(study, model, kind).run()
    assert study.table("replay")["matches"].to_list() == [None] * 5
    before = results(study, "react")
    shutil.rmtree(study.folder / "results")
    study.edit("task.py", "return True", "return False").set(shards=3).run()
    assert study.table("scores")["correct"].sum() == 0
    study.write("README.md", "About").write("notes.txt", "Ideas").write(".gitignore", "results/").run()
    assert (sent(study), len(model.requests), results(study, "react")) == (5, 10, before)
    assert sent(study.write("export.csv", "a").set(inputs=[]).run()) == 5
    assert sent(study.set(inputs=["notes.txt"]).run()) == 10
    assert "notes.txt changed, so your tools run again" in capsys.readouterr().err


@pytest.mark.parametrize("kind", KINDS)
def test_another_design_and_its_prompt_send_no_mail_again(study, model, kind):
    mailing(study, model, kind, {"q": FIVE["q0"]}).run().write("new.md", "Be brief.").write("agents.py", AGENTS + "#")
    study.set(designs=["react", AGENT | {"prompts": {"system": "new.md"}}]).run()
    assert sent(study) == 2
    assert sent(study.write("README.md", "About").run()) == 2


@pytest.mark.parametrize("kind", KINDS)
def test_an_episode_that_was_cut_off_after_its_mail_goes_on_without_another(study, model, kind):
    mailing(study, model, kind, {"q": FIVE["q0"]})
    model.script = lambda request: errand_runner(request) if len(request["messages"]) == 2 else error(401, "no")
    with pytest.raises(BakeoffError, match="401"):
        study.run()
    model.script = errand_runner
    assert (study.run().table("episodes")["status"].item(), sent(study)) == ("answered", 1)
    assert study.table("turns")["state"].to_list() == (["1"] if kind == "environment" else [])


def test_one_that_needs_its_environment_again_starts_afresh_only_once_that_is_approved(study, model):
    mailing(study, model, "environment", {"q": FIVE["q0"] + FIVE["q1"]})
    model.script = lambda request: errand_runner(request) if len(request["messages"]) == 2 else error(401, "no")
    with pytest.raises(BakeoffError, match="401"):
        study.run()
    model.script = errand_runner
    with pytest.raises(BakeoffError, match="--config approve=repeat"):
        study.run()
    assert sent(study) == 1
    assert (study.set(approve="repeat").run().table("turns")["state"].item(), sent(study)) == ("2", 3)


def test_a_tool_of_the_task_is_replayed_once_the_config_says_that_it_may_be(study, model):
    mailing(study, model, "task").set(tools=[{"use": "send", "deterministic": True}]).run()
    assert (study.table("replay")["matches"].to_list(), sent(study)) == ([False] * 5, 10)


def test_a_prompt_that_a_subprocess_reads_counts_and_its_trace_does_not(relay, model):
    before = fingerprint(relay), fingerprint(relay, "direct")
    assert fingerprint(relay.run()) == before[0]
    (relay.folder / "trace.txt").unlink()
    assert fingerprint(relay) == before[0]
    relay.write("prompt.md", "two")
    assert (fingerprint(relay) == before[0], fingerprint(relay, "direct")) == (False, before[1])
    relay.run()
    assert text_of(model.requests[-1]["messages"][0]) == "two"


def test_an_edit_during_a_run_makes_the_next_one_stale(relay, model, capsys):
    def edits(request):
        relay.write("prompt.md", "two")
        return errand_runner(request)

    before, model.script = fingerprint(relay), edits
    assert fingerprint(relay.run()) != before
    assert "prompt.md changed during the run" in capsys.readouterr().err


def test_a_database_that_the_tool_itself_changes_repeats_no_call_until_the_user_edits_it(study, model):
    mailing(study, model, "environment").write("outbox.txt", "earlier\n").run().run().run()
    assert sent(study) == 1 + 5
    assert sent(study.write("outbox.txt", "edited\n").run().run()) == 1 + 5


@pytest.mark.parametrize("where", ["entry", "environment"])
def test_a_parquet_file_that_a_tool_reads_with_polars_counts_though_git_ignores_it(study, model, where):
    environment = "\n    def environment(self, question):\n        return Shop()\n\nclass Shop(bakeoff.Environment):\n"
    task = f"{TASK}{environment}    def tools(self):\n        return [price]\n{PRICES}"
    study.write("prices.py", PRICES).write(".gitignore", "*.parquet\n")
    errands(
        study, model, {"q": [["price", {}]]}, **{"tools": ["prices.py:price"]} if where == "entry" else {"task": task}
    )
    for price in (3, 4):
        pl.DataFrame({"price": [price]}).write_parquet(study.folder / "prices.parquet")
        assert results(study.run(), "react") == {"q": [str(price)]}


@pytest.mark.parametrize(("name", "pattern"), [("notes.txt", "notes.txt"), ("kb/README.md", "kb/*")])
def test_notes_that_a_tool_reads_are_data(study, model, name, pattern):
    tool = f"import pathlib\n\ndef read() -> str:\n    return next(pathlib.Path().glob({pattern!r})).read_text()\n"
    errands(study.write("reader.py", tool), model, {"q": [["read", {}]]}, tools=["reader.py:read"])
    for text in ("old", "new"):
        assert results(study.write(name, text).run(), "react") == {"q": [text]}


def test_a_renamed_scorer_sends_no_mail_again(study, model):
    mailing(study, model, "entry", {"q": FIVE["q0"]}).write("old.py", "def score(answer):\n    return True\n")
    study.set(scorer="old.py").run()
    (study.folder / "old.py").rename(study.folder / "new.py")
    assert sent(study.set(scorer="new.py").run()) == 1


def test_a_file_that_takes_the_runs_output_never_counts(relay):
    before, terminal = fingerprint(relay.run()), os.dup(1)
    with (relay.write("output.txt", "Starting").folder / "output.txt").open("a") as output:
        os.dup2(output.fileno(), 1)
        try:
            relay.run()
        finally:
            os.dup2(terminal, 1)
            os.close(terminal)
        output.write("Last words")
    assert fingerprint(relay) == before


def test_a_name_that_is_not_utf_8_and_a_link_to_itself_stop_no_run(relay):
    (relay.folder / "loop").symlink_to("loop")
    before = fingerprint(relay.write(name := os.fsdecode(b"\x96@.txt"), "one").run())
    assert fingerprint(relay.write(name, "two")) != before


def test_an_mcp_servers_data_counts(study, model):
    server = {"mcp": "prices", "command": sys.executable, "args": ["server.py"]}
    errands(study.write("server.py", SERVER), model, {"q": [["price", {}]]}, tools=[server])
    for price in ("3", "4"):
        assert results(study.write("prices.json", price).run(), "react") == {"q": [price]}


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        *((name, True) for name in (".env", "data/ignored.csv", "dist/agent.js", "deep/results/a.txt")),
        *((name, False) for name in ("build/a", "node_modules/a/b.js", "py/lib/a.py", "labels.csv", "scorer.py")),
        ("planner/distill.json", False),
    ],
)
def test_every_file_counts_but_bakeoffs_own_a_scorers_builds_and_environments(relay, name, counts):
    relay.write(".gitignore", "/build/\n.env\ndata/\n").write("py/pyvenv.cfg", "").write("scorer.py", "")
    before = fingerprint(relay.set(scorer="scorer.py"))
    assert (fingerprint(relay.write(name, "x = 1")) != before) == counts


def test_inputs_replace_the_folder(relay, tmp_path):
    (outside := tmp_path / "outside.txt").write_text("")
    relay.write("prompts/a.md", "").write("kb/deep/b", "")
    before = fingerprint(relay.set(designs=[{"use": "relay.py", "inputs": ["prompts/*.md", "kb", str(outside)]}]))
    assert fingerprint(relay.write("prompt.md", "two").write("prompts/a.txt", "").write("prompts/b/c.md", "")) == before
    found = [fingerprint(relay.write(name, "new")) for name in ("prompts/b.md", "kb/deep/b", outside)]
    assert len({before, *found}) == 4
    with pytest.raises(BakeoffError, match=r'config.yaml: inputs: "promts/\*" matches no file'):
        fingerprint(relay.set(inputs=["promts/*"]))


def test_a_design_outside_the_study_depends_on_its_own_folder(relay, tmp_path):
    app = tmp_path / "app"
    relay.write(app / "relay.py", RELAY).set(designs=[os.path.relpath(app / "relay.py", relay.folder)])
    assert fingerprint(relay) != fingerprint(relay.write(app / "prompts/system.md", "Be brief."))


def test_a_large_file_is_read_once_and_a_huge_one_never(relay, monkeypatch):
    for name, size in (("large.bin", 2 * 10**6), ("huge.bin", 10**10)):
        os.truncate(relay.write(name, "").folder / name, size)
    read, hash_file = [], files.hash_file
    monkeypatch.setattr(files, "hash_file", lambda file: read.append(file.name) or hash_file(file))
    relay.run().run()
    assert [name for name in read if name.endswith(".bin")] == ["large.bin"]


def test_a_freeze_pins_inputs_and_no_other_file(relay):
    relay.write("pinned.txt", "").set(inputs=["pinned.txt"]).write("preregistration.md", "```yaml\nalpha: 0.05\n```\n")
    relay.bakeoff("freeze")
    relay.write("README.md", "About").run("write_manifest")
    assert read_json(relay.folder / "results/manifest.json")["preregistration"]["deviations"] == []
    with pytest.raises(BakeoffError, match="the protocol has changed since: inputs"):
        relay.write("pinned.txt", "edited").run()
