"""What a reply says of its cost, in each form that services use: tokens, the charge, and the model that served it."""

import math
import re
from typing import Any, Literal

from bakeoff.gateway.messages import Counts, Fields

Api = Literal["chat", "responses", "messages"]


def counts_of(body: Fields, api: Api) -> Counts:
    """`tokens_in` includes what was read from or written to a cache, wherever the service counts that.

    A body in another layout raises what a wrong key or type does.
    """
    usage = body.get("usage") or {}
    prompt, output = ("prompt_tokens", "completion_tokens") if api == "chat" else ("input_tokens", "output_tokens")
    read, written = int(usage.get(prompt) or 0), int(usage.get(output) or 0)
    of_prompt, of_output = usage.get(f"{prompt}_details") or {}, usage.get(f"{output}_details") or {}
    lifetimes = usage.get("cache_creation") or {}
    within = _largest(
        of_prompt.get("cached_tokens"),
        usage.get("prompt_cache_hit_tokens"),  # DeepSeek
        usage.get("num_cached_tokens"),  # Mistral
        usage.get("cached_tokens"),  # Moonshot, Together
        (body.get("timings") or {}).get("cache_n"),  # llama.cpp
    )
    cached = _largest(within, usage.get("cache_read_input_tokens"))
    stored = _largest(
        of_prompt.get("cache_write_tokens"),
        of_prompt.get("cache_creation_tokens"),
        usage.get("cache_creation_input_tokens"),
        sum(_largest(count) or 0 for count in lifetimes.values()) or None,
    )
    unlisted = max(int(usage.get("total_tokens") or 0) - read - written, 0)
    if api == "messages":
        outside = (cached or 0) + (stored or 0)
    elif usage.get("cache_read_input_tokens") or stored:
        outside = _outside_the_prompt(read, unlisted, cached or 0, stored or 0, bool(within))
    else:
        outside = cached if cached and cached > read and unlisted >= cached else 0
    # Gemini and xAI bill thinking as output, and count it only in the total.
    read, thought = read + outside, max(unlisted - outside, 0)
    reasoning = _largest(
        of_output.get("reasoning_tokens"),
        of_output.get("thinking_tokens"),  # Anthropic
        usage.get("reasoning_tokens"),  # SGLang
        thought or None,
    )
    return {
        "tokens_in": read,
        "tokens_out": written + thought,
        "tokens_cached": cached and min(cached, read),
        "tokens_cache_write": stored,
        "tokens_cache_write_long": _largest(lifetimes.get("ephemeral_1h_input_tokens")),
        "tokens_reasoning": reasoning and min(reasoning, written + thought),
        "charged": _charged(usage),
        "served_model": served_model(body),
    }


def _outside_the_prompt(read: int, unlisted: int, cached: int, stored: int, by_openai_name: bool) -> int:
    """A gateway to Anthropic may leave the cache out of the prompt's count. That shows only in the sums."""
    if unlisted >= cached + stored:
        return cached + stored
    if unlisted != stored and cached + stored <= read:
        return 0
    return stored if (by_openai_name or unlisted == stored) and cached <= read else cached + stored


def _charged(usage: Fields) -> float | None:
    """OpenRouter's, in US dollars. With the user's own key, `cost` is only its fee, and the provider bills the rest."""
    parts: list[Any] = [usage.get("cost")]
    if usage.get("is_byok"):
        parts.append((usage.get("cost_details") or {}).get("upstream_inference_cost"))
    amounts = [part for part in parts if type(part) in (int, float) and 0 <= part < math.inf]
    return float(sum(amounts)) if len(amounts) == len(parts) else None


def served_model(body: Fields) -> str | None:
    """A local server may name the file of its weights, and results must not say where files are."""
    if not isinstance(name := body.get("model"), str):
        return None
    name = " ".join(name.encode("utf-8", "replace").decode().split())
    if not re.fullmatch(r"\w[\w.-]*/[^/\\]+", name) or name.endswith(".gguf"):
        name = re.split(r"[/\\]", name.rstrip("/\\"))[-1]
    return name[:200] or None


def _largest(*counts: object) -> int | None:
    return max((count for count in counts if isinstance(count, int) and count >= 0), default=None)
