"""A model server's address, and JSON sent to it."""

import json
from collections.abc import Mapping
from typing import Any

import httpx

from bakeoff.models.errors import no_response
from bakeoff.models.transport import Transport
from bakeoff.study.model_config import Model

PAGE_SECONDS = 20


class Endpoint:
    def __init__(self, model: Model, url: str, key: str | None) -> None:
        self._model, self._url = model, httpx.URL(url)
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {})
        self._http = httpx.Client(transport=Transport(url, model.timeout, model.max_output), headers=headers)

    def page(self, path: str, body: Mapping[str, Any] | None = None) -> httpx.Response:
        """For what a server answers at once."""
        return self._send(path, body, min(self._model.timeout, PAGE_SECONDS))

    def generate(self, path: str, body: Mapping[str, Any]) -> httpx.Response:
        return self._send(path, body, self._model.timeout)

    def _send(self, path: str, body: Mapping[str, Any] | None, seconds: float) -> httpx.Response:
        # The address's query stays, such as Azure's `api-version`.
        url = self._url.copy_with(path=self._url.path.rstrip("/") + path)
        content = json.dumps(body, ensure_ascii=False).encode("utf-8", "replace") if body else None
        try:
            return self._http.request("POST" if body else "GET", url, content=content, timeout=seconds)
        except httpx.HTTPError as error:
            raise no_response(error) from None
