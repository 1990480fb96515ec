"""One episode, turn by turn: the user speaks, and the design replies.

The user says the question, then its fixed turns, and after those a model may play the question's persona.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import wait
from contextvars import copy_context
from dataclasses import dataclass
from time import monotonic

from bakeoff.core.errors import BakeoffError, EpisodeOver
from bakeoff.core.loop import OWNER, owned_thread, start_thread
from bakeoff.core.tables import Row
from bakeoff.episodes.design import Adapter, Answer, Design, Turn
from bakeoff.episodes.ledger import CURRENT, LANE, Ledger
from bakeoff.gateway.gateway import USER, Gateway
from bakeoff.gateway.messages import Message, Request
from bakeoff.inputs.prompts import Prompts
from bakeoff.tools.tool import Tool

END = "[END]"
# Some chat templates refuse a conversation that the assistant opens, or an empty message.
_GREETING, _SILENCE = "Hello. How can I help?", "(no reply)"


@dataclass(frozen=True)
class SimulatedUser:
    """Its calls are journalled, and have the episode's seed, which is the same for all designs. No budget pays."""

    gateway: Gateway
    prompts: Prompts
    most_turns: int

    def turns(self, ledger: Ledger) -> Iterator[Row]:
        max_output = self.gateway.connections[USER].model.max_output
        for _ in range(self.most_turns):
            request = Request(self._conversation(ledger), max_output, ledger.episode.seed, model=USER)
            reply = self.gateway.complete(ledger, request)
            if reply.failure or (reply.cut_short and not reply.text.strip()):
                words = f": {reply.text:.300}" if reply.failure else ""
                raise BakeoffError(
                    f'the simulated user could not go on in question "{ledger.episode.question_id}" '
                    f"({reply.failure or 'cut short'}{words}), which is no design's fault; "
                    "raise user_model.context or user_model.max_output, or name another user_model"
                )
            if reply.cut_short:
                ledger.findings.append("user_cut_short")
            # The design's answer to the turn before is what the user has just read.
            ledger.turns[-1] |= {"user_tokens_in": reply.tokens_in, "user_tokens_out": reply.tokens_out}
            # A farewell is not passed on, or the design's reply to it would take the place of its answer.
            if END in reply.text or not reply.text.strip():
                return
            yield {"user": reply.text.strip(), "simulated": True}
        ledger.findings.append("user_turns_exhausted")

    def _conversation(self, ledger: Ledger) -> list[Message]:
        """The model plays the user, so the roles are turned round. It sees no tool call."""
        system = self.prompts.render("user", persona=ledger.episode.question.persona, end=END)
        messages = [Message("system", system), Message("user", _GREETING)]
        for turn in ledger.turns:
            messages += [Message("assistant", turn["user"]), Message("user", turn["answer"] or _SILENCE)]
        return messages


def _user_turns(ledger: Ledger, user: SimulatedUser | None) -> Iterator[Row]:
    question = ledger.episode.question
    yield from ({"user": text, "simulated": False} for text in (question.text, *question.turns))
    if question.persona:
        assert user
        yield from user.turns(ledger)


def converse(
    adapter: Adapter, ledger: Ledger, tools: Sequence[Tool], user: SimulatedUser | None, timeout: float
) -> str:
    """The episode's status. Each turn is entered in the ledger, also the one in which the episode breaks off."""

    def run() -> str:
        CURRENT.set(ledger)
        LANE.set(ledger.root)
        design, environment, answer = adapter.begin(ledger, tools), ledger.environment, Answer()
        for row in _user_turns(ledger, user):
            turn = Turn(row["user"], len(ledger.turns))
            answer, failure = _reply_in_time(design, turn, ledger, timeout)
            ended = _broken_off(adapter, ledger, answer, failure, timeout)
            said = "" if ended else "\n\n".join(filter(None, [answer.text, answer.question]))
            found = {"state": environment.state(), "replayable": environment.replayable} if environment else {}
            ledger.turns.append(row | found | {"turn": turn.number, "answer": said})
            if ended:
                return ended
        return _final_status(ledger, answer)

    with ledger.closing:
        status = copy_context().run(run)
    # A call may have been in flight until now.
    if ledger.fatal:
        raise ledger.fatal from None
    return status


def _reply_in_time(design: Design, turn: Turn, ledger: Ledger, timeout: float) -> tuple[Answer, BaseException | None]:
    """The answer or its failure. It is made on a thread of its own, which is left behind once the time is up."""

    def run() -> Answer:
        OWNER.set(ledger.owner)
        try:
            with owned_thread():
                return design.reply(turn)
        finally:
            ledger.wait_for_calls()

    outcome, pause = start_thread(run), min(timeout / 20, 0.25)
    while not outcome.done():
        began = monotonic()
        wait([outcome], pause)
        if not outcome.done() and ledger.is_working():
            # A machine that was suspended has not worked meanwhile.
            ledger.worked += min(monotonic() - began, pause + 1)
            if ledger.worked > timeout:
                ledger.abandon()
                return Answer(), None
    return (Answer(), failure) if (failure := outcome.exception()) else (outcome.result(), None)


def _broken_off(
    adapter: Adapter, ledger: Ledger, answer: Answer, failure: BaseException | None, timeout: float
) -> str | None:
    """The status, if the episode cannot go on after this turn."""
    # A design's own handling of an outage or of a spent budget may fail in turn, or pass for an answer.
    if ledger.fatal:
        raise ledger.fatal from None
    if ledger.exhausted:
        return "budget_exhausted"
    if ledger.owner.abandoned:
        ledger.error = f"episode_timeout: {timeout:g} seconds outside model calls and waits"
        return "timeout"
    if isinstance(failure, EpisodeOver):
        return failure.status
    if failure:
        return adapter.status_after(failure, ledger)
    if answer.at_step_limit:
        return "step_limit"
    # A design that gives up may hand on the exception's text as the model's.
    failed = (call.get("failure") for call in ledger.calls)
    return next((status for status in failed if status and str(EpisodeOver(status)) in answer.text), None)


def _final_status(ledger: Ledger, answer: Answer) -> str:
    """Once the user has no more to say."""
    # A simulated user has chosen to end there. With fixed turns, the design still waits for someone.
    if answer.question and not ledger.episode.question.persona:
        ledger.turns[-1]["answer"] = answer.text or answer.question
        ledger.findings += [] if answer.text else ["open_question"]
        return "answered" if answer.text else "no_answer"
    if answer.text or answer.question:
        return "answered"
    # An empty reply that the budget cut off is the budget's doing.
    last = next(reversed(ledger.calls), {})
    return "budget_exhausted" if last.get("cut_short") and ledger.tokens >= ledger.budget.tokens else "no_answer"
