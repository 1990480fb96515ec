"""The endpoint: one server for a job, on loopback, which hands each request to the episode that it names.

with Endpoint() as endpoint, endpoint.serving(guest) as access:
    subprocess.run(command, env=access.variables)
"""

import asyncio
import itertools
import re
import secrets
import socket
import sys
import threading
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from ipaddress import IPv4Address
from time import monotonic
from typing import Protocol, Self

import pydantic_core
import uvicorn
from starlette import requests
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from bakeoff.core.errors import EpisodeOver
from bakeoff.gateway.endpoint import anthropic, chat, embeddings, ollama, responses
from bakeoff.gateway.endpoint.exchange import CREATED, BadRequest, Body, Format, Memory, Unsupported, with_steady_ids
from bakeoff.gateway.messages import Fields, Reply, Request

MOST_BYTES = 32_000_000
"""Of a request, unpacked."""
_FORMATS: dict[str, Format] = {
    "/chat/completions": chat,
    "/responses": responses,
    "/messages": anthropic,
    "/api/chat": ollama,
}
_COUNTING: dict[str, Format] = {"/messages/count_tokens": anthropic, "/responses/input_tokens": responses}
_EMBEDDING = ("/embeddings", "/api/embed")
_SERVED = "it serves /v1/chat/completions, /v1/responses, /v1/messages, /v1/embeddings, /api/chat and /api/embed"
# Clients differ in whether their address or their path has the /v1.
_PATH = re.compile(r"(?:/(bakeoff-[0-9a-f]+))?(?:/+v1(?=/|$))*/*(.*?)/*", re.DOTALL)
_FIRST_SOURCE, _SOURCES = IPv4Address("127.1.0.1"), 2**23
_FAILURES = {
    "budget_exhausted": (403, "budget_exhausted", "the episode's budget is spent"),
    # In the words by which the frameworks know an overflow.
    "context_overflow": (
        400,
        "context_length_exceeded",
        "prompt is too long: the input exceeds the context window, which is this model's maximum context length",
    ),
}


@dataclass
class Caller:
    """The client that waits for one reply."""

    left_at: float | None = None
    """When it hung up, by `monotonic`, unless it has since sent the request again."""


class Guest(Protocol):
    """One running episode. `complete` is called on a thread of its own, maybe several at once."""

    @property
    def tools(self) -> ASGIApp:
        """Serves the paths /mcp and /tools."""

    def complete(self, request: Request, caller: Caller) -> Reply:
        """`request.model` is the name that the agent asked for, and `max_output` is 0 if it set no cap."""

    def refused(self, reason: str) -> None:
        """The endpoint has refused a request that the real service might serve."""


@dataclass(frozen=True)
class Access:
    """What an agent needs to reach the endpoint."""

    base: str
    variables: dict[str, str]
    source: str
    """A loopback address. A request from it with the token of `Endpoint.importing` belongs to this episode."""


@dataclass
class _Visit:
    guest: Guest
    memory: Memory = field(default_factory=Memory)
    unclaimed: dict[tuple[str, bytes], tuple["asyncio.Future[Response]", Caller]] = field(default_factory=dict)
    """Calls whose client hung up, by path and body. A retry gets that reply, and is not paid for again."""


