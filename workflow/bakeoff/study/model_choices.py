"""The keys by which config.yaml names further models, picks among them and prices them."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from bakeoff.study.model_config import Model, ModelChange
from bakeoff.study.sections import Section

MAIN = "model"
"""The key of the study's own model."""

Money = Annotated[float, Field(ge=0)]


class Prices(Section):
    """For a million tokens. Reasoning is output, as servers count and bill it."""

    input: Money
    output: Money
    cached_input: Money | None = None

    @property
    def cached(self) -> float:
        return self.input if self.cached_input is None else self.cached_input

    def of(self, tokens_in: Any, tokens_cached: Any, tokens_out: Any) -> Any:
        """Of numbers, or of columns. The cached tokens are among `tokens_in`."""
        return ((tokens_in - tokens_cached) * self.input + tokens_cached * self.cached + tokens_out * self.output) / 1e6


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
        changes, model = _settings(change), self.model
        if changes.get("url", model.url) != model.url:
            changes = {"api_key_env": None, "extra_body": {}} | changes
            model = PlacedModel(**_settings(model), owner=owner) if owner else Model(**_settings(model))
        model = model.model_copy(update=changes)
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
