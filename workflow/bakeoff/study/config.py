"""The keys of config.yaml that every task has, and their defaults."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator, model_validator

BASE = "base"
MOST_DISTRACTORS = 12
NAME = r"\w[\w-]*"


def is_own(use: str) -> bool:
    """Whether a design, tool, scorer or task is named by where its code is, and so is not built in."""
    return ":" in use or use.endswith(".py")


def _safe_name(name: str) -> str:
    if not re.fullmatch(NAME, name) or len(name) > 60:
        raise ValueError(f'"{name}" cannot be a name, since it becomes a folder; use up to 60 letters, digits, _ and -')
    return name


Name = Annotated[str, AfterValidator(_safe_name)]
Count = Annotated[int, Field(ge=0)]
Positive = Annotated[int, Field(ge=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


class Counts(Section):
    dev: Count = 0
    test: Count = 0


class Questions(Section):
    path: Path | None = None
    sample: Counts | None = None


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

    @property
    def decoding(self) -> dict[str, Any]:
        """The settings that decide a reply, beside the weights."""
        return self.model_dump(
            include={"context", "max_output", "temperature", "think", "protocol", "guided", "extra_body"}
        )


class Budget(Section):
    tokens: Positive = 24000
    calls: Positive = 20


class Repeats(Section):
    dev: Count = 0
    test: Count = 1


class Prices(Section):
    input: Annotated[float, Field(ge=0)]
    output: Annotated[float, Field(ge=0)]


class ModelChange(Model):
    name: Annotated[str, Field(min_length=1)] = ""

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, entry: Any) -> Any:
        return {"name": entry} if isinstance(entry, str) else entry


class Condition(Section):
    """Of `budget` and `model`, only the keys that are given override the study's."""

    tool_failure: Annotated[float, Field(ge=0, le=1)] = 0.0
    extra_tools: Annotated[int, Field(ge=0, le=MOST_DISTRACTORS)] = 0
    budget: Budget = Budget()
    model: ModelChange = ModelChange()
    prices: Prices | None = None

    @property
    def tool_faults(self) -> dict[str, Any]:
        return self.model_dump(include={"tool_failure", "extra_tools"}, exclude_defaults=True)


class Design(Section):
    name: Name
    use: str
    options: dict[str, Any] = {}
    prompts: dict[str, Path] = {}

    @model_validator(mode="before")
    @classmethod
    def _short_forms(cls, entry: Any) -> Any:
        if isinstance(entry, str):
            entry = {"use": entry}
        if isinstance(entry, dict) and "use" in entry:
            source = str(entry["use"]).partition(":")[0]
            return {"name": Path(source).stem if source.endswith(".py") else source.rpartition(".")[2], **entry}
        if isinstance(entry, dict):
            return {"use": entry.get("name", ""), **entry}
        return entry


class ToolEntry(Section):
    use: str
    deterministic: bool = True

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, entry: Any) -> Any:
        """Plans write `LLM` and `Calculator`, so people do."""
        return {"use": entry if is_own(entry) else entry.lower()} if isinstance(entry, str) else entry


class Publish(Section):
    repo: Annotated[str, Field(pattern=r"^[\w.-]+(/[\w.-]+)?$")] | None = None
    private: bool = True
    include_corpus: bool = False
    include_answers: bool = False
    license: str = "other"


class Config(Section):
    name: str = "study"
    note: str | None = None
    credit: str | None = None
    seed: Count = 0
    task: str
    task_options: dict[str, Any] = {}
    questions: Questions = Questions()
    model: Model
    user_model: ModelChange = ModelChange()
    user_turns: Positive = 8
    designs: Annotated[list[Design], Field(min_length=1)]
    prompts: dict[str, Path] = {}
    conditions: dict[Name, Condition] = {}
    tools: list[ToolEntry] | None = None
    tool_timeout: Annotated[float, Field(gt=0, le=1e6)] = 300.0
    ask_doubtful_again: bool = False
    scorer: str | None = None
    budget: Budget = Budget()
    repeats: Repeats = Repeats()
    prices: Prices | None = None
    publish: Publish = Publish()
    shards: Annotated[int, Field(ge=1, le=1000)] = 4

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        # Case is folded because macOS would put React and react in one folder.
        names = [design.name.casefold() for design in self.designs]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f'designs: "{twice}" is entered twice; give each entry its own name')
        models = [("model", self.under(name).model) for name in self.condition_names]
        for key, model in (*models, ("user_model", self.changed_model(self.user_model))):
            if model.provider == "openai" and not model.url:
                raise ValueError(f"{key}.url is missing; provider openai needs one, such as http://127.0.0.1:8080/v1")
            if model.provider == "ollama" and model.extra_body:
                raise ValueError(f"{key}.extra_body is for provider openai only")
        if len({name.casefold() for name in self.condition_names}) < len(self.condition_names):
            raise ValueError(f'conditions: each needs a name of its own, and "{BASE}" always runs as it is')
        return self

    @property
    def condition_names(self) -> list[str]:
        return [BASE, *self.conditions]

    def condition(self, name: str) -> Condition:
        return self.conditions.get(name, Condition())

    @property
    def attribution(self) -> str | None:
        return self.credit

    def changed_model(self, change: ModelChange) -> Model:
        """Another server does not get this one's key."""
        changes = change.model_dump(exclude_unset=True)
        if changes.get("url", self.model.url) != self.model.url:
            changes = {"api_key_env": None, "extra_body": {}} | changes
        return self.model.model_copy(update=changes)

    def under(self, name: str) -> Self:
        """This config with a condition's overrides applied. Another model does not have this one's prices."""
        condition = self.condition(name)
        budget = self.budget.model_copy(update=condition.budget.model_dump(exclude_unset=True))
        model = self.changed_model(condition.model)
        prices = condition.prices or (self.prices if model.name == self.model.name else None)
        return self.model_copy(update={"budget": budget, "model": model, "prices": prices})
