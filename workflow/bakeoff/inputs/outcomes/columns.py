"""Which column of a user's table is which of ours."""

import re
from collections.abc import Collection, Mapping, Sequence

from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.core.tables import OUTCOMES, TEXT
from bakeoff.inputs.columns import no_columns
from bakeoff.inputs.rows import FileRow, blank

MONEY = ("money", "cost", "cost_usd")
# Each list is tried in order, and only where the table has no column of our name.
IDS = ("question_id", "sample_id", "instance_id", "task_id", "doc_id", "example_id", "qid", "id", "question")
_DESIGNS = ("agent", "system", "solver", "scaffold", "variant", "method", "model")
_REPEATS = ("epoch", "trial")
_SCORES = re.compile(r"is_correct|pass(ed)?|success|(re)?solved|reward|acc(uracy)?|exact_match|em|f1|score([_.].+)?")


def names_in(rows: Sequence[FileRow]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row.cells))


def find_columns(rows: Sequence[FileRow], named: Mapping[str, str], metric: str | None, alone: bool) -> dict[str, str]:
    """The file's name for each column of ours that it fills. `correct` is left out if no column holds a score.

    `named` are the user's own choices. A table that is not `alone` may take its design from its file's name.
    """
    present = names_in(rows)
    filled = {name for row in rows for name, cell in row.cells.items() if not blank(cell)}
    # With `--design condition`, that column holds designs and no longer conditions.
    claimed = {name for name in named.values() if OUTCOMES.columns.get(name) == TEXT} - {"item_id"}
    found = {name: name for name in OUTCOMES.columns if name in filled - claimed - {"money"}}
    found |= {name: name for name in ("design", "question_id", "correct") if name in present}
    free = [name for name in present if name in filled and name not in named.values()]
    if money := next((name for name in MONEY if name in free), None):
        found["money"] = money
    found |= named
    found.setdefault("question_id", next((name for name in IDS if name in present), "question_id"))
    if "correct" not in found and (score := _score(rows, free, metric)):
        found["correct"] = score
    repeat = next((name for name in _REPEATS if name in free), None)
    if repeat and "repeat" not in found and _has_twins(rows, found):
        found["repeat"] = repeat
    if "design" not in found and "correct" in found and (design := _design(rows, found, free, alone)):
        found["design"] = design
    return found


def _score(rows: Sequence[FileRow], free: Sequence[str], metric: str | None) -> str | None:
    scores = [name for name in free if _SCORES.fullmatch(name)]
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


def _design(rows: Sequence[FileRow], found: Mapping[str, str], free: Sequence[str], alone: bool) -> str | None:
    """The one column that tells apart the rows of a question."""
    likely = [name for name in _DESIGNS if name in free]
    if not _has_twins(rows, found):
        if alone and not (likely := [name for name in likely if _distinct(rows, [name]) == 1]):
            raise no_columns(rows[0].file, names_in(rows), [["design"]])
        return likely[0] if alone else None
    before = _distinct(rows, _key(found))
    telling = [name for name in likely if _distinct(rows, [*_key(found), name]) > before]
    if len(telling) > 1:
        raise BakeoffError(f"{rows[0].file}: {' and '.join(telling)} could each be the design; choose with --design")
    if alone and not telling:
        raise no_columns(rows[0].file, names_in(rows), [["design"]])
    return telling[0] if telling else None
