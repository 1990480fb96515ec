"""Deciding whether an error is the model's failure, which is scored, or the server's, which never is.

It is the model's only if it has a known form, or the user has declared it, and one request brings it back `REPEATS`
times with no reply between. A fault that strikes at random does that to some request of a large study, but long
before then it goes away on a retry. From that moment its wording is trusted no more, in any job, past or future.
An error that comes with token counts has been billed, and counts at the first try.
"""

from collections import Counter
from pathlib import Path

from langchain_core.messages import HumanMessage

from bakeoff.core.files import hash_text, write_text
from bakeoff.models.calls import Billed, Reply, Request, ServerDown, ServerFault
from bakeoff.models.client import Client
from bakeoff.models.errors import may_be_a_crash
from bakeoff.study.model_config import Model

REPEATS = 10
DECLARED = "declared"
"""The `cause` of a failure that has no known form, and is one only by `model.failures`."""


class Blame:
    def __init__(self, model: Model, folder: Path) -> None:
        """`folder` has a file for each wording that has been seen to go away."""
        self._declared, self._folder = [text.casefold() for text in model.failures], folder

    def trusts(self, cause: str, words: str) -> bool:
        return self._is_declared(words) or not (cause == DECLARED or self._file(cause).exists())

    def ask(self, client: Client, request: Request, seen: Counter[str]) -> Reply | None:
        """One try. `seen` counts the errors that this request has brought; None means that it must be sent again."""
        try:
            reply = client.chat(request)
        except ServerFault as fault:
            if isinstance(fault, ServerDown) or not self._is_declared(str(fault)):
                raise
            reply = Reply.unparseable(str(fault), request, DECLARED)
            if isinstance(fault, Billed):
                return reply.counted(fault.counts)
        if reply.cause is None:
            for cause in seen.keys() - {DECLARED}:
                write_text(self._file(cause), f"{cause}\n")
            return reply
        if reply.is_billed:
            return reply
        if not self.trusts(reply.cause, reply.text):
            raise ServerFault(f"{reply.text:.300} (an error that this study has seen go away on a retry)", reply.cause)
        if seen[reply.cause] == REPEATS // 2 and may_be_a_crash(reply.text):
            _rule_out_an_outage(client, reply)
        seen[reply.cause] += 1
        return reply if seen[reply.cause] >= REPEATS else None

    def _is_declared(self, words: str) -> bool:
        return any(text in words.casefold() for text in self._declared)

    def _file(self, cause: str) -> Path:
        return self._folder / f"{hash_text(cause)[:12]}.txt"


def _rule_out_an_outage(client: Client, reply: Reply) -> None:
    """An error that every request gets also keeps coming back. This can only stop one from being scored."""
    if client.chat(Request([HumanMessage("Hello")], 1, 0)).cause == reply.cause:
        raise ServerDown(f"{reply.text:.300} (also to a request of one word)")
