"""The chat model that a design is handed: every call is admitted to the budget, journalled and recorded.

What a design binds to the model: the part that goes into the request, and the names of the rest.
"""

import json
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from operator import itemgetter
from typing import Any

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, message_chunk_to_message
from langchain_core.messages.utils import count_tokens_approximately
from langchain_core.output_parsers import JsonOutputParser, PydanticOutputParser
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable, RunnableMap, RunnablePassthrough
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_json_schema, convert_to_openai_tool
from langchain_core.utils.pydantic import is_basemodel_subclass
from pydantic import Field, SkipValidation

from bakeoff.core.health import IGNORED
from bakeoff.designs.graph.langgraph_private import nodes
from bakeoff.episodes.ledger import (
    LANE,
    EpisodeOver,
    Ledger,
    Overflow,
    calls_among,
    current,
    in_thread,
    note,
)
from bakeoff.episodes.requests import as_sent
from bakeoff.episodes.toolbox import record_tool_call
from bakeoff.gateway.gateway import Connection, DesignModels
from bakeoff.gateway.json_protocol import JsonToolCalling
from bakeoff.gateway.messages import Reply, Request
from bakeoff.study.models import Model
from bakeoff.tools.tool import Schema, ToolResult

METERED = "bakeoff"
# More than any chat template adds around a prompt.
TEMPLATE_TOKENS = 512


class MeteredModel(BaseChatModel):
    models: SkipValidation[DesignModels] = Field(exclude=True, repr=False)
    json_calling: SkipValidation[JsonToolCalling] = Field(exclude=True, repr=False)
    """For a model that does not call tools natively."""

    @property
    def _llm_type(self) -> str:
        return METERED

    @property
    def connection(self) -> Connection:
        """That of the node which is running."""
        return self.models.for_nodes(nodes()) if self.models.roles else self.models.default

    def get_num_tokens_from_messages(self, messages: list[BaseMessage], tools: Sequence[Any] | None = None) -> int:
        """For trimming a history. LangChain's own would download the tokenizer of another model."""
        return count_tokens_approximately(messages)

    def bind_tools(
        self,
        tools: Sequence[dict[str, Any] | type | Callable[..., Any] | BaseTool],
        *,
        tool_choice: str | None = None,
        **kwargs: Any,
    ) -> Runnable[LanguageModelInput, AIMessage]:
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools], tool_choice=tool_choice, **kwargs)

    def with_structured_output(
        self,
        schema: Any = None,
        *,
        include_raw: bool = False,
        method: str = "function_calling",
        strict: bool | None = None,
        **kwargs: Any,
    ) -> Runnable[LanguageModelInput, Any]:
        if method == "function_calling":
            return super().with_structured_output(schema, include_raw=include_raw, **kwargs)
        if method not in ("json_schema", "json_mode"):
            raise ValueError(f'method should be function_calling, json_schema or json_mode, found "{method}"')
        shaped = self.bind(response_format="json" if method == "json_mode" else schema_format(schema, strict), **kwargs)
        is_class = isinstance(schema, type) and is_basemodel_subclass(schema)
        parser = PydanticOutputParser(pydantic_object=schema) if is_class else JsonOutputParser()
        if not include_raw:
            return shaped | parser
        parsed = RunnablePassthrough.assign(parsed=itemgetter("raw") | parser, parsing_error=lambda _: None)
        unparsed = RunnablePassthrough.assign(parsed=lambda _: None)
        return RunnableMap(raw=shaped) | parsed.with_fallbacks([unparsed], exception_key="parsing_error")

    def _stream(self, *given: Any, **kwargs: Any) -> Iterator[ChatGenerationChunk]:
        yield _as_chunk(self._generate(*given, **kwargs))

    async def _astream(self, *given: Any, **kwargs: Any) -> AsyncIterator[ChatGenerationChunk]:
        yield _as_chunk(await self._agenerate(*given, **kwargs))

    async def _agenerate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        # Here and not on the call's own lane, whose number among gathered chains depends on their speed.
        return await in_thread(partial(self._result, *self._request(messages, stop, kwargs)))

    def _generate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        return self._result(*self._request(messages, stop, kwargs))

    def _request(
        self, messages: list[BaseMessage], stop: list[str] | None, kwargs: dict[str, Any]
    ) -> tuple[Request, dict[str, Any]]:
        """With its seed, and all that is bound."""
        ledger, connection = current(), self.connection
        model = connection.model
        # `model_copy(update=...)` adds attributes that no field declares.
        bound = {name: value for name, value in vars(self).items() if not _is_own(name)} | kwargs
        history = [message_chunk_to_message(message) for message in messages]
        asked = with_settings(Request(history, model.max_output, ledger.episode.seed, stop=stop or ()), bound)
        if (connection.card.sent or model.decoding)["temperature"] != 0:
            asked = replace(asked, seed=ledger.sample_seed([connection.card.digest, asked.content()]))
        return asked, bound

    def _result(self, asked: Request, bound: dict[str, Any]) -> ChatResult:
        ledger, connection = current(), self.connection
        reply = self._call(ledger, connection, asked, bound)
        for name in not_honoured(bound, connection.model, asked, reply):
            note(f"{IGNORED}: {name}")
        ids = [_call_id(number) for number in range(len(reply.tool_calls))]
        _record_unknown_tools(ledger, reply, asked.tools)
        return ChatResult(generations=[ChatGeneration(message=reply.as_message(ids))])

    def _call(self, ledger: Ledger, connection: Connection, asked: Request, bound: dict[str, Any]) -> Reply:
        calling = None if connection.card.protocol == "native" else self.json_calling.for_model(connection.model)
        try:
            request = (
                calling.encode(asked, answer=bool(bound.get("answer")), lines=bound.get("lines")) if calling else asked
            )
            most_tokens = cache(lambda: request.size() + TEMPLATE_TOKENS + request.max_output)
            with ledger.calling(), ledger.admitted(request.max_output, most_tokens) as cap:
                raw, key = connection.reply(replace(request, max_output=cap), ledger)
                reply = calling.decode(raw, asked) if calling and request.schema else raw
                sent = as_sent(request, connection.model, connection.card)
                ledger.record(
                    _row(reply) | {"reply": raw.text, "journal_key": key, "model": connection.name, "sent": sent}
                )
        except EpisodeOver:
            raise
        except Exception as error:
            ledger.fatal = ledger.fatal or error
            raise
        if reply.failure and reply.cut_short and cap < request.max_output:
            ledger.exhausted = True
            raise EpisodeOver("budget_exhausted")
        if reply.failure:
            raise (Overflow if reply.failure == "context_overflow" else EpisodeOver)(reply.failure)
        return reply


