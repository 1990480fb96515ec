"""Whether a failure that the journal holds still counts."""

from dataclasses import dataclass

from bakeoff.core.tables import Row
from bakeoff.models.blame import Blame
from bakeoff.models.calls import BAD_ARGUMENTS

DOUBTFUL = "doubtful_failure"


def is_doubtful(call: Row, words: str) -> bool:
    """Release 6f0b130 blamed an error on the model at the first or third try, and recorded no `cause`.

    `call` is a journalled reply or a row of model_calls. An error shows by having no token counts of the server's.
    """
    uncounted = call["tokens_estimated"] or not call["tokens_in"]
    return bool(call["failure"] and uncounted and not call.get("cause") and not words.startswith(BAD_ARGUMENTS))


@dataclass(frozen=True)
class Doubts:
    blame: Blame
    ask_again: bool

    def call_stands(self, call: Row, words: str) -> bool:
        if cause := call.get("cause"):
            return self.blame.trusts(cause, words)
        return not (self.ask_again and is_doubtful(call, words))
