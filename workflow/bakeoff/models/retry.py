"""Trying again after the server's failures, and giving up clearly."""

import threading
import time
from collections.abc import Callable
from typing import TypeVar

from bakeoff.core.errors import BakeoffError
from bakeoff.models.calls import Billed, Refused, ServerDown, ServerFault
from bakeoff.models.client import server_name
from bakeoff.study.model_config import Model

T = TypeVar("T")

FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 5.0
_BRIEF_TRIES = 5
_ASKED_WAITS = 3
_LONGEST_ASKED_WAIT = 300.0

RESUME = "Finished calls are kept in journal/; once the server is back, run the same command again."


class ServerUnavailable(BakeoffError):
    def __init__(self, model: Model, fault: ServerFault) -> None:
        said = str(fault).rstrip(".")
        super().__init__(
            f'{server_name(model)} refuses the request for "{model.name}": {said}. If that is about a field, '
            "model.extra_body can set it, or remove it with null; see docs/services.md."
            if isinstance(fault, Refused) and not isinstance(fault, Billed)
            else f"{server_name(model)} is unreachable or failing: {said}. Gave up after retrying. {RESUME}"
        )
        self.model, self.fault = model, fault


def longest_wait(model: Model) -> float:
    """The most that a server may ask for."""
    return max(_LONGEST_ASKED_WAIT, model.retry_seconds)


def with_retries(
    attempt: Callable[[], T], model: Model, cancelled: threading.Event | None = None, brief: bool = False
) -> T:
    """The patience runs from the first failure, so a call that ran into its deadline gets another try.

    A caller that will come back later sets `brief`: a fault that may lie with its request then gets only a few tries.
    """
    cancelled = cancelled or threading.Event()
    faults: list[ServerFault] = []
    began = 0.0
    while True:
        try:
            return attempt()
        except ServerFault as fault:
            faults.append(fault)
        began, last = began or time.monotonic(), faults[-1]
        if model.retry_seconds and last.wait > longest_wait(model):
            raise BakeoffError(
                f"{server_name(model)} asks for a wait of {last.wait:,.0f} seconds ({last}). Finished calls are kept "
                "in journal/; run the same command again after that time, or raise model.retry_seconds to wait here."
            )
        if not model.retry_seconds or _is_hopeless(faults, time.monotonic() - began >= model.retry_seconds, brief):
            raise ServerUnavailable(model, last)
        if cancelled.wait(max(last.wait, min(FIRST_PAUSE * 2 ** min(len(faults) - 1, 30), _LONGEST_PAUSE))):
            raise ServerUnavailable(model, last)


def _is_hopeless(faults: list[ServerFault], out_of_time: bool, brief: bool) -> bool:
    last = faults[-1]
    if last.wait:
        # One such wait may be longer than all our patience, and the server has said that it will then answer.
        return out_of_time and sum(fault.wait > 0 for fault in faults) > _ASKED_WAITS
    if sum(isinstance(fault, Billed) for fault in faults) > 1:
        return True
    if isinstance(last, Refused) and len(faults) > 1 and str(faults[-2]) == str(last):
        return True
    return out_of_time or (brief and len(faults) >= _BRIEF_TRIES and not isinstance(last, ServerDown))
