"""What the client of any model server must offer, and what all clients share."""

import os
import re
from dataclasses import dataclass
from typing import Literal, Protocol

from bakeoff.core.errors import BakeoffError
from bakeoff.models.calls import Reply, Request, ServerFault, UnexplainedFault
from bakeoff.study.config import Model

_OVERFLOW = re.compile(
    r"(exceed|maximum)[\w ]{0,30}context|context[ _](length|size|window)[\w ]{0,12}exceed", re.IGNORECASE
)
_BAD_TOOL_CALL = re.compile(r"tool.?call|xml syntax", re.IGNORECASE)
_BAD_JSON = re.compile(r"invalid character|unexpected end of json|(error|failed to|unable to) pars", re.IGNORECASE)
_CRASH = re.compile(
    r"runner|llm response|terminated|crash|killed|signal|memory|cuda|load|connection|\beof\b|internal|"
    r"timed? ?out|busy|unavailable",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Identity:
    digest: str
    server: str
    native_tools: bool


class Client(Protocol):
    """Each method raises ServerFault for what another try may mend, and BakeoffError for what it will not."""

    def identify(self) -> Identity: ...

    def digest(self) -> str: ...

    def chat(self, request: Request) -> Reply: ...


@dataclass(frozen=True)
class ModelCard:
    """The model as the study first found it."""

    name: str
    provider: str
    digest: str
    server: str
    protocol: Literal["native", "json_schema"]


def is_transient(status: int) -> bool:
    return status in (408, 409, 425, 429) or not 400 <= status < 500


def read_error(status: int, message: str, request: Request) -> Reply | None:
    """The reply, if the error is the model's; None if the request itself was refused.

    A status of -1 is an error inside a stream that began with 200.
    """
    # The words are stored with the results, which hold no address.
    words = re.sub(r"\w+://\S+|\b\d{1,3}(\.\d{1,3}){3}(:\d+)?", "[address]", message)
    inside = status in (-1, 500)
    if inside and _BAD_TOOL_CALL.search(message):
        return Reply.unparseable(words, request)
    if not (inside and _CRASH.search(message)):
        if (inside or status in (400, 413)) and _OVERFLOW.search(message):
            return Reply.overflow(words)
        if inside and (request.tools or request.schema) and _BAD_JSON.search(message):
            return Reply.unparseable(words, request)
        if inside and request.tools:
            raise UnexplainedFault(words)
    if is_transient(status):
        raise ServerFault(f"HTTP {status}: {message:.300}" if status > 0 else message)
    return None


def address(url: str) -> str:
    """For messages: the URL without a password."""
    return re.sub(r"//[^/]*@", "//", url)


def api_key(model: Model) -> str | None:
    if model.api_key_env is None:
        return None
    if not (key := os.environ.get(model.api_key_env, "").strip()):
        raise BakeoffError(f"config.yaml: model.api_key_env: the variable {model.api_key_env} is not set")
    return key
