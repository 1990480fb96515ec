"""Embeddings as the endpoint serves them, in OpenAI's format and in Ollama's."""

import base64
from array import array

from bakeoff.gateway.endpoint.exchange import BadRequest, Body
from bakeoff.gateway.messages import AgentSettings, Fields, Message, Reply, Request


def read(body: Body, is_ollama: bool) -> Request:
    """An input is a text, or a list of token numbers."""
    model, given = body.take("model", str, ""), body.take("input", (str, list))
    if not given:
        raise BadRequest("input is empty")
    inputs = [given] if isinstance(given, str) or isinstance(given[0], int) else given
    asked = {"input": inputs, **body.some(("dimensions", "encoding_format", "truncate", "options"))}
    messages = [Message("user", str(one)) for one in inputs]
    return Request(messages, 1, 0, model=model, agent=AgentSettings("ollama" if is_ollama else "openai"), embeds=asked)


def whole(request: Request, reply: Reply, is_ollama: bool) -> Fields:
    assert reply.echo and request.embeds
    vectors = reply.echo["vectors"]
    if is_ollama:
        return {"model": request.model, "embeddings": vectors, "prompt_eval_count": reply.tokens_in}
    if request.embeds.get("encoding_format") == "base64":
        vectors = [one if isinstance(one, str) else base64.b64encode(array("f", one)).decode() for one in vectors]
    data = [{"object": "embedding", "index": at, "embedding": one} for at, one in enumerate(vectors)]
    usage = dict.fromkeys(("prompt_tokens", "total_tokens"), reply.tokens_in)
    return {"object": "list", "data": data, "model": request.model, "usage": usage}
