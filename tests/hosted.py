"""Loopback stand-ins for the services of docs/reference.md. Each enforces the rules that its users report."""

import json
import re
import secrets

from scripted import Handler, Raw, ScriptedModel, as_ollama, as_openai, error, refusal, text_of

KEY = "a-key-for-tests"
STANDARD = {"model", "messages", "stream", "temperature", "max_tokens", "stop", "tools", "tool_choice"}
STANDARD |= {"response_format"}
THOUGHT = "The temperature and the seed are unknown."
NO_SIGNATURE = "skip_thought_signature_validator"


class Routes(Handler):
    def do_GET(self):
        service = self.server.model
        if self.path.startswith("/api/"):
            return super().do_GET()
        return self.send(service.listing() if self.path == f"{service.path}/models" else Raw(404, "not found"))

    def do_POST(self):
        service = self.server.model
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/api/show":
            return self.send(Raw(200, json.dumps({"capabilities": service.capabilities, **service.shown})))
        if self.path != service.path + service.chat_path:
            return self.send(Raw(404, "not found"))
        if service.keyed and self.headers["Authorization"] != f"Bearer {KEY}":
            return self.send(refusal(401, "Incorrect API key provided"))
        if objection := service.objection(request) or service.bad_history(request):
            service.refused.append(objection.body)
            return self.send(objection)
        said = service.answer(request)
        return self.send(said if isinstance(said, Raw) else service.reply(request, said))


def with_calls(request):
    return [message for message in request["messages"] if message.get("tool_calls")]


def named_choice(request):
    return isinstance(request.get("tool_choice"), dict)


def format_of(request):
    return request.get("response_format", {}).get("type")


class Service(ScriptedModel):
    """Every reply has 100 tokens in and 30 out; of those, `cached` and `reasoning` as the service tells them."""

    path, chat_path, keyed, owner = "/v1", "/chat/completions", True, "system"
    cached, reasoning = 64, None
    overflow = refusal(400, "This model's maximum context length is 4096 tokens")

    def __init__(self, script, name):
        super().__init__(script)
        self.names, self.refused, self.issued, self.shown = [name], [], {}, {}

    def __enter__(self):
        self.start()._listener.RequestHandlerClass = Routes
        return self

    def listing(self):
        return Raw(200, json.dumps({"data": [{"id": name, "owned_by": self.owner} for name in self.names]}))

    def objection(self, request):
        return None

    def bad_history(self, request):
        ids = [call["id"] for message in with_calls(request) for call in message["tool_calls"]]
        answered = [message["tool_call_id"] for message in request["messages"] if message["role"] == "tool"]
        if ids != answered or len(set(ids)) < len(ids):
            return refusal(400, "Each tool call needs an id of its own, and a tool message that responds to it")
        return None

    def reply(self, request, said):
        body = json.loads(as_openai(request, said, (100, 30)).body)
        self.decorate(body, body["choices"][0]["message"], body["usage"])
        return Raw(200, json.dumps(body))

    def decorate(self, body, message, usage):
        usage["prompt_tokens_details"] = {"cached_tokens": 64}
        if self.reasoning:
            usage["completion_tokens_details"] = {"reasoning_tokens": self.reasoning}

    def sign(self, call):
        self.issued[call["id"]] = secrets.token_hex(8)
        return self.issued[call["id"]]


class OpenAI(Service):
    reasoning = 20

    def objection(self, request):
        if "chat_template_kwargs" in request:
            return refusal(400, "Unknown parameter: 'chat_template_kwargs'.", code="unknown_parameter")
        if "max_tokens" in request:
            use = "Use 'max_completion_tokens' instead."
            return refusal(400, f"Unsupported parameter: 'max_tokens' is not supported with this model. {use}")
        if "stop" in request:
            return refusal(400, "Unsupported parameter: 'stop' is not supported with this model.")
        if request.get("temperature", 1) != 1:
            only = "Only the default (1) value is supported."
            return refusal(400, f"Unsupported value: 'temperature' does not support 0.0 with this model. {only}")
        if request["max_completion_tokens"] < 1000:
            return refusal(400, "Could not finish the message because max_tokens or model output limit was reached.")
        return None


class Azure(Service):
    path = "/openai/v1"

    def listing(self):
        return Raw(200, json.dumps({"data": [{"id": "gpt-4o"}, {"id": "gpt-4o-mini"}, {"id": "dall-e-3"}]}))

    def objection(self, request):
        if request["model"] not in self.names:
            return refusal(404, "The API deployment for this resource does not exist.", code="DeploymentNotFound")
        if "chat_template_kwargs" in request:
            return refusal(400, "Unrecognized request argument supplied: chat_template_kwargs")
        return None


