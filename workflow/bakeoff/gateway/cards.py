"""What each of a study's models is: its card, the pin that holds it to one set of weights, and a first try of it.

A pin in journal/models/ records what the server said when the study began. A card is made from the pin and the
config, and is what jobs and the manifest get.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_text, read_json, write_json
from bakeoff.core.tables import QUESTIONS
from bakeoff.gateway.client import Identity, ModelCard, settings_key, warn
from bakeoff.gateway.errors import ServerFault, ignores_the_schema
from bakeoff.gateway.messages import Message, Reply, Request, is_free_text, probe
from bakeoff.gateway.providers import PROVIDERS, connect
from bakeoff.gateway.quirks import Quirk
from bakeoff.gateway.retries import ServerUnavailable, with_retries
from bakeoff.migrations.pins import upgraded_pin
from bakeoff.provenance.setup import Setup
from bakeoff.study.config import card_name
from bakeoff.study.folder import Study
from bakeoff.study.layout import model_card
from bakeoff.study.models import MAIN, ChosenModel, Model
from bakeoff.study.privacy import REMOVED

FORMAT = 2
_OF_THE_CALL = ("model", "messages", "input", "include", "stream")
_GROUPS = ("options", "chat_template_kwargs", "reasoning", "thinking", "output_config")
_SEEDS = ("seed", "random_seed")
_SETTINGS = (
    *("temperature", "top_p", "top_k", "min_p", "presence_penalty", "frequency_penalty", "repeat_penalty"),
    *("max_tokens", "max_completion_tokens", "max_output_tokens", "num_predict", "num_ctx", "truncate", "shift"),
    *("think", "enable_thinking", "reasoning_effort", "effort", "enabled", "type", "store", "budget_tokens"),
)
_LEVELS = (
    "none",
    "minimal",
    "low",
    "medium",
    "high",
    "xhigh",
    "max",
    "enabled",
    "disabled",
    "adaptive",
    "between_tools",
)
_SEED = -1
"""Stands for an episode's seed in the body that is given to `_public_settings`."""
_RESULT = "Sunny, 21 degrees."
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


# The probe's tool, as the chat templates of model families write a call.
_CALL_AS_TEXT = re.compile(r"""tool.?call|["'=:.]weather\b|\bweather[({]""", re.IGNORECASE)


def card_of(study: Study, chosen: ChosenModel) -> ModelCard:
    size_managed_server(study)
    with naming(chosen):
        return identify(study, chosen.model)


def checked_card(study: Study, condition: str, chosen: ChosenModel) -> ModelCard:
    """As the rule `check_model` left it. It asks no server."""
    return ModelCard(**read_json(model_card(study.results, card_name(condition, chosen, study.config))))


def size_managed_server(study: Study) -> None:
    """Whichever model is asked first starts the study's Ollama, which must then have room for all."""
    models = [chosen.model for _, chosen in study.config.all_models]
    if managed := [model for model in models if model.url is None]:
        from bakeoff.gateway.managed.models import needs_conversion
        from bakeoff.gateway.managed.server import expect

        pinned = any(needs_conversion(model.name, study.folder) for model in managed)
        expect(study.folder, max(model.slots for model in managed), len({model.name for model in managed}), pinned)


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
    for condition, chosen in setup.called_models():
        card = checked_card(study, condition, chosen)
        found += departures(chosen.model, card.name, card.sent)
    found += departures(user, f"{study.model_name(user)}, as the simulated user,", sent_for_user(study))
    return list(dict.fromkeys(found))


def _pin_path(study: Study, model: Model) -> Path:
    """A condition or a simulated user with a server of its own has its own pin: a name may mean other weights there."""
    owner = study.config.server_owner(model)
    name = re.sub(r"[^\w.-]+", "_", Path(model.name).name)[:60]
    return Path("journal", "models", f"{name}-{hash_text(f'{model.wire} {model.name} {owner}')[:8]}.json")


def model_changed(study: Study, model: Model, pinned: str, found: str) -> BakeoffError:
    return BakeoffError(
        f'the digest of model "{model.name}" has changed from {pinned:.19} to {found:.19}, and one study must not '
        f"mix two models. Restore the model; or, to run every episode anew on this one, delete results/ and "
        f"{_pin_path(study, model)}."
    )


