"""A user's results as flat rows, however they are keyed or nested.

An object keyed by id gives a row for each key, and a nested field a column such as `scores.correct`.
"""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from bakeoff.comparison.logs.log import Source
from bakeoff.comparison.parts import ERRORS
from bakeoff.comparison.scores import MAY_MEAN_RAN, METRIC_NAMES, SCORE_NAMES
from bakeoff.core.tables import OUTCOMES
from bakeoff.inputs.rows import FileRow, NoColumnsError, column_name, column_names, lacking, no_columns, unpacked
from bakeoff.inputs.table import is_json, json_documents, rows_of, table_in, unfenced
from bakeoff.inputs.text import check_count

# Each list is tried in order, and only where the table has no column of our name.
IDS = ("question_id", "sample_id", "instance_id", "task_id", "doc_id", "example_id", "qid", "id", "question")
IDS_OR_TEXTS = (*IDS, "user_input", "input", "query", "test_id", "case_id", "problem_id", "inputs", "request")
DESIGNS = ("agent", "system", "solver", "scaffold", "variant", "method", "model")

# What a nested field means depends on what holds it: `judge.model` is no design, and `output.success` no score.
_OF_THE_QUESTION = ("input", "inputs", "example", "sample", "item", "doc", "task", "meta", "metadata")
_OF_THE_DESIGN = ("config", "run", "meta", "metadata")
_OF_THE_EPISODE = ("response", "run", "info", "meta", "metadata")
_OF_THE_GRADER = re.compile(r"(score|metric|result|grade|eval|evaluation)s?|feedback|grading|judge|judge?ment|verdict")
_USAGE = {
    "tokens": ("tokens", "total_tokens"),
    "tokens_in": ("tokens_in", "prompt_tokens"),
    "tokens_out": ("tokens_out", "completion_tokens"),
}
_COUNTS = ("n", "count", "total", "num_samples")
_FEWEST_IDS, _FEWEST_WORDS = 3, 10


def flat_rows(source: Source, named: Mapping[str, str], alone: bool, metric: str | None) -> list[FileRow]:
    """`named` has the columns that the user named, which must be there."""
    rows = _flattened(_rows(source, named, alone), named.values())
    if short := _short_names(names_in(rows), named, metric):
        rows = [replace(row, cells={short.get(name, name): cell for name, cell in row.cells.items()}) for row in rows]
    needs = [*([name] for name in named.values()), *[IDS_OR_TEXTS] * ("question_id" not in named)]
    if lacking(present := names_in(rows), needs):
        raise no_columns(source.path, present, needs)
    return rows


def names_in(rows: Sequence[FileRow]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row.cells))


def _rows(source: Source, named: Mapping[str, str], alone: bool) -> list[FileRow]:
    """A header is found by the columns that it must have, so our own names are tried first."""
    ours = dict.fromkeys(["question_id", "correct", *["design"] * alone, *named])
    try:
        return table_in(source.path, source.content, source.text, [[named.get(name, name)] for name in ours])
    except NoColumnsError:
        needs = [[name, name.partition(".")[0]] for name in named.values()]
        nested = [name for outer in _OF_THE_QUESTION for name in (outer, *(f"{outer}.{id_}" for id_ in IDS_OR_TEXTS))]
        with suppress(NoColumnsError):
            return table_in(source.path, source.content, source.text, [*needs, *[IDS] * ("question_id" not in named)])
        documents = json_documents(source.path, text) if is_json(text := unfenced(source.text)) else []
        if len(documents) == 1 and (records := _keyed(source, documents[0][1])):
            return rows_of(source.path, list(enumerate(records, 1)), [])
        with suppress(NoColumnsError):
            return table_in(source.path, source.content, source.text, [*needs, [*IDS_OR_TEXTS, *nested]])
        raise


def _has_ids(value: Any) -> bool:
    """A summary or a config is an object too, but its keys are a few words, or the names of metrics."""
    if not isinstance(value, dict) or len(value) < _FEWEST_IDS:
        return False
    if any(SCORE_NAMES.fullmatch(name) or METRIC_NAMES.fullmatch(name) for name in column_names(value)):
        return False
    if all(re.search(r"[\d\s]", key) for key in value):
        return True
    return len(value) >= _FEWEST_WORDS and not any(map(_is_of_a_group, value.values()))


def _is_of_a_group(entry: Any) -> bool:
    """A share or a count under a word is a subject's, and not one question's."""
    if isinstance(entry, dict):
        return any(key in _COUNTS or (SCORE_NAMES.match(key) and _is_of_a_group(own)) for key, own in entry.items())
    return isinstance(entry, float) and 0 < entry < 1


