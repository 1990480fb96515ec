"""Ollama's own API: the client, its request, its reply, and the hardware that the model runs on."""

import ast
import json
import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import httpx

from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.gateway.client import Endpoint, Identity, ModelCard, api_key, settings_key, warn, with_extra
from bakeoff.gateway.embeddings import embed
from bakeoff.gateway.errors import (
    IN_STREAM,
    REPEATED_TOKEN,
    NoCounts,
    ServerFault,
    address,
    failure_of,
    fault_of,
    ignores_the_schema,
    is_transient,
    words_of,
)
from bakeoff.gateway.messages import (
    BAD_ARGUMENTS,
    Counts,
    Fields,
    Reply,
    Request,
    Schema,
    WireMessage,
    as_asked,
    asking_for,
    echo_of,
    for_the_wire,
    json_format,
    schema_of,
    sets_thinking,
)
from bakeoff.gateway.quirks import Quirk
from bakeoff.gateway.usage import served_model
from bakeoff.study.models import Model

_AGENT_SETTINGS = ("top_p", "top_k", "presence_penalty", "frequency_penalty", "seed")
# Ollama stops at 31 or more, of which a parser may hold back a few.
_SAME_TOKENS = 25


class OllamaClient:
    def __init__(self, model: Model, url: str, name: str, card: ModelCard | None) -> None:
        self._model, self._url, self._name = model, url, name
        self._server = Endpoint(model, url, api_key(model))
        self._quirks = card.quirks if card else ()
        # A server at `model.url` has cores of its own.
        self._threads = None if model.url else _slurm_threads()
        self._unplaced = [True]

    def _ask(self, path: str, body: dict[str, str] | None = None) -> dict[str, Any]:
        response = self._server.page(path, body)
        if response.is_error and is_transient(response.status_code):
            raise fault_of(response.status_code, words_of(response.text), response.headers, self._model)
        try:
            return dict(response.raise_for_status().json())
        except (httpx.HTTPError, ValueError, TypeError):
            raise self._not_ollama(path, f"HTTP {response.status_code}") from None

    def _not_ollama(self, path: str, sign: str) -> BakeoffError:
        return BakeoffError(
            f"config.yaml: model.url: {address(self._url)} does not answer {path} as Ollama does ({sign}); "
            "check the address and model.provider, which must be openai for an OpenAI-compatible server"
        )

    def _is_ours(self, entry: Fields) -> bool:
        return str(entry["name"]).lower() in (self._name.lower(), f"{self._name.lower()}:latest")

    def digest(self) -> str:
        if "models" not in (tags := self._ask("/api/tags")):
            raise self._not_ollama("/api/tags", "no list of models")
        entries = tags["models"] or []
        if entry := next(filter(self._is_ours, entries), None):
            return str(entry["digest"])
        raise BakeoffError(
            f'config.yaml: model.name: the server at {address(self._url)} has no model "{self._name}" '
            f"({suggest(self._name, [entry['name'] for entry in entries])}). "
            f"Run `ollama pull {self._name}` there, or correct the name."
        )

    def identify(self) -> Identity:
        digest, shown = self.digest(), self._ask("/api/show", {"model": self._name})
        capabilities, version = shown.get("capabilities", []), str(self._ask("/api/version").get("version"))
        if self._model.think and "thinking" not in capabilities:
            raise BakeoffError(f'config.yaml: model.think: "{self._name}" cannot think; set it to false')
        held_back = "thinking" in capabilities and self._model.extra_body.get("think", self._model.think) is False
        quirks = [str(Quirk.IGNORES_FORMAT)] if held_back and _awaits_thinking(shown, version) else []
        return Identity(digest, f"ollama {version}", "tools" in capabilities, {settings_key(self._model): quirks})

    def _on_cpu(self) -> float:
        """The share of the loaded model; 0 where the server does not say."""
        with suppress(ServerFault, BakeoffError, LookupError, TypeError, ZeroDivisionError):
            for entry in filter(self._is_ours, self._ask("/api/ps")["models"]):
                return float(1 - entry.get("size_vram", 0) / entry["size"])
        return 0.0

    def placement(self) -> str | None:
        return _describe_placement(self._on_cpu(), not self._model.url and _has_gpu())

    def _warn_of_a_fallback(self) -> None:
        """Each job does, since on a cluster each may have another GPU."""
        on_cpu, gpu_here = self._on_cpu(), not self._model.url and _has_gpu()
        if (gpu_here or on_cpu < 1) and (words := _describe_placement(on_cpu, gpu_here)):
            warn(f"{self._model.name}: {words}")

    def chat(self, request: Request) -> Reply:
        if self._model.embeds:
            return embed(self._server, self._model, self._name, request)
        if request.schema and Quirk.IGNORES_FORMAT in self._quirks:
            raise ignores_the_schema(self._model)
        body = body_of(self._model, request, self._name, self._threads)
        reply = self._read(self._server.generate("/api/chat", body), request, "format" in body)
        # `pop` lets one thread through.
        with suppress(IndexError):
            if not reply.failure and self._unplaced.pop():
                self._warn_of_a_fallback()
        return as_asked(reply, request, _unhonoured_in(body, request, self._model, self._quirks))

    def _read(self, response: httpx.Response, request: Request, formatted: bool) -> Reply:
        if not response.is_success:
            return failure_of(response.status_code, words_of(response.text), response.headers, request, self._model)
        try:
            lines = [json.loads(line) for line in response.content.split(b"\n") if line.strip()]
            error = next((line["error"] for line in lines if line.get("error")), None)
            if not (error or (error := _silent_abort(lines))):
                reply = _reply_of(lines, request, self._model)
                return _with_thinking_counted(reply, lines) if formatted else reply
        except json.JSONDecodeError:
            raise ServerFault("the reply was cut short") from None
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as wrong:
            raise ServerFault(f"the reply is not in Ollama's format ({type(wrong).__name__})") from None
        failure = failure_of(IN_STREAM, words_of(error), {}, request, self._model)
        # Each line before the error holds a token or more.
        return replace(failure, tokens_out=max(failure.tokens_out, len(lines) - 1)) if failure.tokens_in else failure