class Endpoint:
    def __init__(self, model_names: Sequence[str] = ()) -> None:
        """`model_names` are listed to a client that asks. A request may name any model."""
        self._names = list(dict.fromkeys(model_names))
        self._visits: dict[str, _Visit] = {}
        """By token, and by source."""
        self._numbers = itertools.count()
        self.strays = 0
        """The calls with the token of `importing` that came from no episode's source."""

    def __enter__(self) -> Self:
        # asyncio turns off Nagle's delay only on a socket that names its protocol.
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
        self._socket.bind(("127.0.0.1", 0))
        self._socket.listen(2048)
        self._address = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        self._import_token = _token()
        self.importing = self._access(self._import_token, "127.0.0.1")
        """Names the job but no episode: for an agent that is imported once, and forked for each."""
        config = uvicorn.Config(
            self._serve,
            interface="asgi3",
            loop="asyncio",
            http="httptools",
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="critical",
            access_log=False,
            proxy_headers=False,
            # Longer than any client keeps a connection, so that none is closed just as it is used again.
            timeout_keep_alive=3600,
            timeout_graceful_shutdown=1,
        )
        # Without a limit, which calls that wait for a slot or for their budget could fill.
        self._threads = ThreadPoolExecutor(sys.maxsize)
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([self._socket],), daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.should_exit = self._server.force_exit = True
        self._thread.join(5)
        self._socket.close()
        self._threads.shutdown(wait=False)

    @contextmanager
    def serving(self, guest: Guest) -> Iterator[Access]:
        """Outside it, the episode's requests are refused."""
        token, source = _token(), str(_FIRST_SOURCE + next(self._numbers) % _SOURCES)
        self._visits[token] = self._visits[source] = _Visit(guest)
        try:
            yield self._access(token, source)
        finally:
            del self._visits[token], self._visits[source]

    def _access(self, token: str, source: str) -> Access:
        base = f"{self._address}/{token}"
        variables = {
            **dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE"), f"{base}/v1"),
            **dict.fromkeys(("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE", "ANTHROPIC_API_URL"), base),
            **dict.fromkeys(("OLLAMA_HOST", "OLLAMA_API_BASE"), base),
            **dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY"), token),
            "BAKEOFF_MCP_URL": f"{base}/mcp",
        }
        return Access(base, variables, source)

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, found = requests.Request(scope, receive), _PATH.fullmatch(scope["path"])
        assert found
        path, headers = f"/{found[2]}", request.headers
        given = (found[1], headers.get("x-api-key"), headers.get("authorization", "").removeprefix("Bearer "))
        tokens = [token for token in given if token and token.startswith("bakeoff-")]
        importing = self._import_token in tokens
        visit = next(filter(None, map(self._visits.get, [*tokens, scope["client"][0]] if importing else tokens)), None)
        format_ = _FORMATS.get(path) or _COUNTING.get(path) or (ollama if path.startswith("/api/") else chat)
        response: ASGIApp
        if (visit or importing) and (page := self._page(path)):
            response = JSONResponse(page)
        elif not visit:
            self.strays += importing
            response = _error(format_, 401, "no_episode", "this request belongs to no running episode")
        elif path.split("/")[1] in ("mcp", "tools"):
            response, scope = visit.guest.tools, {**scope, "path": path, "raw_path": path.encode()}
        elif request.method != "POST" or path == "/traces/ingest":
            response = _error(format_, 404, "not_found", f"the endpoint has no {request.method} {path:.80}; {_SERVED}")
        else:
            try:
                response = await _post(visit, path, format_, request, self._threads)
            except requests.ClientDisconnect:
                return
            except BadRequest as refusal:
                if isinstance(refusal, Unsupported):
                    visit.guest.refused(str(refusal))
                response = _error(format_, refusal.status, "not_served", str(refusal))
        await response(scope, receive, send)

    def _page(self, path: str) -> Fields | None:
        """What clients ask on the side, which needs no model."""
        if path == "/models":
            return {"object": "list", "data": [_model(name) for name in self._names], "has_more": False}
        if path.startswith("/models/"):
            return _model(path.removeprefix("/models/"))
        if path in ("/api/tags", "/api/ps"):
            return ollama.tags(self._names)
        return {"/api/show": ollama.SHOWN, "/api/version": ollama.RELEASE, "/": {"status": "running"}}.get(path)


def _token() -> str:
    return f"bakeoff-{secrets.token_hex(16)}"


def _model(name: str) -> Fields:
    """With the fields of both OpenAI and Anthropic."""
    of_openai = {"object": "model", "created": CREATED, "owned_by": "bakeoff"}
    of_anthropic = {"type": "model", "display_name": name, "created_at": "1970-01-01T00:00:00Z", "lifecycle": "active"}
    return {"id": name, **of_openai, **of_anthropic}


