"""HTTP with a deadline for the whole call; httpx's own timeouts bound only each read."""

import contextlib
import json
import socket
import threading
import time
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.request import getproxies, proxy_bypass

import httpx


class _Bounded(httpx.SyncByteStream):
    def __init__(self, response: httpx.Response, seconds: float) -> None:
        assert isinstance(response.stream, httpx.SyncByteStream)
        self._stream = response.stream
        self._socket: socket.socket = response.extensions["network_stream"].get_extra_info("socket")
        self._expired = False
        self._timer = threading.Timer(seconds, self._expire)
        self._timer.daemon = True
        self._timer.start()

    def _expire(self) -> None:
        self._expired = True
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def __iter__(self) -> Iterator[bytes]:
        try:
            yield from self._stream
        finally:
            self._timer.cancel()
            if self._expired:
                raise httpx.ReadTimeout("the reply did not end in time")

    def close(self) -> None:
        self._timer.cancel()
        self._stream.close()


def _proxy(url: str) -> str | None:
    """httpx reads the proxy variables only for its own transport. This machine is never reached through one."""
    address = httpx.URL(url)
    local = address.host in ("localhost", "::1") or address.host.startswith("127.")
    return None if local or proxy_bypass(address.host) else getproxies().get(address.scheme)


class Transport(httpx.HTTPTransport):
    """`fields` are added to the body of each chat request, for settings that the client library cannot send."""

    def __init__(self, url: str, timeout: float, fields: Mapping[str, Any] | None = None) -> None:
        # Loading the certificate store costs each job a tenth of a second, and plain HTTP never uses it.
        super().__init__(verify=url.startswith("https"), proxy=_proxy(url), limits=httpx.Limits(max_connections=None))
        self._timeout = timeout
        self._fields = json.dumps(fields)[1:-1].encode() if fields else b""

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        if self._fields and request.url.path.endswith("/chat"):
            body = request.content[:-1] + b"," + self._fields + b"}"
            request.headers["Content-Length"] = str(len(body))
            request.stream = httpx.ByteStream(body)
        deadline = time.monotonic() + self._timeout
        response = super().handle_request(request)
        response.stream = _Bounded(response, deadline - time.monotonic())
        return response