def connect(model: Model, study: Path, card: ModelCard | None) -> OllamaClient:
    """Starts the pipeline's own Ollama if the study names no server and none is running."""
    if model.url:
        return OllamaClient(model, model.url, model.name, card)

    from bakeoff.gateway.managed.models import needs_conversion, provide_model
    from bakeoff.gateway.managed.server import ensure_server

    url = ensure_server(study, model.slots, needs_conversion(model.name, study))
    return OllamaClient(model, url, provide_model(url, model.name, study), card)


def _awaits_thinking(shown: Fields, version: str) -> bool:
    """Whether a format is applied only after the model's thinking, and so never while thinking is off.

    That holds for the models with a built-in parser (Ollama's issue 14645), and was mended for gemma4 first.
    """
    parser = re.search(r"^PARSER (\S+)", shown.get("modelfile", "PARSER unknown"), re.MULTILINE)
    if not parser or parser[1] == "harmony":
        return False
    return tuple(map(int, re.findall(r"\d+", version)[:3])) < ((0, 22, 0) if parser[1] == "gemma4" else (0, 31, 2))


def body_of(model: Model, request: Request, name: str = "", threads: int | None = None) -> Fields:
    """`name` is the model's on the server."""
    history, held_to = for_the_wire(request.messages, model), request.schema or _own_format(request)
    # Ollama never shows a format to the model.
    if (wanted := json_format(request)) and not request.schema and not _is_passed_through(request):
        history = asking_for(wanted, history)
    agent = request.agent
    temperature, tools = agent.temperature if agent else model.temperature, request.callable_tools()
    body: Fields = {
        "model": name,
        "messages": [_message(entry) for entry in history],
        "stream": True,
        **({"think": model.think} if sets_thinking(model, request) else {}),
        # Left alone, Ollama drops the start of a prompt that is too long, and answers 200.
        "truncate": False,
        "shift": False,
        "options": {
            "num_ctx": model.context,
            **({"num_predict": request.max_output} if request.max_output else {}),
            **({} if temperature is None else {"temperature": temperature}),
            "seed": request.seed,
            **({"stop": list(request.stop)} if request.stop else {}),
            **({"num_thread": threads} if threads else {}),
        },
        **({"tools": [_tool(tool) for tool in tools]} if tools else {}),
        **({"format": held_to} if held_to else {}),
    }
    if agent:
        own = agent.sent_to("ollama", _AGENT_SETTINGS)
        body = with_extra(body, own if _is_passed_through(request) else {"options": own})
        if "think" in model.model_fields_set:
            body["think"] = model.think
        if "context" in model.model_fields_set:
            body["options"]["num_ctx"] = model.context
    return with_extra(body, model.extra_body)


def _is_passed_through(request: Request) -> bool:
    return request.agent is not None and request.agent.format == "ollama"


