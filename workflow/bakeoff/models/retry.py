"""Trying again after the server's failures, and giving up clearly."""

import threading
import time
from collections.abc import Callable
from typing import TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_exponential

from bakeoff.core.errors import BakeoffError
from bakeoff.models.calls import NoCounts, ServerFault
from bakeoff.models.client import address
from bakeoff.study.config import Model

T = TypeVar("T")


class ServerUnavailable(BakeoffError):
    pass


def with_retries(attempt: Callable[[], T], model: Model, cancelled: threading.Event | None = None) -> T:
    """The patience runs from the first failure, so a call that ran into its deadline gets another try."""
    cancelled = cancelled or threading.Event()
    failures: list[float] = []

    def out_of_patience(state: RetryCallState) -> bool:
        failures.append(time.monotonic())
        if len(failures) > 1 and state.outcome and isinstance(state.outcome.exception(), NoCounts):
            return True
        return cancelled.is_set() or failures[-1] - failures[0] >= model.retry_seconds

    def sleep(seconds: float) -> None:
        cancelled.wait(seconds)

    retrying = Retrying(
        retry=retry_if_exception_type(ServerFault),
        wait=wait_exponential(0.25, max=5),
        stop=out_of_patience,
        sleep=sleep,
        reraise=True,
    )
    try:
        return retrying(attempt)
    except ServerFault as fault:
        server = f"the model server at {address(model.url)}" if model.url else "the pipeline's own Ollama"
        raise ServerUnavailable(
            f"{server} is unreachable or failing: {fault}. Gave up after retrying. "
            "Finished calls are kept in journal/; once the server is back, run the same command again."
        ) from None
