"""Finding out what each of a study's models is."""

from collections.abc import Iterator
from contextlib import contextmanager

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import read_json
from bakeoff.models.client import ModelCard
from bakeoff.models.identity import identify
from bakeoff.models.unhonoured import departures
from bakeoff.study.config import MAIN
from bakeoff.study.folder import Study
from bakeoff.study.layout import model_card
from bakeoff.study.model_choices import ChosenModel
from bakeoff.study.model_use import card_name
from bakeoff.study.setup import Setup


@contextmanager
def naming(chosen: ChosenModel) -> Iterator[None]:
    """The clients' messages speak of `model`, whichever of the config's it is."""
    try:
        yield
    except BakeoffError as error:
        if chosen.key == MAIN:
            raise
        raise BakeoffError(f"{chosen.key}: {error}") from None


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


def model_warnings(setup: Setup) -> list[str]:
    """Of the settings that a checked model's requests lack."""
    found = []
    for condition, chosen in setup.used_models():
        card = read_json(model_card(setup.study.results, card_name(condition, chosen, setup.config)))
        found += departures(chosen.model, ModelCard(**card))
    return list(dict.fromkeys(found))
