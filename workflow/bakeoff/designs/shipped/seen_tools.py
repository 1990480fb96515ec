"""What an agent's model calls show of its tools.

A tool of the agent's own runs out of sight. The model asks for it in a reply, and its result comes back in a later
request, so that is when it is recorded. The task's tools record themselves, under whatever name the agent offers them.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from bakeoff.episodes.ledger import Ledger
from bakeoff.episodes.toolbox import record_tool_call
from bakeoff.gateway.messages import Message, Reply, Request, ToolCall
from bakeoff.study.config import Condition
from bakeoff.tools.tool import Tool, ToolResult


class SeenTools:
    """Of one episode. The ledger's lock guards it."""

    def __init__(self, ledger: Ledger, offered: Sequence[Tool], condition: Condition) -> None:
        self._ledger, self._offered, self._condition = ledger, offered, condition
        self._awaited: list[tuple[str, Mapping[str, Any]]] = []
        """The calls that the model has asked for, and that have no record yet."""
        self._showed_a_distractor = self._ran_its_own = False

    def in_reply(self, request: Request, reply: Reply) -> None:
        names = {tool["function"]["name"] for tool in request.tools}
        with self._ledger.changed:
            for name, args in ((call["name"], call["args"]) for call in reply.tool_calls):
                if name in names:
                    self._awaited.append((name, args))
                else:
                    record_tool_call(self._ledger, name, args, ToolResult.unknown_tool(name), "unknown")

    def served(self, name: str, args: Mapping[str, Any]) -> None:
        """The agent calls a tool of the task. Its framework may have filled in defaults, or changed the name."""
        with self._ledger.changed:
            if alike := [call for call in self._awaited if _stands_for(call[0], name)]:
                self._awaited.remove(min(alike, key=lambda call: (len(call[0]), call[1] != args)))

    def in_request(self, request: Request) -> None:
        with self._ledger.changed:
            self._showed_a_distractor |= any(tool.distractor and _is_shown(tool, request) for tool in self._offered)
            new = []
            # From the end, since the history may hold an equal call that has its record.
            for call, result in reversed(list(_results(request.messages)) if self._awaited else []):
                if (call.name, call.args) in self._awaited:
                    self._awaited.remove((call.name, call.args))
                    new.append((call, result))
            new.reverse()
            for call, result in [*new, *self._retold(request.messages)]:
                record_tool_call(self._ledger, call.name, call.args, ToolResult(result.text), "recorded")
                # A framework answers by itself a call to one of the task's whose arguments do not fit.
                self._ran_its_own |= not any(
                    _stands_for(call.name, tool.name) and _is_shown(tool, request) for tool in self._offered
                )

    def _retold(self, messages: Sequence[Message]) -> Iterator[tuple[ToolCall, Message]]:
        """Some frameworks, such as smolagents, retell a call in words, and give its result as the user's message."""
        if len(messages) < 2 or messages[-2].role != "assistant" or messages[-2].calls:
            return
        for name, args in list(self._awaited):
            if re.search(rf"""["']{re.escape(name)}["']""", messages[-2].text):
                self._awaited.remove((name, args))
                yield ToolCall(None, name, dict(args)), messages[-1]

    def missed(self) -> Iterator[str]:
        """The settings of the condition that did not reach this episode, or not all of it."""
        if self._condition.tool_failure and self._ran_its_own:
            yield "tool_failure"
        if self._condition.extra_tools and not self._showed_a_distractor:
            yield "extra_tools"


def _stands_for(asked: str, name: str) -> bool:
    """Such as `mcp__shop__list_orders` or `shop-list-orders` for `list_orders`."""
    asked, name = (re.sub(r"[\W_]+", "_", f"_{one}_").lower() for one in (asked, name))
    return name in asked


def _is_shown(tool: Tool, request: Request) -> bool:
    """By its description, since the agent may have a tool of the same name, or list its tools in a prompt."""
    texts = [one["function"].get("description") or "" for one in request.tools]
    return any(tool.description in text for text in (*texts, *(message.text for message in request.messages)))


def _results(messages: Sequence[Message]) -> Iterator[tuple[ToolCall, Message]]:
    """Ollama's API has no ids, so there the results come in the order of the calls."""
    waiting: list[ToolCall] = []
    for message in messages:
        if message.calls:
            waiting = [*message.calls, *waiting]
        elif message.role == "tool" and waiting:
            call = next((call for call in waiting if call.id == message.answers), waiting[0])
            waiting.remove(call)
            yield call, message
