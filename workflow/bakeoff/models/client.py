"""What the client of any model server must offer, and what all clients share."""

import os
import re
from dataclasses import dataclass
from typing import Literal, Protocol

from bakeoff.core.errors import BakeoffError
from bakeoff.models.calls import Reply, Request
from bakeoff.study.model_config import Model


@dataclass(frozen=True)
class Identity:
    digest: str
    server: str
    native_tools: bool


class Client(Protocol):
    """Each method raises ServerFault for what another try may mend, and BakeoffError for what it will not."""

    def identify(self) -> Identity: ...

    def digest(self) -> str: ...

    def chat(self, request: Request) -> Reply:
        """A reply with a `cause` stands for an error that is not yet known to be the model's."""


@dataclass(frozen=True)
class ModelCard:
    """The model as the study first found it."""

    name: str
    provider: str
    digest: str
    server: str
    protocol: Literal["native", "json_schema"]


def address(url: str) -> str:
    """For messages: the URL without a password."""
    return re.sub(r"//[^/]*@", "//", url)


def server_name(model: Model) -> str:
    return f"the model server at {address(model.url)}" if model.url else "the pipeline's own Ollama"


def api_key(model: Model) -> str | None:
    if model.api_key_env is None:
        return None
    if not (key := os.environ.get(model.api_key_env, "").strip()):
        raise BakeoffError(f"config.yaml: model.api_key_env: the variable {model.api_key_env} is not set")
    return key
