"""The user's side of a conversation: the question, its fixed turns, and then a model that plays the persona."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from bakeoff.core.errors import BakeoffError
from bakeoff.core.tables import Row
from bakeoff.episodes.ledger import Ledger
from bakeoff.gateway.gateway import Connection
from bakeoff.gateway.messages import Request
from bakeoff.gateway.retries import is_doubtful
from bakeoff.inputs.prompts import Prompts

END = "[END]"
# Some chat templates refuse a conversation that the assistant opens, or an empty message.
_GREETING, _SILENCE = "Hello. How can I help?", "(no reply)"


@dataclass(frozen=True)
class SimulatedUser:
    """Its calls are journalled, and have the episode's seed, which is the same for all designs. No budget pays."""

    connection: Connection
    prompts: Prompts
    most_turns: int

    def turns(self, ledger: Ledger) -> Iterator[Row]:
        for _ in range(self.most_turns):
            request = Request(self._conversation(ledger), self.connection.model.max_output, ledger.episode.seed)
            reply, _key = self.connection.reply(request, ledger)
            if reply.failure or (reply.cut_short and not reply.text.strip()):
                words = f": {reply.text:.300}" if reply.failure else ""
                doubtful = is_doubtful(asdict(reply), reply.text)
                raise BakeoffError(
                    f'the simulated user could not go on in question "{ledger.episode.question_id}" '
                    f"({reply.failure or 'cut short'}{words}), which is no design's fault; "
                    "raise user_model.context or user_model.max_output, or name another user_model"
                    + "; or set ask_doubtful_again, since an earlier release recorded this error"
                    * doubtful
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

    def _conversation(self, ledger: Ledger) -> list[BaseMessage]:
        """The model plays the user, so the roles are turned round. It sees no tool call."""
        system = self.prompts.render("user", persona=ledger.episode.question.persona, end=END)
        messages: list[BaseMessage] = [SystemMessage(system), HumanMessage(_GREETING)]
        for turn in ledger.turns:
            messages += [AIMessage(turn["user"]), HumanMessage(turn["answer"] or _SILENCE)]
        return messages


def user_turns(ledger: Ledger, user: SimulatedUser | None) -> Iterator[Row]:
    question = ledger.episode.question
    yield from ({"user": text, "simulated": False} for text in (question.text, *question.turns))
    if question.persona:
        assert user
        yield from user.turns(ledger)
