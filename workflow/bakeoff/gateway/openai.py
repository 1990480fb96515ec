"""OpenAI's chat API, as any server speaks it: the client, the request for a server's quirks, and its reply."""

import difflib
import json
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import httpx

from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.core.files import hash_value
from bakeoff.gateway.client import Endpoint, Identity, ModelCard, api_key, settings_key, warn, with_extra
from bakeoff.gateway.embeddings import embed
from bakeoff.gateway.errors import (
    IN_STREAM,
    Billed,
    NoCounts,
    Refused,
    ServerFault,
    address,
    fault_of,
    ignores_the_schema,
    is_transient,
    suspected_failure,
    words_of,
)
from bakeoff.gateway.messages import (
    MALFORMED,
    WITHHELD,
    Counts,
    Fields,
    Reply,
    Request,
    Schema,
    WireMessage,
    arguments_text,
    as_asked,
    asking_for,
    echo_of,
    for_the_wire,
    is_free_text,
    json_format,
    probe,
    sets_thinking,
)
from bakeoff.gateway.quirks import Quirk, suggested_by
from bakeoff.gateway.usage import counts_of
from bakeoff.study.models import Model

_THINKING_PARTS = "thinking_parts"
"""In an echo: the parts of a reply's content that are not its text, which is where Mistral puts reasoning."""
# Google's documented stand-in, for a call that the model did not make itself.
_NO_SIGNATURE = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}
_BY_REMOVAL = {
    "max_tokens": [Quirk.NO_MAX_TOKENS],
    "tool_choice": [Quirk.NO_TOOL_CHOICE],
    "response_format": [Quirk.NO_JSON_SCHEMA, Quirk.NO_JSON_OBJECT],
}
_REASONING = ("reasoning_content", "reasoning", "reasoning_details", "extra_content")
_BROKEN_OFF = ("abort", "error", "cancelled", "insufficient_system_resource")
# Gemini adds a reason after a colon. Its second is a tool call that it could not read.
_WITHHELD = ("content_filter", "function_call_filter", "malformed_function_call")
# By `owned_by`, which for LM Studio is `organization_owner`.
_ANSWER_TO_ANY_NAME = ("llamacpp", "sglang", "organization_owner")
# What these do without an error: a format's grammar leaves no room for a tool call, and a named tool is ignored.
_SILENT_QUIRKS = {
    "llamacpp": (Quirk.NO_FORMAT_WITH_TOOLS, Quirk.NO_NAMED_TOOL),
    **dict.fromkeys(("vllm", "sglang", "organization_owner"), (Quirk.NO_FORMAT_WITH_TOOLS,)),
}
_AGENT_SETTINGS = (
    *("top_p", "presence_penalty", "frequency_penalty", "seed"),
    *("parallel_tool_calls", "reasoning_effort", "verbosity"),
)
_RECORDED = {Quirk.NO_TEMPERATURE: "temperature", Quirk.NO_SEED: "seed"}


@dataclass(frozen=True)
class _Listing:
    """What a server's /models tells. It is only a hint: Azure lists a catalogue, and Anthropic hides its list."""

    name: str
    entries: dict[str, dict[str, Any]]

    @classmethod
    def of(cls, name: str, page: dict[str, Any]) -> "_Listing":
        data = page["data"] if isinstance(page.get("data"), list) else []
        return cls(name, {str(entry["id"]): entry for entry in data if isinstance(entry, dict) and "id" in entry})

    @property
    def _entry(self) -> dict[str, Any]:
        spellings = (self.name, f"{self.name}:latest", f"models/{self.name}")
        for id_, entry in self.entries.items():
            if id_ in spellings or self.name in (entry.get("aliases") or ()):
                return entry
        return {}

    @property
    def digest(self) -> str:
        """This API gives no hash of the weights. llama.cpp tells their size, and vLLM where they came from."""
        entry, meta = self._entry, self._entry.get("meta") or {}
        return hash_value([self.name, entry.get("root"), entry.get("digest"), meta.get("size"), meta.get("n_params")])

    @property
    def quirks(self) -> set[Quirk]:
        return {quirk for e in self.entries.values() for quirk in _SILENT_QUIRKS.get(str(e.get("owned_by")), ())}

    @property
    def complaint(self) -> str | None:
        """Where other models are listed and this one is not."""
        if self._entry or not self.entries:
            return None
        return f'has no model "{self.name}"; {suggest(self.name, self.entries):.300}'

    @property
    def answers_to_any_name(self) -> bool:
        return any(entry.get("owned_by") in _ANSWER_TO_ANY_NAME for entry in self.entries.values())

    @property
    def has_a_near_name(self) -> bool:
        return bool(difflib.get_close_matches(self.name, self.entries, cutoff=0.85))