def _keyed(source: Source, document: Any) -> list[dict[str, Any]]:
    """The records of `{id: score}` or `{id: record}`, which may stand under the names of designs or columns."""
    if not isinstance(document, dict):
        return []
    if {"columns", "index", "data"} == document.keys():
        with suppress(TypeError, ValueError):
            pairs = zip(document["index"], document["data"], strict=True)
            return [_record(id_, dict(zip(document["columns"], cells, strict=True))) for id_, cells in pairs]
    inner = {name: value for name, value in document.items() if _has_ids(value)}
    # Both may look like ids, as gpt-4o and q1 do. There are more questions than designs.
    if _has_ids(document) and len(document) > max(map(len, inner.values()), default=0):
        return [_record(id_, value) for id_, value in document.items()]
    if len(inner) == 1 and _OF_THE_GRADER.fullmatch(column_name(name := next(iter(inner)))):
        return _keyed(source, inner[name])
    if not inner or not all(isinstance(value, dict) for value in document.values()):
        return []
    if any(isinstance(value, dict) for own in document.values() for value in own.values()):
        return [{"design": name} | _record(*pair) for name, own in document.items() for pair in own.items()]
    ids = dict.fromkeys(id_ for own in document.values() for id_ in own)
    check_count(source.path, len(ids) * len(document), "values")
    return [_record(id_, {name: own.get(id_) for name, own in document.items()}) for id_ in ids]


def _record(id_: Any, value: Any) -> dict[str, Any]:
    return {"question_id": id_} | (value if isinstance(value, dict) else {"correct": value})


def _flattened(rows: list[FileRow], named: Collection[str]) -> list[FileRow]:
    """Fields that few of the objects have, such as the names of each question's tests, are no columns."""
    whole = {*OUTCOMES.columns, *named}
    pending = [name for name in names_in(rows) if name not in whole and not ERRORS.fullmatch(name)]
    taken, cells = set(names_in(rows)), [dict(row.cells) for row in rows]
    while pending:
        outer = pending.pop(0)
        objects = [(own, value) for own in cells if isinstance(value := unpacked(own.get(outer)), dict)]
        fields = [{f"{outer}.{column_name(str(key))}": cell for key, cell in value.items()} for _, value in objects]
        counts = Counter(name for own in fields for name in own if name not in taken)
        errors = {name for name in counts if ERRORS.fullmatch(name.rpartition(".")[2])}
        kept = [name for name, count in counts.items() if 10 * count >= len(objects) or name in errors]
        taken.update(kept)
        if kept:
            check_count(rows[0].file, len(rows) * len(taken), "values")
        pending += [name for name in kept if name not in whole and name.count(".") < 3]
        for (own, _), found in zip(objects, fields, strict=True):
            own |= {name: found.get(name) for name in kept}
            # Or a `score` of several fields would be taken for the score.
            if _OF_THE_GRADER.fullmatch(outer):
                del own[outer]
    return [replace(row, cells=own) for row, own in zip(rows, cells, strict=True)]


def _short_names(present: Sequence[str], named: Mapping[str, str], metric: str | None) -> dict[str, str]:
    """A nested column goes by its last name, if that is one we look for and no plain column does its job."""
    nested = [(name, *name.rsplit(".", 1)) for name in present if "." in name and name not in (*named.values(), metric)]
    of_the_episode = [pair for pair in nested if pair[1] in _OF_THE_EPISODE or _OF_THE_GRADER.fullmatch(pair[1])]
    short = {name: last for name, _, last in of_the_episode if ERRORS.fullmatch(last)}
    if "question_id" not in named and set(present).isdisjoint(IDS):
        short |= {name: last for name, outer, last in nested if outer in _OF_THE_QUESTION and last in IDS_OR_TEXTS}
    if "design" not in named and set(present).isdisjoint(designs := ("design", *DESIGNS)):
        short |= {name: last for name, outer, last in nested if outer in _OF_THE_DESIGN and last in designs}
    plain = [name for name in present if "." not in name and name != MAY_MEAN_RAN]
    if metric:
        short |= {name: last for name, _, last in nested if last == metric}
    elif "correct" not in named and not any(map(SCORE_NAMES.fullmatch, plain)):
        graded = [(name, last) for name, outer, last in nested if _OF_THE_GRADER.fullmatch(outer)]
        short |= {name: last for name, last in graded if SCORE_NAMES.fullmatch(last) or last == "verdict"}
    if set(present).isdisjoint(_USAGE) and "tokens" not in named:
        usage = {theirs: ours for ours, names in _USAGE.items() for theirs in names}
        short |= {name: usage[last] for name, outer, last in nested if outer == "usage" and last in usage}
    counts = Counter([*present, *short.values()])
    return {name: last for name, last in short.items() if counts[last] == 1}
