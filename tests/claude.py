"""Anthropic's Messages API on loopback: the service's rules, and its cache's billing, in front of a script.

A request must also fit the types of Anthropic's SDK, with no field that they lack. A token is four bytes of JSON.
"""

import json
import re
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import accumulate, count

from anthropic.types import Message
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from pydantic import TypeAdapter, ValidationError

from bakeoff.core.files import hash_value
from scripted import Handler, Raw, Say, ScriptedModel, diligent

KEY = "sk-ant-test-key"
MOST_OUTPUT = 4000
THINKING = {
    "claude-old": {"enabled", "disabled"},
    "claude-new": {"adaptive", "disabled"},
    "claude-next": {"adaptive", "between_tools"},
    "claude-always": {"adaptive"},
}


class Invalid(Exception):
    pass


def require(holds, message):
    if not holds:
        raise Invalid(message)


def failed(status, kind, message, **headers):
    return Raw(status, json.dumps({"type": "error", "error": {"type": kind, "message": message}}), headers=headers)


@cache
def _types():
    return TypeAdapter(MessageCreateParamsNonStreaming)


def _whole(value):
    """Pydantic checks an `Iterable` only as it is read."""
    if isinstance(value, Mapping):
        return {name: _whole(inner) for name, inner in value.items()}
    return [_whole(inner) for inner in value] if isinstance(value, list | Iterator) else value


def _as_blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _unmarked(block):
    return {name: value for name, value in block.items() if name != "cache_control"}


def _prompt(body):
    """Its blocks in the order in which they are cached, each with what else its entry depends on."""
    settings = [body.get("tool_choice"), body.get("thinking")]
    return [
        *((block, None) for block in [*body.get("tools", ()), *_as_blocks(body.get("system", []))]),
        *((block, [turn["role"], settings]) for turn in body["messages"] for block in _as_blocks(turn["content"])),
    ]


def _signature(blocks):
    return hash_value([_unmarked(block) for block in blocks])


def _check_schema(schema):
    refused = schema.keys() & {"minimum", "maximum", "minLength", "maxLength", "maxItems", "oneOf"}
    require(not refused, f"output_config.format.schema: properties {refused} are not supported")
    is_closed = schema.get("type") != "object" or schema.get("additionalProperties") is False
    require(is_closed, "output_config.format.schema: For 'object' type, 'additionalProperties' must be explicitly set")
    for inner in [*schema.get("properties", {}).values(), *schema.get("anyOf", ()), schema.get("items")]:
        if inner:
            _check_schema(inner)


def check(body):
    # The SDK has dropped the temperature, which older models still take.
    typed = {name: value for name, value in body.items() if name != "temperature"}
    try:
        require(_whole(_types().validate_python(typed)) == typed, "Extra inputs are not permitted")
    except ValidationError as error:
        raise Invalid(f"does not fit the SDK: {error.errors()[0]['loc']}") from None
    old, thinking, turns = body["model"] == "claude-old", body.get("thinking", {}), body["messages"]
    kind, prompt = thinking.get("type"), [block for block, _ in _prompt(body)]
    require(body["max_tokens"] <= MOST_OUTPUT, f"max_tokens: {body['max_tokens']} > {MOST_OUTPUT}, the maximum")
    require(not kind or kind in THINKING[body["model"]], f'"thinking.type.{kind}" is not supported for this model.')
    require(old or "temperature" not in body, "`temperature` is deprecated for this model.")
    if kind == "enabled":
        require(1024 <= thinking["budget_tokens"] < body["max_tokens"], "`max_tokens` must be greater than the budget")
        require(body.get("temperature", 1) == 1, "`temperature` may only be set to 1 when thinking is enabled.")
    forced = body.get("tool_choice", {}).get("type") in ("any", "tool")
    require(
        not forced or kind not in ("enabled", "adaptive"), "Thinking may not be enabled when tool_choice forces it."
    )
    require(all(map(str.strip, body.get("stop_sequences", ()))), "each stop sequence must contain non-whitespace")
    require(turns[0]["role"] == "user", 'messages: first message must use the "user" role')
    require(old or turns[-1]["role"] == "user", "This model does not support assistant message prefill.")
    require(sum("cache_control" in b for b in [body, *prompt]) <= 4, "A maximum of 4 blocks with cache_control")
    if held_to := body.get("output_config", {}).get("format"):
        _check_schema(held_to["schema"])
    for at, block in enumerate(prompt):
        for inner in [block, *_as_blocks(block.get("content", []))]:
            require(inner.get("text", "x").strip(), "text content blocks must contain non-whitespace text")
        if block.get("type") == "thinking":
            require(block["signature"] == _signature(prompt[:at]), "Invalid `signature` in `thinking` block")
    awaited, ids = [], []
    for turn in turns:
        require(blocks := _as_blocks(turn["content"]), "all messages must have non-empty content")
        answered = [block.get("tool_use_id") for block in blocks]
        first = answered[: len(awaited)]
        require(set(first) == set(awaited), "`tool_use` ids were found without `tool_result` blocks immediately after")
        require(not any(answered[len(awaited) :]), "unexpected `tool_use_id` found in `tool_result` blocks")
        ids += (awaited := [block["id"] for block in blocks if block["type"] == "tool_use"])
    require(len(set(ids)) == len(ids) and all(re.fullmatch(r"[\w-]+", id_) for id_ in ids), "bad `tool_use` ids")
    require(body.get("tools") or not ids, "Requests which include `tool_use` blocks must define `tools`.")
    if kind == "enabled" and len(turns) > 1 and any(answered):
        begins = turns[-2]["content"][0]["type"]
        require("thinking" in begins, f"Expected `thinking` or `redacted_thinking`, but found `{begins}`.")


