"""All the user's paths as one table of outcomes, as the analysis needs it.

`what_was_read` lets a user check it against the harness's own figures. `write_traces` stores the questions and the
conversations in the tables that the explorer reads of a study.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter
from pathlib import Path
from typing import Any

import polars as pl

from bakeoff.analysis.correction import made_up_for
from bakeoff.comparison.checks import (
    partly_empty,
    refuse_conflicts,
    refuse_other_human,
    refuse_other_questions,
    refuse_respelt_ids,
    refuse_too_many,
    shared_questions,
    uneven_repeats,
)
from bakeoff.comparison.from_logs import join_tasks, question_sets, unlike_metrics
from bakeoff.comparison.from_tables import unlike_scores
from bakeoff.comparison.logs.log import Choice, Message, call_text
from bakeoff.comparison.names import name_designs
from bakeoff.comparison.parts import CREDIT, Given, Part, Wanted
from bakeoff.comparison.scores import Scale
from bakeoff.comparison.sources import find_parts
from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.core.health import FAILURES
from bakeoff.core.tables import (
    BOOL,
    EPISODES,
    FLOAT,
    KEY,
    KEY_COLUMNS,
    MODEL_CALLS,
    OUTCOMES,
    QUESTIONS,
    REQUESTS,
    TEXT,
    TOOL_CALLS,
    TRACES,
    TURNS,
    Row,
    Table,
)
from bakeoff.inputs.rows import column_name, whole_text

_MOST_GROUPS = 20
_SCORE = "score"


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
    metric: str = "correct"
    """The column that was chosen, or that holds the scores if some are partial."""
    parts: Sequence[Part] = ()

    @property
    def unanalysed(self) -> pl.DataFrame:
        return pl.concat([self.left_out, self.missing], how="diagonal_relaxed")

    @property
    def files(self) -> list[Path]:
        return list(dict.fromkeys(part.file for part in self.parts))

    def floors(self, name: str) -> frozenset[str]:
        """A table does not say which designs call a model. One with the floor's name does not, unless it spent."""
        own = pl.concat([self.table, self.left_out]).filter(pl.col("design").str.split("/").list.last() == name)
        used = pl.max_horizontal("tokens", "tokens_in", "tokens_out", "model_calls")
        spent = own.group_by("design").agg(spent=(pl.coalesce(used, "money") > 0).any())
        return frozenset(spent.filter(~pl.col("spent"))["design"])

    def with_every_test_question(self) -> "Outcomes":
        """For a table of a study in waves, where a design that stopped does not lack the later ones."""
        is_test = pl.col("split") == "test"
        table = pl.concat([self.table, self.left_out.filter(is_test)])
        _, untrue = shared_questions(table.filter(is_test))
        warnings = [warning for warning in self.warnings if warning not in untrue]
        return replace(self, table=table, warnings=warnings, left_out=self.left_out.filter(~is_test))


