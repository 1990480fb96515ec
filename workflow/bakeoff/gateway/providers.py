"""Finding the server of a model."""

from pathlib import Path

from bakeoff.gateway.client import Client, ModelCard, warn
from bakeoff.gateway.ollama import OllamaClient
from bakeoff.gateway.openai import OpenAIClient
from bakeoff.study.models import Model


def connect(model: Model, study: Path, card: ModelCard | None = None) -> Client:
    """Starts the pipeline's own Ollama if the study names no server and none is running.

    With the model's card, the client sends what the card says, and need not find the server's quirks again.
    """
    if model.provider == "openai":
        return OpenAIClient(model, model.url or "", card)
    if model.url:
        return OllamaClient(model, model.url, model.name, card)

    from bakeoff.gateway.managed.models import provide_model
    from bakeoff.gateway.managed.server import ensure_server

    url = ensure_server(study, model.slots)
    client = OllamaClient(model, url, provide_model(url, model.name, study), card)
    if card and client.digest() != card.digest:
        earlier = OllamaClient(model, url, provide_model(url, model.name, study, mend_rope=False), card)
        if earlier.digest() == card.digest:
            warn(
                f'this study began with an import of "{model.name}" that lost its rope settings, which makes its '
                "replies worse. It keeps that import, so that nothing is paid again; a new study gets a sound one."
            )
            return earlier
    return client
