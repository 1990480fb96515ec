"""Making sure that a model is prompted in the chat format that it was trained on.

Ollama does not run a model's Jinja template. It picks the most similar of its own, and where none is near it
sends the bare text, without a warning. Either can make a good model look like a bad one.
"""

import json
import mmap
import re
from pathlib import Path

from bakeoff.core.errors import BakeoffError
from bakeoff.models.managed.api import Api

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


def require_template(api: Api, served: str, name: str) -> None:
    shown = api.post("show", model=served)
    built_in = re.search(r"^RENDERER ", shown.get("modelfile", ""), re.MULTILINE)
    if not built_in and shown.get("template", "").strip() in ("", "{{ .Prompt }}"):
        raise BakeoffError(
            f'model.name: Ollama has no chat template for "{name}", and would send it bare text. {ADVICE}'
        )


def compare_templates(api: Api, served: str, name: str, own: str | None) -> None:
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
