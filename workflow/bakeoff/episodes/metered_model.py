"""The chat model that a design is handed: every call is admitted to the budget, journalled and recorded."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import Field, SkipValidation

from bakeoff.core.tool import Schema, ToolResult
from bakeoff.episodes.connection import Connection
from bakeoff.episodes.json_calling import JsonToolCalling
from bakeoff.episodes.ledger import EpisodeOver, Ledger, current
from bakeoff.episodes.metered_tool import record_tool_call
from bakeoff.models.calls import Reply, Request


class MeteredModel(BaseChatModel):
    connection: SkipValidation[Connection] = Field(exclude=True, repr=False)
    json_calling: SkipValidation[JsonToolCalling | None] = Field(exclude=True, repr=False)
    """None where the model calls tools natively."""

    @property
    def _llm_type(self) -> str:
        return "bakeoff"

    def bind_tools(
        self,
        tools: Sequence[dict[str, Any] | type | Callable[..., Any] | BaseTool],
        *,
        tool_choice: str | None = None,
        **kwargs: Any,
    ) -> Runnable[LanguageModelInput, AIMessage]:
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools], tool_choice=tool_choice, **kwargs)

    def _generate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        """Decoding is the study's and alike for all designs, so `temperature=` and its kind are not passed on."""
        ledger, tools = current(), kwargs.get("tools") or ()
        max_output = self.connection.model.max_output
        must_call = bool(tools) and kwargs.get("tool_choice") not in (None, False, "auto", "none")
        with ledger.lock:
            cap = ledger.admit(max_output)
            request = Request(messages, cap, ledger.episode.seed, tools, stop=stop or (), must_call=must_call)
            reply = self._call(ledger, request, answer=bool(kwargs.get("answer")), lines=kwargs.get("lines"))
            step = len(ledger.calls)
        if reply.failure:
            starved = reply.cut_short and request.max_output < max_output
            raise EpisodeOver("budget_exhausted" if starved else reply.failure)
        _record_unknown_tools(ledger, reply, tools)
        message = reply.as_message([f"call_{step}_{number}" for number in range(len(reply.tool_calls))])
        return ChatResult(generations=[ChatGeneration(message=message)])

    def _call(self, ledger: Ledger, request: Request, *, answer: bool, lines: Schema | None) -> Reply:
        try:
            if self.json_calling:
                request = self.json_calling.encode(request, answer=answer, lines=lines)
            raw, key = self.connection.reply(request, ledger)
        except Exception as error:
            ledger.fatal = error
            raise
        reply = self.json_calling.decode(raw) if self.json_calling and request.schema else raw
        ledger.record(
            {
                "tokens_in": reply.tokens_in,
                "tokens_out": reply.tokens_out,
                "tokens_cached": reply.tokens_cached,
                "tokens_reasoning": reply.tokens_reasoning,
                "model": self.connection.name,
                "seconds": reply.seconds,
                "reply": raw.text,
                "requested_tools": json.dumps(reply.tool_calls, ensure_ascii=False) if reply.tool_calls else None,
                "failure": reply.failure,
                "cut_short": reply.cut_short,
                "tokens_estimated": reply.tokens_estimated,
                "journal_key": key,
                "cause": reply.cause,
            }
        )
        return reply


def _record_unknown_tools(ledger: Ledger, reply: Reply, tools: Sequence[Schema]) -> None:
    """No tool will see such a call, so it is recorded here, whichever loop the design uses."""
    offered = {tool["function"]["name"] for tool in tools}
    for call in reply.tool_calls:
        if call["name"] not in offered:
            record_tool_call(ledger, call["name"], call["args"], ToolResult.unknown_tool(call["name"]), "unknown")