async def _post(
    visit: _Visit, path: str, format_: Format, request: requests.Request, threads: ThreadPoolExecutor
) -> Response:
    raw = await _bytes_of(request)
    if path in _COUNTING:
        # An estimate, since few servers can be asked. Nothing is charged by it.
        return JSONResponse({"input_tokens": format_.read(_parsed(raw), visit.memory).size() // 4})
    if path not in (*_FORMATS, *_EMBEDDING):
        raise Unsupported(f"the endpoint has no POST {path:.80}; {_SERVED}", 404)
    if (path, raw) in visit.unclaimed:
        call, caller = visit.unclaimed.pop((path, raw))
        caller.left_at = None
    else:
        caller = Caller()
        betas = request.headers.get("anthropic-beta") if format_ is anthropic else None
        work = threads.submit(_complete, visit, format_, raw, caller, betas, embeds=path in _EMBEDDING)
        call = asyncio.wrap_future(work)
    hung_up = asyncio.ensure_future(request.receive())
    await asyncio.wait((call, hung_up), return_when=asyncio.FIRST_COMPLETED)
    if not hung_up.cancel():
        visit.unclaimed[path, raw], caller.left_at = (call, caller), monotonic()
        raise requests.ClientDisconnect
    return call.result()


async def _bytes_of(request: requests.Request) -> bytes:
    too_large = BadRequest(f"the request is past the limit of {MOST_BYTES // 10**6} MB", 413)
    raw = bytearray()
    async for piece in request.stream():
        raw += piece
        if len(raw) > MOST_BYTES:
            raise too_large
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding == "identity":
        return bytes(raw)
    try:
        unpacked = zlib.decompressobj(zlib.MAX_WBITS + 32).decompress(raw, MOST_BYTES + 1)
    except zlib.error:
        raise Unsupported(f'the body, sent as "{encoding:.40}", cannot be unpacked; send it plain or as gzip') from None
    if len(unpacked) > MOST_BYTES:
        raise too_large
    return unpacked


def _parsed(raw: bytes) -> Body:
    """This parser refuses what no journal or server could take: half a surrogate pair, NaN, or endless nesting."""
    try:
        return Body(pydantic_core.from_json(raw, allow_inf_nan=False))
    except ValueError as error:
        raise BadRequest(f"the body is not valid JSON: {error}") from None


def _complete(
    visit: _Visit, format_: Format, raw: bytes, caller: Caller, betas: str | None, *, embeds: bool
) -> Response:
    body, memory = _parsed(raw), visit.memory
    if betas:
        body.rest["betas"] = betas
    if format_ is ollama and not embeds and (page := ollama.loaded(body)):
        return JSONResponse(page)
    if embeds:
        request = embeddings.read(body, format_ is ollama)
    else:
        request = with_steady_ids(memory.with_echoes(format_.read(body, memory)))
    try:
        reply = visit.guest.complete(request, caller)
    except EpisodeOver as over:
        status, code, words = _FAILURES.get(over.status, (400, over.status, "the call failed"))
        return _error(format_, status, code, f"{words} ({over})")
    except BaseException:
        # The episode has the error, whose text may hold the real address. No SDK retries this status.
        return _error(format_, 424, "call_failed", "the call failed and the episode is over; bakeoff reports why")
    if embeds:
        return JSONResponse(embeddings.whole(request, reply, format_ is ollama))
    answer = memory.answer(body.given, request, reply)
    whole, streams = format_.whole(answer, memory), body.given.get("stream")
    if format_.STREAMS_BY_DEFAULT if streams is None else streams:
        return Response(format_.stream(whole, answer), media_type=format_.STREAM_TYPE)
    return Response(pydantic_core.to_json(whole, inf_nan_mode="null"), media_type="application/json")


def _error(format_: Format, status: int, code: str, message: str) -> Response:
    return JSONResponse(format_.error(status, code, f"bakeoff: {message}"), status, {"x-should-retry": "false"})
