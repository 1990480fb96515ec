"""Noticing a clock or a random id in a prompt, for which the journal never has the reply.

The rule: the same code, given the same question and the same replies and results so far, must send the same text.
"""

import re
import threading
import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from itertools import zip_longest

from bakeoff.core.errors import say
from bakeoff.core.files import hash_value
from bakeoff.core.secrets import scrub_error
from bakeoff.core.tables import Row
from bakeoff.episodes.design import Job
from bakeoff.episodes.finished import Finished
from bakeoff.episodes.ledger import Assignment
from bakeoff.gateway.journal import Journal

# A clock is in every episode, so the text of a few is enough to keep.
_WATCHED_QUESTIONS = 3
_AROUND = 60


def next_second() -> None:
    """Waits until a clock that shows seconds reads otherwise."""
    time.sleep(1 - time.time() % 1)


def changed_line(before: Iterable[str], now: Iterable[str]) -> str | None:
    """What to say of a design that has sent these texts where it sent those. Their order does not count."""
    old, new = (dict.fromkeys("\n".join(texts).splitlines()) for texts in (before, now))
    gone, come = [line for line in old if line not in new], [line for line in new if line not in old]
    if not (gone and come):
        return None
    # Scrubbed before it is cut, since half a key is no longer known for one.
    lines = [re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", scrub_error(line)) for line in (gone[0], come[0])]
    at = next((at for at, (a, b) in enumerate(zip_longest(*lines)) if a != b), 0)
    was, is_now = (line[max(at - _AROUND, 0) : at + _AROUND] for line in lines)
    return (
        "sends another prompt for the same question, although its code is unchanged, so a rerun pays for its calls "
        f"again:\n  before: {was}\n  now:    {is_now}\nIf that is a clock or a random id, give it a fixed value"
    )


class ClockWatch:
    """Compares the first episodes of a job with their other repeats, and with earlier runs."""

    def __init__(self, job: Job, code: object, episodes: Sequence[Assignment]) -> None:
        """`code` stands for all that may rightly change a request."""
        self._design, self._code = job.entry.design.name, code
        self._watched = list(dict.fromkeys(episode.question_id for episode in episodes))[:_WATCHED_QUESTIONS]
        self._sent = Journal(job.setup.study.journal / "sent" / job.condition / self._design, self._watched)
        self._lock = threading.Lock()

    def compare(self, episode: Assignment, finished: Finished) -> None:
        with self._lock:
            if episode.question_id not in self._watched or not finished["model_calls"]:
                return
            # A simulated user says something else in each repeat.
            key = hash_value([self._code, asdict(episode.question), episode.question.persona and episode.seed])
            steps = _steps(finished)
            if (earlier := self._sent.get(key)) is None:
                self._sent.put(key, episode.question_id, steps)
            elif found := _first_change(earlier, steps):
                self._watched = []
                say(f'bakeoff: warning: design "{self._design}" {found}.')


def _steps(finished: Finished) -> list[Row]:
    """For each call, the text that the design added to its request, and a hash of what came back."""
    written = {
        row["step"]: [one["text"] for one in row["added"] if one["role"] not in ("assistant", "tool")]
        for row in finished["requests"]
    }
    calls = sorted([*finished["model_calls"], *finished["tool_calls"]], key=lambda call: call["step"])
    outcome = ("reply", "requested_tools", "result_hash")
    return [{"sent": written.get(call["step"], []), "got": hash_value(list(map(call.get, outcome)))} for call in calls]


def _first_change(before: Sequence[Row], now: Sequence[Row]) -> str | None:
    anywhere = {line for step in before for text in step["sent"] for line in text.splitlines()}
    for old, new in zip(before, now, strict=False):
        # An agent's parallel calls may arrive in another order.
        unseen = any(line not in anywhere for text in new["sent"] for line in text.splitlines())
        if unseen and (found := changed_line(old["sent"], new["sent"])):
            return found
        if old["got"] != new["got"]:
            break
    return None
