"""Ollama, through langchain-ollama."""

import json
import traceback
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import httpx

from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.models.calls import BAD_ARGUMENTS, NoCounts, Reply, Request, ServerFault
from bakeoff.models.client import Identity, address, api_key
from bakeoff.models.errors import IN_STREAM, fault_of, is_transient, no_response, suspected_failure, words_of
from bakeoff.models.langchain_private import generate
from bakeoff.models.transport import Transport
from bakeoff.study.model_config import Model

if TYPE_CHECKING:
    from langchain_ollama import ChatOllama


def _raise_errors(response: httpx.Response) -> None:
    """Before the client library does, whose exception has lost the headers."""
    if response.is_error:
        response.raise_for_status()


class OllamaClient:
    def __init__(self, model: Model, url: str, name: str) -> None:
        self._model, self._url, self._name = model, url, name
        # Left alone, Ollama drops the start of a prompt that is too long, and answers 200.
        self._transport = Transport(url, model.timeout, {"truncate": False, "shift": False})
        self._headers = {"Authorization": f"Bearer {key}"} if (key := api_key(model)) else {}
        self._http = httpx.Client(
            base_url=url, headers=self._headers, transport=self._transport, timeout=min(model.timeout, 20)
        )

    def _ask(self, path: str, body: dict[str, str] | None = None) -> dict[str, Any]:
        try:
            response = self._http.request("POST" if body else "GET", path, json=body)
        except httpx.HTTPError as error:
            raise no_response(error, self._model) from None
        if response.is_error and is_transient(response.status_code):
            raise fault_of(response.status_code, words_of(response.text), response.headers, self._model)
        try:
            return dict(response.raise_for_status().json())
        except (httpx.HTTPError, ValueError, TypeError):
            raise BakeoffError(
                f"config.yaml: model.url: {address(self._url)} does not answer {path} as Ollama does "
                f"(HTTP {response.status_code}); check the address and model.provider"
            ) from None

    def digest(self) -> str:
        digests = {entry["name"]: entry["digest"] for entry in self._ask("/api/tags").get("models") or []}
        for name, digest in digests.items():
            if name.lower() in (self._name.lower(), f"{self._name.lower()}:latest"):
                return str(digest)
        raise BakeoffError(
            f'config.yaml: model.name: the server at {address(self._url)} has no model "{self._name}" '
            f"({suggest(self._name, digests)}). Run `ollama pull {self._name}` there, or correct the name."
        )

    def identify(self) -> Identity:
        digest = self.digest()
        capabilities = self._ask("/api/show", {"model": self._name}).get("capabilities", [])
        if self._model.think and "thinking" not in capabilities:
            raise BakeoffError(f'config.yaml: model.think: "{self._name}" cannot think; set it to false')
        return Identity(digest, f"ollama {self._ask('/api/version').get('version')}", "tools" in capabilities)

    @cached_property
    def _chat(self) -> "ChatOllama":
        from langchain_ollama import ChatOllama

        return ChatOllama(
            model=self._name,
            base_url=self._url,
            reasoning=self._model.think,
            sync_client_kwargs={
                "transport": self._transport,
                "timeout": self._model.timeout,
                "headers": self._headers,
                "event_hooks": {"response": [_raise_errors]},
            },
            async_client_kwargs={"transport": httpx.AsyncBaseTransport()},
        )

    def _failure(self, status: int, message: str, headers: Mapping[str, str], request: Request) -> Reply:
        if reply := suspected_failure(status, message, request, self._model):
            return reply
        raise fault_of(status, message, headers, self._model) from None

    def chat(self, request: Request) -> Reply:
        from langchain_core.messages import AIMessage
        from ollama import ResponseError
        from pydantic import ValidationError

        options: dict[str, Any] = {
            "num_ctx": self._model.context,
            "num_predict": request.max_output,
            "temperature": self._model.temperature,
            "seed": request.seed,
            **({"stop": list(request.stop)} if request.stop else {}),
        }
        try:
            result = generate(
                self._chat, request.messages, options=options, tools=list(request.tools), format=request.schema
            )
        except httpx.HTTPStatusError as error:
            response = error.response
            return self._failure(response.status_code, words_of(response.text), response.headers, request)
        except ResponseError as error:
            return self._failure(IN_STREAM, words_of(error.error), {}, request)
        except ValidationError as error:
            if "tool_calls" in str(error):
                return Reply.unparseable(f"{BAD_ARGUMENTS} are no object", request)
            raise ServerFault("the reply is not in Ollama's format") from None
        except (httpx.HTTPError, ConnectionError) as error:
            raise no_response(error, self._model) from None
        except (ValueError, TypeError, AttributeError, RecursionError, MemoryError) as error:
            # langchain-ollama tries each argument as a Python literal, and lets some failures through.
            if any("tool_call" in frame.name for frame in traceback.extract_tb(error.__traceback__)):
                return Reply.unparseable(f"{BAD_ARGUMENTS} cannot be read", request)
            if isinstance(error, json.JSONDecodeError) or "No data received" in str(error):
                raise ServerFault("the reply was cut short") from None
            raise ServerFault(f"the reply is not in Ollama's format ({type(error).__name__})") from None
        message, info = result.generations[0].message, result.generations[0].generation_info or {}
        assert isinstance(message, AIMessage)
        if not info.get("done"):
            raise ServerFault("the reply was cut short")
        # Ollama leaves out a count of zero, which only an empty reply can truly have.
        if not info.get("prompt_eval_count") or ((message.text or message.tool_calls) and not info.get("eval_count")):
            raise NoCounts
        return Reply(
            text=message.text,
            tokens_in=info["prompt_eval_count"],
            tokens_out=info.get("eval_count") or 0,
            tool_calls=[{"name": call["name"], "args": call["args"]} for call in message.tool_calls],
            cut_short=info.get("done_reason") == "length",
        )
