"""Pinning a study to the weights that it began with."""

import re
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_text, read_json, write_json
from bakeoff.models.calls import ServerFault
from bakeoff.models.client import Identity, ModelCard, settings_key, warn
from bakeoff.models.connect import connect
from bakeoff.models.formats import ignores_the_schema
from bakeoff.models.quirks import Quirk
from bakeoff.models.retry import ServerUnavailable, with_retries
from bakeoff.models.settings import departures, settings_sent
from bakeoff.study.folder import Study
from bakeoff.study.model_config import Model

FORMAT = 2


def _pin(study: Study, model: Model) -> Path:
    """A condition or a simulated user with a server of its own has its own pin: a name may mean other weights there."""
    owner = study.config.server_owner(model)
    name = re.sub(r"[^\w.-]+", "_", Path(model.name).name)[:60]
    return Path("journal", "models", f"{name}-{hash_text(f'{model.provider} {model.name} {owner}')[:8]}.json")


def changed(study: Study, model: Model, pinned: str, found: str) -> BakeoffError:
    return BakeoffError(
        f'the digest of model "{model.name}" has changed from {pinned:.19} to {found:.19}, and one study must not '
        f"mix two models. Restore the model; or, to run every episode anew on this one, delete results/ and "
        f"{_pin(study, model)}."
    )


def _pinned(study: Study, model: Model) -> Identity | None:
    file = study.path(_pin(study, model))
    if not file.exists():
        return None
    with suppress(ValueError, KeyError, TypeError):
        stored = read_json(file)
        if stored["format"] > FORMAT:
            raise BakeoffError(f"{_pin(study, model)}: written by a newer bakeoff; upgrade bakeoff")
        found = Identity(**stored["model"])
        if (type(found.digest), type(found.native_tools), type(found.quirks or {})) == (str, bool, dict):
            return found
    raise BakeoffError(
        f'{_pin(study, model)}: the file is cut or damaged. It only records which weights "{model.name}" had. '
        "Delete this one file, and run again while the server has the same model: the calls in journal/calls/ are "
        "then found again, and none is paid for twice."
    )


def pin(study: Study, model: Model, identity: Identity) -> None:
    write_json(study.path(_pin(study, model)), {"format": FORMAT, "model": asdict(identity)})


def known_digest(study: Study, model: Model) -> str | None:
    """The digest, where it can be had without a download or a wait."""
    if pinned := _pinned(study, model):
        return pinned.digest
    with suppress(ServerFault):
        return connect(model, study.folder).digest() if model.url or study.weights(model) else None
    return None


def _card(study: Study, model: Model, found: Identity) -> ModelCard:
    native = found.native_tools and model.protocol != "json_schema"
    quirks = (found.quirks or {}).get(settings_key(model))
    return ModelCard(
        study.model_name(model),
        model.provider,
        found.digest,
        found.server,
        "native" if native else "json_schema",
        None if quirks is None else settings_sent(model, quirks),
        quirks or [],
    )


def pinned_card(study: Study, model: Model) -> ModelCard | None:
    """Asks no server. None if the model has not been tried with these settings."""
    pinned = _pinned(study, model)
    tried = pinned and (pinned.quirks is None or settings_key(model) in pinned.quirks)
    return _card(study, model, pinned) if pinned and tried else None


def _with_all_quirks(study: Study, model: Model, found: Identity) -> Identity:
    """The pin is read again, since a job that tries other settings may have added to it meanwhile."""
    pinned = _pinned(study, model)
    return replace(found, quirks=((pinned and pinned.quirks) or {}) | (found.quirks or {}))


def _look(study: Study, model: Model, pinned: Identity | None) -> Identity:
    if pinned is None:
        return _with_all_quirks(study, model, connect(model, study.folder).identify())
    paid = any(study.journal.glob("calls/*/*/*"))
    # A server may have been restarted with tools. Once calls are paid for, only the config changes the protocol.
    settled = pinned.native_tools or (paid and model.protocol != "native")
    # What an earlier release sent cannot be found out now, and must not be recorded as what this one sends.
    unknowable = pinned.quirks is None and paid
    digest = connect(model, study.folder, _card(study, model, pinned)).digest()
    if digest != pinned.digest or (settled and (unknowable or settings_key(model) in (pinned.quirks or {}))):
        return replace(pinned, digest=digest)
    found = connect(model, study.folder).identify()
    quirks = None if unknowable else _with_all_quirks(study, model, found).quirks
    return replace(pinned if settled else found, digest=digest, quirks=quirks)


def identify(study: Study, model: Model) -> ModelCard:
    """Once a model is pinned the server may be away, since the journal may hold all that is needed."""
    pinned = _pinned(study, model)
    # A server that was never seen is more likely a wrong address than an outage, so it gets less patience.
    patience = model.model_copy(update={"retry_seconds": 0 if pinned else min(model.retry_seconds, 10)})
    try:
        found = with_retries(lambda: _look(study, model, pinned), patience)
    except ServerUnavailable:
        if pinned is None:
            raise
        found = pinned
    if pinned and found.digest != pinned.digest:
        raise changed(study, model, pinned.digest, found.digest)
    card = _card(study, model, found)
    # Before it is pinned, so that a server which has been mended is looked at again.
    if model.protocol == "json_schema" and Quirk.IGNORES_FORMAT in card.quirks:
        raise ignores_the_schema(model)
    if found != pinned:
        pin(study, model, found)
    if model.protocol == "native" and not found.native_tools:
        raise BakeoffError(f'config.yaml: model.protocol: "{model.name}" has no native tool calling; use auto')
    for sentence in departures(model, card.name, card.sent):
        warn(sentence)
    return card
