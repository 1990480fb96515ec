"""What the client of any wire format must offer, and the HTTP that all of them share.

A call has one deadline for the whole of it; httpx's own timeouts bound only each read.
"""

import contextlib
import json
import os
import re
import socket
import sys
import threading
import time
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol
from urllib.request import getproxies, proxy_bypass

import httpx

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_value
from bakeoff.gateway.errors import no_response
from bakeoff.gateway.messages import Reply, Request
from bakeoff.study.models import Model

Headers = Mapping[str, str] | None
PAGE_SECONDS = 20
MOST_BYTES = 16_000_000
"""Of a reply, unpacked, unless its model may write very much: a token of a stream has a line of its own."""
_BYTES_A_TOKEN = 200
# An escaped backslash and a whole pair are matched only so that they are stepped over.
_SURROGATE = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)
_TICK = 0.05
_OF_THE_WIRE = ("content-length", "content-encoding", "transfer-encoding")


@dataclass(frozen=True)
class Identity:
    digest: str
    server: str
    native_tools: bool
    quirks: dict[str, list[str]] | None
    """Those found under each set of decoding settings, by `settings_key`. None where the pin does not say."""


def settings_key(model: Model) -> str:
    """What a server refuses depends on what it is sent."""
    return hash_value([model.temperature, model.think, model.extra_body, model.protocol == "json_schema"])[:12]


class Client(Protocol):
    """Each method raises ServerFault for what another try may mend, and BakeoffError for what it will not."""

    def identify(self) -> Identity: ...

    def digest(self) -> str: ...

    def placement(self) -> str | None:
        """In words, where a model that has just replied is not wholly on a GPU."""

    def chat(self, request: Request) -> Reply:
        """A reply with a `cause` stands for an error that is not yet known to be the model's."""


@dataclass(frozen=True)
class ModelCard:
    """The model as the study first found it. It is published, so it holds no address and no text of the user's."""

    name: str
    provider: str
    digest: str
    server: str
    protocol: Literal["native", "json_schema"]
    sent: dict[str, Any] | None = field(default=None, hash=False)
    """The settings that the requests really carry. None where the pin does not say."""
    quirks: Sequence[str] = field(default=(), hash=False)


def warn(text: str) -> None:
    print(f"bakeoff: warning: {text}", file=sys.stderr, flush=True)


def api_key(model: Model) -> str | None:
    if model.api_key_env is None:
        return None
    if not (key := os.environ.get(model.api_key_env, "").strip()):
        if re.fullmatch(r"([A-Z]{1,15}\d{0,3}(_|$)|\d{1,3}(_|$))+", model.api_key_env):
            raise BakeoffError(
                f"config.yaml: model.api_key_env: the variable {model.api_key_env} is not set; export it with the "
                "service's key, or name another variable there"
            )
        raise BakeoffError(
            "config.yaml: model.api_key_env: the variable that it names is not set. Give the name of the variable that "
            "holds the key, such as MY_API_KEY, and never the key itself"
        )
    return key


def with_extra(body: Mapping[str, Any], extra: Mapping[str, Any]) -> dict[str, Any]:
    """Objects are merged key by key, and null removes a key."""
    merged = dict(body)
    for name, value in extra.items():
        if value is None:
            merged.pop(name, None)
        elif isinstance(value, Mapping) and isinstance(body.get(name), Mapping):
            merged[name] = with_extra(body[name], value)
        else:
            merged[name] = value
    return merged


class Endpoint:
    """A model server's address, and JSON sent to it."""

    def __init__(self, model: Model, url: str, key: str | None, headers: Headers = None) -> None:
        self._model, self._url = model, httpx.URL(url)
        bearer = {"Authorization": f"Bearer {key}"} if key else {}
        headers = {"Content-Type": "application/json", **bearer, **(headers or {})}
        self._http = httpx.Client(transport=_Transport(url, model.timeout, model.max_output), headers=headers)

    def page(self, path: str, body: Mapping[str, Any] | None = None) -> httpx.Response:
        """For what a server answers at once."""
        return self._send(path, body, min(self._model.timeout, PAGE_SECONDS))

    def generate(self, path: str, body: Mapping[str, Any], headers: Headers = None) -> httpx.Response:
        return self._send(path, body, self._model.timeout, headers)

    def _send(
        self, path: str, body: Mapping[str, Any] | None, seconds: float, headers: Headers = None
    ) -> httpx.Response:
        # The address's query stays, such as Azure's `api-version`.
        url = self._url.copy_with(path=self._url.path.rstrip("/") + path)
        content = json.dumps(body, ensure_ascii=False).encode("utf-8", "replace") if body else None
        try:
            return self._http.request("POST" if body else "GET", url, content=content, headers=headers, timeout=seconds)
        except httpx.HTTPError as error:
            raise no_response(error) from None


