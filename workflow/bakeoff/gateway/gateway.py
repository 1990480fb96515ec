"""A job's way to the model: the journal first, and the server only for what the journal lacks.

The models of one design.

The connections of one job: to each model of its design, and to the model that plays the user.
"""

import os
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_text
from bakeoff.core.tables import Row
from bakeoff.episodes.ledger import Assignment, Key, Ledger
from bakeoff.gateway.cards import card_of, changed, size_managed_server
from bakeoff.gateway.client import Client, ModelCard
from bakeoff.gateway.errors import Billed, ServerFault
from bakeoff.gateway.journal import Account, Journal, Spending
from bakeoff.gateway.messages import Reply, Request
from bakeoff.gateway.providers import connect
from bakeoff.gateway.retries import (
    Blame,
    Doubts,
    Outage,
    ServerUnavailable,
    Unanswered,
    failure_under,
    longest_wait,
    with_retries,
)
from bakeoff.gateway.slots import Slots, Waits
from bakeoff.provenance.setup import LIMITED, Setup, replies_by
from bakeoff.study.config import BASE
from bakeoff.study.folder import Study, labels
from bakeoff.study.models import ChosenModel, require_prices

_CONFIRM_EVERY = 1.0
REPEAT_PAUSE = 0.05


class Connection:
    def __init__(
        self, study: Study, chosen: ChosenModel, card: ModelCard, journal: Journal, name: str, account: Account
    ) -> None:
        model = chosen.model
        self.model, self.card, self._place = model, card, chosen.place
        self.name = name
        """What the column `model` says of its calls."""
        self.cancelled = threading.Event()
        self.brief = False
        """Set while an episode that meets a lasting fault can still be run again later."""
        self.paid: Counter[Key] = Counter()
        self._study, self._journal, self._account = study, journal, account
        # Each Slurm job starts an Ollama of its own, and so has slots of its own.
        server = model.url or f"{os.uname().nodename} {os.environ.get('SLURM_JOB_ID', '')}"
        place = f"{server} {model.name}" if study.config.has_own_slots(model) else server
        shared = study.journal / "slots" / hash_text(place)[:12]
        self._slots, self._waits = Slots(shared, model.slots), Waits(shared / "waits", longest_wait(model))
        self._blame = Blame(model, study.journal / "passing_errors" / hash_text(card.digest)[:12])
        self.doubts = Doubts(model, self._blame, study.config.ask_doubtful_again)
        self._errors_seen: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._outage = Outage(model)
        self._settings = [card.provider, card.digest, *model.reply_settings]
        self._client: Client | None = None
        self._lock = threading.RLock()
        self._confirmed_at = 0.0
        self._unconfirmed: list[tuple[str, str]] = []
        self._changed: BakeoffError | None = None

    def reply(self, request: Request, ledger: Ledger) -> tuple[Reply, str]:
        """The reply, and its key in the journal."""
        key = ledger.journal_key([self._settings, request.content(), request.max_output, request.seed, request.stop])
        if stored := self._journal.get(key):
            stored = stored | {"failure": failure_under(self.model, stored)}
            if self.doubts.call_stands(stored, stored["text"]):
                return Reply(**stored), key
        reply = self._insist(request, ledger, key)
        self._journal.sync()
        if time.monotonic() - self._confirmed_at > _CONFIRM_EVERY:
            self.confirm()
        return replace(reply, failure=failure_under(self.model, vars(reply))), key

    def withdraw_too(self, key: str, question_id: str) -> None:
        """This record of the journal is built on replies, and falls with any that are not yet confirmed."""
        with self._lock:
            if self._changed:
                self._journal.withdraw([(key, question_id)])
            elif self._unconfirmed:
                self._unconfirmed.append((key, question_id))

    def leave(self, episode: Assignment) -> None:
        self._slots.leave(episode.key)

    def confirm(self) -> None:
        """Make sure that the replies since the last look came from the pinned model, or withdraw them."""
        if self._unconfirmed:
            self._confirmed_at = time.monotonic()
            with_retries(self._confirm_once, self.model, self.cancelled)

    def _confirm_once(self) -> None:
        self._waits.keep(self.cancelled)
        with self._noting_faults():
            self._connected(confirm=True)

    def _insist(self, request: Request, ledger: Ledger, key: str) -> Reply:
        """An episode that cannot be run again without harm has its second chance here, with its environment open."""
        episode, stays = ledger.episode, ledger.irreversible

        def attempt() -> Reply:
            while (reply := self._pay(request, episode, key, stays)) is None:
                self.cancelled.wait(REPEAT_PAUSE)
            return reply

        if stays:
            with suppress(ServerUnavailable):
                return with_retries(attempt, self.model, self.cancelled, brief=True)
        try:
            return with_retries(attempt, self.model, self.cancelled, brief=self.brief and not stays)
        except ServerUnavailable as error:
            outage = self._outage.is_shown_by(error.fault, episode.question_id)
            raise Unanswered(episode, error, self._place, final=stays, outage=outage) from None

    def _pay(self, request: Request, episode: Assignment, key: str, must_finish: bool) -> Reply | None:
        """None after an error that may be the model's, and has yet to come back often enough."""
        if (client := self._client) is None:
            # A study at its limit neither starts a server nor waits for one.
            self._admit(must_finish)
            self._waits.keep(self.cancelled)
            with self._noting_faults():
                client = self._connected()
        # The slot is given up between tries, so that every job meets an outage at once and not in turn.
        with self._slots.hold(episode.key), self._noting_faults():
            self._waits.keep(self.cancelled)
            if self.cancelled.is_set():
                raise BakeoffError("the job was stopped")
            self._admit(must_finish)
            began = time.perf_counter()
            if (reply := self._blame.ask(client, request, self._errors_seen[key])) is None:
                return None
            reply.seconds = time.perf_counter() - began
            self._account.enter(reply.tokens_in, reply.tokens_cached, reply.tokens_out)
            del self._errors_seen[key]
            self._outage.replied()
            with self._lock:
                if self._changed:
                    raise self._changed
                self._journal.put(key, episode.question_id, asdict(reply))
                self._unconfirmed.append((key, episode.question_id))
                self.paid[episode.key] += reply.tokens_in + reply.tokens_out
        return reply

    def _admit(self, must_finish: bool) -> None:
        if not must_finish:
            self._account.admit()

    @contextmanager
    def _noting_faults(self) -> Iterator[None]:
        try:
            yield
        except ServerFault as fault:
            if isinstance(fault, Billed):
                counts = fault.counts
                self._account.enter(counts["tokens_in"], counts["tokens_cached"], counts["tokens_out"])
            self._client = None
            self._waits.add(fault.wait)
            self._outage.faulted()
            raise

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
                self._changed = changed(self._study, self.model, self.card.digest, digest)
                self._journal.withdraw(self._unconfirmed)
                raise self._changed
            self._unconfirmed = [entry for entry in self._unconfirmed if entry not in pending]
            self._client, self._confirmed_at = client, time.monotonic()
        return client