class _NoTools(BakeoffError):
    pass


class Api(NamedTuple):
    """What differs between the chat API and the Responses API. They share the client, its errors and its quirks."""

    name: Literal["chat", "responses"]
    path: str
    body_of: Callable[[Model, Request, Collection[str]], Fields]
    reply_of: Callable[[Fields, Request, Model], Reply]
    unhonoured_in: Callable[[Fields, Request, Model], list[str]]


def _billed(response: httpx.Response, api: Api) -> Counts | None:
    with suppress(ValueError, TypeError, AttributeError, RecursionError):
        if (counts := counts_of(response.json(), api.name))["tokens_in"]:
            return counts
    return None


class OpenAIClient:
    def __init__(self, model: Model, api: Api, card: ModelCard | None) -> None:
        self._model, self._wire, self._card, self._url = model, api, card, model.url or ""
        given = httpx.URL(self._url)
        path = given.path.rstrip("/") or "/v1"
        self._api, self._root = str(given.copy_with(path=path)), str(given.copy_with(path=path.removesuffix("/v1")))
        self._key = api_key(model) or "none"
        self._server = Endpoint(model, self._api, self._key)
        self._quirks = frozenset(card.quirks if card else ())
        self._has_replied = False
        self._blind = card is not None and card.digest == _Listing(model.name, {}).digest
        """Whether the listing said nothing of the weights when the study began, as a hosted service's does not."""

    def _page(self, response: httpx.Response) -> Fields:
        """Empty where the server has no such page, or none for this key. A digest that rests on it needs it."""
        status, needed = response.status_code, bool(self._card) and not self._blind
        # A server that is busy or still loading will have the page in a moment.
        passing = is_transient(status) and status not in (500, 501) and not self._card
        if response.is_error and (passing or (needed and status not in (404, 501))):
            raise fault_of(status, words_of(response.text), response.headers, self._model)
        with suppress(ValueError, TypeError):
            return dict(response.json()) if response.is_success else {}
        return {}

    def _listing(self, response: httpx.Response) -> _Listing:
        listing = _Listing.of(self._model.name, self._page(response))
        if listing.complaint and listing.answers_to_any_name:
            raise self._misnamed(listing)
        self._quirks |= listing.quirks
        return listing

    def _misnamed(self, listing: _Listing, before: str = "") -> BakeoffError:
        return BakeoffError(f"{before}config.yaml: model.name: {address(self._url)} {listing.complaint}")

    def digest(self) -> str:
        # Such a listing is long, and would be fetched every second.
        if self._card and self._blind and self._has_replied:
            return self._card.digest
        response = self._server.page("/models")
        if response.status_code == 401 and not self._card and not self._has_replied:
            # Raises if it is the key that is wrong, so that the hidden listing is not taken for another model's.
            self.chat(probe(1, tools=False))
        return self._listing(response).digest

    def placement(self) -> None:
        """This API does not say."""

    def identify(self) -> Identity:
        listing = self._listing(self._server.page("/models"))
        # llama.cpp takes tools even where the model's template cannot show them, and says so only here.
        props = self._page(Endpoint(self._model, self._root, self._key).page("/props"))
        try:
            native = self._try((props.get("chat_template_caps") or {}).get("supports_tools", True))
        except (BakeoffError, Refused) as error:
            raise self._misnamed(listing, f"{error}\n") if listing.complaint else error from None
        if listing.complaint:
            if listing.has_a_near_name and self._answers_to("no-such-model"):
                raise self._misnamed(listing)
            warn(f'{address(self._url)} does not list "{self._model.name}", but answers to the name.')
        # The card is published, and a server could say anything here.
        server = "openai-compatible " + re.split(r"[^\w.-]", str(props.get("build_info") or ""))[0][:40]
        return Identity(listing.digest, server.strip(), native, {settings_key(self._model): sorted(self._quirks)})

    def _answers_to(self, name: str) -> bool:
        body = self._wire.body_of(self._model, probe(1, tools=False), self._quirks)
        return self._server.generate(self._wire.path, body | {"model": name}).is_success

    def _try(self, native: bool) -> bool:
        """Whether tools can be offered. On the way the server shows which fields it refuses."""
        model = self._model
        try:
            if native:
                self.chat(probe(model.max_output, tools=True))
        except _NoTools:
            native = False
        if (model.protocol == "json_schema" or not native) and not self._holds_to_a_schema():
            self._quirks |= {Quirk.IGNORES_FORMAT}
        return native

    def _holds_to_a_schema(self) -> bool:
        try:
            return not is_free_text(self.chat(probe(self._model.max_output, tools=False, schema=True)))
        except Refused:
            # This raises again, unless it was the schema that was refused.
            self.chat(probe(self._model.max_output, tools=False))
            return False

    def chat(self, request: Request) -> Reply:
        """Each refusal that names its cause adds a quirk, and there are only so many. They are kept if they help."""
        if self._model.embeds:
            reply, self._has_replied = embed(self._server, self._model, self._model.name, request), True
            return reply
        quirks = self._quirks
        if request.schema and Quirk.IGNORES_FORMAT in quirks:
            raise ignores_the_schema(self._model)
        # A model may refuse a temperature only while it reasons, which an agent decides call by call.
        of_this_request = {Quirk.NO_TEMPERATURE} if request.agent else set()
        while True:
            body = self._wire.body_of(self._model, request, quirks)
            response = self._server.generate(self._wire.path, body)
            outcome = self._read(response, request)
            if isinstance(outcome, Reply):
                self._quirks, self._has_replied = self._quirks | (quirks - of_this_request), True
                return as_asked(outcome, request, self._wire.unhonoured_in(body, request, self._model))
            status, words = outcome
            likely = suggested_by(words, probing=self._card is None) if status in (400, 422) else ()
            quirk = next(
                (one for one in likely if self._wire.body_of(self._model, request, quirks | {one}) != body), None
            )
            if quirk is None:
                raise self._explained(fault_of(status, words, response.headers, self._model), status, words, request)
            if quirk not in of_this_request:
                self._keep_the_card_true(quirk)
            quirks |= {quirk}

    def _keep_the_card_true(self, quirk: Quirk) -> None:
        if not self._card or not (field := _RECORDED.get(quirk)):
            return
        said = f'{address(self._url)} refuses the {field} for "{self._model.name}"'
        if self._card.sent:
            raise BakeoffError(
                f"{said}, which it took when the study began, and one study must not mix the two. To run every "
                f"episode without it, set model.extra_body to {{{field}: null}}."
            )
        warn(f"{said}, so it is left out.")

    def _read(self, response: httpx.Response, request: Request) -> Reply | tuple[int, str]:
        """The reply, or the status and words of an error. Either keeps the counts that the server has billed."""
        try:
            outcome = self._parse(response, request)
        except ServerFault as fault:
            if counts := _billed(response, self._wire):
                raise Billed(str(fault), counts) from None
            raise
        if isinstance(outcome, Reply):
            return outcome
        failure = suspected_failure(*outcome, request)
        if not (counts := _billed(response, self._wire)):
            return failure or outcome
        if failure:
            return failure.counted(counts)
        error = fault_of(*outcome, response.headers, self._model)
        raise Billed(str(error), counts, error.words) if isinstance(error, ServerFault) else error

    def _parse(self, response: httpx.Response, request: Request) -> Reply | tuple[int, str]:
        if not response.is_success:
            return response.status_code, words_of(response.text)
        try:
            body = response.json()
            if not (error := body.get("error")):
                return self._wire.reply_of(body, request, self._model)
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as wrong:
            raise ServerFault(f"the reply is cut short, or not in OpenAI's format ({type(wrong).__name__})") from None
        # OpenRouter answers 200 before it knows, and then gives the status in the body.
        code = error.get("code") if isinstance(error, dict) else None
        return code if isinstance(code, int) and 400 <= code < 600 else IN_STREAM, words_of(error)

    def _explained(self, fault: Exception, status: int, words: str, request: Request) -> Exception:
        if request.tools and status in (400, 500) and re.search("not support tools|tool.choice|--jinja", words):
            return _NoTools(
                f'the server at {address(self._url)} refused tools for "{self._model.name}" ({fault}); '
                "set model.protocol to json_schema"
            )
        own = [name for name, value in self._model.extra_body.items() if value is not None and name in words]
        if own and isinstance(fault, Refused):
            return Refused(f"{fault}; check {own[0]} in model.extra_body", fault.words)
        return fault


