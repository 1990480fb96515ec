"""Telling a server that fails as a whole from one that fails on some questions."""

import time

from bakeoff.models.calls import Refused, ServerDown, ServerFault
from bakeoff.study.model_config import Model

# Questions of one kind stand together in a file, so a few in a row may well fail for a reason of their own.
_IN_A_ROW = 10


class Outage:
    """What has gone wrong since the server's last reply."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._since: float | None = None
        self._questions: set[str] = set()

    def replied(self) -> None:
        self._since, self._questions = None, set()

    def faulted(self) -> None:
        self._since = self._since or time.monotonic()

    def is_shown_by(self, fault: ServerFault, question_id: str) -> bool:
        """Counts a question that has been given up with this fault."""
        self._questions.add(question_id)
        now, count = time.monotonic(), len(self._questions)
        seconds = now - (self._since or now)
        if isinstance(fault, Refused):
            return count >= _IN_A_ROW
        down = isinstance(fault, ServerDown) or seconds >= self._model.timeout
        return seconds >= self._model.retry_seconds and count >= (2 if down else _IN_A_ROW)