def _pinned(study: Study, model: Model) -> Identity | None:
    file = study.path(_pin_path(study, model))
    if not file.exists():
        return None
    with suppress(ValueError, KeyError, TypeError):
        stored = read_json(file)
        if stored["format"] > FORMAT:
            raise BakeoffError(f"{_pin_path(study, model)}: written by a newer bakeoff; upgrade bakeoff")
        found = Identity(**upgraded_pin(stored)["model"])
        if (type(found.digest), type(found.native_tools), type(found.quirks or {})) == (str, bool, dict):
            return found
    raise BakeoffError(
        f'{_pin_path(study, model)}: the file is cut or damaged. It only records which weights "{model.name}" had. '
        "Delete this one file, and run again while the server has the same model: the calls in journal/calls/ are "
        "then found again, and none is paid for twice."
    )


def _write_pin(study: Study, model: Model, identity: Identity) -> None:
    write_json(study.path(_pin_path(study, model)), {"format": FORMAT, "model": asdict(identity)})


def known_digest(study: Study, model: Model) -> str | None:
    """The digest, where it can be had without a download or a wait."""
    if pinned := _pinned(study, model):
        return pinned.digest
    with suppress(ServerFault):
        return connect(model, study.folder).digest() if model.url or study.weights(model) else None
    return None


def _card(study: Study, model: Model, found: Identity) -> ModelCard:
    native = model.embeds or (found.native_tools and model.protocol != "json_schema")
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


def _has_paid(study: Study) -> bool:
    return any(study.journal.glob("calls/*/*/*")) or any(study.journal.glob("grades/*"))


def _ask_server(study: Study, model: Model, pinned: Identity | None) -> Identity:
    if pinned is None:
        return _with_all_quirks(study, model, connect(model, study.folder).identify())
    paid = _has_paid(study)
    # A server may have been restarted with tools. Once calls are paid for, only the config changes the protocol.
    settled = pinned.native_tools or (paid and model.protocol != "native")
    # What the paid requests carried cannot be found out now, and today's must not be recorded in its place.
    unknowable = pinned.quirks is None and paid
    digest = connect(model, study.folder, _card(study, model, pinned)).digest()
    if digest != pinned.digest or (settled and (unknowable or settings_key(model) in (pinned.quirks or {}))):
        return replace(pinned, digest=digest)
    found = connect(model, study.folder).identify()
    quirks = None if unknowable else _with_all_quirks(study, model, found).quirks
    return replace(pinned if settled else found, digest=digest, quirks=quirks)


def _refuse_an_unasked_change_of_api(study: Study, model: Model) -> None:
    """The default of `api` follows from the address, and no reply is reused over the other API."""
    by_default = model.wire == "responses" and "api" not in model.model_fields_set
    if by_default and _pinned(study, model.model_copy(update={"api": "chat"})) and _has_paid(study):
        raise BakeoffError(
            f'config.yaml: model.api: this study has called "{model.name}" over the chat API, and the default at this '
            "address is the Responses API. Write `api: chat` to keep its calls, or `api: responses` to pay anew"
        )


def identify(study: Study, model: Model) -> ModelCard:
    """Once a model is pinned the server may be away, since the journal may hold all that is needed."""
    pinned = _pinned(study, model)
    if pinned is None:
        _refuse_an_unasked_change_of_api(study, model)
    # A server that was never seen is more likely a wrong address than an outage, so it gets less patience.
    patience = model.model_copy(update={"retry_seconds": 0 if pinned else min(model.retry_seconds, 10)})
    try:
        found = with_retries(lambda: _ask_server(study, model, pinned), patience)
    except ServerUnavailable:
        if pinned is None:
            raise
        found = pinned
    if pinned and found.digest != pinned.digest:
        raise model_changed(study, model, pinned.digest, found.digest)
    card = _card(study, model, found)
    # Before it is pinned, so that a server which has been mended is looked at again.
    if model.protocol == "json_schema" and Quirk.IGNORES_FORMAT in card.quirks:
        raise ignores_the_schema(model)
    if found != pinned:
        _write_pin(study, model, found)
    if model.protocol == "native" and not found.native_tools:
        raise BakeoffError(f'config.yaml: model.protocol: "{model.name}" has no native tool calling; use auto')
    for sentence in departures(model, card.name, card.sent):
        warn(sentence)
    return card


def settings_sent(model: Model, quirks: Collection[str]) -> dict[str, Any]:
    return _public_settings(PROVIDERS[model.wire].body_of(model, Request([], model.max_output, _SEED), quirks))


