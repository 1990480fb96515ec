"""What follows a server's error: whose failure it is, how long to try again, and what the user is told at the end.

The loop that uses all this is `Connection._ask_server`, in gateway.py.
"""

import json
import re
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import filterfalse
from pathlib import Path
from typing import TypeVar

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_text, write_text
from bakeoff.gateway.client import Client
from bakeoff.gateway.episode import EpisodeKey
from bakeoff.gateway.errors import (
    REPEATED_TOKEN,
    Billed,
    Refused,
    ServerDown,
    ServerFault,
    is_about_the_text,
    may_be_a_crash,
    server_name,
)
from bakeoff.gateway.messages import Counts, Message, Reply, Request
from bakeoff.migrations.journal import UNCONFIRMED
from bakeoff.study.models import Model

T = TypeVar("T")

FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 5.0
_BRIEF_TRIES = 5
_ASKED_WAITS = 3
_LONGEST_ASKED_WAIT = 300.0

# Questions of one kind stand together in a file, so a few in a row may well fail for a reason of their own.
_IN_A_ROW = 10
REPEATS = 10
DECLARED = "declared"
"""The `cause` of a failure that has no known form, and is one only by `model.failures`."""
_MOST_QUESTIONS, _MOST_ERRORS = 20, 5

RESUME = "Finished calls are kept in journal/; once the server is back, run the same command again."


