"""The MCP servers that config.yaml names: one process and one session for each, until the job ends.

The episodes of a job share that session in no fixed order, and a call from the journal never reaches it. So a server
with state belongs in an environment, whose async `tools()` opens a session and whose `close()` ends it.
"""

import asyncio
import atexit
import json
import os
import tempfile
import threading
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future, wait
from functools import partial
from pathlib import Path
from typing import Any, cast

from langchain_core.messages import ToolMessage
from langchain_core.tools import StructuredTool
from mcp import ClientSession, McpError, StdioServerParameters, stdio_client, types

from bakeoff.core.errors import BakeoffError, first_cause
from bakeoff.core.loop import settled, start_async
from bakeoff.core.secrets import scrub_error
from bakeoff.study.config import ToolEntry
from bakeoff.study.privacy import VARIABLE
from bakeoff.tools.kinds import LangChainTool, is_refusal_of_arguments
from bakeoff.tools.tool import ANY_CALL_ID, BadArguments, Tool

# The library gives a server two seconds to end by itself, and two more after SIGTERM.
_CLOSING_SECONDS = 10
_LAST_LINES = 5


class _McpTool(LangChainTool):
    """LangChain only words its schema. A call through it would lose arguments named `config` or `runtime`."""

    of_mcp = True

    def __init__(
        self, listed: types.Tool, call: Callable[[str, dict[str, Any]], Awaitable[types.CallToolResult]]
    ) -> None:
        async def run(**args: Any) -> types.CallToolResult:
            return await call(listed.name, args)

        described = listed.description or ""
        super().__init__(
            StructuredTool(name=listed.name, description=described, args_schema=listed.inputSchema, coroutine=run)
        )

    def _run(self, args: dict[str, Any], supplied: Mapping[str, Any], call_id: str | None) -> ToolMessage:
        result = cast(types.CallToolResult, settled(self.function(**args)))
        texts, structured = list(map(_text_of, result.content)), result.structuredContent
        # A server should repeat it as text, and need not.
        if structured is not None and not any(block.type == "text" and block.text for block in result.content):
            texts.append(json.dumps(structured, ensure_ascii=False))
        return ToolMessage(
            [{"type": "text", "text": text} for text in texts],
            tool_call_id=call_id or ANY_CALL_ID,
            artifact=None if structured is None or result.isError else {"structured_content": structured},
            status="error" if result.isError else "success",
        )


def _text_of(block: types.ContentBlock) -> str:
    """What is no text is only named."""
    match block:
        case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return " ".join(filter(None, [f"[{block.name}]({block.uri})", block.description]))
        case types.EmbeddedResource():
            return "[image]" if (block.resource.mimeType or "").startswith("image/") else "[file]"
    return f"[{block.type}]"


class _Server:
    def __init__(self, folder: Path, entry: ToolEntry) -> None:
        self._name = entry.mcp
        command, *args = (os.path.expanduser(self._with_variables(word)) for word in (entry.command, *entry.args))  # noqa: PTH111
        env = {name: self._with_variables(value) for name, value in entry.env.items()}
        home = (folder / entry.cwd.expanduser()).resolve()
        self._stderr = tempfile.TemporaryFile("a+", encoding="utf-8", errors="replace")  # noqa: SIM115
        self._listed: Future[list[Tool]] = Future()
        self._stop: Future[None] = Future()
        self.broken = False
        self._ended = start_async(
            self._keep_session(StdioServerParameters(command=command, args=args, env=env, cwd=home))
        )

    def _with_variables(self, text: str) -> str:
        for name in VARIABLE.findall(text):
            if name not in os.environ:
                raise BakeoffError(f'config.yaml: the MCP server "{self._name}" needs the variable {name}; set it')
        return VARIABLE.sub(lambda found: os.environ[found[1]], text)

    async def _keep_session(self, parameters: StdioServerParameters) -> None:
        """A session must be left by the task that entered it."""
        async with stdio_client(parameters, self._stderr) as streams, ClientSession(*streams) as session:
            listing = asyncio.create_task(self._list(session))
            try:
                await asyncio.wrap_future(self._stop)
            finally:
                listing.cancel()

    async def _list(self, session: ClientSession) -> None:
        try:
            await session.initialize()
            pages = [await session.list_tools()]
            while cursor := pages[-1].nextCursor:
                pages.append(await session.list_tools(params=types.PaginatedRequestParams(cursor=cursor)))
            call = partial(self._call, session)
            self._listed.set_result([_McpTool(listed, call) for page in pages for listed in page.tools])
        except Exception as error:
            self._listed.set_exception(error)

    def tools(self, seconds: float) -> list[Tool]:
        outcomes: list[Future[Any]] = [self._listed, self._ended]
        done, _ = wait(outcomes, seconds, "FIRST_COMPLETED")
        errors = [error for outcome in done if (error := outcome.exception())]
        if done and not errors:
            return self._listed.result()
        self.close()
        late = f"did not list its tools within {seconds:g} seconds (tool_timeout)"
        raise self._failure(f"did not start: {_reason(errors[0])}" if errors else late)

    async def _call(self, session: ClientSession, name: str, args: dict[str, Any]) -> types.CallToolResult:
        """Where the pipe breaks, the session ends without a word to the calls that wait."""
        call = asyncio.ensure_future(session.call_tool(name, args))
        try:
            while not (call.done() or self._ended.done()):
                await asyncio.wait([call], timeout=0.5)
            if not call.done():
                raise BrokenPipeError
            return call.result()
        except Exception as error:
            if is_refusal_of_arguments(error):
                raise BadArguments(error) from None
            raise self._failure(f'failed in a call to "{name}": {_reason(error)}. That is not scored') from None
        finally:
            call.cancel()

    def _failure(self, what: str) -> BakeoffError:
        self.broken = True
        self._stderr.seek(0)
        lines = [f"\n    {line:.300}" for line in scrub_error(self._stderr.read()).splitlines()[-_LAST_LINES:]]
        words = f". Its last words:{''.join(lines)}" if lines else ""
        return BakeoffError(f'config.yaml: the MCP server "{self._name}" {scrub_error(what)}{words}')

    def close(self) -> None:
        if not self._stop.done():
            self._stop.set_result(None)
        wait([self._ended], _CLOSING_SECONDS)


def _reason(error: BaseException) -> str:
    error = first_cause(error)
    closed = isinstance(error, ConnectionError) or (
        isinstance(error, McpError) and error.error.code == types.CONNECTION_CLOSED
    )
    return "its process ended" if closed or not str(error) else str(error)


_servers: dict[tuple[Path, str], _Server] = {}
_lock = threading.Lock()


def server_tools(folder: Path, entry: ToolEntry, content: str, seconds: float) -> list[Tool]:
    """`content` tells servers apart, so that one whose script was edited is not taken for the one that runs."""
    key = folder.resolve(), content
    with _lock:
        if key in _servers and _servers[key].broken:
            _servers.pop(key).close()
        if key not in _servers:
            _servers[key] = _Server(folder, entry)
        return _servers[key].tools(seconds)


@atexit.register
def close_servers() -> None:
    """A job is a process. One that is killed closes a server's stdin, at which the server ends itself."""
    while _servers:
        _servers.popitem()[1].close()
