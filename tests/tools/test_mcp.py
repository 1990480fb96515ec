"""Tools from an MCP server on stdio."""

import json
import os
import sys
from pathlib import Path

import pytest

from bakeoff import BakeoffError
from bakeoff.provenance.fingerprints import Fingerprints
from bakeoff.publish.dataset import public_config
from bakeoff.study.folder import load_study
from bakeoff.tools.mcp_servers import close_servers
from errands import AGENT, TASK, assert_repeats, errands, replayed, results

SECRET = "hunter2-hunter2"
SERVER = '''\
import os
from mcp.server.fastmcp import FastMCP

server, seen = FastMCP("sums", log_level="ERROR"), []
print(os.getpid(), file=open("started", "a"), flush=True)

@server.tool()
def add(a: int, b: int) -> int:
    """Add."""
    print(a, file=open("called", "a"), flush=True)
    return a + b

@server.tool()
def key(letters: int) -> str:
    """The start of the key."""
    if letters < 0:
        raise ValueError("too few")
    return os.environ["KEY"][:letters]

server.run()
'''
# Without the library, which takes a second to import. Its argument says how it misbehaves.
BARE = """\
import json, os, sys, time

print(os.getpid(), file=open("started", "a"), flush=True)
how = sys.argv[1]
if how == "crash":
    sys.exit(f"bad key {os.environ['KEY']}")
for request in map(json.loads, sys.stdin):
    method, reply = request["method"], {}
    if how == f"hang in {method}":
        time.sleep(600)
    if method == "initialize":
        about = {"name": "bare", "version": "1"}
        reply = {"result": {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": about}}
    elif method == "tools/list":
        schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
        reply = {"result": {"tools": [{"name": "echo", "inputSchema": schema}]}}
    elif method == "tools/call" and how == "die":
        sys.exit("out of memory")
    elif method == "tools/call" and not isinstance(n := request["params"]["arguments"]["n"], int):
        reply = {"error": {"code": -32602, "message": "n is no integer"}}
    elif method == "tools/call":
        content = [{"type": "text", "text": str(n)}, {"type": "image", "data": "AA==", "mimeType": "image/png"}]
        reply = {"result": {"content": content}}
    if reply:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
"""
RICH = """\
import json, sys

RESULTS = {
    "structured": {"content": [], "structuredContent": {"price": 3}},
    "link": {"content": [{"type": "resource_link", "name": "notes", "uri": "file:///notes.txt"}]},
    "audio": {"content": [{"type": "audio", "data": "AA==", "mimeType": "audio/wav"}]},
}
schema = {"type": "object", "properties": {name: {"type": "string"} for name in ("config", "runtime")}}
for request in map(json.loads, sys.stdin):
    given = request.get("params") or {}
    if request["method"] == "initialize":
        result = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "r", "version": "1"}}
    elif request["method"] == "tools/list":
        result = {"tools": [{"name": name, "inputSchema": schema} for name in (RESULTS if given else ["echo"])]}
        result |= {} if given else {"nextCursor": "more"}
    elif request["method"] == "tools/call":
        said = " ".join(given["arguments"].values())
        result = RESULTS.get(given["name"], {"content": [{"type": "text", "text": said}]})
    else:
        continue
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""
ECHO = {"q": [["echo", {"n": 1}]]}


@pytest.fixture(autouse=True)
def _key(monkeypatch):
    monkeypatch.setenv("SHOP_KEY", SECRET)


def server(*args, **more):
    return {"mcp": "sums", "command": sys.executable, "args": list(args), "env": {"KEY": "${SHOP_KEY}"}, **more}


def lines(study, name):
    return (study.folder / name).read_text().split()


def is_running(pid):
    try:
        os.kill(int(pid), 0)
    except ProcessLookupError:
        return False
    return True


def test_no_argument_and_no_kind_of_result_is_lost(study, model):
    calls = [["echo", {"config": "a", "runtime": "b"}], ["structured", {}], ["link", {}], ["audio", {}]]
    designs = ["react", "rewoo", AGENT]
    errands(study.write("rich.py", RICH), model, {"q": calls}, tools=[server("rich.py")], designs=designs).run()
    for design in ("react", "rewoo", "agent"):
        assert results(study, design) == {"q": ["a b", '{"price": 3}', "[notes](file:///notes.txt)", "[audio]"]}


def test_a_servers_tools_are_journalled_and_not_replayed(study, model):
    calls = [["add", {"a": 1, "b": 2}], ["key", {"letters": 3}], ["key", {"letters": -1}]]
    designs = ["react", "rewoo", "llm_compiler", AGENT]
    errands(study.write("sums.py", SERVER), model, {"q": calls}, tools=[server("sums.py")], designs=designs)
    study.run("write_manifest")
    for design in ("react", "rewoo", "llm_compiler", "agent"):
        assert results(study, design) == {"q": ["3", "hun", ["Error executing tool key: too few"]]}
    assert set(study.table("replay")["matches"]) == {None}
    assert_repeats(study, model)
    assert len(lines(study, "called")) == 4
    (pid,) = lines(study, "started")
    close_servers()
    assert not is_running(pid)
    study.stages("replay_tools")
    assert lines(study, "started") == [pid]

    shown = (study.folder / "results/manifest.json").read_text() + json.dumps(public_config(load_study(study.folder)))
    assert "mcp:sums" in shown
    assert [word for word in (SECRET, "SHOP_KEY", sys.executable, "sums.py") if word in shown] == []


def test_a_server_that_is_declared_deterministic_is_replayed(study, model):
    questions = {"q": [["echo", {"n": 1}], ["echo", {"n": "one"}]]}
    tools = [server("bare.py", "well", deterministic=True)]
    designs = ["rewoo", {"name": "react", "tools": ["sums"]}, AGENT | {"tools": ["echo"]}]
    errands(study.write("bare.py", BARE), model, questions, tools=tools, designs=designs).run()
    for design in ("rewoo", "react", "agent"):
        assert results(study, design) == {"q": ["1\n[image]", ["Error: bad arguments for echo (n is no integer)."]]}
    assert study.table("replay")["matches"].to_list() == [True] * 6


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"command": "no-such-program"}, '"sums" did not start: .*no-such-program'),
        (
            {"args": ["bare.py", "crash"]},
            '"sums" did not start: its process ended. Its last words:\n    bad key \\[key\\]',
        ),
        ({"args": ["bare.py", "die"]}, 'in a call to "echo": its process ended. That is not scored.*\n.*out of memory'),
        ({"args": ["bare.py", "hang in initialize"]}, "did not list its tools within 1.5 seconds"),
        ({"args": ["bare.py", "hang in tools/call"]}, 'the tool "echo" did not return within 1.5 seconds'),
        ({"env": {"KEY": "${NO_SUCH_VARIABLE}"}}, "needs the variable NO_SUCH_VARIABLE"),
        ({"command": None, "url": "http://localhost"}, "an MCP server is given as .* on stdio only"),
    ],
)
def test_a_server_that_fails_stops_the_job_and_is_ended(study, model, changes, message):
    timeout = 1.5 if "1.5" in message else 60
    study.write("bare.py", BARE).write("started", "")
    with pytest.raises(BakeoffError, match=message):
        errands(study, model, ECHO, tools=[server() | changes], tool_timeout=timeout).run()
    close_servers()
    assert not any(map(is_running, lines(study, "started")))
    assert not list(study.folder.rglob("episodes.parquet"))


@pytest.mark.parametrize("args", [["app/main.py"], ["-m", "app.main"], ["--directory", "app", "run", "main.py"]])
def test_a_freeze_holds_the_script_and_its_imports_but_not_a_secret_or_a_data_file(study, model, monkeypatch, args):
    def hashes():
        return Fingerprints(load_study(study.folder)).setup.tools

    study.write("app/main.py", "import rules").write("app/rules.py", "").write("app/shop.db", "")
    errands(study, model, ECHO, tools=[server(*args, "app/shop.db")])
    before = hashes()
    monkeypatch.setenv("SHOP_KEY", "another")
    study.write("app/shop.db", "written").set(
        tools=[server(*args, "app/shop.db", command=f"/opt/{Path(sys.executable).name}")]
    )
    assert hashes() == before
    study.write("app/rules.py", "LIMIT = 2")
    assert hashes() != before


CLIENT = """\
import asyncio, sys
from langchain_mcp_adapters.client import MultiServerMCPClient

