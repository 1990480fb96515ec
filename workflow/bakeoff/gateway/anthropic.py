"""Anthropic's Messages API: the client, the request with its cache breakpoints, and its reply."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import httpx

from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.core.files import hash_value
from bakeoff.gateway.client import Endpoint, Identity, ModelCard, api_key, settings_key, with_extra
from bakeoff.gateway.errors import (
    IN_STREAM,
    Billed,
    NoCounts,
    ServerFault,
    address,
    fault_of,
    ignores_the_schema,
    suspected_failure,
    words_of,
)
from bakeoff.gateway.messages import (
    WITHHELD,
    Fields,
    Reply,
    Request,
    Schema,
    WireMessage,
    arguments_text,
    as_asked,
    asking_for,
    echo_of,
    for_the_wire,
    is_free_text,
    json_format,
    probe,
    schema_of,
    sets_thinking,
)
from bakeoff.gateway.quirks import Quirk, suggested_by
from bakeoff.gateway.usage import counts_of
from bakeoff.study.models import Model

AS_WRITTEN = "as_written"
"""Among an agent's hints: the fields of its body that a `Request` holds only in translation."""
REPLY_FIELDS = ("content", "stop_reason", "stop_sequence")
"""What an echo keeps of a reply."""
THINKING = ("thinking", "redacted_thinking")

_VERSION = "2023-06-01"
_LEAST_THINKING = 1024
_AGENT_SETTINGS = ("parallel_tool_calls",)
_THINKING_TYPES = {
    "adaptive": Quirk.NO_ADAPTIVE_THINKING,
    "disabled": Quirk.NO_DISABLED_THINKING,
    "between_tools": Quirk.NO_THINKING_BETWEEN_TOOLS,
}
# These follow from one history or one schema, and say nothing of the next.
_OF_ONE_REQUEST = {Quirk.NO_EARLIER_THINKING, Quirk.ONLY_OWN_CALLS, Quirk.NO_JSON_SCHEMA}
_WHOLE = (None, "end_turn", "tool_use", "stop_sequence", "max_tokens")
_SCHEMA_KEYS = ("type", "title", "description", "enum", "const", "required", "additionalProperties", "$ref")


