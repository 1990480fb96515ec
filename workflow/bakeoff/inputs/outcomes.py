"""A table of per-question outcomes from anywhere, as the analysis needs it."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.core.health import KINDS
from bakeoff.core.tables import BOOL, KEY, OUTCOMES, TEXT
from bakeoff.inputs.columns import column_name
from bakeoff.inputs.outcome_gaps import partly_empty, shared_questions, uneven_repeats
from bakeoff.inputs.rows import FileRow, blank
from bakeoff.inputs.table import read_table
from bakeoff.study.config import BASE

_MOST_GROUPS = 20
_LISTED = 10
_IDS = ("design", "question_id", "item_id", "repeat", "split")
# A fault in one of these stops the comparison. Any other name may mean something else in the user's file.
_ESSENTIAL = {*_IDS, "condition", "correct", "tokens"}
_MONEY = ("money", "cost", "cost_usd")
# How servers say that a reply met the limit on its length.
_CUT = {"length", "max_tokens"}
_STOP_REASONS = ("finish_reason", "stop_reason", "done_reason")


@dataclass(frozen=True)
class Outcomes:
    table: pl.DataFrame
    breakdowns: list[str]
    warnings: list[str]
    left_out: pl.DataFrame
    """The rows of questions that some design lacks."""
    missing: pl.DataFrame = field(default_factory=lambda: OUTCOMES.from_rows([]))
    """The episodes that a log holds with an error of the infrastructure, and so with no score."""
    skipped: Sequence[str] = ()
    """The names of the logs in a folder that had nothing to compare."""

    @property
    def unanalysed(self) -> pl.DataFrame:
        return pl.concat([self.left_out, self.missing], how="diagonal_relaxed")

    def floors(self, name: str) -> frozenset[str]:
        """A table does not say which designs call a model. One with the floor's name does not, unless it spent."""
        own = pl.concat([self.table, self.left_out]).filter(design=name)
        used = pl.max_horizontal("tokens", "tokens_in", "tokens_out", "model_calls")
        is_floor = own.height and not own.select((pl.coalesce(used, "money") > 0).any()).item()
        return frozenset({name} if is_floor else ())

    def with_every_test_question(self) -> "Outcomes":
        """For a table of a study in waves, where a design that stopped does not lack the later ones."""
        is_test = pl.col("split") == "test"
        table = pl.concat([self.table, self.left_out.filter(is_test)])
        _, untrue = shared_questions(table.filter(is_test))
        warnings = [warning for warning in self.warnings if warning not in untrue]
        return replace(self, table=table, warnings=warnings, left_out=self.left_out.filter(~is_test))


