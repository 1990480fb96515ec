"""A table of per-question outcomes from anywhere, as the analysis needs it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from bakeoff.errors import BakeoffError, suggest
from bakeoff.inputs.rows import Row, column_name
from bakeoff.inputs.table import read_table
from bakeoff.study.config import BASE
from bakeoff.study.tables import BOOL, FLOAT, KEY, OUTCOMES, TEXT

_MOST_GROUPS = 20
_LISTED = 10


@dataclass(frozen=True)
class Outcomes:
    table: pl.DataFrame
    breakdowns: list[str]
    warnings: list[str]


def read_outcomes(files: Sequence[Path], renamed: Mapping[str, str], by: Sequence[str]) -> Outcomes:
    """`renamed` gives the file's name for a column of ours. Without `by`, each column that groups questions is used."""
    names = {ours: column_name(theirs) for ours, theirs in renamed.items()}
    # With a file for each design, the files' names can stand for a design column.
    needed = ["question_id", "correct", *(["design"] if len(files) == 1 else []), *names]
    needs = [[names.get(name, name)] for name in dict.fromkeys(needed)]
    rows = [row for file in files for row in read_table(file, needs)]
    taken = {*OUTCOMES.columns, *names.values(), "no_tool"}
    extras = [name for name in dict.fromkeys(name for row in rows for name in row.cells) if name not in taken]
    records = [_record(row, names, extras) for row in rows]
    _refuse_conflicts(rows, records)
    table = OUTCOMES.plus(extras).from_rows(records)
    table, warnings = _shared_questions(table)
    warnings += _partly_empty(table)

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
    return Outcomes(table.drop(name for name in extras if name not in breakdowns), breakdowns, warnings)


def _record(row: Row, names: Mapping[str, str], extras: Sequence[str]) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for ours, kind in OUTCOMES.columns.items():
        if (theirs := names.get(ours, ours)) not in row.cells:
            continue
        if ours in ("design", "question_id", "item_id", "repeat"):
            record[ours] = row.required(theirs)
        elif kind == TEXT:
            record[ours] = row.text(theirs) or None
        else:
            record[ours] = row.flag(theirs) if kind == BOOL else row.amount(theirs, whole=ours.startswith("tokens"))
    if record.get("correct") is None:
        raise row.fault(f"{names.get('correct', 'correct')} is empty; write false for an episode that failed")
    if (record.get("f1") or 0) > 1:
        raise row.fault("f1 should be between 0 and 1")
    if "repeat" in record:
        repeat = row.amount(names.get("repeat", "repeat"))
        if repeat is None or repeat % 1:
            raise row.fault("repeat should be a whole number")
        record["repeat"] = int(repeat)
    if "tokens" not in record and None not in (parts := (record.get("tokens_in"), record.get("tokens_out"))):
        record["tokens"] = sum(filter(None, parts))
    question = row.required(names.get("question_id", "question_id"))
    defaults = {"design": row.file.stem, "item_id": question, "repeat": 0}
    given = {name: str(value).strip() for name in extras if (value := row.cells.get(name)) not in (None, "")}
    where = {"split": (record.get("split") or "test").lower(), "condition": record.get("condition") or BASE}
    return defaults | given | record | where


def _refuse_conflicts(rows: Sequence[Row], records: Sequence[Mapping[str, Any]]) -> None:
    seen: dict[tuple[Any, ...], Row] = {}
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
        raise BakeoffError("\n".join([*twice[:_LISTED], *more, "Remove them, or number them in a `repeat` column."]))


def _shared_questions(table: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Designs are comparable only on the same questions, so one that any of them lacks is left out for all."""
    asked: dict[str, dict[tuple[str, str], set[str]]] = defaultdict(dict)
    for *arm, questions in (
        table.group_by("split", "condition", "design", maintain_order=True).agg("question_id").rows()
    ):
        asked[arm[0]][arm[1], arm[2]] = set(questions)
    warnings = []
    for split, arms in asked.items():
        everything, shared = set.union(*arms.values()), set.intersection(*arms.values())
        if not shared:
            raise BakeoffError(f"no question_id is shared by all of {', '.join(dict.fromkeys(d for _, d in arms))}")
        for (condition, design), own in arms.items():
            if missing := sorted(everything - own):
                under = "" if condition == BASE else f" under {condition}"
                warnings.append(
                    f"{design}{under} is missing {len(missing)} of {len(everything)} questions, which are left out "
                    f"for every design: {', '.join(missing)}"
                )
        table = table.filter((pl.col("split") != split) | pl.col("question_id").is_in(shared))
    return table, warnings


def _partly_empty(table: pl.DataFrame) -> list[str]:
    warnings = []
    for name, kind in OUTCOMES.columns.items():
        empty = table.filter(pl.col(name).is_null())
        if kind in (FLOAT, BOOL) and 0 < empty.height < table.height:
            design, question = empty.select("design", "question_id").row(0)
            warnings.append(
                f"{name} is empty in {empty.height} rows (first: {design}, {question}), so it is not compared"
            )
    return warnings


def _groups_questions(table: pl.DataFrame, name: str) -> bool:
    values = table.group_by("split", "question_id").agg(pl.col(name).n_unique())[name]
    return table[name].null_count() < table.height and bool((values == 1).all())
