"""The way of every model call: `Gateway.complete(episode, request)`.

Gateway.complete     the JSON protocol if the model needs it, the episode's budget, and the record of the call
Connection.reply     the journal first
  _ask_server        only for what the journal lacks: the one loop of retries
  _call_model        one try: a slot, the study's limit, the client of the wire format, and the journal again
"""

import json
import os
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import cache
from typing import Any, NamedTuple

from bakeoff.core.errors import BakeoffError, EpisodeOver
from bakeoff.core.files import hash_text
from bakeoff.core.tables import Row
from bakeoff.gateway.cards import card_of, model_changed, size_managed_server
from bakeoff.gateway.client import Client, ModelCard
from bakeoff.gateway.embeddings import check_kind
from bakeoff.gateway.episode import Episode, EpisodeKey
from bakeoff.gateway.errors import Billed, ServerFault
from bakeoff.gateway.journal import Account, Journal, Spending
from bakeoff.gateway.json_protocol import JsonProtocol
from bakeoff.gateway.messages import Failure, Fields, Reply, Request
from bakeoff.gateway.providers import PROVIDERS, connect
from bakeoff.gateway.retries import Backoff, Blame, Outage, ServerUnavailable, Unanswered, longest_wait, with_retries
from bakeoff.gateway.slots import Slots, Waits
from bakeoff.inputs.prompts import Prompts
from bakeoff.provenance.setup import LIMITED, Setup, replies_by
from bakeoff.study.config import BASE
from bakeoff.study.folder import Study, labels
from bakeoff.study.models import ChosenModel, ChosenModels, Model, require_prices

USER = "simulated user"
"""The `Request.model` of the model that plays the user."""
TEMPLATE_TOKENS = 512
"""More than any chat template adds around a prompt."""
REPEAT_PAUSE = 0.05
_CONFIRM_EVERY = 1.0
_SENT_ROLES = {"system": "system", "developer": "system", "assistant": "assistant", "tool": "tool"}

Cards = Callable[[ChosenModel], ModelCard]


