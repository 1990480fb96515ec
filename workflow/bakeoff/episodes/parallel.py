"""Tool calls side by side, with the budget and the records of the same calls made in order."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from langchain_core.runnables.config import ContextThreadPoolExecutor
from langchain_core.tools import BaseTool

from bakeoff.designs.chat_model import TEMPLATE_TOKENS, MeteredModel
from bakeoff.episodes.ledger import LANE, Lane, Ledger, calls_among, current
from bakeoff.episodes.metered_tool import MeteredTool
from bakeoff.tools.tool import ToolResult

Call = tuple[BaseTool, Mapping[str, Any]]


def run_together(calls: Sequence[Call]) -> list[ToolResult]:
    """The results, in the order of the calls. The tools must be those that the design was handed."""
    ledger = current()
    return [result for batch in _batches(ledger, calls) for result in _run(ledger, batch)]


def _batches(ledger: Ledger, calls: Sequence[Call]) -> Iterator[list[Call]]:
    """A call to the model joins those before it only if even their worst case leaves it a full allowance.

    A call to the environment goes alone, since what it finds there depends on the order.
    """
    batch: list[Call] = []
    tokens = model_calls = 0
    for tool, args in calls:
        assert isinstance(tool, MeteredTool)
        if tool.of_environment:
            yield from filter(None, [batch, [(tool, args)]])
            batch, tokens, model_calls = [], 0, 0
            continue
        if isinstance(tool.model, MeteredModel):
            most = tool.model.connection.model.max_output
            spare = ledger.budget.tokens - ledger.tokens - tokens
            if model_calls and (spare < most or ledger.model_calls + model_calls >= ledger.budget.calls):
                yield batch
                batch, tokens, model_calls = [], 0, 0
            # A token is at least a byte.
            tokens += len(json.dumps(args, ensure_ascii=False).encode()) + TEMPLATE_TOKENS + most
            model_calls += 1
        batch.append((tool, args))
    if batch:
        yield batch


def _run(ledger: Ledger, batch: list[Call]) -> list[ToolResult]:
    def run(tool: BaseTool, args: Mapping[str, Any], lane: Lane) -> ToolResult:
        assert isinstance(tool, MeteredTool)
        with ledger.running(lane):
            return tool.call(args)

    made = len(calls_among(LANE.get().past()))
    lanes = [ledger.branch() for _ in batch]
    for number, lane in enumerate(lanes):
        lane.place = (*lane.place, made, number)
    with ContextThreadPoolExecutor(len(batch)) as pool:
        futures = [pool.submit(run, *call, lane) for call, lane in zip(batch, lanes, strict=True)]
    return [future.result() for future in futures]
