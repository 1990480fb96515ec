"""A scripted model that is always right, and the errors that real servers give."""

import json
import re

from scripted import HANG_UP, Raw, Say, call, error, refusal, text_of

PARTIAL = json.dumps({"model": "m", "message": {"role": "assistant", "content": "Answer: 0"}, "done": False}) + "\n"

KNOWN = {
    "tool call": (error(500, "error parsing tool call: raw='{', err=unexpected end of JSON input"), "model_error"),
    "xml": (error(500, "XML syntax error on line 3: unexpected EOF"), "model_error"),
    "bare EOF": (error(500, "EOF"), "model_error"),
    "element": (error(500, "expected element type <function> but have <parameter>"), "model_error"),
    "Groq": (refusal(400, "Tool choice is none, but model called a tool", code="tool_use_failed"), "model_error"),
    "cap": (refusal(400, "Could not finish because max_tokens or model output limit was reached."), "model_error"),
    "Ollama": (error(400, "the input length exceeds the context length"), "context_overflow"),
    "llama.cpp": (refusal(400, "the request is too long", type="exceed_context_size_error"), "context_overflow"),
    "llama.cpp 500": (refusal(500, "Context size has been exceeded."), "context_overflow"),
    "vLLM": (refusal(400, "This model's maximum context length is 4096 tokens"), "context_overflow"),
    "newer vLLM": (
        refusal(400, "You passed 9 input tokens. However, the model's context length is only 8 tokens"),
        "context_overflow",
    ),
    "Anthropic": (refusal(400, "prompt is too long: 210000 tokens > 200000 maximum"), "context_overflow"),
    "SGLang": (refusal(400, "The input is longer than the model's context length (8 tokens)."), "context_overflow"),
    "LM Studio": (error(400, "The number of tokens to keep is greater than the context length"), "context_overflow"),
    "Gemini": (
        Raw(400, '[{"error": {"message": "The input token count (9) exceeds the maximum number of tokens allowed"}}]'),
        "context_overflow",
    ),
}
FAULTS = [
    *(reply for reply, _ in KNOWN.values()),
    error(500, "unexpected end of JSON input"),
    error(500, "something odd"),
    error(500, "an error was encountered while running the model: EOF"),
    error(400, "something refused"),
    error(503, "server busy", {"Retry-After": "0"}),
    refusal(429, "slow down", {"retry-after-ms": "3"}),
    Raw(502, "<html>Bad Gateway</html>"),
    Raw(200, PARTIAL),
    Raw(200, PARTIAL[:30]),
    Raw(200, PARTIAL + '{"error": "EOF"}\n'),
    Raw(200, ""),
    Raw(200, "[]"),
    Say("Answer: 0", tokens=(0, 0)),
    HANG_UP,
]
FILTERED = Say("Answer: 0", done_reason="content_filter")


def questions(count):
    return "id,question,answer\n" + "".join(f"q{n},Which number is #{n}?,{n}\n" for n in range(1, count + 1))


def number(request):
    """That of the question; None for a request that is no episode's."""
    found = re.search(r"#(\d+)", " ".join(map(text_of, request["messages"])))
    return int(found[1]) if found else None


def right(request):
    if number(request) and request.get("tools") and request["messages"][-1]["role"] != "tool":
        return call("calculator", expression="1+1")
    return Say(f"Answer: {number(request)}")


def failing(replies):
    """Right, but for the questions whose numbers are keys of `replies`."""
    return lambda request: replies.get(number(request)) or right(request)


def asked(model, question):
    return sum(number(request) == question for request in model.requests)


def failed(study):
    """The status of each episode that is not scored right."""
    rows = study.table("episodes").join(study.table("scores").filter(correct=False), "question_id", how="semi")
    return dict(rows.select("question_id", "status").rows())
