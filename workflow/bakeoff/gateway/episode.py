"""What the gateway needs of an episode: its key, its budget, and a place to record a call."""

from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from typing import Protocol

from bakeoff.core.tables import Row
from bakeoff.study.config import Budget


class EpisodeKey(Hashable, Protocol):
    """Different for each episode of a job."""

    @property
    def design(self) -> str:
        """Empty for the grading of an answer."""

    @property
    def condition(self) -> str: ...

    @property
    def question_id(self) -> str: ...


class Episode(Protocol):
    # The gateway sets these as well as raising, so that a design's `except` cannot turn them into an answer.
    fatal: Exception | None
    """The first error of a call that was not the model's doing."""
    exhausted: bool
    """Whether the budget has run out."""
    budget: Budget
    tokens: int
    """Spent so far."""

    @property
    def key(self) -> EpisodeKey: ...

    @property
    def irreversible(self) -> bool:
        """Whether running the episode again may repeat an effect on something real."""

    def journal_key(self, request: object) -> str:
        """The same in every run. Asking the same thing twice in an episode gives two keys, and so two replies."""

    def sample_seed(self, request: object) -> int:
        """The same in every run, and another each time that the request is repeated."""

    def calling(self) -> AbstractContextManager[None]:
        """Held around a call and its record, whose seconds take the place of the time that passes."""

    def admitted(self, max_output: int, most_tokens: Callable[[], int]) -> AbstractContextManager[int]:
        """Waits for room in the budget, and gives the most that the call may write. Raises `EpisodeOver` if spent."""

    def record(self, call: Row) -> None:
        """Keeps the call's row, and charges its tokens to the budget."""
