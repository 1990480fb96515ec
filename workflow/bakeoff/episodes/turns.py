"""One episode, turn by turn: the user speaks, and the design's graph answers."""

import re
from collections.abc import Callable
from concurrent.futures import wait
from contextvars import copy_context
from functools import partial
from time import monotonic

from bakeoff.core.loop import OWNER, owned_thread, start_thread
from bakeoff.designs.graph.assembly import Built
from bakeoff.designs.graph.dialogue import Dialogue, Said, status_after
from bakeoff.designs.graph.memory import COPIES
from bakeoff.designs.graph.watcher import WATCHER, Watcher
from bakeoff.episodes.ledger import CURRENT, LANE, EpisodeOver, Ledger
from bakeoff.episodes.user import SimulatedUser, user_turns

# What LangChain's limits on calls, and LangGraph's prebuilt agent, write in the model's name where they end a run.
_AT_A_LIMIT = re.compile(
    r"Model call limits exceeded: |(Tool|'.+' tool) call limit reached: |Sorry, need more steps to process this request"
)


def converse(built: Built, ledger: Ledger, user: SimulatedUser | None, watcher: type[Watcher] = Watcher) -> str:
    """The episode's status. Each turn is entered in the ledger, also the one in which the episode breaks off."""

    def run() -> str:
        CURRENT.set(ledger)
        LANE.set(ledger.root)
        WATCHER.set(watcher(ledger, built.tools_fail))
        COPIES.set({})
        return _turns(built, ledger, user)

    return copy_context().run(run)


def _turns(built: Built, ledger: Ledger, user: SimulatedUser | None) -> str:
    dialogue, environment, said = Dialogue(built.for_episode(), ledger), ledger.environment, Said("")
    for turn in user_turns(ledger, user):
        said, ended = _turn(built, ledger, dialogue, turn["user"])
        found = {"state": environment.state(), "replayable": environment.replayable} if environment else {}
        ledger.turns.append(turn | found | {"turn": len(ledger.turns), "answer": "\n\n".join(filter(None, said))})
        if ended:
            return ended
    # A simulated user has chosen to end there. With fixed turns, the design still waits for someone.
    if said.question and not ledger.episode.question.persona:
        ledger.turns[-1]["answer"] = said.answer or said.question
        ledger.findings += [] if said.answer else ["open_question"]
        return "answered" if said.answer else "no_answer"
    return "answered" if any(said) else _silence(ledger)


def _turn(built: Built, ledger: Ledger, dialogue: Dialogue, text: str) -> tuple[Said, str | None]:
    """With the status, if the episode breaks off."""
    said, failure = _in_time(built.timeout, ledger, partial(dialogue.reply_to, text))
    # A design's own handling of an outage or of a spent budget may fail in turn, or pass for an answer.
    if ledger.fatal:
        raise ledger.fatal from None
    if ledger.exhausted:
        return Said(""), "budget_exhausted"
    if ledger.owner.abandoned:
        ledger.error = f"episode_timeout: {built.timeout:g} seconds outside model calls and waits"
        return Said(""), "timeout"
    if failure:
        return Said(""), status_after(failure, built.guard, ledger)
    if _AT_A_LIMIT.match(said.answer):
        return Said(""), "step_limit"
    # Middleware that gives up hands on the exception's text as the model's.
    failed = (call.get("failure") for call in ledger.calls)
    quoted = next((status for status in failed if status and str(EpisodeOver(status)) in said.answer), None)
    return (Said(""), quoted) if quoted else (said, None)


def _in_time(limit: float, ledger: Ledger, reply: Callable[[], Said]) -> tuple[Said, BaseException | None]:
    """The reply or its failure. It is made on a thread of its own, which is left behind once the time is up."""

    def run() -> Said:
        OWNER.set(ledger.owner)
        try:
            with owned_thread():
                return reply()
        finally:
            ledger.settle()

    outcome, pause = start_thread(run), min(limit / 20, 0.25)
    while not outcome.done():
        began = monotonic()
        wait([outcome], pause)
        if not outcome.done() and ledger.is_working():
            # A machine that was suspended has not worked meanwhile.
            ledger.worked += min(monotonic() - began, pause + 1)
            if ledger.worked > limit:
                ledger.abandon()
                return Said(""), None
    return (Said(""), failure) if (failure := outcome.exception()) else (outcome.result(), None)


def _silence(ledger: Ledger) -> str:
    """An empty reply that the budget cut off is the budget's doing."""
    last = next(reversed(ledger.calls), {})
    return "budget_exhausted" if last.get("cut_short") and ledger.tokens >= ledger.budget.tokens else "no_answer"
