"""From a row of a user's table to a record of the outcomes."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from bakeoff.core.errors import BakeoffError
from bakeoff.core.health import FAILURES, KINDS
from bakeoff.core.metrics import DUST
from bakeoff.core.tables import BOOL, OUTCOMES, TEXT, Row
from bakeoff.inputs.logs.log import share
from bakeoff.inputs.outcomes.failures import MISSING, kind_of
from bakeoff.inputs.outcomes.parts import CREDIT
from bakeoff.inputs.rows import FileRow
from bakeoff.study.config import BASE

_IDS = ("design", "question_id", "item_id", "repeat", "split")
# A fault in one of these stops the comparison. Any other name may mean something else in the user's file.
_ESSENTIAL = {*_IDS, "condition", "tokens"}
# How servers say that a reply met the limit on its length.
_CUT = {"length", "max_tokens"}
_STOP_REASONS = ("finish_reason", "stop_reason", "done_reason")
# Inspect's correct, incorrect and partial. Its N, for no answer, is read as a no.
_LETTERS = {"C": 1.0, "I": 0.0, "P": 0.5}


def read_share(row: FileRow, column: str) -> float | None:
    """True or false in any spelling, one of Inspect's letters, or a number from 0 to 1."""
    if (text := row.text(column)).upper() in _LETTERS:
        return _LETTERS[text.upper()]
    with suppress(BakeoffError):
        return None if (flag := row.flag(column)) is None else float(flag)
    with suppress(BakeoffError):
        if (amount := row.amount(column)) is not None and amount <= 1 + DUST:
            return share(amount, column)
    raise row.fault(f'{column} is "{text:.40}"; write true or false, yes or no, C or I, or a share from 0 to 1')


def refuse_p_for_pass(rows: Sequence[FileRow], column: str) -> None:
    words = {row.text(column).upper(): row for row in reversed(rows)}
    if "P" in words and words.keys().isdisjoint("CI"):
        raise words["P"].fault(f'{column} is "P", which may be a pass or partial credit; write 1 or 0.5')


def read_record(
    row: FileRow,
    columns: Mapping[str, str],
    metrics: Collection[str],
    extras: Sequence[str],
    error: str,
    unusable: dict[str, BakeoffError],
) -> Row:
    """`columns` has the file's name for each of ours, and `metrics` are the table's own. Adds to `unusable`."""
    record: Row = {}
    for name in extras:
        with suppress(BakeoffError):
            record[name] = row.text(name) or None
    for ours, theirs in columns.items():
        try:
            record[ours] = None if ours == "correct" else _cell(row, ours, theirs)
        except BakeoffError as fault:
            if ours in _ESSENTIAL:
                raise
            unusable.setdefault(ours, fault)
    record |= {name: read_share(row, name) for name in metrics}
    mishaps = [*(record.get("mishaps") or "").split(), *_mishaps(row, extras)]
    credit = read_share(row, columns["correct"])
    # A bare timeout may be the server's. A study says more of its own.
    own = FAILURES.keys() - (() if record.get("error_kind") or record.get("mishaps") else ("timeout",))
    if failure := FAILURES.get(record.get("status") or ""):
        # As in a study, where such an episode is wrong whatever state it left.
        credit, record["error_kind"] = 0.0, record.get("error_kind") or failure
        zeroed = [name for name in metrics if name in ("score", columns["correct"]) or record[name] is None]
        record |= dict.fromkeys(zeroed, 0.0)
    if credit is None and not error:
        raise row.fault(
            f"{columns['correct']} is empty; write false for an episode that failed, or for one that is missing "
            "give the cause in a column called error"
        )
    if error and credit != 1:
        is_own = not own.isdisjoint([record.get("status") or "", *mishaps])
        mishaps += filter(None, [kind := MISSING if credit is None else kind_of(error, is_own)])
        credit = None if kind == MISSING else credit
    record["mishaps"] = MISSING if credit is None else " ".join(dict.fromkeys(mishaps)) or None
    if record.get("tokens") is None and None not in (parts := (record.get("tokens_in"), record.get("tokens_out"))):
        record["tokens"] = sum(filter(None, parts))
    defaults = {"design": None, "item_id": record["question_id"], "repeat": "0"}
    where = {"split": record.get("split", "test").lower(), "condition": record.get("condition") or BASE}
    return defaults | record | where | {"correct": credit == 1, CREDIT: credit}


def _mishaps(row: FileRow, extras: Sequence[str]) -> list[str]:
    """From columns of true and false that bear a kind's name, and from the reason why the reply ended."""
    found = []
    for name in extras:
        with suppress(BakeoffError):
            if name in KINDS and row.flag(name):
                found.append(name)
            elif name in _STOP_REASONS and row.text(name).lower() in _CUT:
                found.append("cut_short")
    return found


def _cell(row: FileRow, ours: str, theirs: str) -> Any:
    if ours in _IDS:
        return unpadded(row.required(theirs)) if ours == "repeat" else row.required(theirs)
    if ours == "status":
        return row.text(theirs).lower() or None
    if OUTCOMES.columns[ours] == TEXT:
        return row.text(theirs) or None
    if OUTCOMES.columns[ours] == BOOL:
        return row.flag(theirs)
    if ours == "money" and isinstance(cell := row.cells.get(theirs), str):
        row = replace(row, cells={theirs: cell.strip().removeprefix("$")})
    amount = row.amount(theirs, whole=ours.startswith("tokens"))
    if ours == "f1" and (amount or 0) > 1 + DUST:
        raise row.fault("f1 should be between 0 and 1")
    return amount


def unpadded(label: str) -> str:
    """007 and 7.0 are what spreadsheets and pandas make of 7."""
    return number[1] if (number := re.fullmatch(r"0*(\d+)(?:\.0+)?", label)) else label