def _unhonoured_in(body: Fields, request: Request, model: Model, quirks: Collection[str]) -> list[str]:
    options = body.get("options") or {}
    held = not request.schema and Quirk.IGNORES_FORMAT not in quirks and body.get("format", "") == _own_format(request)
    lost = {
        "tools": request.callable_tools() and "tools" not in body,
        "tool_choice": request.tools and request.must_call,
        "response_format": json_format(request) and not held,
        "stop": request.lacks_a_stop(options.get("stop")),
        "max_output": request.max_output and options.get("num_predict") != request.max_output,
    }
    if request.agent:
        lost["strict"] = any(tool["function"].get("strict") for tool in request.callable_tools())
        lost |= dict.fromkeys(request.agent.lost_on(model, _AGENT_SETTINGS), True)
    return [name for name, is_lost in lost.items() if is_lost]


def _own_format(request: Request) -> Schema | str | None:
    """None beside tools, since a model that is held to a format can call none."""
    wanted = json_format(request)
    may_be_held = _is_passed_through(request) or not request.callable_tools()
    return (schema_of(wanted) or "json") if wanted and may_be_held else None


def _message(entry: WireMessage) -> Fields:
    message: Fields = {"role": entry.role, "content": entry.content, **entry.echo}
    if not isinstance(entry.content, str):
        message["content"] = "\n".join(part["text"] for part in entry.content if part.get("type") == "text")
        message["images"] = [_image(part) for part in entry.content if part.get("type") != "text"]
    if entry.calls:
        message["tool_calls"] = [
            {"id": call.id, "function": {"name": call.name, "arguments": call.args}} for call in entry.calls
        ]
    if entry.answers:
        message |= {"tool_name": entry.name, "tool_call_id": entry.answers}
    return message


def _image(part: Fields) -> str:
    given = part.get("image_url") or ""
    url: str = given if isinstance(given, str) else given.get("url", "")
    if not url or url.startswith(("http://", "https://")):
        raise BakeoffError(
            f'Ollama takes only text and images in base64, and a message has a "{part.get("type")}" part'
        )
    return url.rpartition(",")[2]


def _tool(tool: Schema) -> Schema:
    parameters = tool["function"].get("parameters") or {}
    readable = {"type": "object"} | _readable(parameters, parameters, ())
    return tool | {"function": tool["function"] | {"parameters": readable}}


def _readable(schema: Any, root: Schema, within: tuple[str, ...]) -> Schema:
    """The whole schema, also in the keywords that Ollama passes on: the model would see `{}` for the others.

    It keeps `type`, `description`, `enum`, `anyOf`, `properties`, `required` and `items`, and refuses `true`.
    """
    if not isinstance(schema, dict):
        return {}
    if isinstance(ref := schema.get("$ref"), str) and ref not in within:
        target: Any = root
        for step in ref.split("/")[1:]:
            target = target.get(step) if isinstance(target, dict) else None
        return _readable(target, root, (*within, ref)) | _readable(_without(schema, "$ref"), root, within)
    if len(parts := schema.get("allOf") or []) == 1:
        return _readable(parts[0], root, within) | _readable(_without(schema, "allOf"), root, within)
    found = dict(schema)
    if "const" in schema:
        found.setdefault("enum", [schema["const"]])
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        found["anyOf"] = [_readable(choice, root, within) for choice in choices]
    if isinstance(schema.get("items"), dict):
        found["items"] = _readable(schema["items"], root, within)
    if isinstance(schema.get("properties"), dict):
        found["properties"] = {name: _readable(inner, root, within) for name, inner in schema["properties"].items()}
    return found


def _without(schema: Schema, key: str) -> Schema:
    return {name: value for name, value in schema.items() if name != key}


def _pieces(lines: Sequence[Fields], *fields: str) -> list[str]:
    messages = (line.get("message") or {} for line in lines)
    return [message[name] for message in messages for name in fields if message.get(name)]


def _silent_abort(lines: Sequence[Fields]) -> str | None:
    """Where the model repeats one token, an older Ollama just ends the stream. This is what a newer one says."""
    last = [piece.strip() for piece in _pieces(lines[-_SAME_TOKENS:], "thinking", "content")]
    aborted = len(last) == _SAME_TOKENS and len(set(last)) == 1 and not lines[-1].get("done")
    return f"prediction aborted, {REPEATED_TOKEN}" if aborted else None


