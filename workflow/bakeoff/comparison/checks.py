"""Whether records can be paired: conflicts are refused, and gaps in questions, repeats or cells give warnings."""

import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from bakeoff.comparison.from_tables import unpadded
from bakeoff.comparison.parts import IDENTITY
from bakeoff.core.errors import BakeoffError
from bakeoff.core.metrics import COST_COLUMNS
from bakeoff.core.tables import BOOL, FLOAT, KEY, OUTCOMES, Row
from bakeoff.inputs.rows import FileRow
from bakeoff.study.config import BASE

MOST_DESIGNS = 100
_LISTED = 10
_REMEDY = "Remove them, or name the column that numbers them with --repeat. To set two files apart, write NAME=PATH."


def refuse_too_many(records: Sequence[Row]) -> None:
    """The work grows with the square of the designs, and so many are most often questions in the wrong column."""
    designs, questions = (list(dict.fromkeys(one[name] for one in records)) for name in ("design", "question_id"))
    if len(designs) > min(MOST_DESIGNS, max(20, 5 * len(questions))):
        cause = f"over the limit of {MOST_DESIGNS}" if len(designs) > MOST_DESIGNS else "too many for so few questions"
        remedy = "compare fewer at a time"
        if len(designs) > len(questions):
            remedy = "if design and question_id are swapped, or the rows and columns, swap them back"
        raise BakeoffError(
            f"{len(designs):,} designs ({', '.join(designs[:3]):.100}, …) on {len(questions):,} questions are {cause}; "
            f"{remedy}"
        )
    if (groups := len({(record["split"], record["condition"]) for record in records})) > MOST_DESIGNS:
        raise BakeoffError(
            f"{groups:,} splits and conditions are over the limit of {MOST_DESIGNS}; if the column split or condition "
            "holds something else, rename it"
        )


def refuse_conflicts(rows: Sequence[FileRow], records: Sequence[Mapping[str, Any]]) -> None:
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
        raise BakeoffError("\n".join([*twice[:_LISTED], *more, _REMEDY]))


def refuse_respelt_ids(rows: Sequence[FileRow], records: Sequence[Mapping[str, Any]]) -> None:
    """007 and 7 are two questions only where some design was asked both."""
    designs: dict[str, set[str]] = defaultdict(set)
    for record in records:
        designs[record["question_id"]].add(record["design"])
    seen: dict[str, tuple[str, FileRow]] = {}
    for row, record in zip(rows, records, strict=True):
        question = record["question_id"]
        other, first = seen.setdefault(unpadded(question).casefold(), (question, row))
        if designs[other].isdisjoint(designs[question]):
            raise row.fault(
                f'question "{question}" is written "{other}" in {first.file.name}, row {first.number}; use one spelling'
            )


def same_question(one: Row, other: Row) -> bool | None:
    """None where it cannot be told."""
    if one.get(IDENTITY) and other.get(IDENTITY):
        return bool(one[IDENTITY] == other[IDENTITY])
    if not (one.get("question") and other.get("question")):
        return None
    words = [unicodedata.normalize("NFKC", record["question"]).split() for record in (one, other)]
    return words[0] == words[1]


def refuse_other_questions(rows: Sequence[FileRow], records: Sequence[Row]) -> None:
    """A data set that was shuffled or edited between two runs keeps its ids."""
    seen: dict[tuple[str, str, str], tuple[FileRow, Row]] = {}
    for row, record in zip(rows, records, strict=True):
        if not (record.get("question") or record.get(IDENTITY)):
            continue
        place, first = seen.setdefault((record["split"], record["condition"], record["question_id"]), (row, record))
        if first is not record and same_question(first, record) is False:
            texts = [
                f"{one['design']} in {at.file}" + _quoted(one, two)
                for at, one, two in ((place, first, record), (row, record, first))
            ]
            how = "questions, or ones that are graded differently," if record.get(IDENTITY) else "questions"
            raise BakeoffError(
                f'the id "{record["question_id"]}" names different {how} for {" and for ".join(texts)}, so they '
                "cannot be paired; run both on the same questions in one order, or give each question a lasting id"
                + ". If the column question holds each design's own prompt, rename it"
                * bool(row.cells.get("question"))
            )


