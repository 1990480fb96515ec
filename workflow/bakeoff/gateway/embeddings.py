"""The client's side of a model with `protocol: embeddings`. Its call is a `Request` with a message for each input."""

from typing import Any

from bakeoff.core.errors import BakeoffError
from bakeoff.gateway.client import Endpoint, with_extra
from bakeoff.gateway.errors import Billed, ServerFault, fault_of, words_of
from bakeoff.gateway.messages import Reply, Request
from bakeoff.study.models import Model


def check_kind(model: Model, request: Request, asked: str) -> None:
    """Another model's vectors would not fit the agent's index, so none stands in."""
    if request.embeds and not model.embeds:
        raise BakeoffError(
            f'config.yaml: an agent asks for embeddings of "{asked:.80}". Add that model to `models`, such as '
            f'embedder: {{name: "{asked:.80}", protocol: embeddings}} with its server and prices, and give the design '
            f'roles: {{"{asked:.80}": embedder}}'
        )
    if model.embeds and not request.embeds:
        raise BakeoffError(f'config.yaml: "{model.name}" has protocol: embeddings, but is asked to chat; check `roles`')


def embed(server: Endpoint, model: Model, name: str, request: Request) -> Reply:
    """A request without `embeds` is a probe. The vectors are in the reply's `echo`, which reaches no table."""
    asked, is_ollama = request.embeds or {"input": [request.messages[-1].text]}, model.provider == "ollama"
    if is_ollama and not all(isinstance(one, str) for one in asked["input"]):
        raise BakeoffError(
            "an agent asks for embeddings of token numbers, and Ollama takes only text; for LangChain's "
            "OpenAIEmbeddings, set check_embedding_ctx_length=False"
        )
    foreign = ("encoding_format",) if is_ollama else ("truncate", "options")
    body = {key: value for key, value in asked.items() if key not in foreign} | {"model": name}
    response = server.generate("/api/embed" if is_ollama else "/embeddings", with_extra(body, model.extra_body))
    if not response.is_success:
        raise fault_of(response.status_code, words_of(response.text), response.headers, model)
    try:
        page = response.json()
        vectors: list[Any] = page["embeddings"] if is_ollama else _in_order(page["data"])
        read = int(page.get("prompt_eval_count") or (page.get("usage") or {}).get("prompt_tokens") or 0)
    except (ValueError, TypeError, LookupError, AttributeError):
        raise ServerFault("the reply is cut short, or holds no embeddings") from None
    if len(vectors) != len(asked["input"]):
        counts = {"tokens_in": read, "tokens_cached": None, "tokens_out": 0}
        raise Billed(f"the reply has {len(vectors)} embeddings for {len(asked['input'])} inputs", counts)
    # Some services count no tokens here.
    estimate = sum(len(message.text) for message in request.messages) // 4 + 1
    return Reply("", read or estimate, 0, tokens_estimated=not read, echo={"vectors": vectors})


def _in_order(data: list[dict[str, Any]]) -> list[Any]:
    return [one["embedding"] for one in sorted(data, key=lambda one: one.get("index", 0))]
