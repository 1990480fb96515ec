"""Which harness wrote a file."""

from typing import Protocol

from bakeoff.core.errors import BakeoffError
from bakeoff.inputs.logs import (
    harbor,
    inspect_ai,
    lm_eval,
    promptfoo,
    promptfoo_csv,
    swe_bench,
    tau2,
    tau_bench,
    terminal_bench,
)
from bakeoff.inputs.logs.log import Choice, Log, Source
from bakeoff.inputs.logs.screen import screened


class Reader(Protocol):
    FORMAT: str

    def recognises(self, source: Source) -> bool: ...

    def read(self, source: Source, choice: Choice) -> list[Log]: ...


READERS: list[Reader] = [
    inspect_ai,
    lm_eval,
    harbor,
    promptfoo,
    promptfoo_csv,
    tau_bench,
    tau2,
    terminal_bench,
    swe_bench,
]
HARNESSES = "Inspect AI, lm-evaluation-harness, promptfoo, tau-bench, tau2, SWE-bench, Terminal-Bench or Harbor"


def _is_our_table(source: Source) -> bool:
    """Rows with our own columns may keep those of the harness that they came from."""
    row = source.first[0] if isinstance(source.first, list) and source.first else source.first
    return isinstance(row, dict) and {"question_id", "correct"} <= row.keys()


def read_logs(source: Source, choice: Choice) -> list[Log] | None:
    """None if it is no harness's."""
    if _is_our_table(source):
        return None
    if (reader := next((reader for reader in READERS if reader.recognises(source)), None)) is None:
        return None
    try:
        return list(map(screened, reader.read(source, choice)))
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise BakeoffError(
            f"{source.path}: it looks like a log of {reader.FORMAT}, but is not as that writes one ({cause!s:.150}). "
            "If it is whole, export its scores as a table of design, question_id and correct"
        ) from None
