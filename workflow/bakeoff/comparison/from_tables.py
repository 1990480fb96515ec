"""The outcomes in a user's table, or in the results of a study.

`table_part` finds which of its columns is which of ours, and makes a record of each row. A wide table, with a column
for each design, is first lengthened to a row for each episode.
"""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from bakeoff.analysis.factors import sweeps_of
from bakeoff.comparison.factors import LEVELS, SWEEP, take_levels
from bakeoff.comparison.flattening import DESIGNS, IDS_OR_TEXTS, flat_rows, names_in
from bakeoff.comparison.logs.log import Source, redacted
from bakeoff.comparison.parts import CREDIT, ERRORS, MISSING, Given, Part, Wanted, error_columns, error_in, mishap_of
from bakeoff.comparison.scores import (
    MAY_MEAN_RAN,
    METRIC_NAMES,
    SCORE_NAMES,
    holds_numbers,
    holds_scores,
    holds_verdicts,
    read_share,
    refuse_p_for_pass,
)
from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.core.files import read_json
from bakeoff.core.health import FAILURES, KINDS
from bakeoff.core.metrics import DOLLARS, DUST, MEASURES
from bakeoff.core.tables import BOOL, OUTCOMES, QUESTIONS, TEXT, Row
from bakeoff.inputs.rows import FileRow, NoColumnsError, blank, column_name, no_columns
from bakeoff.inputs.text import check_count
from bakeoff.study.config import BASE

MONEY = ("money", "cost", "cost_usd")
_REPEATS = ("epoch", "trial")
_VERDICTS = ("verdict", "grade", "result", "outcome", "judgment", "judgement", "evaluation")


def _find_columns(rows: Sequence[FileRow], wanted: Wanted, alone: bool) -> dict[str, str]:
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
    # Without a score beside it, `human` is itself the score, or a design of a wide table.
    if "human" not in named and found.get("correct", "human") == "human":
        found.pop("human", None)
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
    return "id" if is_inspects else next((name for name in IDS_OR_TEXTS if name in names), "question_id")


def _score(rows: Sequence[FileRow], free: Sequence[str], wanted: Wanted) -> str | None:
    scores = [name for name in free if SCORE_NAMES.fullmatch(name)]
    metric = wanted.choice.metric and column_name(wanted.choice.metric)
    if not metric and wanted.metrics and wanted.metrics[0] in free:
        return wanted.metrics[0]
    if metric and metric != "correct":
        if metric not in free:
            raise BakeoffError(f'{rows[0].file}: --metric "{metric}" is no column of it; {suggest(metric, free)}')
        return metric
    # A grader's reason stands beside its score, as score.reason.
    scores = [name for name in scores if "." not in name or holds_scores(rows, name) or holds_numbers(rows, name)]
    if scores in ([], [MAY_MEAN_RAN]):
        scores += [name for name in _VERDICTS if name in free and holds_verdicts(rows, name)]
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


_IDS = ("design", "question_id", "item_id", "repeat", "split")
# A fault in one of these stops the comparison. Any other name may mean something else in the user's file.
_ESSENTIAL = {*_IDS, "condition", "tokens", "human"}
# How servers say that a reply met the limit on its length.
_CUT = {"length", "max_tokens"}
_STOP_REASONS = ("finish_reason", "stop_reason", "done_reason")


