"""The wire format of each `Model.wire`. Each is a file beside this one, and a line in `PROVIDERS`."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

from bakeoff.gateway import anthropic, ollama, openai, responses
from bakeoff.gateway.client import Client, ModelCard
from bakeoff.gateway.messages import Fields, Request
from bakeoff.study.models import Model


class Provider(NamedTuple):
    connect: Callable[[Model, Path, ModelCard | None], Client]
    body_of: Callable[[Model, Request, Collection[str]], Fields]
    """What the client sends to a server with these quirks. It calls no server."""
    as_chat: Callable[[Fields], Fields] = dict
    """Such a body's messages, tools and format in the layout of the chat API, for the record of a request."""


def _speaking(api: openai.Api) -> Provider:
    return Provider(lambda model, _study, card: openai.OpenAIClient(model, api, card), api.body_of)


PROVIDERS = {
    "ollama": Provider(ollama.connect, lambda model, request, _quirks: ollama.body_of(model, request)),
    "openai": _speaking(openai.CHAT),
    "responses": _speaking(responses.API)._replace(as_chat=responses.as_chat),
    "anthropic": Provider(
        lambda model, _study, card: anthropic.AnthropicClient(model, card), anthropic.body_of, anthropic.as_chat
    ),
}


def connect(model: Model, study: Path, card: ModelCard | None = None) -> Client:
    """With the model's card, the client sends what the card says, and need not find the server's quirks again."""
    return PROVIDERS[model.wire].connect(model, study, card)
