"""Any server that speaks OpenAI's chat API, through langchain-openai."""

import contextlib
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import httpx

from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.core.files import hash_value
from bakeoff.models.calls import NoCounts, Reply, Request, ServerFault, probe
from bakeoff.models.client import Identity, address, api_key
from bakeoff.models.errors import IN_STREAM, fault_of, is_transient, no_response, suspected_failure, words_of
from bakeoff.models.langchain_private import generate
from bakeoff.models.transport import Transport
from bakeoff.study.model_config import Model

if TYPE_CHECKING:
    from langchain_openai import ChatOpenAI

# Local servers need these, and hosted ones may refuse them by name.
_THINKING, _OUTPUT_CAP = "chat_template_kwargs", "max_tokens"


class _NoTools(BakeoffError):
    pass


class OpenAIClient:
    def __init__(self, model: Model, url: str) -> None:
        self._model = model
        self._url = url if httpx.URL(url).path.strip("/") else f"{url}/v1"
        # Never the client library's own default, or a key meant for one service would go to any server.
        self._key = api_key(model) or "none"
        self._http = httpx.Client(transport=Transport(self._url, model.timeout), timeout=model.timeout)
        self._refused: set[str] = set()

    def _get(self, url: str) -> dict[str, Any]:
        """Empty where the server has no such page."""
        try:
            response = self._http.get(url, headers={"Authorization": f"Bearer {self._key}"}, timeout=20)
        except httpx.HTTPError as error:
            raise no_response(error, self._model) from None
        status = response.status_code
        if status == 401 or (response.is_error and status != 501 and is_transient(status)):
            raise fault_of(status, words_of(response.text), response.headers, self._model)
        with contextlib.suppress(ValueError, TypeError):
            return dict(response.json()) if response.is_success else {}
        return {}

    def _listed(self) -> dict[str, Any]:
        """llama.cpp answers to any name, so a name that is not listed would be another model in its place."""
        listed = {entry["id"]: entry for entry in self._get(f"{self._url}/models").get("data") or []}
        name = self._model.name
        for id_, entry in listed.items():
            if id_ in (name, f"{name}:latest", f"models/{name}") or name in entry.get("aliases", ()):
                return dict(entry)
        if listed:
            raise BakeoffError(
                f'config.yaml: model.name: {address(self._url)} has no model "{name}"; {suggest(name, listed)}'
            )
        return {}

    def digest(self) -> str:
        """This API gives no hash of the weights. llama.cpp tells their size, and vLLM where they came from."""
        entry = self._listed()
        meta = entry.get("meta") or {}
        return hash_value(
            [self._model.name, entry.get("root"), entry.get("digest"), meta.get("size"), meta.get("n_params")]
        )

    def identify(self) -> Identity:
        digest = self.digest()
        # llama.cpp takes tools even where the model's template cannot show them, and says so only here.
        props = self._get(f"{self._url.removesuffix('/v1')}/props")
        native = props.get("chat_template_caps", {}).get("supports_tools", True)
        try:
            self.chat(probe(tools=native))
        except _NoTools:
            native = False
            self.chat(probe(tools=False))
        return Identity(digest, f"openai-compatible {props.get('build_info', '')}".strip(), native)

    @cached_property
    def _chat(self) -> "ChatOpenAI":
        from langchain_openai import ChatOpenAI
        from pydantic import SecretStr

        return ChatOpenAI(
            model=self._model.name,
            base_url=self._url,
            api_key=SecretStr(self._key),
            temperature=self._model.temperature,
            timeout=self._model.timeout,
            max_retries=0,
            http_client=self._http,
            use_responses_api=False,
        )

    def _body(self, request: Request) -> dict[str, Any]:
        """As `extra_body`, which langchain-openai neither renames nor parses."""
        body: dict[str, Any] = {"seed": request.seed}
        body["max_completion_tokens" if _OUTPUT_CAP in self._refused else _OUTPUT_CAP] = request.max_output
        if _THINKING not in self._refused:
            body[_THINKING] = {"enable_thinking": self._model.think}
        if request.tools:
            body["tools"] = list(request.tools)
        if request.tools and request.must_call:
            body["tool_choice"] = "required"
        if request.schema:
            body["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "reply", "schema": request.schema},
            }
        return self._model.extra_body | body

    def _failure(
        self, status: int, message: str, headers: Mapping[str, str], request: Request, body: Mapping[str, Any]
    ) -> Reply:
        if reply := suspected_failure(status, message, request, self._model):
            return reply
        fault = fault_of(status, message, headers, self._model)
        if request.tools and status in (400, 500) and re.search("not support tools|tool.choice|--jinja", message):
            raise _NoTools(
                f'the server at {address(self._url)} refused tools for "{self._model.name}" ({fault}); '
                "set model.protocol to json_schema"
            ) from None
        named = {name for name in (_THINKING, _OUTPUT_CAP) if name in message and name in body}
        if status in (400, 422) and named - self._model.extra_body.keys():
            self._refused |= named
            return self.chat(request)
        raise fault from None

    def chat(self, request: Request) -> Reply:
        import openai
        from langchain_core.messages import AIMessage

        body = self._body(request)
        try:
            result = generate(self._chat, request.messages, stop=list(request.stop) or None, extra_body=body)
        except openai.APIStatusError as error:
            return self._failure(
                error.status_code, words_of(error.response.text), error.response.headers, request, body
            )
        except (openai.APIError, httpx.HTTPError) as error:
            raise no_response(error.__cause__ or error, self._model) from None
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            # langchain-openai passes on an error in the body of a 200 as the argument of a ValueError.
            if error.args and isinstance(error.args[0], dict):
                return self._failure(IN_STREAM, words_of(error.args[0]), {}, request, body)
            raise ServerFault(f"the reply is cut short, or not in OpenAI's format ({type(error).__name__})") from None
        if not result.generations or not (finish := (result.generations[0].generation_info or {}).get("finish_reason")):
            raise ServerFault("the reply was cut short")
        if finish in ("abort", "error", "cancelled"):
            raise ServerFault(f'the reply ended with "{finish}"')
        message = result.generations[0].message
        assert isinstance(message, AIMessage)
        usage = message.usage_metadata
        if finish == "content_filter":
            filtered = Reply.unparseable(f'the reply ended with "{finish}"', request, finish)
            if not usage or not usage["input_tokens"]:
                return filtered
            counts: dict[str, Any] = {"tokens_in": usage["input_tokens"], "tokens_out": usage["output_tokens"]}
            return replace(filtered, tokens_estimated=False, **counts)
        if (
            not usage
            or not usage["input_tokens"]
            or ((message.text or message.tool_calls) and not usage["output_tokens"])
        ):
            raise NoCounts
        reply = Reply(
            text=message.text,
            tokens_in=usage["input_tokens"],
            tokens_out=usage["output_tokens"],
            tool_calls=[{"name": call["name"], "args": call["args"]} for call in message.tool_calls],
            cut_short=finish == "length",
        )
        if message.invalid_tool_calls:
            return replace(reply, failure="model_error", text=str(message.invalid_tool_calls[0]["args"]))
        # This API cannot be told a context size, so the study's is held here.
        if reply.tokens_in > self._model.context:
            return replace(reply, failure="context_overflow")
        return reply