class Gateway:
    """One job's models: those of its design, and the one that plays the user."""

    def __init__(
        self, models: ChosenModels | None, connections: Mapping[str, "Connection"], protocol: JsonProtocol | None = None
    ) -> None:
        """`connections` are by `Request.model`. `protocol` is for the design's models that have no native tools."""
        self.models, self.connections, self._protocol = models, connections, protocol
        self.of_design = [connections[one.key] for one in models.all] if models else []
        """The default first."""

    @classmethod
    def open(
        cls, setup: Setup, design: str, condition: str, cards: Cards, journal: Journal, with_user: bool
    ) -> "Gateway":
        study, models = setup.study, setup.models(condition, design)
        spending, connections, protocol = Spending(study), {}, None
        size_managed_server(study)
        if models:
            names = labels(study, models)
            for one in models.all:
                account = Account(spending, condition, one)
                connections[one.key] = Connection(study, one, cards(one), journal, names[one.key], account)
        if any(one.card.protocol != "native" for one in connections.values()):
            prompts = Prompts(setup.entries[design].prompts, study.extended.prompt_variables())
            protocol = JsonProtocol(prompts, study.extended.constraints())
        if with_user:
            user = study.config.user
            if study.config.limit.money is not None:
                require_prices(user, LIMITED)
            name, account = study.model_name(user.model), Account(spending, BASE, user)
            connections[USER] = Connection(study, user, card_of(study, user), journal, name, account)
        return cls(models, connections, protocol)

    def complete(self, episode: Episode, request: Request) -> Reply:
        """The model's reply, charged to the episode and recorded in it.

        Raises `EpisodeOver` if the budget is spent or the model failed. The simulated user is no part of the design:
        its call is only journalled, and a failure comes back in the reply.
        """
        connection = self.connections[request.model]
        if request.model == USER:
            return connection.reply(episode, request)[0]
        try:
            reply, cap = self._metered(episode, request, connection)
        except EpisodeOver:
            raise
        except Exception as error:
            episode.fatal = episode.fatal or error
            raise
        outran = not request.max_output and episode.tokens - reply.tokens_in > episode.budget.tokens
        if outran or (reply.failure and reply.cut_short and cap < request.allowance):
            episode.exhausted = True
            raise EpisodeOver("budget_exhausted")
        if reply.failure:
            raise EpisodeOver(reply.failure)
        return replace(reply, unhonoured=_really_lost(request, reply)) if request.agent else reply

    def _metered(self, episode: Episode, asked: Request, connection: "Connection") -> tuple[Reply, int]:
        """The reply, and the most that the budget let it write."""
        model, card = connection.model, connection.card
        protocol = self._protocol.for_call(model, asked) if self._protocol and card.protocol != "native" else None
        request = protocol.encode(asked) if protocol else asked
        most_tokens = cache(lambda: request.size() + TEMPLATE_TOKENS + request.allowance)
        with episode.calling(), episode.admitted(request.allowance, most_tokens) as cap:
            # A hosted service refuses a cap above its model's most, so none is made up while the budget is far off.
            capped = replace(request, max_output=cap) if cap < request.allowance else request
            raw, key = connection.reply(episode, capped)
            reply = protocol.decode(raw, asked) if protocol and request.schema else raw
            sent = _as_sent(request, model, card)
            episode.record(
                _row(reply) | {"reply": raw.text, "journal_key": key, "model": connection.name, "sent": sent}
            )
        return reply, cap

    def seeded(self, episode: Episode, request: Request) -> Request:
        """Where the model samples, a repeated request gets another seed, or it would get the same reply.

        It is apart from `complete`, so that a caller can take the seeds in a fixed order before its calls overlap.
        """
        connection = self.connections[request.model]
        if _temperature_sent(request, connection.model, connection.card) == 0:
            return request
        return replace(request, seed=episode.sample_seed([connection.card.digest, request.content()]))

    def chosen_for(self, asked: Request) -> ChosenModel:
        """The name that an agent asked for chooses among the design's `roles`."""
        assert self.models
        chosen = self.models.roles.get(asked.model, self.models.default)
        check_kind(chosen.model, asked, asked.model)
        return chosen

    def for_agent(self, episode: Episode, asked: Request, seed: int) -> Request:
        """A request that came through the endpoint, ready for `complete`. `seed` is the episode's.

        The agent's settings stand, unless the config sets them.
        """
        assert asked.agent
        chosen = self.chosen_for(asked)
        model, agent, messages = chosen.model, asked.agent, asked.messages
        if "temperature" in model.model_fields_set:
            agent = replace(agent, temperature=model.temperature)
        if agent.format != model.wire:
            messages = [replace(message, extra={}) if message.extra else message for message in messages]
        cap = model.max_output if "max_output" in model.model_fields_set else asked.max_output
        request = replace(asked, messages=messages, model=chosen.key, max_output=cap, seed=seed, agent=agent)
        return self.seeded(episode, request)

    @property
    def default_settings(self) -> dict[str, Any]:
        """What takes the place of the study's model in a condition's settings."""
        if not self.of_design:
            return {}
        return {"model": asdict(self.of_design[0].card), "decoding": self.of_design[0].model.decoding}

    @property
    def several_settings(self) -> list[Any]:
        """What each model's replies depend on. Empty for a design with one model, which `default_settings` covers."""
        found = [[one.name, replies_by(asdict(one.card), one.model.decoding)] for one in self.of_design]
        return found if len(found) > 1 else []

    def connection_of(self, call: Row) -> "Connection":
        """For a row of model_calls. One that names none of today's models was made by the default."""
        return next((one for one in self.of_design if one.name == call.get("model")), self.of_design[0])

    def still_count(self, calls: Sequence[Row]) -> bool:
        """Whether these rows of model_calls would fail or succeed as they did, if they were judged today."""
        return not self.of_design or all(self.connection_of(call).still_counts(call, call["reply"]) for call in calls)

    def check_limit(self) -> None:
        """Raises `LimitReached` if the study may pay for no further call."""
        for connection in self.connections.values():
            connection.account.admit()

    def retry_briefly(self, brief: bool) -> None:
        """Set while an episode that meets a lasting fault can still be run again later."""
        for connection in self.connections.values():
            connection.brief = brief

    def take_paid(self, episode: EpisodeKey) -> int:
        """The tokens of the episode that were not found in the journal, since this was last asked."""
        return sum(connection.paid.pop(episode, 0) for connection in self.connections.values())

    def leave(self, episode: EpisodeKey) -> None:
        """The episode has ended, so no slot waits for it."""
        for connection in self.connections.values():
            connection.slots.leave(episode)

    def withdraw_too(self, key: str, question_id: str) -> None:
        """This record of the journal is built on replies, and is withdrawn with any that are not yet confirmed."""
        for connection in self.connections.values():
            connection.withdraw_too(key, question_id)

    def confirm(self) -> None:
        for connection in self.connections.values():
            connection.confirm()

    def cancel(self) -> None:
        """No call begins any more. Those in flight still finish and reach the journal."""
        for connection in self.connections.values():
            connection.cancelled.set()


