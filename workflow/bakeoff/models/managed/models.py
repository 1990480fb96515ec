"""Getting the model that a study names into the managed server."""

import json
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Literal

import httpx

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_text, hash_value
from bakeoff.models.managed import weights
from bakeoff.models.managed.api import Api, Refused
from bakeoff.models.managed.cache import cache_lock
from bakeoff.models.managed.template import compare_templates, own_template, require_template

# Converting a large model is silent for many minutes.
TIMEOUT = httpx.Timeout(3600, connect=10)
CHUNK_BYTES = 1 << 20


def source_of(name: str, study: Path) -> Literal["path", "repository", "ollama"]:
    """What a model's name means. The first that applies:

    1. a path, if it exists, starts with `.`, `/` or `~`, or ends in `.gguf` and has no tag;
    2. a Hugging Face repository, if it is `owner/repository` with no `:tag`;
    3. an Ollama name.
    """
    if name.startswith((".", "/", "~")) or re.fullmatch(r"[^:]*\.gguf", name) or (study / name).exists():
        return "path"
    return "repository" if re.fullmatch(r"[^/:]+/[^/:]+", name) else "ollama"


def provide_model(url: str, name: str, study: Path, *, mend_rope: bool = True) -> str:
    """Make the server at `url` have the model, and return the name that it has there.

    Without `mend_rope` it is imported as release 6f0b130 did it, and so has the digest that its studies pinned.
    """
    try:
        # The server is on loopback: it needs no proxy, and none of the time that loading certificates takes.
        with httpx.Client(base_url=url, timeout=TIMEOUT, trust_env=False, verify=False) as client:
            return _provide(Api(client), name, study, mend_rope)
    except httpx.HTTPError as error:
        raise BakeoffError(
            f'lost the Ollama at {url} while getting "{name}": {error}. '
            f"See its log in {study / 'results/logs'}, and run again."
        ) from error
    except Refused as error:
        raise BakeoffError(
            f'model.name: Ollama cannot use "{name}": {error}. Name a folder, a GGUF file, '
            'a Hugging Face repository ("owner/repository") or an Ollama model ("model:tag").'
        ) from error
    except (OSError, ValueError) as error:
        raise BakeoffError(f'model.name: cannot read "{name}": {error}. Check its files.') from error


def _provide(api: Api, name: str, study: Path, mend_rope: bool) -> str:
    match source_of(name, study):
        case "path":
            path = study / Path(name).expanduser()
            files = weights.local_files(path)
            # A folder that was once imported without its rope settings must be imported again.
            served = _served_name(path.name, _digests(files) | (_rope_settings(files) if mend_rope else {}))
            return _once(api, served, lambda: _import(api, name, served, files, mend_rope))
        case "repository":
            served = _served_name(name.partition("/")[2], name.lower() if mend_rope else [name.lower(), "unmended"])
            return _once(api, served, lambda: _import(api, name, served, weights.download(name), mend_rope))
        case "ollama":
            _once(api, name, lambda: _pull(api, name))
            require_template(api, name, name)
            return name


def _once(api: Api, served: str, fetch: Callable[[], None]) -> str:
    if not api.has(served):
        # One lock for the whole store, since models share layers and a failed import deletes its own.
        with cache_lock("models"):
            if not api.has(served):
                fetch()
    return served


def _served_name(label: str, identity: object) -> str:
    readable = re.sub(r"[^a-z0-9]+", "-", label.lower())[:60].strip("-")
    return f"bakeoff/{readable or 'model'}:{hash_value(identity)[:12]}"


def _digests(files: list[Path]) -> dict[str, str]:
    """By the name under which Ollama gets each file. A file on its own is a GGUF, whatever it is called."""
    return {file.name if len(files) > 1 else "model.gguf": weights.digest(file) for file in files}


def _pull(api: Api, name: str) -> None:
    print(f"Pulling {name}", file=sys.stderr, flush=True)
    try:
        api.follow("pull", f"Pulling {name}", model=name)
    except Refused as error:
        raise BakeoffError(
            f'model.name: Ollama could not pull "{name}": {error}\n'
            "Check the name, its tag and the network connection. "
            "If it is meant as a path, there is no such folder or file in the study."
        ) from error


def _import(api: Api, name: str, served: str, files: list[Path], mend_rope: bool) -> None:
    print(f"Importing {name} into Ollama", file=sys.stderr, flush=True)
    template = own_template(files)
    # The model gets its name only once it is checked, so that no interruption leaves a bad one in use.
    unchecked = f"{served}-unchecked"
    try:
        uploaded = _upload(api, files, template, _rope_settings(files) if mend_rope else {})
        api.follow("create", f"Importing {name}", model=unchecked, files=uploaded)
        require_template(api, unchecked, name)
        compare_templates(api, unchecked, name, template)
        api.post("copy", source=unchecked, destination=served)
    except Refused as error:
        raise BakeoffError(
            f'model.name: Ollama could not import "{name}": {error}\n'
            "If its files are whole, name an Ollama or GGUF build of the model instead, "
            "or serve it with another program and set model.url."
        ) from error
    finally:
        api.delete(unchecked)


def _rope_settings(files: list[Path]) -> dict[str, Any]:
    """transformers 5 moved these keys into `rope_parameters`. Ollama misses them there, and silently uses defaults."""
    config = next((json.loads(file.read_bytes()) for file in files if file.name == "config.json"), None)
    rope = config.get("rope_parameters") if isinstance(config, dict) else None
    if config is None or not isinstance(rope, dict) or "rope_theta" not in rope:
        return {}
    moved = {key: rope.pop(key) for key in ("rope_theta", "partial_rotary_factor") if key in rope}
    if rope.get("rope_type", "default") != "default":
        moved["rope_scaling"] = rope
    return {key: value for key, value in moved.items() if config.get(key) is None}


def _upload(api: Api, files: list[Path], template: str | None, rope: dict[str, Any]) -> dict[str, str]:
    digests = _digests(files)
    added = {
        "config.json": rope,
        # Ollama looks for the template only here, while transformers saves it as chat_template.jinja.
        "tokenizer_config.json": {"chat_template": template} if template else {},
    }
    for file, (name, digest) in zip(files, digests.items(), strict=True):
        if keys := added.get(name):
            text = json.dumps({**json.loads(file.read_bytes()), **keys})
            digests[name] = f"sha256:{hash_text(text)}"
            api.upload(digests[name], [text.encode()])
        else:
            with file.open("rb") as content:
                api.upload(digest, iter(partial(content.read, CHUNK_BYTES), b""))
    return digests
