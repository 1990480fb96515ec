"""One look of a study in waves: score the last wave, decide which designs go on, and say what is to run."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import polars as pl

from bakeoff.analysis.waves.course import Course, rule_of
from bakeoff.analysis.waves.rule import Look
from bakeoff.core import tables
from bakeoff.core.errors import BakeoffError, say
from bakeoff.core.files import hash_value, read_json, write_json
from bakeoff.core.records import Records
from bakeoff.provenance.freeze import LookHistory, Setting, Step, Walk
from bakeoff.provenance.setup import Setup, ran_with, replies_by
from bakeoff.scoring.gathering import gathered
from bakeoff.scoring.outcomes import outcomes_of, without_partial_money
from bakeoff.scoring.scorers import score
from bakeoff.study import layout
from bakeoff.study.analysis_plan import DECIDE_LOOKS, AnalysisPlan
from bakeoff.study.config import BASE
from bakeoff.study.preregistration import FILE

_REASONS = {
    "nothing_right": "no question right",
    "costlier": "the pick is preferred",
    "hopeless": "unlikely to be shown within the margin",
    "maximum": "the maximum size",
    "ruled_out": "misses a requirement",
}


def take_look(setup: Setup, number: int, fingerprint: str) -> None:
    """Look 0 only asks for the first wave. Each look keeps the outcomes of all waves so far."""
    study, file = setup.study, layout.look_file(setup.study.results, number)
    plan = AnalysisPlan(**setup.preregistration.plan.model_dump(include=DECIDE_LOOKS), secondary=[])
    if len(order := layout.order_of_items(study, plan.max_items)) < 2:
        raise BakeoffError(f"{FILE}: `stopping: waves` needs at least two test items, and the study has {len(order)}")
    designs = [name for name in setup.entries if name not in setup.floors]
    rule = rule_of(plan, designs, len(order), study.config.seed, layout.item_sizes(study, order))
    table = tables.OUTCOMES.plus({} if plan.metric in tables.OUTCOMES.columns else {plan.metric: tables.FLOAT})
    outcomes = table.from_rows([])
    if number:
        wave = _scored(setup, plan, layout.asked_for(study.results, number - 1)[1])
        before = table.scan(layout.look_file(study.results, number - 1).parent)
        outcomes = pl.concat([table.conform(before), table.conform(wave)]).collect()
    course = Course.of(without_partial_money(outcomes, setup.unpriced), order, rule, plan)
    assert course.last.number == number
    if number:
        _record(setup, plan, course, f"path-{fingerprint[:8]}")
    elif not (history := LookHistory(study.journal)).walks and _was_scored_at_fixed_size(study.results, order):
        history.record_fixed_size()
    table.write(outcomes, file.parent)
    ended = not course.last.running
    write_json(file, {"ended": ended, "parts": list(_all_parts(setup, course) if ended else _next_parts(course))})
    say(f"bakeoff: {_describe(course)}")


def _was_scored_at_fixed_size(results: Path, order: list[str]) -> bool:
    """A run that was stopped before its analysis has shown no score."""
    seen = tables.OUTCOMES.scan_if_there(results).filter(pl.col("item_id").is_in(order), split="test")
    return not tables.STOPPING.path(results).exists() and not seen.select("item_id").collect().is_empty()


def _scored(setup: Setup, plan: AnalysisPlan, parts: list[layout.Part]) -> pl.DataFrame:
    study = setup.study
    episodes, calls, tool_calls, turns = (
        gathered(study, parts, table)
        for table in (tables.EPISODES, tables.MODEL_CALLS, tables.TOOL_CALLS, tables.TURNS)
    )
    records = Records(study.table(tables.QUESTIONS), episodes.collect(), tool_calls, turns)
    (table, scores), *_ = score(study, records)
    if unscored := scores.filter(pl.col("correct").is_null())["question_id"].to_list():
        raise BakeoffError(
            f'the scorer returns None for question "{unscored[0]}", and waves stop on a score for every episode; '
            "return one, or remove `stopping: waves`"
        )
    no_replay = tables.REPLAY.from_rows([]).lazy()
    return outcomes_of(study, plan, records.episodes, table.conform(scores).collect(), calls, no_replay)[1]


def _spans(course: Course) -> list[str]:
    return [f"{first}-{end}" for first, end in pairwise((0, *course.rule.sizes))]


def _next_parts(course: Course) -> Iterator[tuple[str, str, str]]:
    return ((_spans(course)[course.last.number], BASE, design) for design in course.last.running)


def _all_parts(setup: Setup, course: Course) -> Iterator[tuple[str, str, str]]:
    """What no look reads runs at the end: a design's other conditions as far as it got, the floors, the dev split."""
    has_dev = not layout.questions_of(setup.study, setup.study.results / layout.WAVES / layout.DEV_SPAN).is_empty()
    for _, condition, design in layout.whole_parts(setup.study.results, setup.config):
        last = course.last_of(design)
        spans = (
            _spans(course)[: last.number] if condition == BASE and design not in setup.floors else [f"0-{last.items}"]
        )
        yield from ((span, condition, design) for span in [*spans, *[layout.DEV_SPAN] * has_dev])