class Connection:
    """A job's way to one model: the journal first, and the server only for what the journal lacks."""

    def __init__(
        self, study: Study, chosen: ChosenModel, card: ModelCard, journal: Journal, name: str, account: Account
    ) -> None:
        model = chosen.model
        self.model, self.card, self.account, self._place = model, card, account, chosen.place
        self.name = name
        """What the column `model` says of its calls."""
        self.cancelled = threading.Event()
        self.brief = False
        self.paid: Counter[EpisodeKey] = Counter()
        self._study, self._journal = study, journal
        # Each Slurm job starts an Ollama of its own, and so has slots of its own.
        server = model.url or f"{os.uname().nodename} {os.environ.get('SLURM_JOB_ID', '')}"
        place = f"{server} {model.name}" if study.config.has_own_slots(model) else server
        shared = study.journal / "slots" / hash_text(place)[:12]
        self.slots, self._waits = Slots(shared, model.slots), Waits(shared / "waits", longest_wait(model))
        self._blame = Blame(model, study.journal / "passing_errors" / hash_text(card.digest)[:12], account.enter)
        self._errors_seen: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._outage: Outage | None = None
        self._settings = [card.provider, card.digest, *model.reply_settings]
        self._client: Client | None = None
        self._lock = threading.RLock()
        self._confirmed_at = 0.0
        self._unconfirmed: list[tuple[str, str]] = []
        self._changed: BakeoffError | None = None

    def reply(self, episode: Episode, request: Request) -> tuple[Reply, str]:
        """The reply, and its key in the journal."""
        check_kind(self.model, request, self.model.name)
        settings = [*self._settings, _stated(self.model)] if request.agent else self._settings
        key = episode.journal_key([settings, request.content(), request.max_output, request.seed, request.stop])
        if stored := self._journal.get(key):
            stored = stored | {"failure": self._failure_of(stored)}
            if self.still_counts(stored, stored["text"]):
                return Reply(**stored), key
        reply = self._ask_server(episode, request, key)
        self._journal.sync()
        if time.monotonic() - self._confirmed_at > _CONFIRM_EVERY:
            self.confirm()
        return replace(reply, failure=self._failure_of(vars(reply))), key

    def still_counts(self, call: Row, words: str) -> bool:
        """`call` is a reply in the journal, or a row of model_calls."""
        if call["failure"] != self._failure_of(call):
            return False
        return not call.get("cause") or self._blame.still_counts(call["cause"], words, _is_billed(call))

    def _failure_of(self, call: Row) -> Failure | None:
        """OpenAI's API cannot be told a context size, so the user's is held against the prompt of a whole reply.

        That is decided whenever the reply is read, so that a change of `model.context` costs no call.
        """
        failure: Failure | None = call["failure"]
        if self.model.provider == "ollama" or not _is_billed(call) or call.get("cause") or failure == "model_error":
            return failure
        limit = self.model.context_limit
        return "context_overflow" if limit and call["tokens_in"] > limit else None

    def _ask_server(self, episode: Episode, request: Request, key: str) -> Reply:
        """Tries until there is a reply, or a failure that is the model's. Otherwise the episode is set aside.

        A job runs such an episode again after the others. One that cannot be run again without harm has that second
        chance here instead, with its environment open. So does that of an agent as shipped, whose own tools are real.
        """
        must_finish, backoff = episode.irreversible, None
        final = must_finish or request.agent is not None
        brief = self.brief or final
        while True:
            try:
                if reply := self._call_model(episode.key, request, key, must_finish):
                    return reply
                self.cancelled.wait(REPEAT_PAUSE)
            except ServerFault as fault:
                backoff = backoff or Backoff(self.model, self.cancelled, brief)
                if backoff.wait(fault):
                    continue
                if not (final and brief):
                    is_out = (self._outage or Outage(self.model)).is_shown_by(fault, episode.key.question_id)
                    error = ServerUnavailable(self.model, fault)
                    raise Unanswered(episode.key, error, self._place, final=final, outage=is_out) from None
                backoff, brief = None, False

    def _call_model(self, episode: EpisodeKey, request: Request, key: str, must_finish: bool) -> Reply | None:
        """None after an error that may be the model's, and has yet to come back often enough."""
        if (client := self._client) is None:
            # A study at its limit neither starts a server nor waits for one.
            if not must_finish:
                self.account.admit()
            self._waits.sit_out(self.cancelled)
            with self._noting_faults():
                client = self._connected()
        # The slot is given up between tries, so that every job meets an outage at once and not in turn.
        with self.slots.hold(episode), self._noting_faults():
            self._waits.sit_out(self.cancelled)
            if self.cancelled.is_set():
                raise BakeoffError("the job was stopped")
            if not must_finish:
                self.account.admit()
            began = time.perf_counter()
            if (reply := self._chat(client, request, self._errors_seen[key])) is None:
                return None
            reply.seconds = time.perf_counter() - began
            self.account.enter(vars(reply))
            del self._errors_seen[key]
            self._outage = None
            with self._lock:
                if self._changed:
                    raise self._changed
                self._journal.put(key, episode.question_id, asdict(reply))
                self._unconfirmed.append((key, episode.question_id))
                self.paid[episode] += reply.tokens_in + reply.tokens_out
        return reply

    def _chat(self, client: Client, request: Request, errors_seen: Counter[str]) -> Reply | None:
        try:
            reply = client.chat(request)
        except ServerFault as fault:
            return self._blame.judge_fault(fault, request, client, errors_seen)
        return self._blame.judge_reply(reply, client, errors_seen) if reply.cause or errors_seen else reply

    @contextmanager
    def _noting_faults(self) -> Iterator[None]:
        try:
            yield
        except ServerFault as fault:
            if isinstance(fault, Billed):
                self.account.enter(fault.counts)
            self._client = None
            self._waits.add(fault.wait)
            self._outage = self._outage or Outage(self.model)
            raise

    def confirm(self) -> None:
        """Makes sure that the replies since the last look came from the pinned model, or withdraws them."""
        if self._unconfirmed:
            self._confirmed_at = time.monotonic()
            with_retries(self._confirm_once, self.model, self.cancelled)

    def _confirm_once(self) -> None:
        self._waits.sit_out(self.cancelled)
        with self._noting_faults():
            self._connected(confirm=True)

    def withdraw_too(self, key: str, question_id: str) -> None:
        with self._lock:
            if self._changed:
                self._journal.withdraw([(key, question_id)])
            elif self._unconfirmed:
                self._unconfirmed.append((key, question_id))

    def _connected(self, confirm: bool = False) -> Client:
        """After any fault the server may be a new one, with another model behind the same name."""
        if (client := self._client) and not confirm:
            return client
        client = client or connect(self.model, self._study.folder, self.card)
        with self._lock:
            pending = set(self._unconfirmed)
        digest = client.digest()
        with self._lock:
            if digest != self.card.digest:
                self._changed = model_changed(self._study, self.model, self.card.digest, digest)
                self._journal.withdraw(self._unconfirmed)
                raise self._changed
            self._unconfirmed = [entry for entry in self._unconfirmed if entry not in pending]
            self._client, self._confirmed_at = client, time.monotonic()
        return client


