"""The requests that manage a server's models."""

import json
import sys
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import httpx

PROGRESS_SECONDS = 5


class Refused(Exception):
    """The server's own words on why it did not do something."""


@dataclass(frozen=True)
class Api:
    client: httpx.Client

    def has(self, model: str) -> bool:
        response = self.client.post("/api/show", json={"model": model})
        return response.status_code != 404 and _checked(response).is_success

    def post(self, action: str, **body: object) -> dict[str, Any]:
        response = _checked(self.client.post(f"/api/{action}", json=body))
        return response.json() if response.content else {}

    def delete(self, model: str) -> None:
        self.client.request("DELETE", "/api/delete", json={"model": model})

    def upload(self, digest: str, content: Iterable[bytes]) -> None:
        if not self.client.head(f"/api/blobs/{digest}").is_success:
            _checked(self.client.post(f"/api/blobs/{digest}", content=content))

    def follow(self, action: str, label: str, **body: object) -> None:
        """See a long action through to its success, with progress in lines that also suit a log file."""
        shown = time.monotonic() - PROGRESS_SECONDS
        with self.client.stream("POST", f"/api/{action}", json=body) as response:
            for line in filter(None, _checked(response).iter_lines()):
                event = json.loads(line)
                if "error" in event:
                    raise Refused(str(event["error"]).strip())
                if event.get("status") == "success":
                    return
                if (total := event.get("total")) and time.monotonic() - shown >= PROGRESS_SECONDS:
                    share = event.get("completed", 0) / total
                    print(f"{label}: {share:.0%} of {total / 1e6:,.0f} MB", file=sys.stderr, flush=True)
                    shown = time.monotonic()
        raise Refused("the server stopped before it had finished")


def _checked(response: httpx.Response) -> httpx.Response:
    if response.is_success:
        return response
    response.read()
    try:
        reason = response.json()["error"]
    except (ValueError, KeyError):
        reason = f"HTTP {response.status_code} {response.text[:200]}"
    raise Refused(str(reason).strip())
