"""The connections of one job: to each model of its design, and to the model that plays the user."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from bakeoff.core.tables import Row
from bakeoff.episodes.cards import card_of, size_managed_server
from bakeoff.episodes.connection import Connection
from bakeoff.episodes.design_models import DesignModels
from bakeoff.episodes.journal import Journal
from bakeoff.episodes.spending import Account, Spending
from bakeoff.models.client import ModelCard
from bakeoff.study.config import BASE
from bakeoff.study.model_choices import ChosenModel
from bakeoff.study.model_use import labels, require_prices
from bakeoff.study.setup import LIMITED, Setup, replies_by

Cards = Callable[[ChosenModel], ModelCard]


class JobModels:
    def __init__(self, setup: Setup, design: str, condition: str, cards: Cards, journal: Journal, with_user: bool):
        study = setup.study
        self.spending = Spending(study)
        size_managed_server(study)

        def connect(chosen: ChosenModel, card: ModelCard, name: str, under: str) -> Connection:
            return Connection(study, chosen, card, journal, name, Account(self.spending, under, chosen))

        self.design, self.user, by_key = None, None, {}
        if chosen := setup.models(condition, design):
            names = labels(study, chosen)
            by_key = {one.key: connect(one, cards(one), names[one.key], condition) for one in chosen.all}
            roles, named = ({name: by_key[one.key] for name, one in of.items()} for of in (chosen.roles, chosen.named))
            self.design = DesignModels(by_key[chosen.default.key], roles, named)
        self.agents = list(by_key.values())
        """The design's, the default first."""
        if with_user:
            user = study.config.user
            if study.config.limit.money is not None:
                require_prices(user, LIMITED)
            self.user = connect(user, card_of(study, user), study.model_name(user.model), BASE)
        self.all = [*self.agents, *([self.user] if self.user else [])]

    @property
    def default(self) -> dict[str, Any]:
        """What takes the place of the study's model in a condition's settings."""
        if self.design is None:
            return {}
        return {"model": asdict(self.design.default.card), "decoding": self.design.default.model.decoding}

    @property
    def several(self) -> list[Any]:
        """For `ran_with`, which is as it was released for a design with one model."""
        found = [[one.name, replies_by(asdict(one.card), one.model.decoding)] for one in self.agents]
        return found if len(found) > 1 else []

    def of_call(self, call: Row) -> Connection:
        """A kept episode with one model may be older than the column `model`, or than that model's name."""
        return next((one for one in self.agents if one.name == call.get("model")), self.agents[0])