def body_of(model: Model, request: Request, quirks: Collection[str]) -> Fields:
    removed = [name for name, value in model.extra_body.items() if value is None]
    quirks = {*quirks, *(quirk for name in removed for quirk in _BY_REMOVAL.get(name, ()))}
    history, held_to = for_the_wire(request.messages, model), response_format_of(request, quirks)
    if (wanted := json_format(request)) and held_to != wanted and not request.schema:
        history = asking_for(wanted, history)
    agent = request.agent
    own = agent.sent_to("openai", _AGENT_SETTINGS) if agent else {}
    seed, temperature = own.pop("seed", request.seed), agent.temperature if agent else model.temperature
    if not request.tools:
        own.pop("parallel_tool_calls", None)
    template = own.get("chat_template_kwargs")
    if Quirk.NO_TEMPLATE_KWARGS not in quirks and sets_thinking(model, request):
        template = {**(template or {}), "enable_thinking": model.think}
    cap = "max_completion_tokens" if Quirk.NO_MAX_TOKENS in quirks else "max_tokens"
    body = {
        **own,
        "model": model.name,
        "messages": [_message(entry, quirks) for entry in _acceptable(history, quirks)],
        "stream": False,
        "temperature": None if Quirk.NO_TEMPERATURE in quirks else temperature,
        cap: request.max_output or None,
        "random_seed" if Quirk.NO_SEED in quirks else "seed": None if Quirk.NO_RANDOM_SEED in quirks else seed,
        "chat_template_kwargs": template,
        "stop": None if Quirk.NO_STOP in quirks else list(request.stop) or None,
        "response_format": held_to,
        **tools_of(request, quirks),
    }
    return with_extra({name: value for name, value in body.items() if value is not None}, model.extra_body)


