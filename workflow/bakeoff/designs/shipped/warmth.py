"""What libraries work out lazily in an episode, so that the parent of the forks can do it once for all later ones.

It imports the modules, and builds the pydantic schemas, that an earlier fork reported. It also rehearses the makers'
SDKs, whose first call takes several times the CPU of the next. Standard library only, and Python 3.9.
"""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import re
import signal
import sys
from collections.abc import Callable
from typing import Any

Warmth = dict[str, list[str]]

_ROUNDS = 10
"""After as many calls, Python has specialised a function's bytecode, which each fork would otherwise copy to do."""
_OF_AN_SDK = re.compile(
    r"(openai|anthropic|httpx2?|httpcore2?|h11|anyio|sniffio|idna|certifi|truststore|distro|pydantic(_core)?"
    r"|annotated_types|typing_(extensions|inspection)|_distutils_hack)\b"
)
_ASKED = [{"role": "user", "content": "?"}]
_FUNCTION = {"name": "f", "description": "F.", "parameters": {"type": "object"}}
_CALL = {"name": "f", "arguments": "{}"}
_MESSAGE = {"role": "assistant", "content": ".", "tool_calls": [{"id": "1", "type": "function", "function": _CALL}]}
_REPLY = {
    "id": "1",
    "choices": [{"index": 0, "finish_reason": "tool_calls", "message": _MESSAGE}],
    "output": [
        {"type": "function_call", "call_id": "1", **_CALL},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "."}]},
    ],
    "content": [{"type": "text", "text": "."}, {"type": "tool_use", "id": "1", "name": "f", "input": {}}],
    "usage": {},
}
"""One body that reads as a reply in each of the three formats."""


def of_this_process(is_library: Callable[[str], bool]) -> Warmth:
    modules = {name: getattr(module, "__dict__", {}) for name, module in list(sys.modules.items())}
    return {
        "modules": [name for name, held in modules.items() if is_library(str(held.get("__file__")))],
        "models": [name for name, model in _pydantic_models().items() if vars(model).get("__pydantic_complete__")],
    }


def gained(before: Warmth, now: Warmth) -> Warmth:
    had = {kind: set(names) for kind, names in before.items()}
    return {kind: [name for name in names if name not in had[kind]] for kind, names in now.items()}


def take_on(warmth: Warmth) -> None:
    """What fails here is left for each fork to do."""
    for name in warmth["modules"]:
        with contextlib.suppress(Exception):
            importlib.import_module(name)
    models = _pydantic_models()
    for name in warmth["models"]:
        with contextlib.suppress(Exception):
            models[name].model_rebuild(_parent_namespace_depth=0)


def _pydantic_models() -> dict[str, Any]:
    found, waiting = {}, [getattr(sys.modules.get("pydantic.main"), "BaseModel", None)]
    while waiting:
        if model := waiting.pop():
            found[f"{model.__module__}:{model.__qualname__}"] = model
            waiting += model.__subclasses__()
    return found


def rehearsal_is_private() -> bool:
    """Whether it runs only the SDKs' own code. A wrapper, such as a tracer or a cache, would take it for real calls."""
    files = set()
    sys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))
    try:
        rehearse(rounds=1)
    finally:
        sys.setprofile(None)
    standard = (os.__file__.removesuffix("os.py"), __file__.removesuffix("warmth.py"), "<")
    return all(
        _OF_AN_SDK.match(file.rpartition("-packages/")[2]) if "-packages/" in file else file.startswith(standard)
        for file in files
    )


def rehearse(rounds: int = _ROUNDS) -> None:
    """With clients of its own, against a server of its own: neither the agent nor the endpoint takes part."""
    import logging
    from http.server import BaseHTTPRequestHandler
    from socketserver import TCPServer

    class Canned(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            body = json.dumps(_REPLY).encode()
            head = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n"
            self.wfile.write(f"{head}Connection: close\r\n\r\n".encode() + body)

    disabled = logging.root.manager.disable
    with TCPServer(("127.0.0.1", 0), Canned) as server:
        if (pid := os.fork()) == 0:
            try:
                server.serve_forever()
            finally:
                os._exit(0)
        logging.disable()
        for module, client, call in (
            ("openai.resources.chat", "OpenAI", _chat),
            ("openai.resources.responses", "OpenAI", _responses),
            ("anthropic.resources.messages", "Anthropic", _messages),
        ):
            if module in sys.modules:
                kind = getattr(sys.modules[module.partition(".")[0]], client)
                url = f"http://127.0.0.1:{server.server_address[1]}"
                with contextlib.suppress(Exception), kind(base_url=url, api_key="-", max_retries=0, timeout=10) as sdk:
                    for _ in range(rounds):
                        call(sdk)
        logging.disable(disabled)
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)


def _chat(sdk: Any) -> None:
    settings = {"model": "m", "tools": [{"type": "function", "function": _FUNCTION}]}
    messages = [{"role": "system", "content": "."}, *_ASKED]
    said = sdk.chat.completions.create(messages=messages, **settings).choices[0].message
    result = {"role": "tool", "tool_call_id": "1", "content": "."}
    sdk.chat.completions.create(messages=[*messages, said, _MESSAGE, result], **settings)


def _responses(sdk: Any) -> None:
    settings = {"model": "m", "tools": [{"type": "function", **_FUNCTION}]}
    said = sdk.responses.create(input=_ASKED, **settings).output
    result = {"type": "function_call_output", "call_id": "1", "output": "."}
    sdk.responses.create(input=[*_ASKED, *said, result], **settings)


def _messages(sdk: Any) -> None:
    settings = {"model": "m", "max_tokens": 1, "tools": [{"name": "f", "input_schema": {"type": "object"}}]}
    said = {"role": "assistant", "content": sdk.messages.create(messages=_ASKED, **settings).content}
    result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "."}]}
    sdk.messages.create(messages=[*_ASKED, said, result], **settings)
