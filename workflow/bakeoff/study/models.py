"""The keys of a model in config.yaml, and how one model is made of another by a change.

`Config` says which change goes over which.
"""

import json
import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator, model_validator

from bakeoff.core.errors import BakeoffError
from bakeoff.core.sections import Positive, Section
from bakeoff.study.prices import Prices

_SERVICES = {"openai": ("api.openai.com", "OPENAI_API_KEY"), "anthropic": ("api.anthropic.com", "ANTHROPIC_API_KEY")}
"""Each provider's own host, and the usual variable of its key."""
_MAY_THINK_UNASKED = re.compile(
    r"gpt-([5-9]|oss)|(^|/)o[1-9](-|$)|claude-[a-z]+-[5-9]\b|gemini-(2\.5|[3-9])|grok-[4-9]|deepseek-(r\d|v[4-9])"
    r"|magistral|qwq|reasoner|thinking",
    re.IGNORECASE,
)
_THINKING_OUTPUT = 8192


class Model(Section):
    provider: Literal["ollama", "openai", "anthropic"] = "ollama"
    api: Literal["chat", "responses"] | None = None
    name: Annotated[str, Field(min_length=1)]
    url: str | None = None
    slots: Positive = 4
    context: Positive = 16384
    max_output: Positive = 400
    temperature: Annotated[float, Field(ge=0)] = 0.0
    think: bool = False
    api_key_env: str | None = None
    extra_body: dict[str, Any] = {}
    protocol: Literal["auto", "native", "json_schema", "embeddings"] = "auto"
    guided: bool = True
    timeout: Annotated[float, Field(gt=0)] = 300.0
    retry_seconds: Annotated[float, Field(ge=0)] = 45.0
    failures: list[Annotated[str, Field(pattern=r"\S")]] = []

    @field_validator("url")
    @classmethod
    def _is_http(cls, url: str | None) -> str | None:
        if url is not None and not re.fullmatch(
            r"https?://([^\s/@]+@)?([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/\S*)?", url
        ):
            raise ValueError("write it in full, such as http://127.0.0.1:11434")
        return url and url.rstrip("/")

    @field_validator("api_key_env")
    @classmethod
    def _is_a_name(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"[A-Za-z_]\w{0,60}", name):
            raise ValueError("give the name of the environment variable that holds the key, never the key itself")
        return name

    @field_validator("extra_body")
    @classmethod
    def _can_be_sent(cls, body: dict[str, Any]) -> dict[str, Any]:
        if "messages" in body:
            raise ValueError("remove `messages`, which are the design's to write")
        if body.get("stream"):
            raise ValueError("remove `stream`; replies are read whole")
        if not isinstance(body.get("options") or {}, dict):
            raise ValueError("write `options` as a mapping, such as {top_k: 20}")
        try:
            json.dumps(body, allow_nan=False)
        except (TypeError, ValueError):
            raise ValueError("it holds a value that JSON lacks, such as a date; put that in quotes") from None
        return body

    def model_post_init(self, _context: Any, /) -> None:
        """The defaults that follow from other keys. They do not count as set, so no changed model inherits them."""
        defaults: dict[str, Any] = {"max_output": _THINKING_OUTPUT} if self.may_think else {}
        if self.provider in _SERVICES:
            host, variable = _SERVICES[self.provider]
            url = vars(self)["url"] = self.url or f"https://{host}/v1"
            if re.fullmatch(rf"https://{re.escape(host)}(:443)?(/.*)?", url, re.IGNORECASE):
                defaults |= {"api_key_env": variable, "api": "responses" if self.provider == "openai" else None}
        vars(self).update({name: value for name, value in defaults.items() if name not in self.model_fields_set})

    def check(self, key: str) -> None:
        """For a model with all its changes applied. `key` says where in the config it stands."""
        if self.api and self.provider != "openai":
            raise ValueError(f"{key}.api chooses among OpenAI's APIs; remove it, or set provider: openai")

    @property
    def wire(self) -> str:
        """The format of its requests: `ollama`, `openai` (the chat API), `responses` or `anthropic`."""
        return "responses" if self.api == "responses" and not self.embeds else self.provider

    @property
    def may_think(self) -> bool:
        """Going by the config alone, since the defaults that follow from this are frozen before a server is asked."""
        asked = [self.extra_body.get(name) for name in ("reasoning", "reasoning_effort", "thinking", "think")]
        off = (None, False, "none", {"effort": "none"}, {"enabled": False}, {"type": "disabled"})
        return self.think or any(one not in off for one in asked) or bool(_MAY_THINK_UNASKED.search(self.name))

    @property
    def embeds(self) -> bool:
        return self.protocol == "embeddings"

    @property
    def context_limit(self) -> int | None:
        """The default holds only on Ollama, which is sent it. Another server has a context of its own."""
        return self.context if self.provider == "ollama" or "context" in self.model_fields_set else None

    @property
    def reply_settings(self) -> list[Any]:
        """Part of each call's key in the journal, so a key added later may count only where it is set."""
        return [self.context, self.temperature, self.think, self.extra_body, *self._other_api.values()]

    @property
    def decoding(self) -> dict[str, Any]:
        """The settings that decide a reply, beside the weights."""
        names = {"context", "max_output", "temperature", "think", "protocol", "guided", "extra_body"}
        return self.model_dump(include=names) | self._other_api

    @property
    def _other_api(self) -> dict[str, str]:
        return {} if self.wire == self.provider else {"api": self.wire}


