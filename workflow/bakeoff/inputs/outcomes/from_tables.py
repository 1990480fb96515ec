"""The outcomes in a flat table, or in the results of a study."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import read_json
from bakeoff.core.metrics import MEASURES
from bakeoff.core.money import DOLLARS
from bakeoff.core.tables import OUTCOMES, QUESTIONS, Row
from bakeoff.inputs.columns import NoColumnsError, column_name, no_columns
from bakeoff.inputs.logs.log import Source
from bakeoff.inputs.logs.screen import public
from bakeoff.inputs.outcomes.cells import read_record, read_share, refuse_p_for_pass
from bakeoff.inputs.outcomes.columns import IDS, find_columns, names_in
from bakeoff.inputs.outcomes.failures import ERRORS, error_columns, error_in
from bakeoff.inputs.outcomes.parts import CREDIT, Given, Part, Wanted
from bakeoff.inputs.outcomes.wide import design_columns, lengthen, passed_over
from bakeoff.inputs.rows import FileRow
from bakeoff.inputs.table import table_in


def _rows(source: Source, named: dict[str, str], alone: bool) -> list[FileRow]:
    """A header is found by the columns that it must have, so our own names are tried first."""
    ours = dict.fromkeys(["question_id", "correct", *["design"] * alone, *named])
    try:
        return table_in(source.path, source.content, source.text, [[named.get(name, name)] for name in ours])
    except NoColumnsError as fault:
        needs = [*([name] for name in named.values()), *[IDS] * ("question_id" not in named)]
        try:
            return table_in(source.path, source.content, source.text, needs)
        except NoColumnsError:
            raise fault from None


def table_part(given: Given, source: Source, wanted: Wanted, alone: bool, is_study: bool = False) -> Part:
    """A table that is `alone` must say which design each row is of."""
    named, metric = dict(wanted.columns), wanted.choice.metric and column_name(wanted.choice.metric)
    rows, layout = _rows(source, named, alone), "table"
    columns, warnings = find_columns(rows, wanted, alone), []
    if "correct" not in columns:
        may_be_wide = "design" not in columns and (alone or given.name)
        if not (designs := may_be_wide and design_columns(rows, columns, wanted.by)):
            fault = no_columns(source.path, names_in(rows), [["correct"], *[["design"]] * alone])
            raise NoColumnsError(f"{fault}; name the column of scores with --metric")
        warnings = passed_over(rows, columns, designs, wanted.by)
        kept = {ours: theirs for ours, theirs in columns.items() if ours in ("question_id", "repeat")}
        rows, layout = lengthen(rows, columns, designs), "table with a column for each design"
        columns = find_columns(rows, replace(wanted, columns=named | kept), alone)
    present = names_in(rows)
    asked = dict.fromkeys(filter(None, [metric, *wanted.metrics]))
    own = [name for name in asked if name in present and name not in (*OUTCOMES.columns, *MEASURES)]
    for name in (columns["correct"], *own):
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
    records = [read_record(row, columns, own, extras, error, unusable) for row, error in zip(rows, errors, strict=True)]
    warnings += _not_as_scored(rows, records, errors, columns["correct"])
    read = metric if metric in present and metric != "correct" else columns["correct"]
    currency = DOLLARS if "money" in columns and _in_dollars(rows, columns["money"]) else None
    part = Part(given, source.path, layout, str(read), rows, records, extras=extras, unusable=unusable)
    return _without_unscored(replace(part, warnings=warnings, currency=currency))


def _not_as_scored(rows: Sequence[FileRow], records: Sequence[Row], errors: Sequence[str], column: str) -> list[str]:
    """Warnings for the episodes whose error or status overrules their score."""
    scores = [(read_share(row, column), record[CREDIT]) for row, record in zip(rows, records, strict=True)]
    name, warnings = rows[0].file.name, []
    if void := Counter(e for e, (own, read) in zip(errors, scores, strict=True) if own is not None and read is None):
        warnings.append(
            f"{name}: {void.total()} of {len(rows)} episodes have an error of the infrastructure, and count as "
            f"missing, not wrong (most often: {public(void.most_common(1)[0][0]):.150})"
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
    for record in part.records:
        record |= texts.get((record["split"], record["question_id"]), {})
    return replace(part, format="bakeoff study", is_study=True, currency=manifest.get("currency"))


def unlike_scores(parts: Sequence[Part]) -> list[str]:
    """Each table's column of scores is found on its own."""
    files = {part.metric: part.file.name for part in parts if not part.log and not part.is_study}
    read = " and ".join(f"{file} by {metric}" for metric, file in files.items())
    return [f"{read} are not scored alike, so a gap between them may come from the scorers"] if len(files) > 1 else []
