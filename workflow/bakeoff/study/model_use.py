"""Which models a study calls, and what each is called in its results."""

import re
from pathlib import Path

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_value
from bakeoff.study.config import MAIN, Config
from bakeoff.study.folder import Study
from bakeoff.study.model_choices import ChosenModel, ChosenModels


def labels(study: Study, models: ChosenModels) -> dict[str, str]:
    """By key, what the column `model` says: the name, and where a design has that twice, the role or entry too."""
    found: dict[str, str] = {}
    for chosen in models.all:
        name = study.model_name(chosen.model)
        place = chosen.key.partition(".roles.")[2] or chosen.key
        found[chosen.key] = f"{name} ({place})" if name in found.values() else name
    return found


def card_name(condition: str, chosen: ChosenModel, config: Config) -> str:
    """Of its file in results/models/. Designs and conditions that have the same further model share one."""
    if chosen.key == MAIN:
        return condition
    model = chosen.model
    readable = re.sub(r"[^\w.-]+", "_", Path(model.name).name)[:60]
    return f"{readable}.{hash_value([config.server_owner(model), model.provider, model.name, model.decoding])[:8]}"


def cards_of(config: Config) -> dict[str, ChosenModel]:
    """Of every model that a design may call, by the name of its card."""
    return {card_name(condition, chosen, config): chosen for condition, chosen in config.every_model()}


def require_prices(chosen: ChosenModel, needed_by: str) -> None:
    if chosen.prices is None:
        where = "`prices`" if chosen.key == MAIN else f"`{chosen.key}.prices`"
        raise BakeoffError(
            f'{needed_by}, but config.yaml has no {where} for "{chosen.model.name}"; add them '
            "({input: 0, output: 0} for a model that is free), or go by tokens"
        )