def _as_chunk(result: ChatResult) -> ChatGenerationChunk:
    """The whole reply. Without it LangChain streams a message, which cannot be added to a chunk and sends no event."""
    fields = dict(result.generations[0].message)
    del fields["type"]
    return ChatGenerationChunk(message=AIMessageChunk(**fields, chunk_position="last"))


def _call_id(number: int) -> str:
    """Unique in the episode, and the same in every run of it."""
    lane = LANE.get()
    return "_".join(map(str, ["call", len(calls_among(lane.past())), *lane.branches, number]))


def _is_own(name: str) -> bool:
    return name in MeteredModel.model_fields or hasattr(MeteredModel, name)


def _row(reply: Reply) -> dict[str, Any]:
    names = "tokens_in tokens_out tokens_cached tokens_reasoning seconds failure cut_short tokens_estimated cause"
    requested = json.dumps(reply.tool_calls, ensure_ascii=False) if reply.tool_calls else None
    return {name: getattr(reply, name) for name in names.split()} | {"requested_tools": requested}


def _record_unknown_tools(ledger: Ledger, reply: Reply, tools: Sequence[Schema]) -> None:
    """No tool will see such a call, so it is recorded here, whichever loop the design uses."""
    offered = {tool["function"]["name"] for tool in tools}
    for call in reply.tool_calls:
        if call["name"] not in offered:
            record_tool_call(ledger, call["name"], call["args"], ToolResult.unknown_tool(call["name"]), "unknown")


_HANDLED = {"tools", "tool_choice", "parallel_tool_calls", "response_format", "format", "answer", "lines", "stream"}
_FREE_CHOICE, _ANY_TOOL = (None, False, "auto", "none"), (True, "any", "required")


def schema_format(schema: Any, strict: bool | None = None) -> Schema:
    """From a pydantic class, a TypedDict or a JSON schema."""
    if isinstance(schema, dict) and not schema.keys() & {"title", "name", "function"}:
        schema = {"title": "reply", **schema}
    whole = convert_to_json_schema(schema, strict=strict)
    named = {"name": whole["title"], "schema": whole, **({"strict": True} if strict else {})}
    return {"type": "json_schema", "json_schema": named}


def _response_format(bound: Mapping[str, Any]) -> Schema | None:
    """`format` is Ollama's word for it."""
    match bound.get("response_format") or bound.get("format"):
        case None | "" | {"type": "text"}:
            return None
        case "json":
            return {"type": "json_object"}
        case {"type": "json_object" | "json_schema"} as given:
            return dict(given)
        case schema:
            return schema_format(schema)


def with_settings(request: Request, bound: Mapping[str, Any]) -> Request:
    tools = [
        tool if isinstance(tool, dict) and "function" in tool else convert_to_openai_tool(tool)
        for tool in bound.get("tools") or ()
    ]
    choice = bound.get("tool_choice")
    if isinstance(choice, Mapping):
        choice = choice.get("function", choice).get("name") or choice.get("type")
    must_call = bool(tools) and choice not in _FREE_CHOICE
    named = choice if must_call and choice not in _ANY_TOOL else None
    if named and named not in (offered := [tool["function"]["name"] for tool in tools]):
        raise NameError(f'tool_choice names "{named}", but the tools are {", ".join(offered)}')
    return replace(
        request, tools=tools or (), must_call=must_call, tool_choice=named, response_format=_response_format(bound)
    )


def not_honoured(bound: Mapping[str, Any], model: Model, request: Request, reply: Reply) -> Iterator[str]:
    """Decoding is the config's, where the freeze and the report can see it. A limit on calls shows in the reply."""
    holds = {"temperature": model.temperature, "strict": False, "model": model.name, "n": 1}
    holds |= dict.fromkeys(("max_tokens", "max_completion_tokens", "num_predict"), model.max_output)
    for name, value in bound.items():
        if name not in _HANDLED and not name.startswith("ls_") and value not in (None, holds.get(name)):
            yield name
    # A server that cannot force a call has lost nothing if the model makes it anyway.
    yield from (name for name in reply.unhonoured if name != "tool_choice")
    called = [call["name"] for call in reply.tool_calls]
    if reply.failure or reply.cut_short:
        return
    skipped = request.must_call and (not called or request.tool_choice not in (None, *called))
    if skipped or (called and bound.get("tool_choice") == "none"):
        yield "tool_choice"
    if len(called) > 1 and bound.get("parallel_tool_calls") is False:
        yield "parallel_tool_calls"