def _with_thinking_counted(reply: Reply, lines: Sequence[Fields]) -> Reply:
    """Under a format, Ollama may think in a first pass and count only the second, whose prompt holds the thinking.

    That shows in a count below what was streamed (Ollama's issue 14957).
    """

    def fewest_tokens(*fields: str) -> int:
        pieces = _pieces(lines, *fields)
        return max(len(pieces), len("".join(pieces)) // 8)

    thought = fewest_tokens("thinking")
    if not thought or reply.tokens_out >= fewest_tokens("thinking", "content"):
        return reply
    read = reply.tokens_in - thought if reply.tokens_in > thought else reply.tokens_in
    cached = reply.tokens_cached and min(reply.tokens_cached, read)
    written = reply.tokens_out + thought
    return replace(reply, tokens_in=read, tokens_cached=cached, tokens_out=written, tokens_estimated=True)


def _reply_of(lines: Sequence[Fields], request: Request, model: Model) -> Reply:
    """Lines in another layout raise what a wrong key or type does."""
    last = lines[-1] if lines else {}
    if not last.get("done") or last.get("done_reason") == "load":
        raise ServerFault("the reply was cut short")
    pieces = [line.get("message") or {} for line in lines]
    text, thinking = ("".join(piece.get(name) or "" for piece in pieces) for name in ("content", "thinking"))
    calls = [call.get("function") for piece in pieces for call in piece.get("tool_calls") or ()]
    read, cached = int(last.get("prompt_eval_count") or 0), last.get("prompt_eval_cached_count")
    counts: Counts = {
        "tokens_in": read,
        "tokens_out": int(last.get("eval_count") or 0),
        "tokens_cached": cached and min(int(cached), read),
        "served_model": served_model(last),
    }
    if not all(
        isinstance(call, dict) and "name" in call and isinstance(call.get("arguments") or {}, dict) for call in calls
    ):
        return Reply.unparseable(f"{BAD_ARGUMENTS} are no object", request).counted(counts)
    # Ollama leaves out a count of zero, which only an empty reply can truly have.
    if not read or ((text or calls) and not counts["tokens_out"]):
        raise NoCounts(counts)
    return Reply(
        text=text,
        tool_calls=[{"name": call["name"], "args": _args(call, request.tools)} for call in calls],
        cut_short=last.get("done_reason") == "length",
        echo=echo_of(model, {"thinking": thinking} if thinking else {}),
        **counts,
    )


def _args(call: Fields, tools: Sequence[Schema]) -> Fields:
    """Some of Ollama's parsers leave a list or an object as text, and some put the tool's name among its arguments."""
    tool: Schema = next((tool["function"] for tool in tools if tool["function"]["name"] == call["name"]), {})
    declared = (tool.get("parameters") or {}).get("properties") or {}
    return {
        name: _unquoted(value) if isinstance(value, str) and not _takes_text(declared.get(name)) else value
        for name, value in (call.get("arguments") or {}).items()
        if (name, value) != ("functionName", call["name"])
    }


def _takes_text(schema: Any) -> bool:
    return isinstance(schema, dict) and (
        "string" in (schema.get("type") or "") or any(map(_takes_text, schema.get("anyOf") or ()))
    )


def _unquoted(text: str) -> Any:
    if text.lstrip().startswith(("[", "{")):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return json.loads(json.dumps(parse(text)))
    return text


def _slurm_threads() -> int | None:
    """Ollama counts the machine's cores, not the job's, and more threads than cores slow it many times over."""
    if "SLURM_JOB_ID" not in os.environ:
        return None
    import psutil

    granted = (os.environ.get(name, "") for name in ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"))
    # The affinity alone would not do: a cluster need not confine a job to the cores that it was granted.
    limits = [*map(int, filter(str.isdecimal, granted)), psutil.cpu_count(logical=False)]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    return min(filter(None, limits), default=None)


def _has_gpu() -> bool:
    """Under Slurm, whether the job was given one."""
    if "SLURM_JOB_ID" in os.environ:
        return any(os.environ.get(name) for name in ("SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE"))
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return not hidden and any(Path(device).exists() for device in ("/dev/nvidiactl", "/dev/kfd"))


def _describe_placement(on_cpu: float, gpu_here: bool) -> str | None:
    """`on_cpu` is the share of the model's memory."""
    if on_cpu <= 0:
        return None
    if on_cpu < 1:
        return (
            f"{max(on_cpu, 0.01):.0%} of the model fell back to the CPU, which makes it slow; "
            "lower model.context or model.slots until it fits the GPU"
        )
    if gpu_here:
        return "the model fell back to the CPU although there is a GPU; Ollama's log in results/logs/ says why"
    return "the model runs on the CPU"
