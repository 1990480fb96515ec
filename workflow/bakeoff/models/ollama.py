"""Ollama, through its own API."""

import json
import re
from contextlib import suppress
from typing import Any

import httpx

from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.models.calls import Reply, Request, ServerFault
from bakeoff.models.client import Identity, ModelCard, address, api_key, settings_key, warn
from bakeoff.models.endpoint import Endpoint
from bakeoff.models.errors import IN_STREAM, failure_of, fault_of, is_transient, words_of
from bakeoff.models.formats import as_asked, ignores_the_schema
from bakeoff.models.hardware import describe_placement, has_gpu, slurm_threads
from bakeoff.models.history import Fields
from bakeoff.models.ollama_reply import reply_of
from bakeoff.models.ollama_request import body_of, unhonoured_in
from bakeoff.models.quirks import Quirk
from bakeoff.study.model_config import Model


class OllamaClient:
    def __init__(self, model: Model, url: str, name: str, card: ModelCard | None) -> None:
        self._model, self._url, self._name = model, url, name
        self._server = Endpoint(model, url, api_key(model))
        self._quirks = card.quirks if card else ()
        # A server at `model.url` has cores of its own.
        self._threads = None if model.url else slurm_threads()
        self._unplaced = [True]

    def _ask(self, path: str, body: dict[str, str] | None = None) -> dict[str, Any]:
        response = self._server.page(path, body)
        if response.is_error and is_transient(response.status_code):
            raise fault_of(response.status_code, words_of(response.text), response.headers, self._model)
        try:
            return dict(response.raise_for_status().json())
        except (httpx.HTTPError, ValueError, TypeError):
            raise BakeoffError(
                f"config.yaml: model.url: {address(self._url)} does not answer {path} as Ollama does "
                f"(HTTP {response.status_code}); check the address and model.provider"
            ) from None

    def _is_ours(self, entry: Fields) -> bool:
        return str(entry["name"]).lower() in (self._name.lower(), f"{self._name.lower()}:latest")

    def digest(self) -> str:
        entries = self._ask("/api/tags").get("models") or []
        if entry := next(filter(self._is_ours, entries), None):
            return str(entry["digest"])
        raise BakeoffError(
            f'config.yaml: model.name: the server at {address(self._url)} has no model "{self._name}" '
            f"({suggest(self._name, [entry['name'] for entry in entries])}). "
            f"Run `ollama pull {self._name}` there, or correct the name."
        )

    def identify(self) -> Identity:
        digest, shown = self.digest(), self._ask("/api/show", {"model": self._name})
        capabilities, version = shown.get("capabilities", []), str(self._ask("/api/version").get("version"))
        if self._model.think and "thinking" not in capabilities:
            raise BakeoffError(f'config.yaml: model.think: "{self._name}" cannot think; set it to false')
        held_back = "thinking" in capabilities and self._model.extra_body.get("think", self._model.think) is False
        quirks = [str(Quirk.IGNORES_FORMAT)] if held_back and _awaits_thinking(shown, version) else []
        return Identity(digest, f"ollama {version}", "tools" in capabilities, {settings_key(self._model): quirks})

    def _on_cpu(self) -> float:
        """The share of the loaded model; 0 where the server does not say."""
        with suppress(ServerFault, BakeoffError, LookupError, TypeError, ZeroDivisionError):
            for entry in filter(self._is_ours, self._ask("/api/ps")["models"]):
                return float(1 - entry.get("size_vram", 0) / entry["size"])
        return 0.0

    def placement(self) -> str | None:
        return describe_placement(self._on_cpu(), not self._model.url and has_gpu())

    def _warn_of_a_fallback(self) -> None:
        """Each job does, since on a cluster each may have another GPU."""
        on_cpu, gpu_here = self._on_cpu(), not self._model.url and has_gpu()
        if (gpu_here or on_cpu < 1) and (words := describe_placement(on_cpu, gpu_here)):
            warn(f"{self._model.name}: {words}")

    def chat(self, request: Request) -> Reply:
        if request.schema and Quirk.IGNORES_FORMAT in self._quirks:
            raise ignores_the_schema(self._model)
        body = body_of(self._model, request, self._name, self._threads)
        reply = self._read(self._server.generate("/api/chat", body), request)
        # `pop` lets one thread through.
        with suppress(IndexError):
            if not reply.failure and self._unplaced.pop():
                self._warn_of_a_fallback()
        return as_asked(reply, request, unhonoured_in(body, request, self._quirks))

    def _read(self, response: httpx.Response, request: Request) -> Reply:
        if not response.is_success:
            return failure_of(response.status_code, words_of(response.text), response.headers, request, self._model)
        try:
            lines = [json.loads(line) for line in response.content.split(b"\n") if line.strip()]
            if not (error := next((line["error"] for line in lines if line.get("error")), None)):
                return reply_of(lines, request, self._model)
        except json.JSONDecodeError:
            raise ServerFault("the reply was cut short") from None
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as wrong:
            raise ServerFault(f"the reply is not in Ollama's format ({type(wrong).__name__})") from None
        return failure_of(IN_STREAM, words_of(error), {}, request, self._model)


def _awaits_thinking(shown: Fields, version: str) -> bool:
    """Whether a format is applied only after the model's thinking, and so never while thinking is off.

    That holds for the models with a built-in parser (Ollama's issue 14645), and was mended for gemma4 first.
    """
    parser = re.search(r"^PARSER (\S+)", shown.get("modelfile", "PARSER unknown"), re.MULTILINE)
    if not parser or parser[1] == "harmony":
        return False
    return tuple(map(int, re.findall(r"\d+", version)[:3])) < ((0, 22, 0) if parser[1] == "gemma4" else (0, 31, 2))