def _quoted(record: Row, other: Row) -> str:
    """The text from just before where it differs from the other."""
    text, theirs = record.get("question") or "", other.get("question") or ""
    if text == theirs or not text:
        return ""
    same = next((at for at, pair in enumerate(zip(text, theirs, strict=False)) if pair[0] != pair[1]), len(theirs))
    start = max(0, min(same, len(text)) - 40)
    return f" ({'…' * bool(start) + text[start : start + 80]!r})"


def uneven_repeats(table: pl.DataFrame) -> list[str]:
    arm = ["split", "condition", "design"]
    counts = table.group_by(*arm, "question_id", maintain_order=True).len().with_columns(most=pl.max("len").over(arm))
    short = counts.filter(pl.col("len") < pl.col("most")).group_by(*arm, "most", maintain_order=True).agg("question_id")
    return [
        f"{design} has fewer than {most} repeats of {len(questions)} questions: {_first(questions)}"
        for *_, design, most, questions in short.rows()
    ]


def _first(questions: list[str]) -> str:
    return ", ".join(questions[:_LISTED]) + (
        f" and {len(questions) - _LISTED} more" if len(questions) > _LISTED else ""
    )


def shared_questions(table: pl.DataFrame) -> tuple[pl.Expr, list[str]]:
    """Designs are comparable only on the same questions, so one that any of them lacks is left out for all."""
    asked: dict[str, dict[tuple[str, str], set[str]]] = defaultdict(dict)
    for *arm, questions in (
        table.group_by("split", "condition", "design", maintain_order=True).agg("question_id").rows()
    ):
        asked[arm[0]][arm[1], arm[2]] = set(questions)
    warnings, kept = [], []
    for split, arms in asked.items():
        everything, shared = set.union(*arms.values()), set.intersection(*arms.values())
        if not shared:
            has = "; ".join(f"{design} has {len(own)}, such as {min(own)}" for (_, design), own in arms.items())
            raise BakeoffError(f"no question_id is shared by all designs ({has:.500}); check how they are spelt")
        for (condition, design), own in arms.items():
            if missing := sorted(everything - own):
                under = "" if condition == BASE else f" under {condition}"
                warnings.append(
                    f"{design}{under} is missing {len(missing)} of {len(everything)} questions, which the verdict "
                    f"leaves out for every design: {', '.join(missing)}"
                )
        kept.append((pl.col("split") == split) & pl.col("question_id").is_in(shared))
    return pl.any_horizontal(kept), warnings


def partly_empty(table: pl.DataFrame) -> list[str]:
    warnings = []
    for name, kind in OUTCOMES.columns.items():
        empty = table.filter(pl.col(name).is_null())
        if kind in (FLOAT, BOOL) and name != "human" and 0 < empty.height < table.height:
            design, question = empty.select("design", "question_id").row(0)
            effect = "its means are over the other rows" if name in COST_COLUMNS else "it is not compared"
            rows = f"{empty.height} row{'s' * (empty.height > 1)}"
            warnings.append(f"{name} is empty in {rows} (first: {design}, {question}), so {effect}")
    return warnings


_TELLING = 10


def refuse_other_human(table: pl.DataFrame) -> None:
    """A column of that name may be how people do on the question, or mark the design that is a person."""
    filled, question = table.drop_nulls("human"), ["split", "condition", "question_id"]
    if filled.group_by(question).agg(pl.n_unique("correct")).filter(pl.col("correct") > 1).height < _TELLING:
        return
    for what, key in (("question", question), ("design", ["design"])):
        if filled.select((pl.n_unique("human").over(key) == 1).all()).item():
            raise BakeoffError(
                f"the column human has one value for each {what}, whatever the answer. If it is a person's grade of "
                "each answer, say so with --human human; if not, rename it"
            )
