"""The user's side of a conversation: the question, its fixed turns, and then a model that plays the persona."""

from collections.abc import Iterator
from dataclasses import dataclass

from bakeoff.core.errors import BakeoffError
from bakeoff.core.tables import Row
from bakeoff.episodes.ledger import Ledger
from bakeoff.gateway.gateway import USER, Gateway
from bakeoff.gateway.messages import Message, Request
from bakeoff.inputs.prompts import Prompts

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


def user_turns(ledger: Ledger, user: SimulatedUser | None) -> Iterator[Row]:
    question = ledger.episode.question
    yield from ({"user": text, "simulated": False} for text in (question.text, *question.turns))
    if question.persona:
        assert user
        yield from user.turns(ledger)
