"""Journals of formats 1 to 4. Their files are never rewritten, so a record is brought up to date as it is read.

A reply from before format 5 lacks the cache writes, the charge and the served model, which stay unknown.
"""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from bakeoff.core.files import hash_value, write_text

Record = dict[str, Any]

UNCONFIRMED = "unconfirmed"
"""The `cause` of a failure that may have been the server's. It is never scored: the request is sent again."""

_READ_FROM_A_WHOLE_REPLY = ("the arguments of a tool call", "the server withheld the reply")
_FIRST_WITH_SPENDING = 3


def upgraded(record: Record, file: Path) -> Record:
    """Changes `record`, which is a line of `file`."""
    if "date" not in record:
        record["date"] = _day_begun(file)
    if isinstance(value := record["value"], dict):
        # An episode that is kept whole may be of any format, and still rest on a reply of the first.
        for call in value.get("model_calls", [value] if "tokens_in" in value else []):
            if _was_blamed_too_soon(call):
                call["cause"] = UNCONFIRMED
    return record


def upgraded_entry(fields: list[bytes]) -> list[bytes]:
    """A line of journal/spent/. Format 1 had only the input, cached and output tokens."""
    return [*fields, b"0", b"0", b"-"] if len(fields) == 3 else fields


def _day_begun(file: Path) -> str | None:
    """Each file is named after the time of its first record, in nanoseconds."""
    time_ns = file.name.partition("-")[0]
    if not (time_ns.isdecimal() and len(time_ns) == 19):
        return None
    return datetime.fromtimestamp(int(time_ns) // 10**9, UTC).date().isoformat()


def _was_blamed_too_soon(call: Record) -> bool:
    """Release 6f0b130 blamed an error on the model at the first or third try, and recorded no `cause`.

    `call` is a reply or a row of model_calls. An error shows by having no token counts of the server's.
    """
    if not call.get("failure") or call.get("cause") or (call["tokens_in"] and not call["tokens_estimated"]):
        return False
    return not call["text" if "text" in call else "reply"].startswith(_READ_FROM_A_WHOLE_REPLY)


def enter_earlier_spending(
    spent: Path, read_records: Callable[[Path], Iterator[Record]], heading: Callable[[str], str]
) -> None:
    """Enters in journal/spent/, once, the calls that were paid for before that folder existed.

    Their records do not name the model, so `heading` gives a file's first line for the model of a condition.
    """
    calls, done = spent.parent / "calls", spent / "earlier-entered"
    if done.exists() or not calls.is_dir():
        return
    for path in calls.glob("*/*/*.jsonl"):
        paid = []
        for record in read_records(path):
            if isinstance(value := record["value"], dict):
                # An episode that was restored from results stands for calls that the journal never had.
                paid += [call for call in value.get("model_calls", ()) if "journal_key" not in call]
                paid += [value] if "tokens_in" in value and record["format"] < _FIRST_WITH_SPENDING else []
        if paid:
            lines = "".join(f"{call['tokens_in']} 0 {call['tokens_out']}\n" for call in paid)
            name = f"earlier-{hash_value(path.relative_to(calls).parts)[:16]}.txt"
            write_text(spent / name, heading(path.parents[1].name) + lines)
    write_text(done, "")
