"""Episodes that the server's errors have kept from finishing, and what the user is told of them."""

import json
import re
from collections.abc import Sequence

from bakeoff.core.errors import BakeoffError
from bakeoff.episodes.ledger import Assignment
from bakeoff.models.calls import ServerDown
from bakeoff.models.client import server_name
from bakeoff.models.retry import RESUME, ServerUnavailable

_MOST_QUESTIONS, _MOST_ERRORS = 20, 5


class Unanswered(BakeoffError):
    """Sets an episode aside. `final` if this job must not run it again, and `outage` if it should run no other."""

    def __init__(self, episode: Assignment, error: ServerUnavailable, place: str, *, final: bool, outage: bool) -> None:
        """`place` is the model's key in the config."""
        self.episode, self.error, self.place, self.final, self.outage = episode, error, place, final, outage
        super().__init__(_describe([self]))


def give_up(unanswered: Sequence[Unanswered]) -> BakeoffError:
    """A server that is down gets the same words from every job, so that the pipeline prints them once."""
    down = (one.error for one in unanswered if one.outage and isinstance(one.error.fault, ServerDown))
    return next(down, None) or BakeoffError(_describe(unanswered))


def _describe(unanswered: Sequence[Unanswered]) -> str:
    key = unanswered[0].episode.key
    questions: dict[str, set[str]] = {}
    for one in unanswered:
        questions.setdefault(str(one.error.fault), set()).add(one.episode.question_id)
    errors = [f"  {_listed(ids)}: {said}" for said, ids in list(questions.items())[:_MOST_ERRORS]]
    if others := set[str]().union(*list(questions.values())[_MOST_ERRORS:]):
        errors.append(f"  {_listed(others)}: other errors")
    servers = " or ".join(dict.fromkeys(server_name(one.error.model) for one in unanswered))
    lines = [
        f"{servers} is unreachable or failing for some episodes of design "
        f'"{key.design}" (condition {key.condition}), and they are not scored:',
        *errors,
        RESUME,
    ]
    if first := next((one for one in unanswered if not isinstance(one.error.fault, ServerDown)), None):
        # The start of an error, since what follows is often a request's id or the model's own text.
        words = re.split(r"(?<=.{12})[:(\[{\n]", first.error.fault.words)[0]
        start = json.dumps(words[:60].strip(), ensure_ascii=False)
        lines.append(
            "If an error is the model's own doing, declare it an episode's failure by a part of its text: "
            f"in config.yaml, set {first.place}.failures to [{start}]."
        )
    return "\n".join(lines)


def _listed(ids: set[str]) -> str:
    more = f" and {len(ids) - _MOST_QUESTIONS} more" if len(ids) > _MOST_QUESTIONS else ""
    return f"question{'s' * (len(ids) > 1)} {', '.join(sorted(ids)[:_MOST_QUESTIONS])}{more}"