@dataclass(frozen=True)
class DesignModels:
    default: Connection
    roles: Mapping[str, Connection] = field(default_factory=dict)
    """By the name of a node."""
    named: Mapping[str, Connection] = field(default_factory=dict)
    """For a `build` with the parameter `models`."""

    def for_nodes(self, nodes: Sequence[str]) -> Connection:
        """`nodes` lead from the design's graph to the call, through any graphs inside it. The innermost role wins."""
        return next((self.roles[node] for node in reversed(nodes) if node in self.roles), self.default)


Cards = Callable[[ChosenModel], ModelCard]


class JobModels:
    def __init__(self, setup: Setup, design: str, condition: str, cards: Cards, journal: Journal, with_user: bool):
        study = setup.study
        self.spending = Spending(study)
        size_managed_server(study)

        def connect(chosen: ChosenModel, card: ModelCard, name: str, under: str) -> Connection:
            return Connection(study, chosen, card, journal, name, Account(self.spending, under, chosen))

        self.design, self.user, by_key = None, None, {}
        if chosen := setup.models(condition, design):
            names = labels(study, chosen)
            by_key = {one.key: connect(one, cards(one), names[one.key], condition) for one in chosen.all}
            roles, named = ({name: by_key[one.key] for name, one in of.items()} for of in (chosen.roles, chosen.named))
            self.design = DesignModels(by_key[chosen.default.key], roles, named)
        self.agents = list(by_key.values())
        """The design's, the default first."""
        if with_user:
            user = study.config.user
            if study.config.limit.money is not None:
                require_prices(user, LIMITED)
            self.user = connect(user, card_of(study, user), study.model_name(user.model), BASE)
        self.all = [*self.agents, *([self.user] if self.user else [])]

    @property
    def default(self) -> dict[str, Any]:
        """What takes the place of the study's model in a condition's settings."""
        if self.design is None:
            return {}
        return {"model": asdict(self.design.default.card), "decoding": self.design.default.model.decoding}

    @property
    def several(self) -> list[Any]:
        """For `ran_with`, which is as it was released for a design with one model."""
        found = [[one.name, replies_by(asdict(one.card), one.model.decoding)] for one in self.agents]
        return found if len(found) > 1 else []

    def of_call(self, call: Row) -> Connection:
        """A kept episode with one model may be older than the column `model`, or than that model's name."""
        return next((one for one in self.agents if one.name == call.get("model")), self.agents[0])
