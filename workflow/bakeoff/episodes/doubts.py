"""Whether a failure that the journal holds still counts."""

from dataclasses import dataclass

from bakeoff.core.tables import Row
from bakeoff.models.blame import DECLARED, Blame
from bakeoff.models.calls import READ_WHOLE, Failure
from bakeoff.study.model_config import Model

DOUBTFUL = "doubtful_failure"


def _is_counted(call: Row) -> bool:
    return bool(call["tokens_in"] and not call["tokens_estimated"])


def is_doubtful(call: Row, words: str) -> bool:
    """Release 6f0b130 blamed an error on the model at the first or third try, and recorded no `cause`.

    `call` is a journalled reply or a row of model_calls. An error shows by having no token counts of the server's.
    """
    return bool(
        call["failure"] and not _is_counted(call) and not call.get("cause") and not words.startswith(READ_WHOLE)
    )


def failure_under(model: Model, call: Row) -> Failure | None:
    """OpenAI's API cannot be told a context size, so the user's is held against the prompt of a whole reply.

    That is decided whenever the reply is read. Earlier releases journalled it, also for a context that nobody had set.
    """
    failure: Failure | None = call["failure"]
    if model.provider != "openai" or not _is_counted(call) or call.get("cause") or failure == "model_error":
        return failure
    return "context_overflow" if model.context_limit and call["tokens_in"] > model.context_limit else None


@dataclass(frozen=True)
class Doubts:
    model: Model
    blame: Blame
    ask_again: bool

    def call_stands(self, call: Row, words: str) -> bool:
        if call["failure"] != failure_under(self.model, call):
            return False
        if cause := call.get("cause"):
            return (_is_counted(call) and cause != DECLARED) or self.blame.trusts(cause, words)
        return not (self.ask_again and is_doubtful(call, words))
