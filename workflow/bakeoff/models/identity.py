"""Pinning a study to the weights that it began with."""

import re
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_text, read_json, write_json
from bakeoff.models.calls import ServerFault
from bakeoff.models.client import Identity, ModelCard
from bakeoff.models.connect import connect
from bakeoff.models.retry import ServerUnavailable, with_retries
from bakeoff.study.folder import Study
from bakeoff.study.model_config import Model

FORMAT = 1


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
        found = Identity(**read_json(file)["model"])
        if isinstance(found.digest, str) and isinstance(found.native_tools, bool):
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


def identify(study: Study, model: Model) -> ModelCard:
    """Once a model is pinned the server may be away, since the journal may hold all that is needed."""
    pinned = _pinned(study, model)
    # A server that was never seen is more likely a wrong address than an outage, so it gets less patience.
    patience = model.model_copy(update={"retry_seconds": 0 if pinned else min(model.retry_seconds, 10)})

    def look() -> Identity:
        client = connect(model, study.folder)
        # A server may have been restarted with tools. Once calls are paid for, only the config changes the protocol.
        unsettled = model.protocol == "native" or not any(study.journal.glob("calls/*/*/*"))
        if pinned and (pinned.native_tools or not unsettled):
            return replace(pinned, digest=client.digest())
        return client.identify()

    try:
        found = with_retries(look, patience)
    except ServerUnavailable:
        if pinned is None:
            raise
        found = pinned
    if pinned and found.digest != pinned.digest:
        raise changed(study, model, pinned.digest, found.digest)
    if found != pinned:
        pin(study, model, found)
    if model.protocol == "native" and not found.native_tools:
        raise BakeoffError(f'config.yaml: model.protocol: "{model.name}" has no native tool calling; use auto')
    native = found.native_tools and model.protocol != "json_schema"
    name = study.model_name(model)
    return ModelCard(name, model.provider, found.digest, found.server, "native" if native else "json_schema")