def read_outcomes(files: Sequence[Path], renamed: Mapping[str, str], by: Sequence[str]) -> Outcomes:
    """`renamed` gives the file's name for a column of ours. Without `by`, each column that groups questions is used."""
    names = {ours: column_name(theirs) for ours, theirs in renamed.items()}
    # With a file for each design, the files' names can stand for a design column.
    needed = ["question_id", "correct", *(["design"] if len(files) == 1 else []), *names]
    needs = [[names.get(name, name)] for name in dict.fromkeys(needed)]
    tables = [read_table(file, needs) for file in files]
    rows = [row for table in tables for row in table]
    taken = {*OUTCOMES.columns, *names.values(), *_MONEY, "no_tool"}
    extras = [name for name in dict.fromkeys(name for row in rows for name in row.cells) if name not in taken]
    # polars would take these for patterns.
    extras = [name for name in extras if name != "*" and not name.startswith("^")]
    unusable: dict[str, BakeoffError] = {}
    records = []
    for own in tables:
        columns = _columns(own, names)
        records += [_record(row, columns, extras, unusable) for row in own]
    _refuse_conflicts(rows, records)
    _refuse_respelt_ids(rows, records)
    _number_repeats(records)
    table = OUTCOMES.plus(dict.fromkeys(extras, TEXT)).from_rows(record | dict.fromkeys(unusable) for record in records)
    shared, warnings = shared_questions(table)
    table, left_out = table.filter(shared), table.filter(~shared)
    warnings += uneven_repeats(table) + partly_empty(table)
    warnings += [f"the column {name} is left out: {_without_folder(fault, files)}" for name, fault in unusable.items()]

    groupings = [name for name in ("type", "language", *extras) if _groups_questions(table, name)]
    for name in (wanted := [column_name(name) for name in by]):
        if name not in groupings:
            raise BakeoffError(
                f'--by: "{name}" is no column with one value for each question; {suggest(name, groupings)}'
            )
    breakdowns = wanted or [
        name
        for name in groupings
        if 1 < table[name].n_unique() <= min(_MOST_GROUPS, max(table["question_id"].n_unique() // 2, 2))
    ]
    unused = [name for name in extras if name not in breakdowns]
    return Outcomes(table.drop(unused), breakdowns, warnings, left_out.drop(unused))


def _without_folder(fault: BakeoffError, files: Sequence[Path]) -> str:
    """Warnings go into the report, which must not say where files are."""
    file = next(file for file in files if str(fault).startswith(f"{file}, row"))
    return file.name + str(fault).removeprefix(str(file))


def _columns(rows: Sequence[FileRow], names: Mapping[str, str]) -> dict[str, str]:
    """The file's name for each column of ours that it fills."""
    filled = {name for row in rows for name, cell in row.cells.items() if not blank(cell)}
    # With `--design condition`, that column holds designs and no longer conditions.
    claimed = {name for name in names.values() if OUTCOMES.columns.get(name) == TEXT} - {"item_id"}
    own = {name: name for name in OUTCOMES.columns if name in filled - claimed}
    own.pop("money", None)
    if money := next((name for name in _MONEY if name in filled and name not in names.values()), None):
        own["money"] = money
    design = {"design": "design"} if any("design" in row.cells for row in rows) else {}
    return design | {"question_id": "question_id", "correct": "correct"} | own | dict(names)


def _record(
    row: FileRow, columns: Mapping[str, str], extras: Sequence[str], unusable: dict[str, BakeoffError]
) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for ours, theirs in columns.items():
        try:
            record[ours] = _cell(row, ours, theirs)
        except BakeoffError as fault:
            if ours in _ESSENTIAL:
                raise
            unusable.setdefault(ours, fault)
    for name in extras:
        with suppress(BakeoffError):
            record[name] = row.text(name) or None
    record["mishaps"] = " ".join([*(record.get("mishaps") or "").split(), *_mishaps(row, extras)]) or None
    if record["correct"] is None:
        raise row.fault(f"{columns['correct']} is empty; write false for an episode that failed")
    if record.get("tokens") is None and None not in (parts := (record.get("tokens_in"), record.get("tokens_out"))):
        record["tokens"] = sum(filter(None, parts))
    defaults = {"design": row.file.stem, "item_id": record["question_id"], "repeat": "0"}
    where = {"split": record.get("split", "test").lower(), "condition": record.get("condition") or BASE}
    return defaults | record | where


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
        return _unpadded(row.required(theirs)) if ours == "repeat" else row.required(theirs)
    if ours == "status":
        return row.text(theirs).lower() or None
    if OUTCOMES.columns[ours] == TEXT:
        return row.text(theirs) or None
    if OUTCOMES.columns[ours] == BOOL:
        return row.flag(theirs)
    if ours == "money" and isinstance(cell := row.cells.get(theirs), str):
        row = replace(row, cells={theirs: cell.strip().removeprefix("$")})
    amount = row.amount(theirs, whole=ours.startswith("tokens"))
    if ours == "f1" and (amount or 0) > 1:
        raise row.fault("f1 should be between 0 and 1")
    return amount


def _unpadded(label: str) -> str:
    """007 and 7.0 are what spreadsheets and pandas make of 7."""
    return number[1] if (number := re.fullmatch(r"0*(\d+)(?:\.0+)?", label)) else label


def _refuse_conflicts(rows: Sequence[FileRow], records: Sequence[Mapping[str, Any]]) -> None:
    seen: dict[tuple[Any, ...], FileRow] = {}
    items: dict[tuple[str, str], str] = {}
    spellings: dict[str, str] = {}
    twice = []
    for row, record in zip(rows, records, strict=True):
        design, question = record["design"], record["question_id"]
        if (first := seen.setdefault(tuple(record[name] for name in KEY), row)) is not row:
            earlier = f"{first.file.name}, row {first.number}"
            twice.append(f"{row.file}, row {row.number}: duplicate of {earlier} ({design}, {question})")
        if items.setdefault((record["split"], question), record["item_id"]) != record["item_id"]:
            raise row.fault(f"question {question} has another item_id in an earlier row")
        if spellings.setdefault(design.casefold(), design) != design:
            raise row.fault(f'design "{design}" is also written "{spellings[design.casefold()]}"; use one spelling')
    if twice:
        more = [f"and {len(twice) - _LISTED} more"] if len(twice) > _LISTED else []
        raise BakeoffError(
            "\n".join([*twice[:_LISTED], *more, "Remove them, or name the column that numbers them with --repeat."])
        )


def _refuse_respelt_ids(rows: Sequence[FileRow], records: Sequence[Mapping[str, Any]]) -> None:
    """007 and 7 are two questions only where some design was asked both."""
    designs: dict[str, set[str]] = defaultdict(set)
    for record in records:
        designs[record["question_id"]].add(record["design"])
    seen: dict[str, tuple[str, FileRow]] = {}
    for row, record in zip(rows, records, strict=True):
        question = record["question_id"]
        other, first = seen.setdefault(_unpadded(question).casefold(), (question, row))
        if designs[other].isdisjoint(designs[question]):
            raise row.fault(
                f'question "{question}" is written "{other}" in {first.file.name}, row {first.number}; use one spelling'
            )


def _number_repeats(records: Sequence[dict[str, Any]]) -> None:
    """A repeat may be labelled by its seed or its name; the analysis counts them from 0."""
    counts: Counter[tuple[str, ...]] = Counter()
    for record in sorted(records, key=lambda record: (len(record["repeat"]), record["repeat"])):
        asked = tuple(record[name] for name in KEY if name != "repeat")
        record["repeat"] = counts[asked]
        counts[asked] += 1


def _groups_questions(table: pl.DataFrame, name: str) -> bool:
    values = table.group_by("split", "question_id").agg(pl.col(name).n_unique())[name]
    return table[name].null_count() < table.height and bool((values == 1).all())