class ModelChange(Model):
    name: Annotated[str, Field(min_length=1)] = ""

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, entry: Any) -> Any:
        return {"name": entry} if isinstance(entry, str) else entry


MAIN = "model"
"""The key of the study's own model."""


class NamedModel(Model):
    """An entry of `models`. It takes nothing from the study's `model`."""

    prices: Prices | None = None

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, entry: Any) -> Any:
        return {"name": entry} if isinstance(entry, str) else entry


class PricedChange(ModelChange):
    prices: Prices | None = None


class ModelChoice(PricedChange):
    """Changes to the model that would otherwise be used, or with `use`, to that entry of `models`."""

    use: str | None = None


NameOrChoice = Annotated[
    ModelChoice, BeforeValidator(lambda given: {"use": given} if isinstance(given, str) else given)
]


class PlacedModel(Model):
    """A model on a server that is not known as the study's."""

    owner: str
    """The key that gave the server, which names the model's pin whatever else the config gains or loses."""


def _settings(model: Model) -> dict[str, Any]:
    """Only those that the user has set, so that a model made of them still tells these from defaults."""
    return {name: getattr(model, name) for name in Model.model_fields if name in model.model_fields_set}


@dataclass(frozen=True)
class ChosenModel:
    key: str
    """Where the config sets it, such as `model`, `models.big` or `designs.mixed.roles.planner`."""
    model: Model
    prices: Prices | None

    @property
    def place(self) -> str:
        """Where a further setting would reach it. The study's own model may be an entry of `models` in a condition."""
        return self.model.owner if self.key == MAIN and isinstance(self.model, PlacedModel) else self.key

    @classmethod
    def named(cls, name: str, entry: NamedModel) -> "ChosenModel":
        return cls(f"models.{name}", PlacedModel(**_settings(entry), owner=f"models.{name}"), entry.prices)

    def changed(self, change: PricedChange, key: str, owner: str | None) -> "ChosenModel":
        """Another server does not get this one's key, nor another model its prices. `owner` is for another server."""
        changes, kept = _settings(change), _settings(self.model)
        if changes.get("provider", self.model.provider) != self.model.provider:
            kept.pop("api", None)
            # Another provider's model is at that provider's own address. The same model may be reached by two APIs.
            if changes.get("name", self.model.name) != self.model.name:
                kept.pop("url", None)
        if Model(**kept | changes).url != self.model.url:
            kept = {name: value for name, value in kept.items() if name not in ("api_key_env", "extra_body", "api")}
        else:
            owner = self.model.owner if isinstance(self.model, PlacedModel) else None
        model = PlacedModel(**kept | changes, owner=owner) if owner else Model(**kept | changes)
        return ChosenModel(key, model, change.prices or (self.prices if model.name == self.model.name else None))


@dataclass(frozen=True)
class ChosenModels:
    """Those of one design under one condition."""

    default: ChosenModel
    roles: dict[str, ChosenModel]
    named: dict[str, ChosenModel]

    @property
    def all(self) -> list[ChosenModel]:
        """Each once, the default first."""
        return list({one.key: one for one in (self.default, *self.roles.values(), *self.named.values())}.values())


def require_prices(chosen: ChosenModel, needed_by: str) -> None:
    if chosen.prices is None:
        where = "`prices`" if chosen.key == MAIN else f"`{chosen.key}.prices`"
        raise BakeoffError(
            f'{needed_by}, but config.yaml has no {where} for "{chosen.model.name}"; add them '
            "({input: 0, output: 0} for a model that is free), or go by tokens. A hosted model's listed prices apply "
            "only to a study in dollars: beside prices of your own, that takes `currency: USD`"
        )
