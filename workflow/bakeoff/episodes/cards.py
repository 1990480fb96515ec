"""Finding out what each of a study's models is."""

from collections.abc import Iterator
from contextlib import contextmanager

from bakeoff.core.errors import BakeoffError
from bakeoff.models.client import ModelCard
from bakeoff.models.identity import identify
from bakeoff.study.config import MAIN
from bakeoff.study.folder import Study
from bakeoff.study.model_choices import ChosenModel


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
