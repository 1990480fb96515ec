"""Finding the server of a model."""

from pathlib import Path

from bakeoff.models.client import Client
from bakeoff.models.ollama import OllamaClient
from bakeoff.models.openai import OpenAIClient
from bakeoff.study.model_config import Model


def connect(model: Model, study: Path) -> Client:
    """Starts the pipeline's own Ollama if the study names no server and none is running."""
    if model.provider == "openai":
        return OpenAIClient(model, model.url or "")
    if model.url:
        return OllamaClient(model, model.url, model.name)

    from bakeoff.models.managed.models import provide_model
    from bakeoff.models.managed.server import ensure_server

    url = ensure_server(study, model.slots)
    return OllamaClient(model, url, provide_model(url, model.name, study))
