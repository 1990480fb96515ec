"""A request in Ollama's layout."""

from collections.abc import Collection
from typing import Any

from bakeoff.core.errors import BakeoffError
from bakeoff.models.calls import Request
from bakeoff.models.formats import asking_for, json_format, schema_of
from bakeoff.models.history import Fields, Turn, turns_of
from bakeoff.models.quirks import Quirk
from bakeoff.models.sent import with_extra
from bakeoff.study.model_config import Model
from bakeoff.tools.tool import Schema


def body_of(model: Model, request: Request, name: str = "", threads: int | None = None) -> Fields:
    """`name` is the model's on the server."""
    turns, held_to = turns_of(request.messages, model), request.schema or _own_format(request)
    # Ollama never shows a format to the model.
    if (wanted := json_format(request)) and not request.schema:
        turns = asking_for(wanted, turns)
    body = {
        "model": name,
        "messages": [_message(turn) for turn in turns],
        "stream": True,
        "think": model.think,
        # Left alone, Ollama drops the start of a prompt that is too long, and answers 200.
        "truncate": False,
        "shift": False,
        "options": {
            "num_ctx": model.context,
            "num_predict": request.max_output,
            "temperature": model.temperature,
            "seed": request.seed,
            **({"stop": list(request.stop)} if request.stop else {}),
            **({"num_thread": threads} if threads else {}),
        },
        **({"tools": [_tool(tool) for tool in request.callable_tools()]} if request.tools else {}),
        **({"format": held_to} if held_to else {}),
    }
    return with_extra(body, model.extra_body)


def unhonoured_in(body: Fields, request: Request, quirks: Collection[str]) -> list[str]:
    options = body.get("options") or {}
    held = not request.schema and Quirk.IGNORES_FORMAT not in quirks and body.get("format", "") == _own_format(request)
    lost = {
        "tools": request.tools and "tools" not in body,
        "tool_choice": request.tools and request.must_call,
        "response_format": json_format(request) and not held,
        "stop": request.stop and options.get("stop") != list(request.stop),
        "max_output": options.get("num_predict") != request.max_output,
    }
    return [name for name, is_lost in lost.items() if is_lost]


def _own_format(request: Request) -> Schema | str | None:
    """None beside tools, since a model that is held to a format can call none."""
    wanted = json_format(request)
    return (schema_of(wanted) or "json") if wanted and not request.tools else None


def _message(turn: Turn) -> Fields:
    message: Fields = {"role": turn.role, "content": turn.content, **turn.echo}
    if not isinstance(turn.content, str):
        message["content"] = "\n".join(part["text"] for part in turn.content if part.get("type") == "text")
        message["images"] = [_image(part) for part in turn.content if part.get("type") != "text"]
    if turn.calls:
        message["tool_calls"] = [
            {"id": call.id, "function": {"name": call.name, "arguments": call.args}} for call in turn.calls
        ]
    if turn.answers:
        message |= {"tool_name": turn.name, "tool_call_id": turn.answers}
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
