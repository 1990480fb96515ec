"""A job's way to the model: the journal first, and the server only for what the journal lacks."""

import os
import threading
import time
from collections import Counter
from dataclasses import asdict, replace

from langchain_core.messages import HumanMessage

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_text
from bakeoff.episodes.journal import Journal
from bakeoff.episodes.ledger import Assignment, Key, Ledger
from bakeoff.models.calls import Reply, Request, ServerFault, UnexplainedFault
from bakeoff.models.client import Client, ModelCard
from bakeoff.models.connect import connect
from bakeoff.models.identity import changed
from bakeoff.models.retry import with_retries
from bakeoff.models.slots import Slots
from bakeoff.study.config import Model
from bakeoff.study.folder import Study

_CONFIRM_EVERY = 1.0


class Connection:
    def __init__(self, study: Study, model: Model, card: ModelCard, journal: Journal) -> None:
        self.model, self.card = model, card
        self.cancelled = threading.Event()
        self.paid: Counter[Key] = Counter()
        self._study, self._journal = study, journal
        # Each Slurm job starts an Ollama of its own, and so has slots of its own.
        server = model.url or f"{os.uname().nodename} {os.environ.get('SLURM_JOB_ID', '')}"
        self._slots = Slots(study.journal / "slots" / hash_text(server)[:12], model.slots)
        self._settings = [card.provider, card.digest, model.context, model.temperature, model.think, model.extra_body]
        self._client: Client | None = None
        self._lock = threading.RLock()
        self._confirmed_at = 0.0
        self._unconfirmed: list[tuple[str, str]] = []
        self._changed: BakeoffError | None = None

    def reply(self, request: Request, ledger: Ledger) -> tuple[Reply, str]:
        """The reply, and its key in the journal."""
        episode = ledger.episode
        key = ledger.journal_key([self._settings, request.content(), request.max_output, request.seed, request.stop])
        if stored := self._journal.get(key):
            return Reply(**stored), key
        unexplained: Counter[str] = Counter()
        reply = with_retries(lambda: self._pay(request, episode, key, unexplained), self.model, self.cancelled)
        self._journal.sync()
        if time.monotonic() - self._confirmed_at > _CONFIRM_EVERY:
            self.confirm()
        return reply, key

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
            with_retries(lambda: self._connected(confirm=True), self.model, self.cancelled)

    def _pay(self, request: Request, episode: Assignment, key: str, unexplained: Counter[str]) -> Reply:
        client = self._connected()
        # The slot is given up between tries, so that every job meets an outage at once and not in turn.
        with self._slots.hold(episode.key):
            if self.cancelled.is_set():
                raise BakeoffError("the job was stopped")
            try:
                reply = self._chat(client, request, unexplained)
            except ServerFault:
                self._client = None
                raise
            with self._lock:
                if self._changed:
                    raise self._changed
                self._journal.put(key, episode.question_id, asdict(reply))
                self._unconfirmed.append((key, episode.question_id))
                self.paid[episode.key] += reply.tokens_in + reply.tokens_out
        return reply

    def _chat(self, client: Client, request: Request, unexplained: Counter[str]) -> Reply:
        """An unknown error is the model's only if it keeps coming back while the server answers other calls."""
        server_works = max(unexplained.values(), default=0) >= 2 and not (
            client.chat(Request([HumanMessage("Hello")], 1, 0, request.tools)).failure
        )
        began = time.perf_counter()
        try:
            reply = client.chat(request)
        except UnexplainedFault as fault:
            unexplained[str(fault)] += 1
            if not server_works or unexplained[str(fault)] < 3:
                raise
            reply = Reply.unparseable(str(fault), request)
        return replace(reply, seconds=time.perf_counter() - began)

    def _connected(self, confirm: bool = False) -> Client:
        """After any fault the server may be a new one, with another model behind the same name."""
        if (client := self._client) and not confirm:
            return client
        client = client or connect(self.model, self._study.folder)
        with self._lock:
            pending = set(self._unconfirmed)
        try:
            digest = client.digest()
        except ServerFault:
            self._client = None
            raise
        with self._lock:
            if digest != self.card.digest:
                self._changed = changed(self._study, self.model, self.card.digest, digest)
                self._journal.withdraw(self._unconfirmed)
                raise self._changed
            self._unconfirmed = [entry for entry in self._unconfirmed if entry not in pending]
            self._client, self._confirmed_at = client, time.monotonic()
        return client