def _for_the_script(body):
    """As the scripts of the other formats read a request."""
    messages = []
    for turn in body["messages"]:
        blocks = _as_blocks(turn["content"])
        messages += [{"role": "tool", "content": b.get("content")} for b in blocks if b["type"] == "tool_result"]
        if said := [block for block in blocks if block["type"] == "text"]:
            messages.append({"role": turn["role"], "content": said})
    return body | {"messages": messages}


class _Handler(Handler):
    def do_GET(self):
        self.send(self._refusal() or self.server.model.page(self.path))

    def do_POST(self):
        body, claude = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server.model
        claude.betas = self.headers.get("anthropic-beta")
        self.send(self._refusal() or (claude.reply(body) if self.path == "/v1/messages" else Raw(404, "not found")))

    def _refusal(self):
        if self.headers.get("x-api-key") != KEY or "Authorization" in self.headers:
            return failed(401, "authentication_error", "invalid x-api-key")
        if self.headers.get("anthropic-version") != "2023-06-01":
            return failed(400, "invalid_request_error", "anthropic-version: header is required")
        return None


class Claude(ScriptedModel):
    """`requests` are those that it took, and `refused` the words with which it refused the others."""

    def __init__(self, script=diligent):
        super().__init__(script)
        self.refused, self.usages, self.cached, self.least_cached, self.lists = [], [], set(), 100, True
        self._ids = count()

    def start(self):
        super().start()._listener.RequestHandlerClass = _Handler
        return self

    __enter__ = start

    def page(self, path):
        if path == "/v1/models":
            return Raw(200, json.dumps({"data": [{"id": name} for name in THINKING]}))
        if (name := path.removeprefix("/v1/models/")) not in THINKING or not self.lists:
            return failed(404, "not_found_error", f"model: {name}")
        types = {kind: {"supported": kind in THINKING[name]} for kind in set().union(*THINKING.values())}
        listed = {"id": name, "max_tokens": MOST_OUTPUT, "capabilities": {"thinking": {"types": types}}}
        return Raw(200, json.dumps(listed))

    def reply(self, body):
        if body["model"] not in THINKING:
            return failed(404, "not_found_error", f"model: {body['model']}")
        try:
            check(body)
        except Invalid as error:
            self.refused.append(str(error))
            return failed(400, "invalid_request_error", str(error))
        self.requests.append(body)
        if not isinstance(say := self.script(_for_the_script(body)), Say):
            return say
        content = [{"type": "text", "text": say.text}] if say.text else []
        content += [{"type": "tool_use", "id": f"toolu_{next(self._ids)}", "name": n, "input": a} for n, a in say.calls]
        if body.get("thinking", {"type": body["model"]})["type"] in ("enabled", "adaptive", "claude-always"):
            signed = {"type": "thinking", "thinking": "Hm.", "signature": _signature(b for b, _ in _prompt(body))}
            content = [signed, {"type": "redacted_thinking", "data": "opaque"}, *content]
        self.usages.append(usage := self._bill(body) | {"output_tokens": len(json.dumps(content)) // 4 + 1})
        stop = say.done_reason if say.done_reason != "stop" else "tool_use" if say.calls else "end_turn"
        reply = {"id": "msg_1", "type": "message", "role": "assistant", "model": body["model"], "content": content}
        return Raw(200, Message(**reply, stop_reason=stop, usage=usage).to_json())

    def _bill(self, body):
        """An entry is written only at a breakpoint, and looked for up to 20 blocks before one."""
        prompt = _prompt(body)
        keys = list(accumulate(prompt, lambda key, one: hash_value([key, _unmarked(one[0]), one[1]]), initial=""))[1:]
        sizes = list(accumulate(len(json.dumps(_unmarked(b), ensure_ascii=False).encode()) // 4 for b, _ in prompt))
        marks = [at for at, (block, _) in enumerate(prompt) if "cache_control" in block]
        marks = [at for at in marks + [len(prompt) - 1] * ("cache_control" in body) if sizes[at] >= self.least_cached]
        found = [at for mark in marks for at in range(max(mark - 19, 0), mark + 1) if keys[at] in self.cached]
        read, marked = (max((sizes[at] for at in places), default=0) for places in (found, marks))
        self.cached |= {keys[at] for at in marks}
        return {
            "input_tokens": sizes[-1] - marked,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": marked - read,
        }