def _valid_text(body: bytes) -> bytes:
    """A reply cut inside a character holds half of it, which no file or later request could take."""
    return _SURROGATE.sub(lambda found: found[1] or "?", body.decode("utf-8", "replace")).encode()


def _body(response: httpx.Response, most: int) -> bytes:
    """Unpacked here, because httpx unpacks each piece whole, however large that makes it."""
    encoding = response.headers.get("content-encoding", "").lower()
    if encoding not in ("", "identity", "gzip", "deflate"):
        raise BakeoffError(f'the model server compressed its reply as "{encoding:.40}", though only gzip was offered')
    unpacker = zlib.decompressobj(zlib.MAX_WBITS + 32) if encoding in ("gzip", "deflate") else None
    body = bytearray()
    for piece in response.iter_raw():
        try:
            body += unpacker.decompress(piece, most + 1 - len(body)) if unpacker else piece
        except zlib.error as error:
            raise httpx.DecodingError(str(error)) from None
        if max(len(body), response.num_bytes_downloaded) > most:
            raise BakeoffError(
                f"the model server's reply is too large: it is past the limit of {most // 10**6} MB, and is not "
                "scored. Check that model.url is a model's server, and that it keeps to model.max_output. Finished "
                "calls are kept in journal/."
            )
    return bytes(body)


class _Deadlines:
    """One thread watches them all, since starting a timer's thread for each call is a good part of its cost."""

    def __init__(self) -> None:
        self._due: dict[Callable[[], None], float] = {}
        self._lock = threading.Lock()
        self._is_watched = False

    @contextlib.contextmanager
    def holding(self, seconds: float, expire: Callable[[], None]) -> Iterator[None]:
        with self._lock:
            self._due[expire] = time.monotonic() + seconds
            if not self._is_watched:
                self._is_watched = True
                threading.Thread(target=self._watch, daemon=True).start()
        try:
            yield
        finally:
            with self._lock:
                self._due.pop(expire, None)

    def _watch(self) -> None:
        while True:
            time.sleep(_TICK)
            with self._lock:
                for expire in [expire for expire, due in self._due.items() if due <= time.monotonic()]:
                    del self._due[expire]
                    expire()


_DEADLINES = _Deadlines()


class _Channel:
    """One connection, used by one call at a time. A pool would not say which socket a call is waiting on."""

    def __init__(self, transport: httpx.HTTPTransport) -> None:
        self.transport = transport
        self._socket: socket.socket | None = None
        self._expired = False

    def exchange(self, request: httpx.Request, seconds: float, most_bytes: int) -> httpx.Response:
        request.extensions = {**request.extensions, "trace": self._note_socket}
        try:
            with (
                _DEADLINES.holding(seconds, self._expire),
                contextlib.closing(self.transport.handle_request(request)) as response,
            ):
                body = _body(response, most_bytes)
        except httpx.ReadTimeout:
            self._expired = True
        except httpx.HTTPError:
            if not self._expired or self._socket is None:
                raise
        if self._expired:
            raise httpx.ReadTimeout("the reply did not end in time (model.timeout)")
        headers = [(name, value) for name, value in response.headers.raw if name.decode().lower() not in _OF_THE_WIRE]
        return httpx.Response(response.status_code, headers=headers, content=_valid_text(body))

    def _note_socket(self, event: str, info: Mapping[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._socket = info["return_value"].get_extra_info("socket")
            if self._expired:
                self._expire()

    def _expire(self) -> None:
        self._expired = True
        if self._socket:
            with contextlib.suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)


def _proxy(url: str) -> str | None:
    """httpx reads the proxy variables only for its own transport. This machine is never reached through one."""
    address = httpx.URL(url)
    local = address.host in ("localhost", "::1") or address.host.startswith("127.")
    return None if local or proxy_bypass(address.host) else getproxies().get(address.scheme)


class _Transport(httpx.BaseTransport):
    def __init__(self, url: str, timeout: float, max_output: int) -> None:
        # Loading the certificate store costs each job a tenth of a second, and plain HTTP never uses it.
        self._tls, self._proxy = httpx.create_ssl_context(verify=url.startswith("https")), _proxy(url)
        self._timeout, self._most_bytes = timeout, max(MOST_BYTES, _BYTES_A_TOKEN * max_output)
        self._idle: list[_Channel] = []

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        request.headers["Accept-Encoding"] = "gzip"
        try:
            channel = self._idle.pop()
        except IndexError:
            channel = _Channel(httpx.HTTPTransport(verify=self._tls, proxy=self._proxy))
        try:
            response = channel.exchange(
                request, request.extensions.get("timeout", {}).get("read") or self._timeout, self._most_bytes
            )
        except BaseException:
            channel.transport.close()
            raise
        self._idle.append(channel)
        return response