def _stated(model: Model) -> list[str]:
    """Which of an agent's settings the config replaces. Their values do not tell, since one may be the default."""
    return sorted(model.model_fields_set & {"temperature", "max_output", "think", "context"})


def _temperature_sent(request: Request, model: Model, card: ModelCard) -> Any:
    if not request.agent:
        return (card.sent or model.decoding)["temperature"]
    body = PROVIDERS[model.wire].body_of(model, Request([], 0, 0, agent=request.agent), card.quirks)
    return (body.get("options", {}) if model.provider == "ollama" else body).get("temperature")


def _really_lost(request: Request, reply: Reply) -> list[str]:
    """A server that cannot force or limit calls has lost nothing if the model keeps to the agent's wish anyway."""
    assert request.agent
    called = [call["name"] for call in reply.tool_calls]
    skipped = request.must_call and not reply.cut_short and (not called or request.tool_choice not in (None, *called))
    shown = {
        "tool_choice": skipped or (request.agent.no_call and called),
        "parallel_tool_calls": request.agent.translated.get("parallel_tool_calls") is False and len(called) > 1,
    }
    return [*(name for name in reply.unhonoured if name not in shown), *(name for name in shown if shown[name])]


def _is_billed(call: Row) -> bool:
    return bool(call["tokens_in"] and not call["tokens_estimated"])


