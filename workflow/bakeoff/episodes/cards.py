"""Finding out what each of a study's models is."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import read_json
from bakeoff.core.tables import QUESTIONS
from bakeoff.models.client import ModelCard
from bakeoff.models.identity import identify, pinned_card
from bakeoff.models.settings import departures, settings_sent
from bakeoff.study.config import MAIN
from bakeoff.study.folder import Study
from bakeoff.study.layout import model_card
from bakeoff.study.model_choices import ChosenModel
from bakeoff.study.model_config import Model
from bakeoff.study.model_use import card_name
from bakeoff.study.setup import Setup

_KEY = re.compile(rf"(?<= )model\.(?=({'|'.join(Model.model_fields)})\b)")


@contextmanager
def naming(chosen: ChosenModel) -> Iterator[None]:
    """The clients' messages speak of `model`, whichever of the config's it is."""
    try:
        yield
    except BakeoffError as error:
        if chosen.place == MAIN:
            raise
        said, keys = _KEY.subn(lambda _: f"{chosen.place}.", str(error))
        raise BakeoffError(said if keys else f"{chosen.place}: {said}") from None


def card_of(study: Study, chosen: ChosenModel) -> ModelCard:
    size_managed_server(study)
    with naming(chosen):
        return identify(study, chosen.model)


def size_managed_server(study: Study) -> None:
    """Whichever model is asked first starts the study's Ollama, which must then have room for all."""
    models = [*(chosen.model for _, chosen in study.config.every_model()), study.config.user.model]
    if managed := [model for model in models if model.url is None]:
        from bakeoff.models.managed.server import expect

        expect(study.folder, max(model.slots for model in managed), len({model.name for model in managed}))


def sent_for_user(study: Study) -> dict[str, Any] | None:
    """The settings in the simulated user's requests. It starts no server, and asks none that is known."""
    user = study.config.user
    if not study.table(QUESTIONS)["persona"].count():
        return None
    if card := pinned_card(study, user.model):
        return card.sent
    # Only a server of the other kind can refuse a setting.
    return settings_sent(user.model, ()) if user.model.provider == "ollama" else card_of(study, user).sent


def model_warnings(setup: Setup) -> list[str]:
    """Of the settings that a checked model's requests lack."""
    study, user, found = setup.study, setup.config.user.model, []
    for condition, chosen in setup.used_models():
        card = ModelCard(**read_json(model_card(study.results, card_name(condition, chosen, setup.config))))
        found += departures(chosen.model, card.name, card.sent)
    found += departures(user, f"{study.model_name(user)}, as the simulated user,", sent_for_user(study))
    return list(dict.fromkeys(found))
