"""Trying a model's tool calling before a study relies on it."""

from bakeoff.models.calls import probe
from bakeoff.models.client import ModelCard
from bakeoff.models.connect import connect
from bakeoff.models.retry import with_retries
from bakeoff.study.folder import Study
from bakeoff.study.model_config import Model


def try_model(study: Study, model: Model, card: ModelCard) -> str:
    protocol = card.protocol
    request = probe(tools=protocol == "native", schema=protocol != "native")
    reply = with_retries(lambda: connect(model, study.folder).chat(request), model)
    worked = bool(reply.tool_calls) if protocol == "native" else reply.text.lstrip().startswith("{")
    outcome = "works" if worked and not reply.failure else "is offered, but the model did not use it when asked to"
    return f"{protocol} tool calling {outcome}; it counted {reply.tokens_in} tokens in and {reply.tokens_out} out"
