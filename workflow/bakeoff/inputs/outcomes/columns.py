"""Which column of a user's table is which of ours."""

import re
from collections.abc import Collection, Mapping, Sequence

from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.core.tables import OUTCOMES, TEXT
from bakeoff.inputs.columns import NoColumnsError, column_name, no_columns
from bakeoff.inputs.outcomes.parts import Wanted
from bakeoff.inputs.rows import FileRow, blank

MONEY = ("money", "cost", "cost_usd")
# Each list is tried in order, and only where the table has no column of our name.
IDS = ("question_id", "sample_id", "instance_id", "task_id", "doc_id", "example_id", "qid", "id", "question")
DESIGNS = ("agent", "system", "solver", "scaffold", "variant", "method", "model")
_REPEATS = ("epoch", "trial")
_SCORES = re.compile(r"is_correct|pass(ed)?|success|(re)?solved|reward|acc(uracy)?|exact_match|em|f1|score([_.].+)?")


def names_in(rows: Sequence[FileRow]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row.cells))


def find_columns(rows: Sequence[FileRow], wanted: Wanted, alone: bool) -> dict[str, str]:
    """The file's name for each column of ours that it fills. `correct` is left out if no column holds a score.

    A table that is not `alone` may take its design from its file's name.
    """
    present, named = names_in(rows), wanted.columns
    filled = {name for row in rows for name, cell in row.cells.items() if not blank(cell)}
    # With `--design condition`, that column holds designs and no longer conditions.
    claimed = {name for name in named.values() if OUTCOMES.columns.get(name) == TEXT} - {"item_id", "model"}
    found = {name: name for name in OUTCOMES.columns if name in filled - claimed - {"money"}}
    found |= {name: name for name in ("design", "question_id", "correct") if name in present}
    free = [name for name in present if name in filled and name not in named.values()]
    if money := next((name for name in MONEY if name in free and _may_be_money(rows, name, wanted.by)), None):
        found["money"] = money
    found |= named
    found.setdefault("question_id", _id([name for name in present if name not in named.values()]))
    if "correct" not in found and (score := _score(rows, free, wanted)):
        found["correct"] = score
    repeat = next((name for name in _REPEATS if name in free), None)
    if repeat and "repeat" not in found and _has_twins(rows, found):
        found["repeat"] = repeat
    if "design" not in found and "correct" in found and (design := _design(rows, found, free, alone)):
        found["design"] = design
    return found


def _may_be_money(rows: Sequence[FileRow], name: str, by: Collection[str]) -> bool:
    """A `cost` of low or high is a way to group questions."""
    return name == "money" or (name not in by and any(re.search(r"\d", str(row.cells.get(name))) for row in rows))


def _id(names: Sequence[str]) -> str:
    # In Inspect's samples_df, sample_id is new in each log and epoch.
    is_inspects = {"eval_id", "id"} <= set(names)
    return "id" if is_inspects else next((name for name in IDS if name in names), "question_id")


def _score(rows: Sequence[FileRow], free: Sequence[str], wanted: Wanted) -> str | None:
    scores = [name for name in free if _SCORES.fullmatch(name)]
    metric = wanted.choice.metric and column_name(wanted.choice.metric)
    if not metric and wanted.metrics and wanted.metrics[0] in free:
        return wanted.metrics[0]
    if metric and metric != "correct":
        if metric not in free:
            raise BakeoffError(f'{rows[0].file}: --metric "{metric}" is no column of it; {suggest(metric, free)}')
        return metric
    if len(scores) > 1:
        raise BakeoffError(f"{rows[0].file}: it has several metrics; choose one with --metric: {', '.join(scores)}")
    return scores[0] if scores else None


def _distinct(rows: Sequence[FileRow], columns: Collection[str]) -> int:
    return len({tuple(repr(row.cells.get(name)) for name in columns) for row in rows})


def _key(found: Mapping[str, str]) -> list[str]:
    return [found[name] for name in ("split", "condition", "design", "question_id", "repeat") if name in found]


def _has_twins(rows: Sequence[FileRow], found: Mapping[str, str]) -> bool:
    return _distinct(rows, _key(found)) < len(rows)


def _no_design(rows: Sequence[FileRow]) -> NoColumnsError:
    fault = no_columns(rows[0].file, names_in(rows), [["design"]])
    return NoColumnsError(f"{fault}; name one with --design, or give a file for each design")


def _design(rows: Sequence[FileRow], found: Mapping[str, str], free: Sequence[str], alone: bool) -> str | None:
    """The one column that tells apart the rows of a question."""
    likely = [name for name in DESIGNS if name in free]
    if not _has_twins(rows, found):
        if alone and not (likely := [name for name in likely if _distinct(rows, [name]) == 1]):
            raise _no_design(rows)
        return likely[0] if alone else None
    before = _distinct(rows, _key(found))
    telling = [name for name in likely if _distinct(rows, [*_key(found), name]) > before]
    if len(telling) > 1:
        raise BakeoffError(f"{rows[0].file}: {' and '.join(telling)} could each be the design; choose with --design")
    if alone and not telling:
        raise _no_design(rows)
    return telling[0] if telling else None