def read_outcomes(
    paths: Sequence[Path | Given],
    renamed: Mapping[str, str],
    by: Sequence[str],
    choice: Choice | None = None,
    metrics: Sequence[str] = (),
    encoding: str | None = None,
    factors: Sequence[str] = (),
    scale: Scale | None = None,
) -> Outcomes:
    """`renamed` gives a table's name for a column of ours, and `metrics` are its own that the analysis plan names.

    Without `by`, each column that groups questions is used.
    """
    names = {ours: column_name(theirs) for ours, theirs in renamed.items()}
    choice = choice or Choice()
    if column_name(choice.metric or "") == "human":
        # To go by the person's grades is to take them for the score.
        names, choice = {"correct": "human", **names}, replace(choice, metric=None)
    wanted = Wanted(names, [*map(column_name, by)], choice, metrics, encoding, [*map(column_name, factors)], scale)
    found = find_parts([path if isinstance(path, Given) else Given(path) for path in paths], wanted)
    parts, warnings = found.parts, [f"{name} is left out: {cause}" for name, cause in found.skipped.items()]
    if scale and all(part.log or part.is_study for part in parts):
        raise BakeoffError("--scale is for the ratings in a table, and no path is one; leave it out")
    warnings += found.warnings + [warning for part in parts for warning in part.warnings] + _pair_up(parts)

    records = [record for part in parts for record in part.records]
    metric = _metric(parts, wanted)
    shares = [name for name in dict.fromkeys([metric, *metrics]) if name not in OUTCOMES.columns]
    shares = [name for name in shares if any(isinstance(record.get(name), float) for record in records)]
    extras = [name for name in dict.fromkeys(name for part in parts for name in part.extras) if name not in shares]
    unusable = {name: (part.file, fault) for part in reversed(parts) for name, fault in part.unusable.items()}
    schema = OUTCOMES.plus(dict.fromkeys(shares, FLOAT) | dict.fromkeys(extras, TEXT))
    # A study's gold is a list, for the explorer alone.
    unused = dict.fromkeys([*unusable, *(["gold"] if any(part.log or part.is_study for part in parts) else [])])
    table = schema.from_rows(record | unused for record in records)
    unscored = pl.Series([record[CREDIT] is None for record in records])
    ungraded = made_up_for(table, unscored)
    table = table.with_columns(correct=pl.when(~ungraded).then("correct"))
    table, missing = table.filter(~unscored | ungraded), table.filter(unscored & ~ungraded)
    if "human" not in names and not table["graded_by"].count() and not any(part.is_study for part in parts):
        refuse_other_human(table)

    shared, gaps = shared_questions(table)
    table, left_out = table.filter(shared), table.filter(~shared)
    warnings += gaps + uneven_repeats(table) + partly_empty(table.drop_nulls("correct"))
    # Warnings go into the report, which must not say where files are.
    warnings += [
        f"the column {name} is left out: {file.name}{str(fault).removeprefix(str(file))}"
        for name, (file, fault) in unusable.items()
    ]
    breakdowns = _breakdowns(table, extras, wanted.by)
    table, left_out, missing = (frame.drop(set(extras) - set(breakdowns)) for frame in (table, left_out, missing))
    skipped = list(found.skipped)
    return Outcomes(table, breakdowns, list(dict.fromkeys(warnings)), left_out, missing, skipped, metric, parts)


def _pair_up(parts: Sequence[Part]) -> list[str]:
    """Gives each record its final key, or refuses. Returns warnings."""
    sets = question_sets(parts)
    warnings = unlike_metrics(parts, sets) + unlike_scores(parts)
    name_designs(parts, sets)
    join_tasks(parts, sets)
    _set_runs_apart(parts)
    rows, records = [row for part in parts for row in part.rows], [one for part in parts for one in part.records]
    refuse_too_many(records)
    refuse_conflicts(rows, records)
    refuse_respelt_ids(rows, records)
    refuse_other_questions(rows, records)
    _number_repeats(records)
    _label_failures(parts)
    _time_by_file(parts)
    return warnings


def _label_failures(parts: Sequence[Part]) -> None:
    """Nobody grades an episode that gave no answer. It is wrong, where its item is labelled. A study has said so."""
    records = [one for part in parts if part.file != OUTCOMES.path(part.file.parent) for one in part.records]
    item = itemgetter("split", "condition", "item_id")
    labelled = {item(record) for record in records if record.get("human") is not None}
    for record in records:
        if record.get("status") in FAILURES and item(record) in labelled:
            record["human"] = 0.0


def _time_by_file(parts: Sequence[Part]) -> None:
    """Two files are taken to be two runs, unless they say when they were timed."""
    files = {file: number for number, file in enumerate(dict.fromkeys(part.file for part in parts), 1)}
    for part in parts if len(files) > 1 else ():
        for record in part.records:
            if record.get("seconds") is not None and not record.get("timed_in"):
                record["timed_in"] = f"file {files[part.file]}"


def _set_runs_apart(parts: Sequence[Part]) -> None:
    """Each log counts its repeats from the start, and so does each table that the user named."""
    first: dict[Path, int] = {}
    for number, part in enumerate(parts):
        if part.log or part.given.name:
            # One table that is given twice stays a duplicate.
            run = number if part.log else first.setdefault(part.file.resolve(), number)
            for record in part.records:
                record["repeat"] = f"{run:06}.{record['repeat']:0>12}"


