"""Getting the model that a study names into the managed server, with the chat format that it was trained on.

Ollama does not run a model's Jinja template. It picks the most similar of its own, and where none is near it
sends the bare text, without a warning. Either can make a good model look like a bad one.
"""

import json
import mmap
import re
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import httpx

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_text, hash_value
from bakeoff.gateway.managed import weights
from bakeoff.gateway.managed.install import cache_lock

PROGRESS_SECONDS = 5
# Converting a large model is silent for many minutes.
TIMEOUT = httpx.Timeout(3600, connect=10)
CHUNK_BYTES = 1 << 20
CONVERSATION = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "First question"},
    {"role": "assistant", "content": "First answer"},
    {"role": "user", "content": "Second question"},
]
ADVICE = (
    "Name an instruction-tuned model, or its Ollama build; or create it in an Ollama of your own with a "
    "TEMPLATE in its Modelfile, and set model.url."
)
# The tokenizer may add the start token, so a template is right with it and without it.
IGNORED = re.compile(r"\s|<s>|<bos>|<\|begin_of_text\|>|<\|startoftext\|>")
END_TOKEN = "\0"
# A GGUF string entry: the key, the type 8, then a 64-bit length and the text.
GGUF_KEY = b"tokenizer.chat_template\x08\0\0\0"
GGUF_HEADER_BYTES = 64 << 20


class Declined(Exception):
    """The server's own words on why it did not do something."""


@dataclass(frozen=True)
class Api:
    """The requests that manage a server's models."""

    client: httpx.Client

    def has(self, model: str) -> bool:
        response = self.client.post("/api/show", json={"model": model})
        return response.status_code != 404 and _checked(response).is_success

    def post(self, action: str, **body: object) -> dict[str, Any]:
        response = _checked(self.client.post(f"/api/{action}", json=body))
        return response.json() if response.content else {}

    def delete(self, model: str) -> None:
        self.client.request("DELETE", "/api/delete", json={"model": model})

    def upload(self, digest: str, content: Iterable[bytes]) -> None:
        if not self.client.head(f"/api/blobs/{digest}").is_success:
            _checked(self.client.post(f"/api/blobs/{digest}", content=content))

    def follow(self, action: str, label: str, **body: object) -> None:
        """See a long action through to its success, with progress in lines that also suit a log file."""
        shown = time.monotonic() - PROGRESS_SECONDS
        with self.client.stream("POST", f"/api/{action}", json=body) as response:
            for line in filter(None, _checked(response).iter_lines()):
                event = json.loads(line)
                if "error" in event:
                    raise Declined(str(event["error"]).strip())
                if event.get("status") == "success":
                    return
                if (total := event.get("total")) and time.monotonic() - shown >= PROGRESS_SECONDS:
                    share = event.get("completed", 0) / total
                    print(f"{label}: {share:.0%} of {total / 1e6:,.0f} MB", file=sys.stderr, flush=True)
                    shown = time.monotonic()
        raise Declined("the server stopped before it had finished")


def _checked(response: httpx.Response) -> httpx.Response:
    if response.is_success:
        return response
    response.read()
    try:
        reason = response.json()["error"]
    except (ValueError, KeyError):
        reason = f"HTTP {response.status_code} {response.text[:200]}"
    raise Declined(str(reason).strip())


def source_of(name: str, study: Path) -> Literal["path", "repository", "ollama"]:
    """What a model's name means. The first that applies:

    1. a path, if it exists, starts with `.`, `/` or `~`, or ends in `.gguf` and has no tag;
    2. a Hugging Face repository, if it is `owner/repository` with no `:tag`;
    3. an Ollama name.
    """
    if name.startswith((".", "/", "~")) or re.fullmatch(r"[^:]*\.gguf", name) or (study / name).exists():
        return "path"
    return "repository" if re.fullmatch(r"[^/:]+/[^/:]+", name) else "ollama"


def needs_conversion(name: str, study: Path) -> bool:
    """Whether its weights may be safetensors, which take the pinned Ollama: from 0.34.1 on it imports none."""
    return source_of(name, study) != "ollama" and not (study / Path(name).expanduser()).is_file()


def provide_model(url: str, name: str, study: Path) -> str:
    """Make the server at `url` have the model, and return the name that it has there."""
    try:
        # The server is on loopback: it needs no proxy, and none of the time that loading certificates takes.
        with httpx.Client(base_url=url, timeout=TIMEOUT, trust_env=False, verify=False) as client:
            return _provide(Api(client), name, study)
    except httpx.HTTPError as error:
        raise BakeoffError(
            f'lost the Ollama at {url} while getting "{name}": {error}. '
            f"See its log in {study / 'results/logs'}, and run again."
        ) from error
    except Declined as error:
        raise BakeoffError(
            f'model.name: Ollama cannot use "{name}": {error}. Name a folder, a GGUF file, '
            'a Hugging Face repository ("owner/repository") or an Ollama model ("model:tag").'
        ) from error
    except (OSError, ValueError) as error:
        raise BakeoffError(f'model.name: cannot read "{name}": {error}. Check its files.') from error