class Blame:
    """Decides whether an error is the model's failure, which is scored, or the server's, which never is.

    It is the model's only if it has a known form, or the user has declared it, and one request brings it back `REPEATS`
    times with no reply between. A fault that strikes at random does that to some request of a large study, but long
    before then it goes away on a retry. From that moment its wording is the server's, in any job, past or future.
    An error that comes with token counts has been billed, and counts at the first try. One that is about the text,
    such as a filter's, counts at the second, if a harmless request has got through between the two.
    """

    def __init__(self, model: Model, folder: Path, enter: Callable[[Counts], None]) -> None:
        """`folder` has a file for each wording that has been seen to go away."""
        self._declared, self._folder = [text.casefold() for text in model.failures], folder
        self._enter = enter

    def judge_reply(self, reply: Reply, client: Client, seen: Counter[str]) -> Reply | None:
        """`seen` counts the errors that the request has brought. None means that it must be sent again."""
        if reply.cause is None:
            for cause in filterfalse(is_about_the_text, seen.keys() - {DECLARED}):
                write_text(self._file(cause), f"{cause}\n")
            return reply
        if reply.is_billed:
            return reply
        if not self._may_be_the_models(reply.cause, reply.text):
            raise ServerFault(f"{reply.text:.300} (an error that this study has seen go away on a retry)", reply.cause)
        of_text = is_about_the_text(reply.cause)
        tries = 2 if of_text else REPEATS
        if seen[reply.cause] == (0 if of_text else REPEATS // 2) and (of_text or may_be_a_crash(reply.text)):
            _rule_out_an_outage(client, reply, self._enter)
        seen[reply.cause] += 1
        return reply if seen[reply.cause] >= tries else None

    def judge_fault(self, fault: ServerFault, request: Request, client: Client, seen: Counter[str]) -> Reply | None:
        """The same for an error of no known form, which is raised again unless the user has declared it."""
        if isinstance(fault, ServerDown) or not self._is_declared(str(fault)):
            raise fault
        reply = Reply.unparseable(str(fault), request, DECLARED)
        return reply.counted(fault.counts) if isinstance(fault, Billed) else self.judge_reply(reply, client, seen)

    def still_counts(self, cause: str, words: str, billed: bool) -> bool:
        """Of a failure in the journal: not once its error has been seen to go away, or is declared no more."""
        return cause != UNCONFIRMED and ((billed and cause != DECLARED) or self._may_be_the_models(cause, words))

    def _may_be_the_models(self, cause: str, words: str) -> bool:
        """A filter may let through what it once refused, and that says nothing of another request."""
        passing = cause == DECLARED or self._file(cause).exists()
        return self._is_declared(words) or is_about_the_text(cause) or not passing

    def _is_declared(self, words: str) -> bool:
        return any(text in words.casefold() for text in self._declared)

    def _file(self, cause: str) -> Path:
        return self._folder / f"{hash_text(cause)[:12]}.txt"


def _rule_out_an_outage(client: Client, reply: Reply, enter: Callable[[Counts], None]) -> None:
    """An error that every request gets also keeps coming back. This can only stop one from being scored."""
    # A broken model needs room to reach Ollama's limit on a repeated token.
    output = 128 if reply.cause == REPEATED_TOKEN else 16
    if (control := client.chat(Request([Message("user", "Hello")], output, 0))).is_billed:
        enter(vars(control))
    if control.cause == reply.cause:
        raise ServerDown(f"{reply.text:.300} (also to a request of one word)")


class ServerUnavailable(BakeoffError):
    def __init__(self, model: Model, fault: ServerFault) -> None:
        said = str(fault).rstrip(".")
        super().__init__(
            f'{server_name(model)} refuses the request for "{model.name}": {said}. If that is about a field, '
            "model.extra_body can set it, or remove it with null; see docs/reference.md#services."
            if isinstance(fault, Refused) and not isinstance(fault, Billed)
            else f"{server_name(model)} is unreachable or failing: {said}. Gave up after retrying. {RESUME}"
        )
        self.model, self.fault = model, fault


def longest_wait(model: Model) -> float:
    """The most that a server may ask for."""
    return max(_LONGEST_ASKED_WAIT, model.retry_seconds)


class Backoff:
    """The pauses between the tries of one request.

    It begins at the first fault, so a call that ran into its deadline gets another try. A caller that will come back
    later sets `brief`: a fault that may lie with its request then gets only a few tries.
    """

    def __init__(self, model: Model, cancelled: threading.Event, brief: bool = False) -> None:
        self._model, self._cancelled, self.brief = model, cancelled, brief
        self._faults: list[ServerFault] = []
        self._began = time.monotonic()

    def wait(self, fault: ServerFault) -> bool:
        """Pauses before the next try. False, if there should be none."""
        model = self._model
        self._faults.append(fault)
        if model.retry_seconds and fault.wait > longest_wait(model):
            raise BakeoffError(
                f"{server_name(model)} asks for a wait of {fault.wait:,.0f} seconds ({fault}). Finished calls are kept "
                "in journal/; run the same command again after that time, or raise model.retry_seconds to wait here."
            ) from None
        if not model.retry_seconds or self._is_hopeless():
            return False
        pause = min(FIRST_PAUSE * 2 ** min(len(self._faults) - 1, 30), _LONGEST_PAUSE)
        return not self._cancelled.wait(max(fault.wait, pause))

    def _is_hopeless(self) -> bool:
        faults, last = self._faults, self._faults[-1]
        out_of_time = time.monotonic() - self._began >= self._model.retry_seconds
        if last.wait:
            # One such wait may be longer than all our patience, and the server has said that it will then answer.
            return out_of_time and sum(fault.wait > 0 for fault in faults) > _ASKED_WAITS
        if sum(isinstance(fault, Billed) for fault in faults) > 1:
            return True
        if isinstance(last, Refused) and len(faults) > 1 and str(faults[-2]) == str(last):
            return True
        return out_of_time or (self.brief and len(faults) >= _BRIEF_TRIES and not isinstance(last, ServerDown))


def with_retries(attempt: Callable[[], T], model: Model, cancelled: threading.Event | None = None) -> T:
    """For a request that belongs to no episode, such as one for a model's digest."""
    backoff = None
    while True:
        try:
            return attempt()
        except ServerFault as fault:
            backoff = backoff or Backoff(model, cancelled or threading.Event())
            if not backoff.wait(fault):
                raise ServerUnavailable(model, fault) from None


class Outage:
    """The faults since a server's last reply: whether it fails as a whole, or only on some questions."""

    def __init__(self, model: Model) -> None:
        self._model, self._since = model, time.monotonic()
        self._questions: set[str] = set()

    def is_shown_by(self, fault: ServerFault, question_id: str) -> bool:
        """Counts a question that has been given up with this fault."""
        self._questions.add(question_id)
        seconds, count = time.monotonic() - self._since, len(self._questions)
        if isinstance(fault, Refused):
            return count >= _IN_A_ROW
        down = isinstance(fault, ServerDown) or seconds >= self._model.timeout
        return seconds >= self._model.retry_seconds and count >= (2 if down else _IN_A_ROW)


class Unanswered(BakeoffError):
    """Sets an episode aside. `final` if this job must not run it again, and `outage` if it should run no other."""

    def __init__(self, episode: EpisodeKey, error: ServerUnavailable, place: str, *, final: bool, outage: bool) -> None:
        """`place` is the model's key in the config."""
        self.episode, self.error, self.place, self.final, self.outage = episode, error, place, final, outage
        super().__init__(_describe([self]))


def give_up(unanswered: Sequence[Unanswered]) -> BakeoffError:
    """A server that is down gets the same words from every job, so that the pipeline prints them once."""
    down = (one.error for one in unanswered if one.outage and isinstance(one.error.fault, ServerDown))
    return next(down, None) or BakeoffError(_describe(unanswered))


def _describe(unanswered: Sequence[Unanswered]) -> str:
    key = unanswered[0].episode
    questions: dict[str, set[str]] = {}
    for one in unanswered:
        questions.setdefault(str(one.error.fault), set()).add(one.episode.question_id)
    errors = [f"  {_listed(ids)}: {said}" for said, ids in list(questions.items())[:_MOST_ERRORS]]
    if others := set[str]().union(*list(questions.values())[_MOST_ERRORS:]):
        errors.append(f"  {_listed(others)}: other errors")
    servers = " or ".join(dict.fromkeys(server_name(one.error.model) for one in unanswered))
    what = f'episodes of design "{key.design}" (condition {key.condition})' if key.design else "answers that it grades"
    lines = [
        f"{servers} is unreachable or failing for some {what}, and they are not scored:",
        *errors,
        RESUME,
    ]
    if first := next((one for one in unanswered if not isinstance(one.error.fault, ServerDown)), None):
        # The start of an error, since what follows is often a request's id or the model's own text.
        words = re.split(r"(?<=.{12})[:(\[{\n]", first.error.fault.words)[0]
        start = json.dumps(words[:60].strip(), ensure_ascii=False)
        lines.append(
            "If an error is the model's own doing, declare it an episode's failure by a part of its text: "
            f"in config.yaml, set {first.place}.failures to [{start}]."
        )
    return "\n".join(lines)


def _listed(ids: set[str]) -> str:
    more = f" and {len(ids) - _MOST_QUESTIONS} more" if len(ids) > _MOST_QUESTIONS else ""
    return f"question{'s' * (len(ids) > 1)} {', '.join(sorted(ids)[:_MOST_QUESTIONS])}{more}"