def _ran_with(setup: Setup, design: str) -> str:
    study = setup.study
    models = [
        replies_by(read_json(layout.model_card(study.results, card)), chosen.model.decoding)
        for card, chosen in setup.cards(BASE, design).items()
    ]
    more = [study.extended.protocol(), models, setup.config.repeats.test]
    return ran_with(setup.design(design), setup.tools, setup.condition(BASE, None), *more)


def _record(setup: Setup, plan: AnalysisPlan, course: Course, token: str) -> None:
    """Stops the study where this path would pay for episodes that an earlier one had spared, until that is approved."""
    history = LookHistory(setup.study.journal)
    setting = Setting(
        designs={design: _ran_with(setup, design) for design in course.rule.designs},
        items=len(course.order),
        order=hash_value(course.order),
        rule=plan.model_dump(include=DECIDE_LOOKS - {"stopping", "max_items"}),
        questions=int(sum(course.rule.item_sizes)),
        repeats=setup.config.repeats.test,
    )
    walk = Walk(
        time=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        setting=setting,
        steps=[Step(running=list(look.running), pick=look.pick) for look in course.looks],
        approved=token if setup.config.approve == token else None,
    )
    if (revived := history.revived(walk)) and not (walk.approved or history.has_approved(walk, token)):
        raise BakeoffError(_ask_for_approval(setup, course, revived, token))
    history.record(walk)


def _ask_for_approval(setup: Setup, course: Course, revived: list[str], token: str) -> str:
    look, config = course.last, setup.config

    def episodes(designs: int, end: int) -> int:
        return (
            sum(layout.item_sizes(setup.study, course.order[look.items : end]))
            * config.repeats.test
            * designs
            * len(config.condition_names)
        )

    least, most = episodes(len(revived), course.rule.sizes[look.number]), episodes(len(look.running), len(course.order))
    return (
        f"the looks were decided again, and after look {look.number} the study now goes on with {', '.join(revived)}, "
        f"which had stopped. That takes at least {least:,} and at most {most:,} more episodes; any that has already "
        f"run is not paid for again. To go on, run the same command with: --config approve={token}"
    )


def _describe(course: Course) -> str:
    look, sizes = course.last, course.rule.sizes
    if not look.number:
        return f"in waves: up to {len(sizes)} look{'s' * (len(sizes) > 1)}, at {', '.join(map(str, sizes))} items"
    return f"look {look.number} of {len(sizes)}, at {look.items:,} items: {'; '.join(_decisions(look))}"


def _decisions(look: Look) -> Iterator[str]:
    if look.pick:
        yield f"the pick{' so far' * bool(look.running)} is {look.pick}"
    elif not look.running:
        yield "no design is established"
    stopped = [name for name in look.ran if name not in (*look.running, look.pick)]
    for reason, words in _REASONS.items():
        if names := [name for name in stopped if look.decided[name][1] == reason]:
            yield f"stopping {', '.join(names)} ({words})"
    if look.running:
        yield f"going on with {', '.join(look.running)}"