def _provide(api: Api, name: str, study: Path) -> str:
    match source_of(name, study):
        case "path":
            path = study / Path(name).expanduser()
            files = weights.local_files(path)
            # The name covers all that the import uploads, so other content is imported anew.
            served = _served_name(path.name, _digests(files) | _rope_settings(files))
            return _once(api, served, lambda: _import(api, name, served, files))
        case "repository":
            served = _served_name(name.partition("/")[2], name.lower())
            return _once(api, served, lambda: _import(api, name, served, weights.download(name)))
        case "ollama":
            _once(api, name, lambda: _pull(api, name))
            _require_template(api, name, name)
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
    except Declined as error:
        raise BakeoffError(
            f'model.name: Ollama could not pull "{name}": {error}\n'
            "Check the name, its tag and the network connection. "
            "If it is meant as a path, there is no such folder or file in the study."
        ) from error


def _import(api: Api, name: str, served: str, files: list[Path]) -> None:
    print(f"Importing {name} into Ollama", file=sys.stderr, flush=True)
    template = own_template(files)
    # The model gets its name only once it is checked, so that no interruption leaves a bad one in use.
    unchecked = f"{served}-unchecked"
    try:
        uploaded = _upload(api, files, template, _rope_settings(files))
        api.follow("create", f"Importing {name}", model=unchecked, files=uploaded)
        _require_template(api, unchecked, name)
        _compare_templates(api, unchecked, name, template)
        api.post("copy", source=unchecked, destination=served)
    except Declined as error:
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


def own_template(files: list[Path]) -> str | None:
    """The Jinja chat template that comes with a model's files."""
    if len(files) == 1:
        return _gguf_template(files[0])
    named = {file.name: file for file in files}
    if file := named.get("chat_template.jinja"):
        return file.read_text(encoding="utf-8")
    file = named.get("tokenizer_config.json")
    found = json.loads(file.read_bytes()).get("chat_template") if file else None
    if isinstance(found, list):
        found = next((entry["template"] for entry in found if entry["name"] == "default"), None)
    return found or None


def _require_template(api: Api, served: str, name: str) -> None:
    shown = api.post("show", model=served)
    built_in = re.search(r"^RENDERER ", shown.get("modelfile", ""), re.MULTILINE)
    if not built_in and shown.get("template", "").strip() in ("", "{{ .Prompt }}"):
        raise BakeoffError(
            f'model.name: Ollama has no chat template for "{name}", and would send it bare text. {ADVICE}'
        )


def _compare_templates(api: Api, served: str, name: str, own: str | None) -> None:
    """Have Ollama and the model's own template write out one conversation, and require that they agree."""
    messages, expected = CONVERSATION, _render(own, CONVERSATION)
    if expected is None:  # some templates reject a system message
        messages, expected = CONVERSATION[1:], _render(own, CONVERSATION[1:])
    # This loads the model, and so also finds an architecture that Ollama can store but not run.
    reply = api.post(
        "chat",
        model=served,
        messages=messages,
        stream=False,
        keep_alive=0,
        options={"num_ctx": 512, "num_predict": 1},
        _debug_render_only=True,
    )
    actual = reply.get("_debug_info", {}).get("rendered_template")
    if expected and actual and not _agree(expected, actual):
        raise BakeoffError(
            f'model.name: Ollama picked a chat template for "{name}" that is not the model\'s own.\n'
            f"  the model's: {expected.replace(END_TOKEN, '<end>')!r}\n  Ollama's:    {actual!r}\n{ADVICE}"
        )


def _agree(expected: str, actual: str) -> bool:
    pattern = r"(<[^<>]+>)?".join(map(re.escape, IGNORED.sub("", expected).split(END_TOKEN)))
    return re.fullmatch(pattern, IGNORED.sub("", actual)) is not None


def _render(template: str | None, messages: list[dict[str, str]]) -> str | None:
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    if template is None:
        return None
    environment = ImmutableSandboxedEnvironment(extensions=["jinja2.ext.loopcontrols"])
    try:
        return environment.from_string(template).render(
            messages=messages, add_generation_prompt=True, bos_token="", eos_token=END_TOKEN
        )
    except Exception:  # a template is a program, and may fail in any way
        return None


def _gguf_template(path: Path) -> str | None:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if (found := content.find(GGUF_KEY, 0, GGUF_HEADER_BYTES)) < 0:
            return None
        content.seek(found + len(GGUF_KEY))
        return content.read(int.from_bytes(content.read(8), "little")).decode(errors="replace")