class AnthropicClient:
    def __init__(self, model: Model, card: ModelCard | None) -> None:
        if model.embeds:
            raise BakeoffError("config.yaml: model.provider: Anthropic has no embeddings; use openai or ollama")
        self._model, self._card = model, card
        given = httpx.URL(model.url or "")
        # Anthropic's own clients take the address without its version.
        self._url = str(given.copy_with(path=given.path.rstrip("/").removesuffix("/v1") + "/v1"))
        headers = {"anthropic-version": _VERSION, "x-api-key": api_key(model) or "none"}
        self._server = Endpoint(model, self._url, None, headers)
        self._quirks = frozenset(card.quirks if card else ())
        self._prefixes: set[str] = set()

    def _page(self, path: str) -> Fields:
        """Empty where the server has no such page, as a proxy or llama.cpp may not."""
        response = self._server.page(path)
        if response.is_error and response.status_code not in (400, 403, 404, 405, 501):
            raise fault_of(response.status_code, words_of(response.text), response.headers, self._model)
        with suppress(ValueError, TypeError):
            return dict(response.json()) if response.is_success else {}
        return {}

    @cached_property
    def _listed(self) -> Fields:
        return self._page(f"/models/{self._model.name}")

    def digest(self) -> str:
        """This API gives no hash of the weights. What an alias stands for is told by each reply."""
        return hash_value(["anthropic", self._model.name])

    def placement(self) -> None:
        """This API does not say."""

    def identify(self) -> Identity:
        model = self._model
        types = ((self._listed.get("capabilities") or {}).get("thinking") or {}).get("types") or {}
        self._quirks |= {
            quirk for kind, quirk in _THINKING_TYPES.items() if (types.get(kind) or {}).get("supported") is False
        }
        self.chat(probe(model.max_output, tools=True))
        if model.think and Quirk.NO_ADAPTIVE_THINKING in self._quirks and model.max_output <= _LEAST_THINKING:
            raise BakeoffError(
                f'config.yaml: model.max_output: "{model.name}" cannot think within {model.max_output} tokens; '
                f"raise it above {_LEAST_THINKING}, or turn model.think off"
            )
        if model.protocol == "json_schema" and is_free_text(
            self.chat(probe(model.max_output, tools=False, schema=True))
        ):
            self._quirks |= {Quirk.IGNORES_FORMAT}
        return Identity(self.digest(), "anthropic", True, {settings_key(model): sorted(self._quirks)})

    def chat(self, request: Request) -> Reply:
        """Each refusal that names its cause adds a quirk, and there are only so many. They are kept if they help."""
        model, quirks = self._model, self._quirks
        if request.schema and Quirk.IGNORES_FORMAT in quirks:
            raise ignores_the_schema(model)
        if most := self._listed.get("max_tokens"):
            request = replace(request, max_output=min(request.max_output or most, most))
        while True:
            body = body_of(model, request, quirks)
            response = self._send(dict(body), request)
            outcome = self._read(response, request)
            if isinstance(outcome, Reply):
                self._quirks |= quirks - _OF_ONE_REQUEST
                return as_asked(outcome, request, _unhonoured_in(body, request, model, quirks))
            status, words = outcome
            likely = suggested_by(words, probing=self._card is None) if status in (400, 422) else ()
            quirk = next((one for one in likely if body_of(model, request, quirks | {one}) != body), None)
            if quirk is None:
                raise self._explained(fault_of(status, words, response.headers, model), status)
            self._keep_the_card_true(quirk, request)
            quirks |= {quirk}

    def _send(self, body: Fields, request: Request) -> httpx.Response:
        # Whoever has placed a breakpoint, or removed them in `extra_body`, has decided what is cached.
        if not (request.agent or "cache_control" in self._model.extra_body or any(breakpoints(body))):
            body = _with_breakpoints(body, request, self._prefixes)
        betas = body.pop("betas", None)
        headers = {"anthropic-beta": betas if isinstance(betas, str) else ",".join(betas)} if betas else None
        return self._server.generate("/messages", body, headers)

    def _read(self, response: httpx.Response, request: Request) -> Reply | tuple[int, str]:
        """The reply, or the status and words of an error."""
        status = response.status_code
        if response.is_success:
            try:
                if not (body := response.json()).get("error"):
                    return reply_of(body, request, self._model)
            except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as wrong:
                said = f"the reply is cut short, or not in Anthropic's format ({type(wrong).__name__})"
                raise ServerFault(said) from None
            status = IN_STREAM
        words = words_of(response.text)
        return suspected_failure(status, words, request) or (status, words)

    def _explained(self, fault: Exception, status: int) -> Exception:
        if status != 404 or self._listed:
            return fault
        names = [str(entry.get("id")) for entry in self._page("/models").get("data") or ()]
        if not names or self._model.name in names:
            return fault
        said = f'has no model "{self._model.name}"; {suggest(self._model.name, names):.300}'
        return BakeoffError(f"config.yaml: model.name: {address(self._url)} {said}")

    def _keep_the_card_true(self, quirk: Quirk, request: Request) -> None:
        if self._card and not request.agent and quirk in (Quirk.NO_TEMPERATURE, *_THINKING_TYPES.values()):
            field = "temperature" if quirk == Quirk.NO_TEMPERATURE else "thinking"
            raise BakeoffError(
                f'{address(self._url)} refuses the {field} for "{self._model.name}", which it took when the study '
                f"began, and one study must not mix the two. To run every episode without it, set model.extra_body "
                f"to {{{field}: null}}."
            )


def body_of(model: Model, request: Request, quirks: Collection[str]) -> Fields:
    """Without our cache breakpoints, which change no reply. `betas` is sent as a header."""
    agent, cap = request.agent, request.allowance
    own = agent.sent_to("anthropic", ()) if agent else {}
    own.pop(AS_WRITTEN, None)
    thinking = _thinking(model, quirks, cap) if sets_thinking(model, request) else own.get("thinking")
    thinking = with_extra({"thinking": thinking or {}}, model.extra_body).get("thinking") or {}
    # Near the end of an episode's budget, the cap is lower than was planned for.
    if thinking.get("budget_tokens", 0) >= cap:
        thinking = thinking | {"budget_tokens": cap - 1} if cap > _LEAST_THINKING else {"type": "disabled"}
    samples = Quirk.NO_TEMPERATURE in quirks or thinking.get("type") in ("enabled", "adaptive")
    body = {
        "model": model.name,
        "max_tokens": cap,
        "temperature": None if samples else agent.temperature if agent else model.temperature,
    }
    body = with_extra(own, body | (_as_written(model, request) or _translated(model, request, quirks)))
    return with_extra(body, model.extra_body | {"thinking": None}) | ({"thinking": thinking} if thinking else {})


