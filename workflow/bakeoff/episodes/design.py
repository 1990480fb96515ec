"""What an episode asks of a design, whichever kind it is.

A `Design` replies to the turns of one episode. An `Adapter` makes one for each episode out of an entry of the config's
`designs`. `designs/graph/` has the adapter for a LangGraph graph, and `designs/shipped/` that for an agent as shipped.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from bakeoff.core.task import Question
from bakeoff.episodes.ledger import Ledger
from bakeoff.gateway.gateway import Cards, Gateway
from bakeoff.gateway.journal import Journal
from bakeoff.provenance.setup import Setup
from bakeoff.study.designs import Entry
from bakeoff.tools.tool import Tool

Outline = dict[str, Any]
"""A design's `nodes` and `edges`, which the report draws. Both are empty where it has no graph that bakeoff sees."""


class Turn(NamedTuple):
    """One message of the user. The first has the number 0."""

    text: str
    number: int


class Answer(NamedTuple):
    text: str = ""
    question: str = ""
    """What the design has stopped to ask. The next turn answers it."""
    at_step_limit: bool = False
    """Set where a limit of the design's own has ended its work."""


class RunAgain(Exception):
    """From an adapter that has spoiled the episode, and has made sure not to do so again."""


class Design(Protocol):
    def reply(self, turn: Turn) -> Answer:
        """Runs on a thread of its own, under `episode_timeout`. The design remembers the earlier turns itself."""


@dataclass(frozen=True)
class Job:
    """One entry of `designs` under one condition, with its journal and its way to the models."""

    setup: Setup
    entry: Entry
    condition: str
    journal: Journal
    gateway: Gateway

    @classmethod
    def open(cls, setup: Setup, design: str, condition: str, cards: Cards, questions: Sequence[Question]) -> "Job":
        journal = Journal(setup.study.journal / "calls" / condition / design, {question.id for question in questions})
        with_user = any(question.persona for question in questions)
        gateway = Gateway.open(setup, design, condition, cards, journal, with_user)
        return cls(setup, setup.entries[design], condition, journal, gateway)


class Adapter(Protocol):
    """It is made from a `Job`, and serves its episodes from several threads. `tools` are those of an environment."""

    def prepare(self, tools: Sequence[Tool]) -> Outline:
        """Does the slow work that episodes share, once, and raises what no reply could mend."""

    def begin(self, ledger: Ledger, tools: Sequence[Tool]) -> Design:
        """After `prepare`: a design that knows no other episode.

        Context variables set here last for the episode, and so does what is entered in `ledger.closing`.
        """

    def status_after(self, error: BaseException, ledger: Ledger) -> str:
        """Of an episode whose design has raised. An error that is not the episode's is raised, and stops the job."""

    def has_store(self) -> bool:
        """Whether the design has a memory that is meant to outlast a conversation."""
