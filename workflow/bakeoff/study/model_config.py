"""The keys of a model in config.yaml."""

import json
import re
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from bakeoff.study.sections import Positive, Section


class Model(Section):
    provider: Literal["ollama", "openai"] = "ollama"
    name: Annotated[str, Field(min_length=1)]
    url: str | None = None
    slots: Positive = 4
    context: Positive = 16384
    max_output: Positive = 400
    temperature: Annotated[float, Field(ge=0)] = 0.0
    think: bool = False
    api_key_env: str | None = None
    extra_body: dict[str, Any] = {}
    protocol: Literal["auto", "native", "json_schema"] = "auto"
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

    def check(self, key: str) -> None:
        """For a model with all its changes applied. `key` says where in the config it stands."""
        if self.provider == "openai" and not self.url:
            raise ValueError(f"{key}.url is missing; provider openai needs one, such as http://127.0.0.1:8080/v1")

    @property
    def context_limit(self) -> int | None:
        """The default holds only on Ollama, which is sent it. Another server has a context of its own."""
        return self.context if self.provider == "ollama" or "context" in self.model_fields_set else None

    @property
    def reply_settings(self) -> list[Any]:
        """Part of each call's key in the journal, so a key added later may count only where it is set."""
        return [self.context, self.temperature, self.think, self.extra_body]

    @property
    def decoding(self) -> dict[str, Any]:
        """The settings that decide a reply, beside the weights."""
        return self.model_dump(
            include={"context", "max_output", "temperature", "think", "protocol", "guided", "extra_body"}
        )


class ModelChange(Model):
    name: Annotated[str, Field(min_length=1)] = ""

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, entry: Any) -> Any:
        return {"name": entry} if isinstance(entry, str) else entry