def _metric(parts: Sequence[Part], wanted: Wanted) -> str:
    """Also puts the scores in that column, for the parts that have no such column of their own."""
    chosen = {part.metric for part in parts if not part.log and (wanted.choice.metric or part.is_study)}
    if len(chosen) > 1 and all(part.is_study for part in parts):
        raise BakeoffError(
            f"the studies go by different metrics; choose one with --metric: {', '.join(sorted(chosen))}"
        )
    metric = column_name(wanted.choice.metric) if chosen and wanted.choice.metric else min(chosen, default="correct")
    is_partial = any(record[CREDIT] not in (0, 1, None) for part in parts for record in part.records)
    if is_partial and metric == "correct" and wanted.choice.metric != "correct":
        if _SCORE in wanted.metrics and (own := next((part for part in parts if _has_other_score(part)), None)):
            raise BakeoffError(f"{own.file}: the mean of partial credit is called score, as a column is; rename that")
        metric, filled = _SCORE, parts
    else:
        filled = [part for part in parts if part.log and metric != "correct"]
    for record in (record for part in filled for record in part.records):
        record[metric] = record[CREDIT] == 1 if OUTCOMES.columns.get(metric) == BOOL else record[CREDIT]
    return metric


def _has_other_score(part: Part) -> bool:
    return any(record.get(_SCORE, record[CREDIT]) != record[CREDIT] for record in part.records)


def _number_repeats(records: Sequence[Row]) -> None:
    """A repeat may be labelled by its seed or its name; the analysis counts them from 0, the missing ones last."""
    counts: Counter[tuple[str, ...]] = Counter()
    for record in sorted(records, key=lambda record: (record[CREDIT] is None, len(record["repeat"]), record["repeat"])):
        asked = tuple(record[name] for name in KEY if name != "repeat")
        record["repeat"] = counts[asked]
        counts[asked] += 1


