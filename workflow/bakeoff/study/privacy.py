"""What in a study's config may be a secret."""

import os
import re
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from bakeoff.core.secrets import Secret, keep_secret
from bakeoff.study.config import Config
from bakeoff.study.models import Model

REMOVED = "removed"
VARIABLE = re.compile(r"\$\{(\w+)\}")
"""In the settings of an MCP server."""
_OF_A_CREDENTIAL = re.compile(
    r"_(KEY|TOKEN)$|(?i:(^|api|access|auth|bearer|private|session|subscription)[-_]?(key|token)$"
    r"|secret|passw|credential|cookie|^(auth|authorization|sig)$)"
)


def without_texts(settings: Mapping[str, Any]) -> dict[str, Any]:
    """For settings that bakeoff does not know, such as a user's options. Any text may be a secret, so none stays."""
    return {
        name: value if value is None or isinstance(value, bool | int | float) else REMOVED
        for name, value in settings.items()
    }


def may_be_secret(key: Sequence[str], value: object) -> bool:
    """Whether a number or a text under these nested keys of a design must stay out of its name."""
    text = str(value)
    if {"url", "api_key_env", "env", "args", "headers"} & {*key} or any(map(_OF_A_CREDENTIAL.search, key)):
        return True
    if "extra_body" in key and isinstance(value, str):
        return not re.fullmatch("[a-z]{,11}", text)
    return isinstance(value, str) and bool(re.search("://|@", text) or Secret("", text, False).is_unmistakable)


def guard_secrets(config: Config) -> None:
    """Those of every model, MCP server and agent as shipped."""
    models = _models(config)
    found = [secret for place, model in models.items() for secret in _of_model(place, model)]
    for entry in (*(config.tools or ()), *(tool for design in config.designs for tool in design.tools or ())):
        texts = [entry.command, *entry.args, *entry.env.values()]
        variables = {name: os.environ.get(name, "") for text in texts for name in VARIABLE.findall(text)}
        env = {name: VARIABLE.sub(lambda at: os.environ.get(at[1], ""), text) for name, text in entry.env.items()}
        found += _among(entry.use, {"env": env, "variables": variables})
        found += (one for one in _among(entry.use, [_flags(entry.args), entry.args]) if one.declared)
    for design in (design for design in config.designs if design.as_shipped):
        words = design.command or []
        variables = dict(re.findall(r"(?<!\S)(\w+)=(\S+)", " ".join(words)))
        given = _among(f"designs.{design.name}", [_flags(words), variables, words, design.options])
        found += (one for one in given if one.declared or re.fullmatch(r"sk-\S+", one.value))
    servers = (urlsplit(model.url) for model in models.values() if model.url)
    hosts = {url.hostname if "." in url.hostname else url.netloc.rpartition("@")[2] for url in servers if url.hostname}
    keep_secret(found, [host for host in hosts if re.search("[.:]", host)])


def withheld(config: Config) -> tuple[set[str], set[str]]:
    """The names of the variables that an agent must not get, and the values that it must get under no name."""
    models = _models(config)
    secrets = (secret for place, model in models.items() for secret in _of_model(place, model))
    names = {model.api_key_env for model in models.values() if model.api_key_env}
    return names, {secret.value for secret in secrets if secret.is_unmistakable}


def _models(config: Config) -> dict[str, Model]:
    return {f"{condition} {one.key}": one.model for condition, one in config.all_models}


def _flags(words: list[str]) -> dict[str, str]:
    return dict(re.findall(r"(?<!\S)-+([\w-]+)[= ](?!-)(\S+)", " ".join(words)))


def _of_model(place: str, model: Model) -> Iterator[Secret]:
    if model.api_key_env:
        # A name that is not set may be the key itself.
        key = os.environ.get(model.api_key_env)
        yield Secret(f"{place} key", model.api_key_env if key is None else key.strip(), key is not None)
    yield from _of_address(place, model.url or "")
    # A plain word there is a setting, such as `minimal`, which an error should be able to name.
    fields = _among(place, model.extra_body)
    yield from (one for one in fields if one.declared or not re.fullmatch("[a-z]{,11}", one.value))


def _of_address(place: str, url: str) -> Iterator[Secret]:
    if not (parts := re.fullmatch(r"[\w+]+://(?:([^/]*)@)?[^/?]*([^?]*)\??(.*)", url)):
        return
    if parts[1]:
        user, _, password = map(unquote, parts[1].partition(":"))
        yield Secret(f"{place} password", password or user, True)
        yield Secret(f"{place} basic", b64encode(f"{user}:{password}".encode()).decode(), True)
    steps = (Secret(f"{place} path", step, False) for step in parts[2].split("/"))
    yield from (step for step in steps if step.is_unmistakable)
    yield from _among(f"{place} query", dict(parse_qsl(parts[3].replace("+", "%2B"))))


def _among(place: str, given: Any, declared: bool = False) -> Iterator[Secret]:
    """Each text in a JSON value."""
    if isinstance(given, str):
        yield Secret(place, re.sub(r"^(Bearer|Basic) ", "", given), declared)
        yield from _of_address(place, given)
    elif isinstance(given, Mapping | list):
        for name, inner in given.items() if isinstance(given, Mapping) else enumerate(given):
            yield from _among(f"{place}.{name}", inner, declared or bool(_OF_A_CREDENTIAL.search(str(name))))