def _unhonoured_in(body: Fields, request: Request, model: Model) -> list[str]:
    caps = [body[name] for name in ("max_tokens", "max_completion_tokens") if name in body]
    choices = ("required", _named(request))
    lost = {
        "tools": request.callable_tools() and "tools" not in body,
        "tool_choice": request.tools and request.must_call and body.get("tool_choice") not in choices,
        "response_format": json_format(request) and body.get("response_format") != request.response_format,
        "stop": request.lacks_a_stop(body.get("stop")),
        "max_output": request.max_output and set(map(str, caps)) != {str(request.max_output)},
    }
    if agent := request.agent:
        lost["temperature"] = agent.temperature is not None and not {"temperature"} & {*body, *model.extra_body}
        lost |= dict.fromkeys(agent.lost_on(model, _AGENT_SETTINGS), True)
    return [name for name, is_lost in lost.items() if is_lost]


def _named(request: Request) -> Fields:
    return {"type": "function", "function": {"name": request.tool_choice}}


def tools_of(request: Request, quirks: Collection[str]) -> Fields:
    if request.tools and request.agent and request.agent.no_call:
        return {} if Quirk.NO_TOOL_CHOICE in quirks else {"tools": list(request.tools), "tool_choice": "none"}
    if not (request.tools and request.must_call):
        return {"tools": list(request.tools) or None}
    if Quirk.NO_TOOL_CHOICE in quirks:
        return {"tools": request.callable_tools()}
    if Quirk.NO_NAMED_TOOL in quirks or not request.tool_choice:
        return {"tools": request.callable_tools(), "tool_choice": "required"}
    return {"tools": list(request.tools), "tool_choice": _named(request)}


def response_format_of(request: Request, quirks: Collection[str]) -> Schema | None:
    if request.schema:
        return {"type": "json_schema", "json_schema": {"name": "reply", "schema": request.schema}}
    if not (wanted := json_format(request)) or (request.tools and Quirk.NO_FORMAT_WITH_TOOLS in quirks):
        return None
    if wanted.get("type") == "json_schema" and Quirk.NO_JSON_SCHEMA not in quirks:
        return wanted
    return None if Quirk.NO_JSON_OBJECT in quirks else {"type": "json_object"}


def _acceptable(history: Sequence[WireMessage], quirks: Collection[str]) -> Iterator[WireMessage]:
    last, retold = "", set[str | None]()
    for entry in history:
        if (
            Quirk.ONLY_OWN_CALLS in quirks
            and entry.calls
            and not (entry.echo or any(call.echo for call in entry.calls))
        ):
            retold |= {call.id for call in entry.calls}
            told = [f"I called {call.name} with {arguments_text(call.args)}." for call in entry.calls]
            entry = WireMessage(
                "assistant", "\n".join([entry.content, *told] if isinstance(entry.content, str) else told).strip()
            )
        elif entry.answers in retold:
            said, intro = entry.content, f"Result of {entry.name}:\n"
            entry = WireMessage(
                "user", intro + said if isinstance(said, str) else [{"type": "text", "text": intro}, *said]
            )
        if Quirk.NO_EMPTY_TURNS in quirks and not (entry.content or entry.calls):
            entry = replace(entry, content="(empty)")
        if Quirk.NO_USER_AFTER_TOOL in quirks and (last, entry.role) == ("tool", "user"):
            yield WireMessage("assistant", "OK.")
        last = entry.role
        yield entry


