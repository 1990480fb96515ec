"""What the client of any model server must offer, and what all clients share."""

import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_value
from bakeoff.models.calls import Reply, Request
from bakeoff.study.model_config import Model


@dataclass(frozen=True)
class Identity:
    digest: str
    server: str
    native_tools: bool
    quirks: dict[str, list[str]] | None = None
    """Those found under each set of decoding settings, by `settings_key`. Release 6f0b130 recorded none."""


def settings_key(model: Model) -> str:
    """What a server refuses depends on what it is sent."""
    return hash_value([model.temperature, model.think, model.extra_body, model.protocol == "json_schema"])[:12]


class Client(Protocol):
    """Each method raises ServerFault for what another try may mend, and BakeoffError for what it will not."""

    def identify(self) -> Identity: ...

    def digest(self) -> str: ...

    def placement(self) -> str | None:
        """In words, where a model that has just replied is not wholly on a GPU."""

    def chat(self, request: Request) -> Reply:
        """A reply with a `cause` stands for an error that is not yet known to be the model's."""


@dataclass(frozen=True)
class ModelCard:
    """The model as the study first found it. It is published, so it holds no address and no text of the user's."""

    name: str
    provider: str
    digest: str
    server: str
    protocol: Literal["native", "json_schema"]
    sent: dict[str, Any] | None = field(default=None, hash=False)
    """The settings that the requests really carry (`sent.py`). None if the study began before these were recorded."""
    quirks: Sequence[str] = field(default=(), hash=False)


def warn(text: str) -> None:
    print(f"bakeoff: warning: {text}", file=sys.stderr, flush=True)


def address(url: str) -> str:
    """For messages: the URL without a password or a query, which may be too short for `scrub` to know them."""
    return re.sub(r"//[^/]*@", "//", url).partition("?")[0]


def server_name(model: Model) -> str:
    return f"the model server at {address(model.url)}" if model.url else "the pipeline's own Ollama"


def api_key(model: Model) -> str | None:
    if model.api_key_env is None:
        return None
    if not (key := os.environ.get(model.api_key_env, "").strip()):
        if re.fullmatch(r"([A-Z]{1,15}\d{0,3}(_|$)|\d{1,3}(_|$))+", model.api_key_env):
            raise BakeoffError(f"config.yaml: model.api_key_env: the variable {model.api_key_env} is not set")
        raise BakeoffError(
            "config.yaml: model.api_key_env: the variable that it names is not set. Give the name of the variable that "
            "holds the key, such as MY_API_KEY, and never the key itself"
        )
    return key
