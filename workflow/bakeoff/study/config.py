"""The keys of config.yaml that every task has, and their defaults."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from bakeoff.study.model_config import Model, ModelChange
from bakeoff.study.question_config import Questions
from bakeoff.study.sections import Count, Name, Positive, Section
from bakeoff.study.tool_config import ToolEntry

BASE = "base"
MOST_DISTRACTORS = 12


class Budget(Section):
    tokens: Positive = 24000
    calls: Positive = 20


class Repeats(Section):
    dev: Count = 0
    test: Count = 1


class Prices(Section):
    input: Annotated[float, Field(ge=0)]
    output: Annotated[float, Field(ge=0)]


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
    tools: list[ToolEntry] | None = None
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
            model.check(key)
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

    def server_owner(self, model: Model) -> str:
        """A name for the model's server that outlasts a change of its address."""
        return next((name for name in self.condition_names if self.under(name).model.url == model.url), "(user)")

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
