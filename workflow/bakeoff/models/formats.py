"""Formats of a reply, on a server that does not show them to the model or cannot hold the model to them."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace

from bakeoff.core.errors import BakeoffError
from bakeoff.models.calls import Reply, Request
from bakeoff.models.history import Turn
from bakeoff.study.model_config import Model
from bakeoff.tools.tool import Schema

_FENCED = re.compile(r"\s*```(?:json)?\s*\n(.*?)\s*```\s*", re.DOTALL)


def json_format(request: Request) -> Schema | None:
    """The design's format, if it asks for JSON."""
    wanted = request.response_format
    return wanted if wanted and wanted.get("type") != "text" else None


def schema_of(response_format: Schema) -> Schema | None:
    schema: Schema | None = response_format.get("json_schema", {}).get("schema")
    return schema


def asking_for(response_format: Schema, turns: Sequence[Turn]) -> list[Turn]:
    """The turns, with the format put into words in the system message."""
    words = "Give your final answer as one JSON object, with no other text."
    if schema := schema_of(response_format):
        words += f" It must fit this JSON schema: {json.dumps(schema, ensure_ascii=False)}"
    if not turns or turns[0].role != "system":
        return [Turn("system", words), *turns]
    said = turns[0].content
    content = f"{said}\n\n{words}" if isinstance(said, str) else [*said, {"type": "text", "text": words}]
    return [replace(turns[0], content=content), *turns[1:]]


def as_asked(reply: Reply, request: Request, unhonoured: Sequence[str]) -> Reply:
    """Mends what can be mended afterwards, and adds what the reply shows the server to have ignored."""
    if reply.failure:
        return replace(reply, unhonoured=list(unhonoured))
    text, ignored = reply.text, []
    if "stop" in unhonoured:
        text = re.split("|".join(map(re.escape, request.stop)), text)[0]
    answered = not reply.tool_calls and not reply.cut_short
    if answered and request.tools and request.must_call:
        ignored.append("tool_choice")
    if answered and json_format(request) and not request.schema and is_free_text(reply):
        ignored.append("response_format")
        text = found[1] if (found := _FENCED.fullmatch(text)) else text
    cut_short = reply.cut_short and text == reply.text
    return replace(reply, text=text, cut_short=cut_short, unhonoured=list(dict.fromkeys([*unhonoured, *ignored])))


def is_free_text(reply: Reply) -> bool:
    """Whether the reply is one that no server would let through while it held the model to a JSON object."""
    return not reply.failure and reply.text.lstrip()[:1] not in ("", "{", "[")


def ignores_the_schema(model: Model) -> BakeoffError:
    remedy = ", set model.think to true, or use Ollama 0.31.2 or later" if model.provider == "ollama" else ""
    return BakeoffError(
        f'config.yaml: model.protocol: the server does not hold "{model.name}" to a JSON schema, which the protocol '
        f"json_schema rests on. Use a model's native tool calling (protocol: auto){remedy}."
    )
