"""The LangChain chat model that a design is handed: an adapter on the gateway.

It turns LangChain's messages, and what a design binds to the model, into a `Request`, and the `Reply` back.
"""

from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Any

from langchain_core.exceptions import ContextOverflowError, ModelError
from langchain_core.language_models import BaseChatModel, LanguageModelInput, ModelProfile
from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    BaseMessage,
    ChatMessage,
    ToolMessage,
    convert_to_openai_data_block,
    is_data_content_block,
    message_chunk_to_message,
)
from langchain_core.messages.utils import count_tokens_approximately
from langchain_core.output_parsers import JsonOutputParser, PydanticOutputParser
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable, RunnableMap, RunnablePassthrough
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_json_schema, convert_to_openai_tool
from langchain_core.utils.pydantic import is_basemodel_subclass
from pydantic import Field, SkipValidation

from bakeoff.core import errors
from bakeoff.core.health import IGNORED
from bakeoff.designs.graph.langgraph_private import nodes
from bakeoff.episodes.ledger import LANE, Ledger, calls_among, current, in_thread, note
from bakeoff.episodes.toolbox import record_tool_call
from bakeoff.gateway.gateway import Connection, Gateway
from bakeoff.gateway.messages import Message, Reply, Request, ToolCall
from bakeoff.study.models import ChosenModel, Model
from bakeoff.tools.tool import Schema, ToolResult

METERED = "bakeoff"
ECHO = "bakeoff_echo"
"""The key in a message's `additional_kwargs` under which it carries its reply's `echo`."""

_ROLES = {"human": "user", "ai": "assistant"}
_HANDLED = {"tools", "tool_choice", "parallel_tool_calls", "response_format", "format", "answer", "lines", "stream"}
_FREE_CHOICE, _ANY_TOOL = (None, False, "auto", "none"), (True, "any", "required")


class EpisodeOver(errors.EpisodeOver, ModelError):
    """As LangChain's middleware knows it, which tries again only what may then pass."""

    def __init__(self, status: str) -> None:
        super().__init__(status)
        self.is_retryable = status == "model_error"


class Overflow(EpisodeOver, ContextOverflowError):
    """LangChain's middleware meets this kind by shortening the history."""


class MeteredModel(BaseChatModel):
    gateway: SkipValidation[Gateway] = Field(exclude=True, repr=False)
    default_key: str = Field(exclude=True, repr=False)
    role_keys: dict[str, str] = Field(exclude=True, repr=False)
    """The `Request.model` for the calls of a node, by its name."""

    @classmethod
    def of(cls, gateway: Gateway, default: ChosenModel, roles: Mapping[str, ChosenModel]) -> "MeteredModel":
        context = min(filter(None, (one.model.context_limit for one in (default, *roles.values()))), default=None)
        profile: ModelProfile = {"max_input_tokens": context} if context else {}
        keys = {node: one.key for node, one in roles.items()}
        return cls(gateway=gateway, default_key=default.key, role_keys=keys, cache=False, profile=profile)

    @property
    def _llm_type(self) -> str:
        return METERED

    def _current_key(self) -> str:
        """For the node which is running. Inside nested graphs, the innermost role wins."""
        running = nodes() if self.role_keys else []
        return next((self.role_keys[node] for node in reversed(running) if node in self.role_keys), self.default_key)

    @property
    def connection(self) -> Connection:
        return self.gateway.connections[self._current_key()]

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
        shaped = self.bind(
            response_format="json" if method == "json_mode" else _schema_format(schema, strict), **kwargs
        )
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
        ledger, key = current(), self._current_key()
        # `model_copy(update=...)` adds attributes that no field declares.
        bound = {name: value for name, value in vars(self).items() if not _is_own(name)} | kwargs
        try:
            history = [plain_message(message) for message in messages]
        except ValueError as error:
            # A part that no server takes stops the job, and is not scored as a wrong answer.
            ledger.fatal = ledger.fatal or error
            raise
        max_output = self.gateway.connections[key].model.max_output
        asked = Request(history, max_output, ledger.episode.seed, stop=stop or (), model=key)
        return self.gateway.seeded(ledger, _with_settings(asked, bound)), bound

    def _result(self, asked: Request, bound: dict[str, Any]) -> ChatResult:
        ledger = current()
        try:
            reply = self.gateway.complete(ledger, asked)
        except errors.EpisodeOver as over:
            raise (Overflow if over.status == "context_overflow" else EpisodeOver)(over.status) from None
        for name in _not_honoured(bound, self.gateway.connections[asked.model].model, asked, reply):
            note(f"{IGNORED}: {name}")
        message = _langchain_message(reply)
        _record_unknown_tools(ledger, reply, asked.tools)
        return ChatResult(generations=[ChatGeneration(message=message)])


def plain_message(given: BaseMessage) -> Message:
    message = message_chunk_to_message(given)
    content = message.content
    if not isinstance(content, str):
        content = [
            convert_to_openai_data_block(part) if isinstance(part, dict) and is_data_content_block(part) else part
            for part in content
        ]
    role = message.role if isinstance(message, ChatMessage) else _ROLES.get(message.type, message.type)
    calls = message.tool_calls if isinstance(message, AIMessage) else []
    return Message(
        role,
        content,
        message.name,
        calls=[ToolCall(call["id"], call["name"], call["args"]) for call in calls],
        answers=message.tool_call_id if isinstance(message, ToolMessage) else None,
        echo=message.additional_kwargs.get(ECHO),
        written_as=(message.type, message.content),
    )


def _langchain_message(reply: Reply) -> AIMessage:
    message = reply.as_message([_call_id(number) for number in range(len(reply.tool_calls))])
    return AIMessage(
        reply.text,
        additional_kwargs={ECHO: message.echo} if message.echo else {},
        tool_calls=[{"name": call.name, "args": call.args, "id": call.id} for call in message.calls],
        usage_metadata={
            "input_tokens": reply.tokens_in,
            "output_tokens": reply.tokens_out,
            "total_tokens": reply.tokens_in + reply.tokens_out,
        },
    )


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


def _record_unknown_tools(ledger: Ledger, reply: Reply, tools: Sequence[Schema]) -> None:
    """No tool will see such a call, so it is recorded here, whichever loop the design uses."""
    offered = {tool["function"]["name"] for tool in tools}
    for call in reply.tool_calls:
        if call["name"] not in offered:
            record_tool_call(ledger, call["name"], call["args"], ToolResult.unknown_tool(call["name"]), "unknown")


def _schema_format(schema: Any, strict: bool | None = None) -> Schema:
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
            return _schema_format(schema)


def _with_settings(request: Request, bound: Mapping[str, Any]) -> Request:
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
        request,
        tools=tools or (),
        must_call=must_call,
        tool_choice=named,
        response_format=_response_format(bound),
        is_answer=bool(bound.get("answer")),
        lines=bound.get("lines"),
    )


def _not_honoured(bound: Mapping[str, Any], model: Model, request: Request, reply: Reply) -> Iterator[str]:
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
