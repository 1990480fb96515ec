"""A request in OpenAI's layout, as a server with the given quirks takes it."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from bakeoff.models.calls import Request
from bakeoff.models.formats import asking_for, json_format
from bakeoff.models.history import Call, Fields, Turn, turns_of
from bakeoff.models.quirks import Quirk
from bakeoff.models.sent import with_extra
from bakeoff.study.model_config import Model
from bakeoff.tools.tool import Schema

THINKING_PARTS = "thinking_parts"
"""In an echo: the parts of a reply's content that are not its text, which is where Mistral puts reasoning."""

# Google's documented stand-in, for a call that the model did not make itself.
_NO_SIGNATURE = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}
_BY_REMOVAL = {
    "max_tokens": [Quirk.NO_MAX_TOKENS],
    "tool_choice": [Quirk.NO_TOOL_CHOICE],
    "response_format": [Quirk.NO_JSON_SCHEMA, Quirk.NO_JSON_OBJECT],
}


def body_of(model: Model, request: Request, quirks: Collection[str]) -> Fields:
    removed = [name for name, value in model.extra_body.items() if value is None]
    quirks = {*quirks, *(quirk for name in removed for quirk in _BY_REMOVAL.get(name, ()))}
    turns, held_to = turns_of(request.messages, model), _response_format(request, quirks)
    if (wanted := json_format(request)) and held_to != wanted and not request.schema:
        turns = asking_for(wanted, turns)
    body = {
        "model": model.name,
        "messages": [_message(turn, quirks) for turn in _acceptable(turns, quirks)],
        "stream": False,
        "temperature": None if Quirk.NO_TEMPERATURE in quirks else model.temperature,
        "max_completion_tokens" if Quirk.NO_MAX_TOKENS in quirks else "max_tokens": request.max_output,
        "random_seed" if Quirk.NO_SEED in quirks else "seed": None if Quirk.NO_RANDOM_SEED in quirks else request.seed,
        "chat_template_kwargs": None if Quirk.NO_TEMPLATE_KWARGS in quirks else {"enable_thinking": model.think},
        "stop": None if Quirk.NO_STOP in quirks else list(request.stop) or None,
        "response_format": held_to,
        **_tools(request, quirks),
    }
    return with_extra({name: value for name, value in body.items() if value is not None}, model.extra_body)


def unhonoured_in(body: Fields, request: Request) -> list[str]:
    caps = [body[name] for name in ("max_tokens", "max_completion_tokens") if name in body]
    choices = ("required", _named(request))
    lost = {
        "tools": request.tools and "tools" not in body,
        "tool_choice": request.tools and request.must_call and body.get("tool_choice") not in choices,
        "response_format": json_format(request) and body.get("response_format") != request.response_format,
        "stop": request.stop and body.get("stop") != list(request.stop),
        "max_output": set(map(str, caps)) != {str(request.max_output)},
    }
    return [name for name, is_lost in lost.items() if is_lost]


def _named(request: Request) -> Fields:
    return {"type": "function", "function": {"name": request.tool_choice}}


def _tools(request: Request, quirks: Collection[str]) -> Fields:
    if not (request.tools and request.must_call):
        return {"tools": list(request.tools) or None}
    if Quirk.NO_TOOL_CHOICE in quirks:
        return {"tools": request.callable_tools()}
    if Quirk.NO_NAMED_TOOL in quirks or not request.tool_choice:
        return {"tools": request.callable_tools(), "tool_choice": "required"}
    return {"tools": list(request.tools), "tool_choice": _named(request)}


def _response_format(request: Request, quirks: Collection[str]) -> Schema | None:
    if request.schema:
        return {"type": "json_schema", "json_schema": {"name": "reply", "schema": request.schema}}
    if not (wanted := json_format(request)) or (request.tools and Quirk.NO_FORMAT_WITH_TOOLS in quirks):
        return None
    if wanted.get("type") == "json_schema" and Quirk.NO_JSON_SCHEMA not in quirks:
        return wanted
    return None if Quirk.NO_JSON_OBJECT in quirks else {"type": "json_object"}


def _acceptable(turns: Sequence[Turn], quirks: Collection[str]) -> Iterator[Turn]:
    last, retold = "", set[str | None]()
    for turn in turns:
        if Quirk.ONLY_OWN_CALLS in quirks and turn.calls and not (turn.echo or any(call.echo for call in turn.calls)):
            retold |= {call.id for call in turn.calls}
            told = [f"I called {call.name} with {_arguments(call)}." for call in turn.calls]
            turn = Turn(
                "assistant", "\n".join([turn.content, *told] if isinstance(turn.content, str) else told).strip()
            )
        elif turn.answers in retold:
            said, intro = turn.content, f"Result of {turn.name}:\n"
            turn = Turn("user", intro + said if isinstance(said, str) else [{"type": "text", "text": intro}, *said])
        if Quirk.NO_EMPTY_TURNS in quirks and not (turn.content or turn.calls):
            turn = replace(turn, content="(empty)")
        if Quirk.NO_USER_AFTER_TOOL in quirks and (last, turn.role) == ("tool", "user"):
            yield Turn("assistant", "OK.")
        last = turn.role
        yield turn


def _message(turn: Turn, quirks: Collection[str]) -> Fields:
    silent = Quirk.NO_REASONING_BACK in quirks
    message: Fields = {"role": turn.role, "content": turn.content, **({} if silent else turn.echo)}
    if parts := message.pop(THINKING_PARTS, None):
        said = [{"type": "text", "text": turn.content}] if isinstance(turn.content, str) else turn.content
        message["content"] = [*parts, *(said if turn.content else ())]
    if turn.name and (Quirk.NO_TOOL_NAMES if turn.answers else Quirk.NO_SPEAKER_NAMES) not in quirks:
        message["name"] = turn.name
    if turn.answers:
        message["tool_call_id"] = turn.answers
    if turn.role == "assistant" and Quirk.NEEDS_REASONING in quirks:
        message.setdefault("reasoning_content", " ")
    if turn.calls:
        message["content"] = message["content"] or None
        message["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": _arguments(call)}}
            | ({} if silent else call.echo)
            for call in turn.calls
        ]
        # Of the calls in one reply, Gemini signs the first only.
        if Quirk.NEEDS_SIGNATURE in quirks and not turn.calls[0].echo:
            message["tool_calls"][0] |= _NO_SIGNATURE
    return message


def _arguments(call: Call) -> str:
    return json.dumps(call.args, ensure_ascii=False)