def _row(reply: Reply) -> Row:
    names = "tokens_in tokens_out tokens_cached tokens_reasoning seconds failure cut_short tokens_estimated cause"
    names += " tokens_cache_write tokens_cache_write_long charged served_model"
    requested = _json(reply.tool_calls) if reply.tool_calls else None
    return {name: getattr(reply, name) for name in names.split()} | {"requested_tools": requested}


class SentMessage(NamedTuple):
    """What a call was sent, as text, for requests.parquet."""

    role: str
    text: str


def _as_sent(request: Request, model: Model, card: ModelCard) -> list[SentMessage]:
    """Read from the body that the client builds, less the values of `extra_body`, any of which may be a secret."""
    if model.extra_body:
        removals = {name: None for name, value in model.extra_body.items() if value is None}
        model = model.model_copy(update={"extra_body": removals})
    provider = PROVIDERS[model.wire]
    body = provider.as_chat(provider.body_of(model, request, card.quirks))
    offered = [_json(tool["function"]) for tool in body.get("tools", ())]
    if held_to := body.get("response_format") or body.get("format"):
        offered.append(f"Response format: {_json(held_to)}")
    messages = [SentMessage(_SENT_ROLES.get(one["role"], "user"), "\n".join(_lines(one))) for one in body["messages"]]
    return [SentMessage("tools", "\n".join(offered)), *messages] if offered else messages


def _lines(message: Fields) -> Iterator[str]:
    if isinstance(content := message["content"], list):
        yield from (part["text"] if part.get("type") == "text" else f"[{part.get('type')}]" for part in content)
    elif content:
        yield content
    yield from ("[image]" for _ in message.get("images", ()))
    for call in message.get("tool_calls", ()):
        name, args = call["function"]["name"], call["function"]["arguments"]
        yield f"{name}({args if isinstance(args, str) else _json(args)})"


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
