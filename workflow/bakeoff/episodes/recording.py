"""The records of a finished episode, standing in for its model and its tools."""

import json
from collections import defaultdict, deque
from collections.abc import Sequence

from bakeoff.core.errors import BakeoffError
from bakeoff.core.tables import Row
from bakeoff.gateway.messages import Reply
from bakeoff.tools.tool import ToolResult


class NotRecorded(BakeoffError):
    def __init__(self) -> None:
        super().__init__("the design makes a call that the finished episode did not")


class Recording:
    def __init__(self, model_calls: Sequence[Row], tool_calls: Sequence[Row]) -> None:
        self._by_key = {call["journal_key"]: call for call in model_calls if call.get("journal_key")}
        self._in_order = deque(() if self._by_key else model_calls)
        self._results: defaultdict[tuple[str, str], deque[ToolResult]] = defaultdict(deque)
        for call in tool_calls:
            self._results[call["tool"], call["args"]].append(ToolResult(call["result"], call["ok"]))
        self.steps: dict[str, int] = {}
        """Of the model calls that have been made again, by their key in the journal."""

    @property
    def has_keys(self) -> bool:
        """A key is a hash of the request, and so proves it. An episode that was restored from results has none."""
        return bool(self._by_key)

    def reply(self, key: str, journalled: Row | None) -> Reply:
        """The journal's reply has an echo, which a row lacks, but may since have been replaced."""
        if (call := self._in_order.popleft() if self._in_order else self._by_key.get(key)) is None:
            raise NotRecorded
        self.steps[key] = call["step"]
        if journalled and journalled["text"] == call["reply"]:
            return Reply(**journalled)
        same = {name: call[name] for name in ("tokens_in", "tokens_out", "cut_short", "failure")}
        return Reply(call["reply"], tool_calls=json.loads(call["requested_tools"] or "[]"), **same)

    def result(self, tool: str, args: str) -> ToolResult:
        if not (results := self._results[tool, args]):
            raise NotRecorded
        return results.popleft()