def _message(entry: WireMessage, quirks: Collection[str]) -> Fields:
    silent = Quirk.NO_REASONING_BACK in quirks
    message: Fields = {"role": entry.role, "content": entry.content, **entry.extra, **({} if silent else entry.echo)}
    if parts := message.pop(_THINKING_PARTS, None):
        said = [{"type": "text", "text": entry.content}] if isinstance(entry.content, str) else entry.content
        message["content"] = [*parts, *(said if entry.content else ())]
    if entry.name and (Quirk.NO_TOOL_NAMES if entry.answers else Quirk.NO_SPEAKER_NAMES) not in quirks:
        message["name"] = entry.name
    if entry.answers:
        message["tool_call_id"] = entry.answers
    if entry.role == "assistant" and Quirk.NEEDS_REASONING in quirks:
        message.setdefault("reasoning_content", " ")
    if entry.calls:
        message["content"] = message["content"] or None
        message["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments_text(call.args)}}
            | ({} if silent else call.echo)
            for call in entry.calls
        ]
        # Of the calls in one reply, Gemini signs the first only.
        if Quirk.NEEDS_SIGNATURE in quirks and not entry.calls[0].echo:
            message["tool_calls"][0] |= _NO_SIGNATURE
    return message


def reply_of(body: Fields, request: Request, model: Model, counts: Counts | None = None) -> Reply:
    """A body in another layout raises what a wrong key or type does."""
    choice, counts = (body.get("choices") or [{}])[0], counts or counts_of(body, "chat")
    finish = (choice.get("finish_reason") or "").partition(":")[0].lower()
    # Some gateways give no reason. A reply that has come as far as its counts is whole.
    if not (finish or counts["tokens_in"]):
        raise ServerFault("the reply was cut short")
    if finish in _BROKEN_OFF:
        raise ServerFault(f'the reply ended with "{finish}"')
    if finish in _WITHHELD or not choice:
        return Reply.unparseable(f"{WITHHELD}: {finish or 'it gave no reason'}", request).counted(counts)
    message = choice.get("message") or {}
    if (refusal := message.get("refusal")) and not (message.get("content") or message.get("tool_calls")):
        return Reply.unparseable(f"{WITHHELD}: {refusal}", request).counted(counts)
    content, calls = message.get("content") or "", message.get("tool_calls") or []
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    text = "".join(part["text"] for part in parts if part["type"] == "text")
    if not counts["tokens_in"] or ((text or calls) and not counts["tokens_out"]):
        raise NoCounts(counts)
    read = [_call(call) for call in calls]
    # These formats carry arguments as text, and the real service leaves it to the agent to cope.
    if request.agent and request.agent.format in ("openai", "responses"):
        read = [
            call | {"args": {MALFORMED: call["args"]}} if call["name"] and isinstance(call["args"], str) else call
            for call in read
        ]
    reply = Reply(
        text,
        tool_calls=[call for call in read if isinstance(call["args"], dict)],
        cut_short=finish in ("length", "model_length") if finish else 0 < request.max_output <= counts["tokens_out"],
        **counts,
    )
    if unread := [call["args"] for call in read if not isinstance(call["args"], dict)]:
        return replace(reply, failure="model_error", text=unread[0])
    return replace(reply, echo=_echo(message, [part for part in parts if part["type"] == "thinking"], model))


def _call(call: object) -> Fields:
    if isinstance(call, dict) and isinstance(function := call.get("function"), dict):
        return {"name": function.get("name") or "", "args": arguments_of(function)}
    return {"name": "", "args": json.dumps(call, ensure_ascii=False)}


def arguments_of(function: Fields) -> Fields | str:
    """The text as it came, if it is no object."""
    given = function.get("arguments") or {}
    try:
        args = json.loads(given, strict=False) or {} if isinstance(given, str) else given
    except (ValueError, RecursionError):
        args = None
    return args if isinstance(args, dict) else str(given)


def _echo(message: Fields, thinking: list[Fields], model: Model) -> Fields | None:
    fields = {name: message[name] for name in _REASONING if message.get(name)}
    calls = message.get("tool_calls") or []
    # A signature may be bound to its call's id. Otherwise the id stays behind: it is random, and some models read it.
    signed = "reasoning_details" in fields or any(call.get("extra_content") for call in calls)
    kept = [{name: call[name] for name in ("id", "extra_content") if signed and call.get(name)} for call in calls]
    return echo_of(model, fields | ({_THINKING_PARTS: thinking} if thinking else {}), kept)


CHAT = Api("chat", "/chat/completions", body_of, reply_of, _unhonoured_in)