client = MultiServerMCPClient({"bare": {"transport": "stdio", "command": sys.executable, "args": ["bare.py", "well"]}})
TOOLS = asyncio.run(client.get_tools())
"""


def test_tools_from_a_client_of_ones_own(study, model):
    study.write("bare.py", BARE).write("tools.py", CLIENT)
    declared = AGENT | {"tools": [{"use": "tools.py:client", "deterministic": True}]}
    questions = {"q": [["echo", {"n": 1}], ["echo", {"n": "one"}]]}
    errands(study, model, questions, tools=["tools.py:TOOLS"], designs=["rewoo", declared]).run()
    expected = {"q": ["1\n[image]", ["Error: bad arguments for echo (n is no integer)."]]}
    assert results(study, "rewoo") == results(study, "agent") == expected
    assert (replayed(study, "rewoo"), replayed(study, "agent")) == ({"echo": None}, {"echo": True})
    assert_repeats(study, model)
    assert results(study.edit("bare.py", "str(n)", "str(-n)").run(), "rewoo")["q"][0] == "-1\n[image]"
    with pytest.raises(BakeoffError, match=r"tools.py: McpError: Connection closed"):
        study.edit("bare.py", "how = sys.argv[1]", "how = 'die'").run()


SESSIONS = (
    TASK
    + """
    def environment(self, question):
        return Session()

import contextlib, sys
from langchain_mcp_adapters.client import MultiServerMCPClient
from langchain_mcp_adapters.tools import load_mcp_tools

class Session(bakeoff.Environment):
    async def tools(self):
        self.stack = contextlib.AsyncExitStack()
        bare = {"transport": "stdio", "command": sys.executable, "args": ["bare.py", "well"]}
        session = await self.stack.enter_async_context(MultiServerMCPClient({"bare": bare}).session("bare"))
        return await load_mcp_tools(session)

    async def close(self):
        await self.stack.aclose()
"""
)


def test_an_environment_may_have_a_server_for_each_episode(study, model):
    study.write("bare.py", BARE.replace("str(n)", "str(total := globals().get('total', 0) + n)"))
    errands(study, model, {name: [["echo", {"n": 1}], ["echo", {"n": 2}]] for name in "ab"}, SESSIONS).run()
    assert results(study, "react") == {name: ["1\n[image]", "3\n[image]"] for name in "ab"}
    assert_repeats(study, model)
    assert list(map(is_running, lines(study, "started"))) == [False, False]
    with pytest.raises(BakeoffError, match=r"task.py: McpError: Connection closed"):
        study.edit("task.py", '"well"', '"die"').run()