def _breakdowns(table: pl.DataFrame, extras: Sequence[str], by: Sequence[str]) -> list[str]:
    groupings = [name for name in ("type", "language", "model", *extras) if _groups_questions(table, name)]
    if unknown := next((name for name in by if name not in groupings), None):
        raise BakeoffError(
            f'--by: "{unknown}" is no column with one value for each question; {suggest(unknown, groupings)}'
        )
    most = min(_MOST_GROUPS, max(table["question_id"].n_unique() // 2, 2))
    return list(by) or [name for name in groupings if 1 < table[name].n_unique() <= most]


def _groups_questions(table: pl.DataFrame, name: str) -> bool:
    values = table.group_by("split", "question_id").agg(pl.col(name).n_unique())[name]
    return table[name].null_count() < table.height and bool((values == 1).all())


_NAMED = 4


def title_of(parts: Sequence[Part]) -> str:
    names = list(dict.fromkeys(part.given.name or part.given.path.resolve().name for part in parts))
    return ", ".join(names[:_NAMED]) + f" and {len(names) - _NAMED} more" * (len(names) > _NAMED)


def _score(part: Part, record: Row) -> float | None:
    """`correct` is only whether the credit is full."""
    score: float | None = record.get(CREDIT if part.log or part.metric == "correct" else part.metric, record[CREDIT])
    return score


def what_was_read(parts: Sequence[Part]) -> list[Row]:
    """A row for each format and design, over all its episodes: also those of questions that another design lacks."""
    episodes: dict[tuple[str, str], list[tuple[Part, Row]]] = defaultdict(list)
    for part in parts:
        for record in part.records:
            episodes[part.format, record["design"]].append((part, record))
    rows = []
    for (layout, design), own in episodes.items():
        scored = [(part, record) for part, record in own if record[CREDIT] is not None]
        scores = [_score(part, record) for part, record in scored]
        tokens = [record["tokens"] for _, record in scored if record.get("tokens") is not None]
        rows.append(
            {
                "format": layout,
                "design": design,
                "metric": ", ".join(dict.fromkeys(part.metric for part, _ in own)),
                "items": len({(record["split"], record["item_id"]) for _, record in own}),
                "repeats": 1 + max(record["repeat"] for _, record in own),
                "episodes": len(scored),
                "total": float(sum(filter(None, scores))),
                "missing": len(own) - len(scored),
                "tokens": sum(tokens) if tokens else None,
            }
        )
    return rows


def _json(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _conversation(messages: Sequence[Message]) -> Iterator[tuple[Table, Row]]:
    turns: list[Row] = []
    for step, message in enumerate(messages):
        if message.role == "user" or (message.role == "assistant" and not turns):
            turns.append({"turn": len(turns), "user": message.text if message.role == "user" else None})
        where = {"step": step, "turn": max(len(turns) - 1, 0)}
        if message.role == "assistant":
            turns[-1]["answer"] = message.text or turns[-1].get("answer")
            asked = [{"name": name, "args": args} for name, args in message.tool_calls]
            tokens = {"tokens_in": message.tokens_in, "tokens_out": message.tokens_out}
            yield (
                MODEL_CALLS,
                where | tokens | {"reply": message.text, "requested_tools": _json(asked) if asked else None},
            )
        elif message.role == "tool":
            args = None if message.args is None else _json(message.args)
            yield (
                TOOL_CALLS,
                where | {"tool": message.tool or "tool", "args": args, "ok": message.ok, "result": message.text},
            )
    yield from ((TURNS, turn) for turn in turns)


def _requests(messages: Sequence[Message]) -> Iterator[Row]:
    """Of each reply, all that stands before it in the log. One that opens the log has no known request."""
    after = None
    for step, message in enumerate(messages):
        if step and message.role == "assistant":
            kept = after or 0
            added = [{"role": earlier.role, "text": _text(earlier)} for earlier in messages[kept:step]]
            yield {"step": step, "after": after, "kept": kept, "added": added}
            after = step


def _text(message: Message) -> str:
    calls = (call_text(name, args) for name, args in message.tool_calls)
    return whole_text("\n".join(filter(None, [message.text, *calls])))


def _of_study(part: Part, table: Table) -> pl.DataFrame:
    """Its own records, under the keys that they have in the comparison."""
    own = pl.DataFrame(
        [{name: row.cells.get(name) for name in KEY} for row in part.rows], schema=pl.Schema(KEY_COLUMNS)
    )
    ours = pl.DataFrame([{name: record[name] for name in KEY} for record in part.records], schema=own.schema)
    keys = own.hstack(ours.rename(lambda name: f"our {name}"))
    found = table.scan_if_there(part.file.parent).join(keys.lazy(), on=KEY, maintain_order="left")
    return table.conform(found.with_columns(pl.col(f"our {name}").alias(name) for name in KEY)).collect()


def write_traces(parts: Sequence[Part], out: Path) -> None:
    rows: dict[Table, list[Row]] = defaultdict(list)
    asked: dict[tuple[str, str], Row] = {}
    for part in parts:
        for record in part.records:
            if record.get("question"):
                gold = record.get("gold")
                gold = [gold] if isinstance(gold, str) else gold
                asked.setdefault((record["split"], record["question_id"]), record | {"gold": gold})
        for record, episode in zip(part.records, part.log.episodes if part.log else (), strict=False):
            key = {name: record[name] for name in KEY}
            for table, row in [(EPISODES, {"error": episode.error}), *_conversation(episode.messages)]:
                rows[table].append(key | {name: whole_text(v) if isinstance(v, str) else v for name, v in row.items()})
            rows[REQUESTS] += [key | row for row in _requests(episode.messages)]
    kept = ("split", "question_id", "item_id", "question", "gold")
    found = {QUESTIONS: QUESTIONS.from_rows({name: record[name] for name in kept} for record in asked.values())}
    for table in (EPISODES, TURNS, MODEL_CALLS, TOOL_CALLS, REQUESTS):
        found[table] = pl.concat([table.from_rows(rows[table]), *(_of_study(p, table) for p in parts if p.is_study)])
    for table, frame in found.items():
        if frame.height:
            table.write(frame, out / TRACES)