def departures(model: Model, name: str, sent: dict[str, Any] | None) -> list[str]:
    """A sentence for each setting that the requests lack, unless the user's `extra_body` removed it."""
    found = []
    if sent is None or model.provider == "ollama" or model.embeds:
        return []
    if sent["temperature"] is None and "temperature" not in model.extra_body:
        found.append(f"{name} refuses temperature {model.temperature:g}, so none is sent: it samples at its own.")
    # The other formats have no seed to refuse.
    if model.wire == "openai" and not {"seed", "random_seed"} & {*sent, *model.extra_body}:
        found.append(f"{name} refuses a seed, so none is sent.")
    if model.think and not any(word in field for field in sent for word in ("think", "reasoning")):
        found.append(f"{name} is not told of model.think; give the service's own field in model.extra_body.")
    return found


def _public_settings(body: Mapping[str, Any]) -> dict[str, Any]:
    """The settings in a request, fit to publish: any value that is not known to be a setting may be a secret.

    The temperature is always there, as None if it is not sent. Ollama's `options` stand beside the other fields.
    """
    found: dict[str, Any] = {"temperature": None}
    for name, value in body.items():
        if name in _GROUPS and isinstance(value, Mapping):
            prefix = "" if name == "options" else f"{name}."
            known = {key: inner for key, inner in value.items() if key in (*_SETTINGS, *_SEEDS)}
            found |= {prefix + key: _public(key, inner) for key, inner in known.items()}
            found |= {name: REMOVED} if len(known) < len(value) else {}
        elif name not in _OF_THE_CALL:
            found[name] = _public(name, value)
    return found


def _public(name: str, value: Any) -> Any:
    if name in _SEEDS:
        return "by episode" if value == _SEED else "fixed"
    return value if name in _SETTINGS and (isinstance(value, int | float) or value in _LEVELS) else REMOVED


def try_model(study: Study, model: Model, card: ModelCard) -> str:
    """What happened, in words. Raises where no episode could work."""
    native, placement = card.protocol == "native", None

    def attempt(request: Request) -> Reply:
        nonlocal placement
        client = connect(model, study.folder, card)
        reply = client.chat(request)
        placement = client.placement()
        return reply

    def ask(request: Request) -> Reply:
        reply = with_retries(lambda: attempt(request), model)
        if reply.cut_short and (reply.failure or not (reply.text.strip() or reply.tool_calls)):
            raise BakeoffError(
                f'config.yaml: model.max_output: "{card.name}" used all {model.max_output} tokens on a small test '
                "before it had a reply. Thinking counts towards them; raise model.max_output, or turn thinking off."
            )
        if model.protocol == "json_schema" and is_free_text(reply):
            raise ignores_the_schema(model)
        return reply

    if model.embeds:
        return f"it gives embeddings; it counted {ask(probe(1, tools=False)).tokens_in} tokens in"
    if not native and Quirk.IGNORES_FORMAT in card.quirks:
        return "it has no native tool calling and is not held to a JSON schema, so a design that needs either will stop"
    request = probe(model.max_output, tools=native, schema=not native)
    replies = [first := ask(request)]
    if first.failure or not (first.tool_calls if native else first.text.lstrip().startswith("{")):
        outcome = "is offered, but the model did not use it when asked to"
        if native and not first.failure and _CALL_AS_TEXT.search(first.text):
            outcome = (
                "fails, since the server returns the call as text. Start it with the model's tool parser (vLLM and "
                "SGLang: --tool-call-parser; llama.cpp: --jinja), or set model.protocol to json_schema"
            )
    else:
        replies.append(second := ask(replace(request, messages=[*request.messages, *_exchange(first)])))
        outcome = f"fails once a tool has answered ({second.text:.200})" if second.failure else "works"
    read, written = sum(reply.tokens_in for reply in replies), sum(reply.tokens_out for reply in replies)
    notes = [f"{card.protocol} tool calling {outcome}", f"it counted {read} tokens in and {written} out", placement]
    if not model.think and any(map(_shows_thinking, replies)):
        notes.append("it thinks although model.think is false, which counts towards model.max_output")
    return "; ".join(filter(None, notes))


def _shows_thinking(reply: Reply) -> bool:
    # A reply of the Responses API is also echoed for the phase of its messages.
    output = reply.echo["message"].get("output") if reply.echo else None
    return bool(
        reply.tokens_reasoning or (any(item["type"] == "reasoning" for item in output) if output else reply.echo)
    )


def _exchange(reply: Reply) -> list[Message]:
    ids = [f"call_{number}" for number in range(len(reply.tool_calls))]
    results = [Message("tool", _RESULT, answers=id_) for id_ in ids]
    return [reply.as_message(ids), *(results or [Message("user", f"Result:\n{_RESULT}")])]