class Gemini(Service):
    path, reasoning = "/v1beta/openai", 20
    overflow = Raw(400, '[{"error": {"message": "The input token count exceeds the maximum number of tokens"}}]')

    def listing(self):
        return Raw(200, json.dumps({"data": [{"id": f"models/{name}", "owned_by": "google"} for name in self.names]}))

    def objection(self, request):
        unknown = sorted(request.keys() - STANDARD - {"reasoning_effort"})
        said = [f'Invalid JSON payload received. Unknown name "{name}": Cannot find field.' for name in unknown]
        for call in (message["tool_calls"][0] for message in with_calls(request)):
            signature = call.get("extra_content", {}).get("google", {}).get("thought_signature")
            if not signature:
                said.append("Function call is missing a thought_signature in functionCall parts.")
            elif signature not in (self.issued.get(call["id"]), NO_SIGNATURE):
                said.append("Corrupted signature.")
        if any(message["role"] == "tool" and not message.get("name") for message in request["messages"]):
            said.append("function_response.name: Name cannot be empty.")
        return said and Raw(400, json.dumps([{"error": {"code": 400, "message": "\n".join(said)}}]))

    def decorate(self, body, message, usage):
        usage |= {"completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 64}}
        for call in message.get("tool_calls", ())[:1]:
            call["extra_content"] = {"google": {"thought_signature": self.sign(call)}}


class Anthropic(Service):
    cached = None
    overflow = refusal(400, "prompt is too long: 210000 tokens > 200000 maximum")

    def listing(self):
        return refusal(401, "Invalid bearer token", type="authentication_error")

    def objection(self, request):
        if any(not (message["content"] or message.get("tool_calls")) for message in request["messages"]):
            return refusal(400, "messages.1: all messages must have non-empty content")
        return "temperature" in request and refusal(400, "`temperature` is deprecated for this model.")

    def answer(self, request):
        return super().answer({name: value for name, value in request.items() if name != "response_format"})

    def decorate(self, body, message, usage):
        usage |= {"prompt_tokens_details": None, "completion_tokens_details": None}


class Groq(Service):
    path, reasoning = "/openai/v1", 20

    def objection(self, request):
        if unknown := sorted(request.keys() - STANDARD - {"seed"}):
            return refusal(400, f"property '{unknown[0]}' is unsupported, did you mean 'stop'?")
        for name in {name for message in request["messages"] for name in message if name.startswith("reasoning")}:
            return refusal(
                400, f"'messages.2' : for 'role:assistant' [('messages.2' : property '{name}' is unsupported)]"
            )
        if format_of(request) and request.get("tools"):
            return refusal(400, "json mode cannot be combined with tool/function calling")
        return None

    def decorate(self, body, message, usage):
        super().decorate(body, message, usage)
        message["reasoning"] = THOUGHT


class Mistral(Service):
    cached = None

    def objection(self, request):
        extra = [([name], request[name]) for name in sorted(request.keys() - STANDARD - {"random_seed"})]
        for at, message in enumerate(request["messages"]):
            known = {"role", "content", "tool_calls", "tool_call_id", *["name"] * (message["role"] == "tool")}
            extra += [(["messages", at, message["role"], name], message[name]) for name in message.keys() - known]
        if extra:
            said = {"type": "extra_forbidden", "msg": "Extra inputs are not permitted"}
            detail = [said | {"loc": ["body", *place], "input": value} for place, value in extra]
            return Raw(422, json.dumps({"object": "error", "message": {"detail": detail}}))
        for call in (call for message in with_calls(request) for call in message["tool_calls"]):
            if not re.fullmatch("[a-zA-Z0-9]{9}", call["id"]):
                return refusal(400, f"Tool call id was {call['id']} but must be a-z, A-Z, 0-9, with a length of 9.")
        roles = " ".join(message["role"] for message in request["messages"])
        return "tool user" in roles and refusal(400, "Unexpected role 'user' after role 'tool'")

    def decorate(self, body, message, usage):
        thinking = {"type": "thinking", "thinking": [{"type": "text", "text": THOUGHT}]}
        message["content"] = [thinking, {"type": "text", "text": message["content"] or ""}]


class DeepSeek(Service):
    reasoning = 20

    def objection(self, request):
        if any(not message.get("reasoning_content") for message in with_calls(request)):
            return refusal(400, "The `reasoning_content` in the thinking mode must be passed back to the API.")
        if "tool_choice" in request:
            return refusal(400, "Thinking mode does not support this tool_choice")
        if format_of(request) == "json_schema":
            return refusal(400, "This response_format type is unavailable now")
        if format_of(request) and "json" not in " ".join(map(text_of, request["messages"])).lower():
            return refusal(400, "Prompt must contain the word 'json' to use 'response_format' of type 'json_object'.")
        return None

    def decorate(self, body, message, usage):
        message["reasoning_content"] = THOUGHT
        usage |= {"prompt_cache_hit_tokens": 64, "completion_tokens_details": {"reasoning_tokens": 20}}


class OpenRouter(Service):
    path, reasoning = "/api/v1", 20
    overflow = Raw(200, json.dumps({"error": {"code": 400, "message": "The maximum context length is 4096 tokens"}}))

    def objection(self, request):
        for message in with_calls(request):
            id_ = message["tool_calls"][0]["id"]
            if message.get("reasoning_details") != [self.details(id_, self.issued.get(id_))]:
                raw = json.dumps({"error": {"message": "Function call is missing a thought_signature."}})
                return refusal(400, "Provider returned error", code=400, metadata={"raw": raw})
        return None

    def details(self, id_, signature):
        return {"type": "reasoning.encrypted", "id": id_, "data": signature}

    def decorate(self, body, message, usage):
        super().decorate(body, message, usage)
        message["reasoning"] = THOUGHT
        for call in message.get("tool_calls", ())[:1]:
            message["reasoning_details"] = [self.details(call["id"], self.sign(call))]


class Local(Service):
    """A format's grammar leaves no room for a tool call."""

    keyed = False

    def answer(self, request):
        return super().answer(request | {"tools": None} if format_of(request) else request)


class LlamaCpp(Local):
    owner = "llamacpp"
    overflow = refusal(400, "the request is too long", type="exceed_context_size_error")

    def answer(self, request):
        return super().answer(request | {"tool_choice": "auto"} if named_choice(request) else request)

    def decorate(self, body, message, usage):
        body["timings"] = {"cache_n": 64, "prompt_n": 36}


class VLLM(Local):
    owner = "vllm"

    def objection(self, request):
        return request["model"] not in self.names and refusal(404, f"The model `{request['model']}` does not exist.")


class SGLang(Local):
    owner, reasoning = "sglang", 0
    overflow = refusal(400, "The input (9 tokens) is longer than the model's context length (8 tokens).")

    def decorate(self, body, message, usage):
        usage |= {"prompt_tokens_details": {"cached_tokens": 64}, "reasoning_tokens": 0}


class LMStudio(Local):
    owner, cached = "organization_owner", None
    overflow = error(400, "The number of tokens to keep from the initial prompt is greater than the context length")

    def objection(self, request):
        if format_of(request) == "json_object":
            return error(400, "'response_format.type' must be 'json_schema' or 'text'")
        said = "Invalid tool_choice type: 'object'. Supported string values: none, auto, required"
        return named_choice(request) and error(400, said)

    def decorate(self, body, message, usage):
        message["reasoning_content"] = THOUGHT


class Ollama(Service):
    """The real one takes a result without its tool's name, and then tells some models that the tool is `unknown`."""

    path, chat_path, keyed = "", "/api/chat", False
    overflow = error(400, "the input length exceeds the context length")

    def __init__(self, script, name):
        super().__init__(script, name)
        self.capabilities = ["completion", "tools", "thinking"]

    def objection(self, request):
        return any(m["role"] == "tool" and not m.get("tool_name") for m in request["messages"]) and error(
            400, "unknown"
        )

    def answer(self, request):
        return super().answer(request | {"tools": None, "response_format": {}} if "format" in request else request)

    def reply(self, request, said):
        pieces = [
            {"message": {"content": "", "thinking": piece}, "done": False} for piece in (THOUGHT[:9], THOUGHT[9:])
        ]
        last = json.loads(as_ollama(request, said, (100, 30)).body) | {"prompt_eval_cached_count": 64}
        return Raw(200, "".join(json.dumps(line) + "\n" for line in [*pieces, last]))


SERVICES = {
    "OpenAI": OpenAI,
    "Azure": Azure,
    "Gemini": Gemini,
    "Anthropic": Anthropic,
    "Groq": Groq,
    "Mistral": Mistral,
    "DeepSeek": DeepSeek,
    "OpenRouter": OpenRouter,
    "llama.cpp": LlamaCpp,
    "vLLM": VLLM,
    "SGLang": SGLang,
    "LM Studio": LMStudio,
    "Ollama": Ollama,
}
