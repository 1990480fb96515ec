"""The task's tools over HTTP: as plain functions at `{base}/tools`, and by MCP at `{base}/mcp`."""

import asyncio
import threading
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any, NamedTuple, Protocol

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from bakeoff.core.loop import start_thread
from bakeoff.gateway.messages import Schema

_MCP_IS_LOADED = threading.Event()


class Served(NamedTuple):
    text: str
    ok: bool


class ServedTools(Protocol):
    """Its methods block, and are called on worker threads."""

    @property
    def definitions(self) -> Sequence[Schema]:
        """In OpenAI's layout."""

    def call(self, name: str, args: Mapping[str, Any]) -> Served:
        """It raises nothing: a call that cannot be made has a result that says so."""

    def untimed(self, work: Callable[[], object]) -> None:
        """Does work of bakeoff's own, whose time is not the agent's."""


async def _on_a_thread(function: Callable[..., Any], *args: Any) -> Any:
    return await asyncio.wrap_future(start_thread(lambda: function(*args)))


async def serve_tools(tools: ServedTools, scope: Scope, receive: Receive, send: Send) -> None:
    """Given an episode's tools, an ASGI application."""
    await (_serve_mcp if scope["path"].startswith("/mcp") else _serve_function)(tools, scope, receive, send)


async def _serve_function(tools: ServedTools, scope: Scope, receive: Receive, send: Send) -> None:
    """A POST of `{"name", "arguments"}` gets `{"text", "ok"}`, and a GET the definitions."""
    request = Request(scope, receive)
    if request.method == "GET":
        return await JSONResponse(list(tools.definitions))(scope, receive, send)
    try:
        body = await request.json()
    except ValueError:
        body = None
    match body:
        case {"name": str(name)} if isinstance(args := body.get("arguments") or {}, dict):
            response = JSONResponse((await _on_a_thread(tools.call, name, args))._asdict())
        case _:
            response = JSONResponse({"error": 'send a JSON object: {"name": "...", "arguments": {...}}'}, 400)
    return await response(scope, receive, send)


async def _serve_mcp(tools: ServedTools, scope: Scope, receive: Receive, send: Send) -> None:
    """Streamable HTTP without sessions, so nothing outlasts the request."""
    if scope["method"] != "POST":
        # By this a client knows that there is no stream of notifications to wait on.
        return await Response(status_code=405, headers={"Allow": "POST"})(scope, receive, send)
    if not _MCP_IS_LOADED.is_set():
        # It takes a second, which a job whose agent does not use MCP is spared.
        await _on_a_thread(tools.untimed, lambda: import_module("mcp.server.streamable_http_manager"))
        _MCP_IS_LOADED.set()
    from mcp import types
    from mcp.server.lowlevel import Server
    from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

    async def list_tools(_: types.ListToolsRequest) -> types.ServerResult:
        functions = (tool["function"] for tool in tools.definitions)
        listed = [
            types.Tool(name=one["name"], description=one["description"], inputSchema=one["parameters"])
            for one in functions
        ]
        return types.ServerResult(types.ListToolsResult(tools=listed))

    async def call_tool(request: types.CallToolRequest) -> types.ServerResult:
        text, ok = await _on_a_thread(tools.call, request.params.name, request.params.arguments or {})
        content: list[Any] = [types.TextContent(type="text", text=text)]
        return types.ServerResult(types.CallToolResult(content=content, isError=not ok))

    # Not by its decorators, which check the arguments: a bad call is recorded and answered as for any design.
    server: Server[Any, Any] = Server("bakeoff", version="1")
    server.request_handlers |= {types.ListToolsRequest: list_tools, types.CallToolRequest: call_tool}
    manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
    async with manager.run():
        return await manager.handle_request(scope, receive, send)