def _read_record(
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
    if error and credit != 1:
        is_own = not own.isdisjoint([record.get("status") or "", *mishaps])
        mishaps += filter(None, [kind := MISSING if credit is None else mishap_of(error, is_own)])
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
    if ours == "human":
        return read_share(row, theirs)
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


_OF_A_DESIGN = ("answer", "tokens", "tokens_in", "tokens_out", "seconds", "error", "status", *MONEY)
# One design's answers or passages, beside which the columns of scores are its metrics.
_ONE_ANSWER = re.compile(
    r"(model_|actual_|generated_)(answer|output|response)|response|prediction|outputs(\..+)?"
    r"|(retrieved_)?contexts|retrieval_context"
)
# A cost, or a row's mean, may lie between 0 and 1 too.
_NO_DESIGN = re.compile(
    r"(.*_)?(answer|tokens?|seconds|latency|time|money|cost|usd|price|mean|average|avg|diff(erence|iculty)?|delta)(_.*)?"
    r"|.*_(error|status)"
    r"|gold|notes?|comments?|errors?|target|label|total|sum|weight|temperature"
)


def _free(rows: Sequence[FileRow], columns: Mapping[str, str], by: Collection[str]) -> list[str]:
    taken = {*OUTCOMES.columns, *columns.values(), *IDS_OR_TEXTS, *by}
    return [name for name in names_in(rows) if name not in taken - {"model", "human"}]


def _design_columns(rows: Sequence[FileRow], columns: Mapping[str, str], by: Collection[str]) -> list[str]:
    """None unless two hold scores. An empty column is a design that did not run."""
    free = [name for name in _free(rows, columns, by) if not _NO_DESIGN.fullmatch(name)]
    scored = [name for name in free if holds_scores(rows, name)]
    if len(scored) < 2 or _has_metrics(rows, scored, by):
        return []
    return [name for name in free if name in scored or all(blank(row.cells.get(name)) for row in rows)]


def _has_metrics(rows: Sequence[FileRow], scored: Collection[str], by: Collection[str]) -> bool:
    """Whether the columns of scores are metrics: by their names, or since each row has one model or one answer."""
    others = set(names_in(rows)).difference(scored, by)
    has_answer = "answer" in others and not others.isdisjoint(("ground_truth", "ground_truths", "reference"))
    is_one_designs = has_answer or not others.isdisjoint(DESIGNS) or any(map(_ONE_ANSWER.fullmatch, others))
    return is_one_designs or any(map(METRIC_NAMES.fullmatch, scored))


def _no_scores(rows: Sequence[FileRow], free: Sequence[str], alone: bool) -> NoColumnsError:
    fault = no_columns(rows[0].file, names_in(rows), [["correct"], *[["design"]] * alone])
    shares = [name for name in free if holds_scores(rows, name)]
    advice = f", such as {', '.join(shares):.200}" * bool(shares)
    if any(holds_numbers(rows, name) for name in free if name not in shares and not _NO_DESIGN.fullmatch(name)):
        advice += ". For ratings, state their scale, as in --scale 1:5"
    return NoColumnsError(f"{fault}; name the column of scores with --metric{advice}")


def _on_scale(rows: list[FileRow], columns: Mapping[str, str], wanted: Wanted) -> list[FileRow]:
    """The score and a person's grade of it are ratings. With no column of scores, each design's column is."""
    if wanted.scale is None:
        return rows
    if "correct" in columns:
        rated = [columns[name] for name in ("correct", "human") if name in columns]
    else:
        free = [name for name in _free(rows, columns, wanted.by) if not _NO_DESIGN.fullmatch(name)]
        rated = [name for name in free if holds_numbers(rows, name)]
        rated = [] if _has_metrics(rows, rated, wanted.by) else rated
    for name in dict.fromkeys(rated):
        rows = wanted.scale.as_shares(rows, name)
    return rows


def _refuse_blank_for_wrong(
    rows: Sequence[FileRow], records: Sequence[Row], errors: Sequence[str], column: str
) -> None:
    """A sheet in which only the right answers are ticked would give every design 100%."""
    if all(record[CREDIT] in (1, None) for record in records):
        for row, record, error in zip(rows, records, errors, strict=True):
            if record[CREDIT] is None and not (error or row.text(column) or record.get("graded_by")):
                raise row.fault(
                    f"{column} is empty, and no episode is marked wrong; write false for one that failed, or error "
                    "for one that is missing"
                )


def _skipped_column_warnings(
    rows: Sequence[FileRow], columns: Mapping[str, str], designs: Sequence[str], by: Collection[str]
) -> list[str]:
    """A warning for the columns of scores whose names alone say that they are no design's."""
    known = _of_designs(designs)
    names = [name for name in _free(rows, columns, by) if name not in (*known, "error") and holds_scores(rows, name)]
    warning = f"{rows[0].file.name}: not taken for designs, by their names: {', '.join(names):.200}"
    return [f"{warning}; rename any that is one"] if names else []


def _of_designs(designs: Sequence[str]) -> set[str]:
    return {*designs, *(f"{name.removesuffix('_correct')}_{measure}" for name in designs for measure in _OF_A_DESIGN)}


def _lengthen(rows: Sequence[FileRow], columns: Mapping[str, str], designs: Sequence[str]) -> list[FileRow]:
    """A row for each design and question. An empty cell gives a missing episode."""
    # A cost or an answer that no design's name goes with is not each design's.
    unshared = {*_of_designs(designs), *_OF_A_DESIGN} - {"error"}
    check_count(rows[0].file, len(rows) * len(designs), "rows")
    long = []
    for column in designs:
        refuse_p_for_pass(rows, column)
        design = column.removesuffix("_correct")
        for row in rows:
            score = read_share(row, column)
            if score is not None or row.text(columns["question_id"]):
                shared = {name: cell for name, cell in row.cells.items() if name not in unshared}
                measures = {name: row.cells[key] for name in _OF_A_DESIGN if (key := f"{design}_{name}") in row.cells}
                outcome = {"design": design, "correct": score} | ({"error": "no score"} if score is None else {})
                long.append(replace(row, cells=shared | measures | outcome))
    return long


def table_part(given: Given, source: Source, wanted: Wanted, alone: bool, is_study: bool = False) -> Part:
    """A table that is `alone` must say which design each row is of."""
    named, metric = dict(wanted.columns), wanted.choice.metric and column_name(wanted.choice.metric)
    rows, layout = flat_rows(source, named | {name: name for name in wanted.factors}, alone, metric), "table"
    rows, levels = take_levels(rows, wanted.factors, named)
    columns, warnings = _find_columns(rows, wanted, alone), []
    if wanted.scale and not is_study:
        rows = _on_scale(rows, columns, wanted)
    if "correct" not in columns:
        may_be_wide = "design" not in columns and (alone or given.name)
        if not (designs := may_be_wide and _design_columns(rows, columns, wanted.by)):
            raise _no_scores(rows, _free(rows, columns, wanted.by), alone)
        warnings = _skipped_column_warnings(rows, columns, designs, wanted.by)
        kept = {ours: theirs for ours, theirs in columns.items() if ours in ("question_id", "repeat")}
        rows, layout = _lengthen(rows, columns, designs), "table with a column for each design"
        columns = _find_columns(rows, replace(wanted, columns=named | kept), alone)
    present = names_in(rows)
    asked = dict.fromkeys(filter(None, [metric, *wanted.metrics]))
    own = [name for name in asked if name in present and name not in (*OUTCOMES.columns, *MEASURES)]
    if "human" in columns and "human" not in named and not holds_scores(rows, "human"):
        warnings.append(f"{source.path.name}: the column human holds no grades, so it corrects nothing")
        del columns["human"]
    for name in (columns["correct"], *own, *filter(None, [columns.get("human")])):
        refuse_p_for_pass(rows, name)
    taken = {*OUTCOMES.columns, *columns.values(), *own, "no_tool"}
    # polars would take these for patterns.
    extras = [name for name in present if name not in taken and name != "*" and not name.startswith("^")]
    unusable: dict[str, BakeoffError] = {}
    # A study's scorer may have an `error` of its own, and its failures are in `status` and `mishaps`.
    free = [] if is_study else [name for name in present if name not in (*own, *named.values(), columns["correct"])]
    telling = error_columns(rows, free)
    extras = [name for name in extras if name in wanted.by or not (name in telling and ERRORS.fullmatch(name))]
    errors = [error_in(row, telling) for row in rows]
    records = [
        _read_record(row, columns, own, extras, error, unusable) for row, error in zip(rows, errors, strict=True)
    ]
    if not is_study and "mishaps" not in columns:
        _refuse_blank_for_wrong(rows, records, errors, columns["correct"])
    if levels:
        records = [record | {LEVELS: own} for record, own in zip(records, levels, strict=True)]
    # An empty column for labels says that the scores are a judge's. Our own outcomes always have one.
    label = named.get("human", "human")
    if label in present and "graded_by" not in present and all(blank(row.cells.get(label)) for row in rows):
        records = [record | {"graded_by": columns["correct"]} for record in records]
    warnings += _not_as_scored(rows, records, errors, columns["correct"])
    read = metric if metric in present and metric != "correct" else columns["correct"]
    currency = DOLLARS if "money" in columns and _in_dollars(rows, columns["money"]) else None
    layout += f", on the scale {wanted.scale}" if wanted.scale and not is_study else ""
    part = Part(given, source.path, layout, str(read), rows, records, extras=extras, unusable=unusable)
    return _without_unscored(replace(part, warnings=warnings, currency=currency))


def _not_as_scored(rows: Sequence[FileRow], records: Sequence[Row], errors: Sequence[str], column: str) -> list[str]:
    """Warnings for the episodes whose error or status overrules their score."""
    scores = [(read_share(row, column), record[CREDIT]) for row, record in zip(rows, records, strict=True)]
    name, warnings = rows[0].file.name, []
    if void := Counter(e for e, (own, read) in zip(errors, scores, strict=True) if own is not None and read is None):
        warnings.append(
            f"{name}: {void.total()} of {len(rows)} episodes have an error of the infrastructure, and count as "
            f"missing, not wrong (most often: {redacted(void.most_common(1)[0][0]):.150})"
        )
    if ended := sum(bool(own) and read == 0 for own, read in scores):
        warnings.append(f"{name}: {ended} episodes have a score, but the status of a failure, and count as wrong")
    return warnings


def _without_unscored(part: Part) -> Part:
    """A design whose every episode is missing shares no question with the others."""
    scored = {record["design"] for record in part.records if record[CREDIT] is not None}
    if not scored:
        raise BakeoffError(f"{part.file}: no episode has a score, so there is nothing to compare")
    kept = [pair for pair in zip(part.rows, part.records, strict=True) if pair[1]["design"] in scored]
    unscored = sorted({record["design"] for record in part.records} - scored)
    return replace(part, rows=[row for row, _ in kept], records=[record for _, record in kept], unscored=unscored)


def _in_dollars(rows: list[FileRow], column: str) -> bool:
    return "usd" in column.split("_") or any(row.text(column).startswith("$") for row in rows)


def results_in(folder: Path) -> Path | None:
    """The folder itself, or a study's `results/`, if it holds outcomes."""
    return next((place for place in (folder, folder / "results") if OUTCOMES.path(place).is_file()), None)


def study_part(given: Given, folder: Path, wanted: Wanted) -> Part:
    """It goes by the study's own metric, unless another is chosen."""
    manifest = read_json(folder / "manifest.json") if (folder / "manifest.json").is_file() else {}
    if not wanted.choice.metric and manifest:
        metric = manifest.get("plan", {}).get("metric")
        wanted = replace(wanted, choice=replace(wanted.choice, metric=metric))
    part = table_part(given, Source(OUTCOMES.path(folder)), wanted, alone=True, is_study=True)
    # The results of the `dev` target share the questions of the folder above.
    inputs = folder.parent if folder.name == "dev" else folder
    asked = QUESTIONS.scan_if_there(inputs).select("split", "question_id", "question", "gold").collect()
    texts = {(split, id_): {"question": text, "gold": gold} for split, id_, text, gold in asked.rows()}
    sweeps = {} if wanted.factors else sweeps_of(manifest)
    swept = {name: {SWEEP: sweep, LEVELS: own[name]} for sweep, own in sweeps.items() for name in own}
    for record in part.records:
        record |= swept.get(record["design"], {})
        record |= texts.get((record["split"], record["question_id"]), {})
    return replace(part, format="bakeoff study", is_study=True, currency=manifest.get("currency"))


def unlike_scores(parts: Sequence[Part]) -> list[str]:
    """Each table's column of scores is found on its own."""
    files = {part.metric: part.file.name for part in parts if not part.log and not part.is_study}
    read = " and ".join(f"{file} by {metric}" for metric, file in files.items())
    return [f"{read} are not scored alike, so a gap between them may come from the scorers"] if len(files) > 1 else []
