"""A scripted model behind a loopback server that speaks Ollama's API and OpenAI's. For tests and benchmarks only."""

import json
import re
import sys
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODEL = "scripted:test"


@dataclass
class Say:
    text: str = ""
    calls: list = field(default_factory=list)
    tokens: tuple | None = None
    done_reason: str = "stop"


@dataclass
class Raw:
    """A response exactly as given; `drip` is the pause before each byte of its body, or of its headers too."""

    status: int
    body: str
    drip: float = 0
    headers: dict = field(default_factory=dict)
    drip_headers: bool = False


HANG_UP = Raw(0, "")


def call(name, **args):
    return Say(calls=[(name, args)])


def error(status, message, headers=None):
    return Raw(status, json.dumps({"error": message}) + "\n", headers=headers or {})


def refusal(status, message, headers=None, **more):
    """An error as OpenAI's API lays it out."""
    return error(status, {"message": message, **more}, headers)


def in_turn(*replies):
    """A script that gives these replies in order, and then the last one for ever."""
    remaining = list(replies)
    return lambda request: remaining.pop(0) if len(remaining) > 1 else remaining[0]


def text_of(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def diligent(request):
    """Searches for the first caption, opens the top hit and cites it: three calls an episode in a tool loop."""
    messages = request["messages"]
    asked = next(text_of(message) for message in messages if message["role"] == "user")
    results = [text_of(message) for message in messages if message["role"] == "tool"]
    if not request.get("tools"):
        noted = re.search(r"\S+ 第\d+条\S*", asked)
        if "numbered list" in asked:
            return Say("1. Find the article.")
        if "RESEARCH" in asked:
            return Say("WRITE" if noted else "RESEARCH: the article")
        return Say(noted[0] if noted else "I could not find it.")
    if not results:
        law = re.search(r"\(([^\s()]+)\) (?:deal|comes)|^(\S+?)で「", asked)
        query = re.search("「(.*?)」", asked)
        return call("search_articles", query=query[1] if query else asked, law=(law[1] or law[2]) if law else "")
    hit = re.match(r"(\S+) \S+ \(id (\S+)\)", results[-1])
    if len(results) == 1:
        law, article = hit.groups() if hit else ("", "1")
        return call("get_article", law=law, article=article)
    return Say(results[-1][:150] if hit else "I could not find it.")


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def log_message(self, *args):
        pass

    def do_GET(self):
        model = self.server.model
        pages = {
            "/api/version": {"version": "0.0.0"},
            "/api/tags": {"models": [{"name": name, "digest": model.digest + name} for name in model.names]},
            "/v1/models": {"data": [{"id": name} for name in model.names]},
        }
        page = Raw(200, json.dumps(pages[self.path])) if self.path in pages else Raw(404, "not found")
        self.send(model.page_fault() or page)

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/api/show" or self.server.closed:
            return self.send(Raw(200, json.dumps({"capabilities": self.server.model.capabilities})))
        self.server.model.authorization = self.headers.get("Authorization")
        reply = self.server.model.answer(request)
        if isinstance(reply, Say):
            written = 5 + len(reply.text) // 4 + 20 * len(reply.calls)
            tokens = reply.tokens or (sum(10 + len(text_of(m)) // 2 for m in request["messages"]), written)
            reply = (as_ollama if self.path == "/api/chat" else as_openai)(request, reply, tokens)
        return self.send(reply)

    def send(self, reply):
        if self.server.closed or reply is HANG_UP:
            self.close_connection = True
            return
        body = reply.body.encode("utf-8", "surrogatepass")
        headers = {"Content-Type": "application/json", "Content-Length": len(body), **reply.headers}
        lines = [f"HTTP/1.1 {reply.status} Scripted", *(f"{name}: {value}" for name, value in headers.items()), "", ""]
        head = "\r\n".join(lines).encode()
        if reply.drip_headers:
            head, body = b"", head + body
        self.wfile.write(head)
        for piece in [bytes([byte]) for byte in body] if reply.drip else [body]:
            if reply.drip:
                time.sleep(reply.drip)
            self.wfile.write(piece)
            self.wfile.flush()


def as_ollama(request, say, tokens):
    message = {"role": "assistant", "content": say.text}
    if say.calls:
        message["tool_calls"] = [{"function": {"name": name, "arguments": args}} for name, args in say.calls]
    counts = {name: count for name, count in zip(("prompt_eval_count", "eval_count"), tokens, strict=True) if count}
    line = {"model": request["model"], "message": message, "done": True, "done_reason": say.done_reason, **counts}
    return Raw(200, json.dumps(line) + "\n")


def as_openai(request, say, tokens):
    message = {"role": "assistant", "content": say.text or None}
    if say.calls:
        message["tool_calls"] = [
            {
                "id": f"call_{time.time_ns()}",
                "type": "function",
                "function": {"name": name, "arguments": args if isinstance(args, str) else json.dumps(args)},
            }
            for name, args in say.calls
        ]
    body = {
        "id": "scripted",
        "object": "chat.completion",
        "created": 0,
        "model": request["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if say.calls else say.done_reason}],
    }
    if any(tokens):
        body["usage"] = {"prompt_tokens": tokens[0], "completion_tokens": tokens[1], "total_tokens": sum(tokens)}
    return Raw(200, json.dumps(body))


class Listener(ThreadingHTTPServer):
    request_queue_size = 128
    block_on_close = False
    closed = False

    def handle_error(self, request, client_address):
        # Tests kill clients on purpose.
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class ScriptedModel:
    def __init__(self, script=diligent, delay=0.0):
        self.script, self.delay = script, delay
        self.names, self.digest, self.capabilities = [MODEL, "other:test"], "sha256:", ["completion", "tools"]
        self.requests, self.spans = [], []
        self.authorization = None
        self.page_fault = lambda: None
        self.in_flight = self.most_in_flight = self.port = 0
        self._lock = threading.Lock()

    def answer(self, request):
        began = time.perf_counter()
        with self._lock:
            self.requests.append(request)
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            if self.delay:
                time.sleep(self.delay)
            return self.script(request)
        finally:
            with self._lock:
                self.in_flight -= 1
                self.spans.append((began, time.perf_counter()))

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def start(self):
        """After a stop, it comes back at the same address."""
        self._listener = Listener(("127.0.0.1", self.port), Handler)
        self._listener.model, self.port = self, self._listener.server_address[1]
        threading.Thread(target=self._listener.serve_forever, args=[0.01], daemon=True).start()
        return self

    def stop(self, *_):
        self._listener.closed = True
        self._listener.shutdown()
        self._listener.server_close()

    __enter__, __exit__ = start, stop
