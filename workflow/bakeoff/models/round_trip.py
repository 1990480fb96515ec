"""Trying a model's tool calling before a study relies on it: a call, its result, and the reply to that."""

from dataclasses import replace

from langchain_core.messages import BaseMessage, HumanMessage, ToolMessage

from bakeoff.core.errors import BakeoffError
from bakeoff.models.calls import Reply, Request, probe
from bakeoff.models.client import ModelCard
from bakeoff.models.connect import connect
from bakeoff.models.formats import ignores_the_schema, is_free_text
from bakeoff.models.quirks import Quirk
from bakeoff.models.retry import with_retries
from bakeoff.study.folder import Study
from bakeoff.study.model_config import Model

_RESULT = "Sunny, 21 degrees."


def try_model(study: Study, model: Model, card: ModelCard) -> str:
    """What happened, in words. Raises where no episode could work."""
    native, placement = card.protocol == "native", None

    def attempt(request: Request) -> Reply:
        nonlocal placement
        client = connect(model, study.folder, card)
        reply = client.chat(request)
        placement = client.placement()
        return reply

    def ask(request: Request) -> Reply:
        reply = with_retries(lambda: attempt(request), model)
        if reply.cut_short and (reply.failure or not (reply.text.strip() or reply.tool_calls)):
            raise BakeoffError(
                f'config.yaml: model.max_output: "{card.name}" used all {model.max_output} tokens on a small test '
                "before it had a reply. Thinking counts towards them; raise model.max_output, or turn thinking off."
            )
        if model.protocol == "json_schema" and is_free_text(reply):
            raise ignores_the_schema(model)
        return reply

    if not native and Quirk.IGNORES_FORMAT in card.quirks:
        return "it has no native tool calling and is not held to a JSON schema, so a design that needs either will stop"
    request = probe(model.max_output, tools=native, schema=not native)
    replies = [first := ask(request)]
    if first.failure or not (first.tool_calls if native else first.text.lstrip().startswith("{")):
        outcome = "is offered, but the model did not use it when asked to"
    else:
        replies.append(second := ask(replace(request, messages=[*request.messages, *_exchange(first)])))
        outcome = f"fails once a tool has answered ({second.text:.200})" if second.failure else "works"
    read, written = sum(reply.tokens_in for reply in replies), sum(reply.tokens_out for reply in replies)
    notes = [f"{card.protocol} tool calling {outcome}", f"it counted {read} tokens in and {written} out", placement]
    if not model.think and any(reply.echo or reply.tokens_reasoning for reply in replies):
        notes.append("it thinks although model.think is false, which counts towards model.max_output")
    return "; ".join(filter(None, notes))


def _exchange(reply: Reply) -> list[BaseMessage]:
    ids = [f"call_{number}" for number in range(len(reply.tool_calls))]
    results: list[BaseMessage] = [ToolMessage(_RESULT, tool_call_id=id_) for id_ in ids]
    return [reply.as_message(ids), *(results or [HumanMessage(f"Result:\n{_RESULT}")])]