def _as_written(model: Model, request: Request) -> Fields | None:
    """Of an agent that speaks this API, unless the JSON protocol has rewritten its request."""
    return request.agent.hints.get(AS_WRITTEN) if request.agent and model.protocol != "json_schema" else None


def _thinking(model: Model, quirks: Collection[str], cap: int) -> Fields | None:
    if not model.think:
        # Some models think unless told not to, and some cannot be told.
        return next(({"type": t} for t in ("disabled", "between_tools") if _THINKING_TYPES[t] not in quirks), None)
    if Quirk.NO_ADAPTIVE_THINKING not in quirks:
        return {"type": "adaptive"}
    return {"type": "enabled", "budget_tokens": max(cap // 2, _LEAST_THINKING)}


def _translated(model: Model, request: Request, quirks: Collection[str]) -> Fields:
    history, wanted = for_the_wire(request.messages, model), json_format(request)
    schema = request.schema or (schema_of(wanted) if wanted and Quirk.NO_JSON_SCHEMA not in quirks else None)
    if wanted and not schema:
        history = asking_for(wanted, history)
    opening = next((at for at, entry in enumerate(history) if entry.role not in ("system", "developer")), len(history))
    system = [block for entry in history[:opening] for block in _blocks(entry.content)]
    tools, choice = request.tools, _tool_choice(request, quirks)
    if tools and request.must_call and Quirk.NO_TOOL_CHOICE in quirks:
        tools = request.callable_tools()
        system += _blocks("Reply by calling a tool.")
    return {
        "system": system or None,
        "messages": _turns(history[opening:], bool(tools), quirks),
        "tools": [_tool(tool) for tool in tools] or None,
        "tool_choice": choice,
        "stop_sequences": [stop for stop in request.stop if stop.strip()] or None,
        **({"output_config": {"format": {"type": "json_schema", "schema": _closed(schema)}}} if schema else {}),
    }


def _tool(tool: Schema) -> Fields:
    function = tool["function"]
    return {
        "name": function["name"],
        "input_schema": {"type": "object", **function.get("parameters", {})},
        **{name: (tool | function)[name] for name in ("description", "cache_control") if (tool | function).get(name)},
    }


def _tool_choice(request: Request, quirks: Collection[str]) -> Fields | None:
    agent, choice = request.agent, dict[str, Any]()
    if not request.tools:
        return None
    if agent and agent.no_call:
        return {"type": "none"}
    if request.must_call and Quirk.NO_TOOL_CHOICE not in quirks:
        choice = {"type": "tool", "name": request.tool_choice} if request.tool_choice else {"type": "any"}
    if agent and agent.translated.get("parallel_tool_calls") is False:
        choice = {"type": "auto", **choice, "disable_parallel_tool_use": True}
    return choice or None


def _closed(schema: Schema) -> Schema:
    """As structured output takes it: objects have no further keys, and bounds are told in words.

    An object that is meant to be open stays so. The service refuses it, and the format is then asked for in words.
    """
    kept: Schema = {}
    told = {}
    for name, value in schema.items():
        if name in ("properties", "$defs", "definitions"):
            kept[name] = {key: _closed(inner) if isinstance(inner, dict) else inner for key, inner in value.items()}
        elif name in ("anyOf", "oneOf", "allOf"):
            kept[name.replace("one", "any")] = [_closed(inner) for inner in value]
        elif name == "items" and isinstance(value, dict):
            kept[name] = _closed(value)
        elif name in _SCHEMA_KEYS or (name == "minItems" and value <= 1):
            kept[name] = value
        else:
            told[name] = value
    if told:
        kept["description"] = f"{schema.get('description', '')} {json.dumps(told, ensure_ascii=False)}".strip()
    return {"additionalProperties": False, **kept} if "properties" in schema else kept


def _turns(history: Sequence[WireMessage], has_tools: bool, quirks: Collection[str]) -> list[Fields]:
    """They alternate, and the first and the last are the user's: the model would take its own as one to complete."""
    turns: list[Fields] = [{"role": "user", "content": []}]
    for role, blocks in _spoken(history, has_tools, quirks):
        if blocks and role != turns[-1]["role"]:
            turns.append({"role": role, "content": []})
        turns[-1]["content"] += blocks
    if turns[-1]["role"] == "assistant":
        turns.append({"role": "user", "content": _blocks("Continue.")})
    for turn in turns:
        turn["content"] = sorted(turn["content"], key=lambda b: b.get("type") != "tool_result") or _blocks("(empty)")
    return turns


def _spoken(
    history: Sequence[WireMessage], has_tools: bool, quirks: Collection[str]
) -> Iterator[tuple[str, list[Fields]]]:
    """A call that cannot be sent as one is retold in words, with its result."""
    sent = set[str | None]()
    for entry in history:
        blocks, echo = _blocks(entry.content), [] if Quirk.NO_EARLIER_THINKING in quirks else entry.echo.get("content")
        if entry.answers in sent:
            # A breakpoint belongs on the result, and not inside it.
            marks = {name: value for block in blocks for name, value in block.items() if name == "cache_control"}
            content = [with_extra(block, {"cache_control": None}) for block in blocks]
            result = {"type": "tool_result", "tool_use_id": entry.answers, **marks}
            yield "user", [result | {"content": content} if content else result]
        elif entry.role != "assistant":
            yield "user", [*_blocks(f"Result of {entry.name}:" if entry.answers else ""), *blocks]
        elif entry.calls and (not has_tools or (Quirk.ONLY_OWN_CALLS in quirks and not echo)):
            told = [f"I called {call.name} with {arguments_text(call.args)}." for call in entry.calls]
            yield "assistant", [*blocks, *_blocks("\n".join(told))]
        else:
            sent |= {call.id for call in entry.calls}
            calls = [{"type": "tool_use", "id": c.id, "name": c.name, "input": c.args} for c in entry.calls]
            yield "assistant", _with_thinking([*blocks, *calls], echo or [])


def _with_thinking(blocks: list[Fields], original: Sequence[Fields]) -> list[Fields]:
    """The reply as it came, in its order, unless the design has changed it."""
    if blocks and gist(blocks) == gist(original) and not any(breakpoints(blocks)):
        return [block for block in original if block["type"] != "text" or block["text"].strip()]
    return [*(block for block in original if blocks and block["type"] in THINKING), *blocks]


def gist(blocks: Sequence[Fields]) -> tuple[str, list[Fields]]:
    """Their text, and their tool calls."""
    calls = [{"id": b["id"], "name": b["name"], "args": b["input"]} for b in blocks if b.get("type") == "tool_use"]
    return "".join(block["text"] for block in blocks if block.get("type") == "text"), calls


def _blocks(content: str | list[Fields]) -> list[Fields]:
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return [
        _block(part) | ({"cache_control": part["cache_control"]} if part.get("cache_control") else {})
        for part in parts
        if part.get("type") != "text" or part["text"].strip()
    ]


def _block(part: Fields) -> Fields:
    match part:
        case {"type": "text", "text": text}:
            return {"type": "text", "text": text}
        case {"type": "image_url", "image_url": {"url": url} | str(url)}:
            return {"type": "image", "source": _source(url)}
        case {"type": "file", "file": {"file_data": url}}:
            return {"type": "document", "source": _source(url)}
    return part


def _source(url: str) -> Fields:
    if found := re.fullmatch(r"data:([^;,]+)[^,]*;base64,(.*)", url, re.DOTALL):
        return {"type": "base64", "media_type": found[1], "data": found[2]}
    return {"type": "url", "url": url}


def breakpoints(part: Any, place: str = "") -> Iterator[tuple[str, Any]]:
    """Each `cache_control` of a body, and where it stands."""
    if isinstance(part, list):
        for at, inner in enumerate(part):
            yield from breakpoints(inner, f"{place}.{at}")
    elif isinstance(part, dict):
        if part.get("cache_control"):
            yield place, part["cache_control"]
        for name in ("tools", "system", "messages", "content"):
            yield from breakpoints(part.get(name), f"{place}.{name}")


def _with_breakpoints(body: Fields, request: Request, seen: set[str]) -> Fields:
    """Writing to the cache costs more than plain input, so only what is likely to be read again is marked.

    In a tool loop that is everything. Of any other call it is what an earlier one began with too, such as a system
    prompt or worked examples, but never its last turn. `seen` has the hashes of those beginnings, and gains this one's.
    """
    # Not deepcopy, under which a block that stands in two turns would stay one object.
    body = dict(json.loads(json.dumps(body)))
    opening = body["system"] if isinstance(body.get("system"), list) else body.get("tools") or []
    parts = [opening, *(turn["content"] for turn in body["messages"])]
    prefix, known = hash_value(body.get("tools")), []
    for at, blocks in enumerate(parts[:-1]):
        if (prefix := hash_value([prefix, blocks])) in seen:
            known.append(at)
        seen.add(prefix)
    last = len(parts) - 1
    # One tool that must be called is a form to fill in. The turn before the last is marked too, since the service
    # looks for an earlier entry only 20 blocks back.
    is_loop = request.tools and not (request.must_call and len(request.callable_tools()) == 1)
    for at in {0, max(last - 2, 0), last} if is_loop else {*known[:1], *known[-1:]}:
        if markable := [block for block in parts[at] if block.get("type") not in THINKING]:
            markable[-1]["cache_control"] = {"type": "ephemeral"}
    return body


def _unhonoured_in(body: Fields, request: Request, model: Model, quirks: Collection[str]) -> list[str]:
    held = "output_format" in body or "format" in body.get("output_config", ())
    forced = body.get("tool_choice", {}).get("type") in ("any", "tool")
    lost = {
        "tools": request.callable_tools() and "tools" not in body,
        "tool_choice": request.tools and request.must_call and not forced,
        "response_format": json_format(request) and not held,
        # The JSON protocol's stop is for whitespace after the object, which this service does not write.
        "stop": not request.schema and request.lacks_a_stop(body.get("stop_sequences")),
        "max_output": request.max_output and body.get("max_tokens") != request.max_output,
        "earlier thinking": Quirk.NO_EARLIER_THINKING in quirks,
    }
    if agent := request.agent:
        lost["temperature"] = agent.temperature is not None and not {"temperature"} & {*body, *model.extra_body}
        # Its own cap may leave no room for the least that an older model thinks.
        lost["think"] = model.think and body.get("thinking") == {"type": "disabled"}
        lost |= dict.fromkeys(agent.lost_on(model, _AGENT_SETTINGS), True)
    return [name for name, is_lost in lost.items() if is_lost]


def reply_of(body: Fields, request: Request, model: Model) -> Reply:
    """A body in another layout raises what a wrong key or type does."""
    counts, stop = counts_of(body, "messages"), body.get("stop_reason")
    text, calls = gist(body["content"])
    if stop in ("refusal", "schema_enforcement_failed"):
        why = (body.get("stop_details") or {}).get("category")
        return Reply.unparseable(f"{WITHHELD}: {stop}" + (f" ({why})" if why else ""), request).counted(counts)
    if not counts["tokens_in"] or ((text or calls) and not counts["tokens_out"]):
        raise NoCounts(counts)
    if stop == "model_context_window_exceeded":
        return Reply(text, failure="context_overflow", cause=stop, **counts)
    if stop not in _WHOLE:
        # `pause_turn` comes only of the service's own tools, whose work is not metered.
        raise Billed(f'the reply ended with "{stop!s:.40}", and is not whole', counts)
    reply = Reply(text, cut_short=stop == "max_tokens", **counts)
    # A call that is cut short still comes as an object, with arguments missing.
    is_cut = reply.cut_short and calls and body["content"][-1]["type"] == "tool_use"
    if (is_cut and not _as_written(model, request)) or not all(isinstance(call["args"], dict) for call in calls):
        return replace(reply, failure="model_error", text=json.dumps(calls[-1]["args"], ensure_ascii=False))
    reply = replace(reply, tool_calls=[{"name": call["name"], "args": call["args"]} for call in calls])
    if not (model.think or request.agent or any(block["type"] in THINKING for block in body["content"])):
        return reply
    # A signature is bound to all that came before it, ids included.
    kept = {name: body.get(name) for name in REPLY_FIELDS}
    return replace(reply, echo=echo_of(model, kept, [{"id": call["id"]} for call in calls]))


def as_chat(body: Fields) -> Fields:
    """In the layout of OpenAI's chat API, as far as the record of a request reads it."""
    messages = [{"role": "system", "content": body["system"]}] if body.get("system") else []
    for turn in body["messages"]:
        blocks = _blocks(turn["content"]) if isinstance(turn["content"], str) else turn["content"]
        messages += [{"role": "tool", "content": b.get("content")} for b in blocks if b.get("type") == "tool_result"]
        said = [block for block in blocks if block.get("type") not in ("tool_result", "tool_use", *THINKING)]
        calls = [{"function": {"name": call["name"], "arguments": call["args"]}} for call in gist(blocks)[1]]
        if said or calls:
            messages.append({"role": turn["role"], "content": said, "tool_calls": calls})
    held_to = body.get("output_config", {}).get("format") or body.get("output_format")
    tools = [{"function": tool} for tool in body.get("tools") or ()]
    return {"messages": messages, "tools": tools, "response_format": held_to}
