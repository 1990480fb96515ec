"""Never running a tool twice for one episode unless it says that this is safe."""

import uuid
from collections.abc import Callable
from typing import Any

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_value
from bakeoff.episodes.journal import Journal
from bakeoff.study.dependencies import Dependence

REPEAT = "repeat"
"""As `approve`, it lets episodes that were cut off start afresh."""


def find_standing(
    journal: Journal, key: str, files: Dependence, is_real: Callable[[Any], bool] = lambda _: True
) -> tuple[str, Any]:
    """The record that holds for today's files, if any, with the key that it has or is to be kept under.

    The journal is never rewritten, so what is made again goes under the next key of a chain.
    """
    fallen = None
    while (record := journal.get(key)) and not files.stands(record, is_real(record)):
        key, fallen = hash_value(key), record
    if fallen and not record and is_real(fallen):
        files.tell_of_repeating(fallen)
    return key, record


class CutOff(BakeoffError):
    def __init__(self) -> None:
        super().__init__(
            "some episodes were cut off, or ended on a server's error, after they had called the tools of an "
            "environment that is not replayable. They can go on only by making those calls again. If that does no "
            f"harm, run the same command with: --config approve={REPEAT}. "
            "An environment that touches nothing real can say `replayable = True`."
        )


class Effects:
    """One episode's calls to an environment that is not replayable, in order.

    An episode that was cut off gets them from here. It can then make no further call, since the fresh environment has
    not seen the earlier ones.
    """

    def __init__(self, journal: Journal, key: str, question_id: str, files: Dependence, afresh: bool) -> None:
        self._journal, self._question_id, self._files, self._afresh = journal, question_id, files, afresh
        self._key, _ = find_standing(journal, hash_value([key, "effects"]), files)
        # An older bakeoff kept only the whole episode, which may have been undone since.
        self._ran_before = not afresh and bool((journal.hidden(key) or {}).get("tool_calls"))
        self.resumed: dict[str, Any] | None = None
        """The outcome of the latest call, if the journal gave it."""

    def once(self, call: object, make: Callable[[], dict[str, Any] | None]) -> dict[str, Any] | None:
        """Gives the outcome of an earlier try, or else calls `make`, which gives what can be kept of its own."""
        record, asked = None if self._afresh else self._journal.get(self._key), hash_value(call)
        if record and record["call"] == asked and record["outcome"]:
            self._key, self.resumed = record["next"], dict(record["outcome"])
            return self.resumed
        if record or self.resumed or self._ran_before:
            raise CutOff
        # A key of its own for the next call, or a fresh start would meet the later calls of the try before it.
        key, record = self._key, {"call": asked, "outcome": None, "next": uuid.uuid4().hex, **self._files.mark}
        self._key = record["next"]
        self._journal.put(key, self._question_id, record)
        self._journal.sync()
        self._journal.put(key, self._question_id, record | {"outcome": make()})
        return None
