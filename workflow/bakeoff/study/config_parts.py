"""The sections of config.yaml that have no module of their own."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from bakeoff.study.model_choices import ModelChoice, Money, NameOrChoice, PricedChange, Prices
from bakeoff.study.sections import Count, Name, Positive, Section
from bakeoff.study.tool_config import ToolEntry

MOST_DISTRACTORS = 12


class Budget(Section):
    tokens: Positive = 24000
    calls: Positive = 20


class Repeats(Section):
    dev: Count = 0
    test: Count = 1


class Limit(Section):
    money: Money | None = None
    tokens: Count | None = None


class Condition(Section):
    """Of `budget`, `model` and each of `models`, only the keys that are given override the study's."""

    tool_failure: Annotated[float, Field(ge=0, le=1)] = 0.0
    extra_tools: Annotated[int, Field(ge=0, le=MOST_DISTRACTORS)] = 0
    budget: Budget = Budget()
    model: ModelChoice = ModelChoice()
    models: dict[str, PricedChange] = {}
    prices: Prices | None = None

    @property
    def tool_faults(self) -> dict[str, Any]:
        return self.model_dump(include={"tool_failure", "extra_tools"}, exclude_defaults=True)


class Design(Section):
    name: Name
    use: str
    options: dict[str, Any] = {}
    prompts: dict[str, Path] = {}
    model: NameOrChoice | None = None
    roles: dict[str, NameOrChoice] = {}
    """By the name of a node of the graph."""
    tools: list[ToolEntry] | None = None
    inputs: list[str] | None = None
    """The files, folders or globs that its results depend on."""
    input: list[str] | str | None = None
    """The keys of the graph's state that get the question."""
    output: str | None = None
    """The key of the graph's state that holds the answer, with dots to reach inside it."""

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


class Blueprints(Section):
    """Which plans go into results/blueprints.jsonl, and in what form."""

    design: Name | None = None
    keep: Literal["correct", "evidence"] = "correct"
    examples: bool = True
    unused: Literal["keep", "drop"] = "keep"


class Publish(Section):
    repo: Annotated[str, Field(pattern=r"^[\w.-]+(/[\w.-]+)?$")] | None = None
    private: bool = True
    include_corpus: bool = False
    include_answers: bool = False
    license: str = "other"
