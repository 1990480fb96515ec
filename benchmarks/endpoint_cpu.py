"""The CPU that the endpoint spends on a call, in each format: HTTP, reading the request, and writing the reply.

Behind it a fixed reply stands for the gateway, which any design pays for. The client has a process of its own.
"""

import http.client
import json
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from statistics import median
from typing import Any
from urllib.parse import urlsplit

from bakeoff.gateway.endpoint.server import Endpoint
from bakeoff.gateway.messages import Reply, Request

FUNCTION = {"name": "add", "description": "Add two numbers."}
NUMBERS = {"type": "object", "properties": {"a": {"type": "integer"}, "b": {"type": "integer"}}, "required": ["a", "b"]}
TOOLS = [{"type": "function", "function": FUNCTION | {"parameters": NUMBERS}}]
ARGUMENTS, RESULT = {"a": 41, "b": 1}, "42 " * 333
QUESTION = {"role": "user", "content": "What is 41 plus 1?"}
Body = dict[str, Any]


def chat(ids: list[str], arguments: object = json.dumps(ARGUMENTS)) -> Body:
    messages: list[Body] = []
    for id_ in ids:
        call = {"id": id_, "type": "function", "function": {"name": "add", "arguments": arguments}}
        messages += [
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": id_, "content": RESULT},
        ]
    return {"messages": [QUESTION, *messages], "tools": TOOLS}


def responses(ids: list[str]) -> Body:
    items: list[Body] = []
    for id_ in ids:
        items.append({"type": "function_call", "call_id": id_, "name": "add", "arguments": json.dumps(ARGUMENTS)})
        items.append({"type": "function_call_output", "call_id": id_, "output": RESULT})
    return {"input": [QUESTION, *items], "tools": [FUNCTION | {"type": "function", "parameters": NUMBERS}]}


def anthropic(ids: list[str]) -> Body:
    messages: list[Body] = []
    for id_ in ids:
        messages.append(
            {"role": "assistant", "content": [{"type": "tool_use", "id": id_, "name": "add", "input": ARGUMENTS}]}
        )
        messages.append({"role": "user", "content": [{"type": "tool_result", "tool_use_id": id_, "content": RESULT}]})
    return {"messages": [QUESTION, *messages], "tools": [FUNCTION | {"input_schema": NUMBERS}], "max_tokens": 1024}


def ollama(ids: list[str]) -> Body:
    return chat(ids, ARGUMENTS)


FORMATS = {"/v1/chat/completions": chat, "/v1/responses": responses, "/v1/messages": anthropic, "/api/chat": ollama}


class FixedReply:
    def complete(self, request: Request, caller: object) -> Reply:
        return Reply("I will add them.", 100, 20, [{"id": "call_0", "name": "add", "args": ARGUMENTS}])


def post(url: str, body: Body, times: int) -> None:
    """Over one connection, as an episode's calls are."""
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc)
    for _ in range(times):
        connection.request("POST", parts.path, json.dumps(body).encode(), {"Content-Type": "application/json"})
        response = connection.getresponse()
        text = response.read().decode()
        assert response.status == 200 and "I will add them." in text, text
    connection.close()


def milliseconds(endpoint: Endpoint, client: ProcessPoolExecutor, path: str, body: Body, calls: int) -> float:
    """Of one call, in an episode that makes this many."""
    began = time.process_time()
    with endpoint.serving(FixedReply()) as access:
        client.submit(post, access.base + path, body, calls).result()
    return 1000 * (time.process_time() - began) / calls


def main() -> None:
    with ProcessPoolExecutor(1, get_context("spawn")) as client, Endpoint() as endpoint:
        for (path, make), steps, stream in product(FORMATS.items(), (1, 20), (False, True)):
            body = make([f"call_{step}" for step in range(steps)]) | {"model": "any", "stream": stream}
            taken = median(milliseconds(endpoint, client, path, body, 10) for _ in range(50))
            print(f"{path:22}{steps:3} tool steps, {'streamed' if stream else 'plain':9}{taken:.2f} ms", flush=True)


if __name__ == "__main__":
    main()
