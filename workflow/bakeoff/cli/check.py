"""`bakeoff check` and `bakeoff ask`: trying a study, and one episode of it, before the hours are spent."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.core.files import hash_text
from bakeoff.core.records import question_of
from bakeoff.core.tables import KEY, QUESTIONS, Row
from bakeoff.core.task import Question
from bakeoff.designs.adapters import adapter_for
from bakeoff.designs.graph.rehearsal import rehearse
from bakeoff.episodes.design import Job
from bakeoff.episodes.environment import open_environment
from bakeoff.episodes.leaks import refuse_leaks
from bakeoff.episodes.ledger import Assignment
from bakeoff.episodes.runner import Runner
from bakeoff.episodes.size import describe_size, describe_sweeps
from bakeoff.gateway.cards import card_of, naming, try_model
from bakeoff.gateway.client import ModelCard
from bakeoff.gateway.journal import Spending
from bakeoff.provenance.setup import LIMITED, Setup
from bakeoff.publish.licences import hub_licence
from bakeoff.scoring.blueprints import check_design
from bakeoff.scoring.trial import first_question, try_scoring
from bakeoff.study.config import BASE, Design
from bakeoff.study.designs import resolve
from bakeoff.study.folder import Study
from bakeoff.study.models import MAIN, require_prices
from bakeoff.tools.tool import Tool


def check(study: Study) -> Iterator[str]:
    study.fetch()
    setup = Setup(study)
    with setup.files.snapshots.running():
        yield from _check(setup)


def _check(setup: Setup) -> Iterator[str]:
    study, config = setup.study, setup.config
    questions, first = study.table(QUESTIONS), first_question(setup)
    check_design(config)
    hub_licence(config.publish.license)
    refuse_leaks(setup)
    warnings = [*setup.plan_warnings, *setup.idle_conditions(), *study.extended.warnings(questions)]
    yield from (f"Warning: {warning}" for warning in warnings)
    yield from study.extended.preview(questions)
    tools: list[Tool] = []
    with open_environment(study, first) as environment:
        if environment:
            tools, _ = list(environment.tools.values()), environment.state()
            yield f'The environment of "{first.id}" opens, with the tools: {", ".join(environment.tools) or "none"}.'
    if scores := try_scoring(setup):
        given = (
            f"{name} {value}" for name, value in scores.items() if name not in (*KEY, "item_id") and value is not None
        )
        if scores["correct"] is None:
            reason = scores.get("grade_reason") or "The scorer returns None."
            yield _printable(f'Warning: on "{first.id}", an episode that does nothing gets no score. {reason}')
        else:
            yield _printable(f'On "{first.id}", an episode that does nothing scores: {", ".join(given)}.')
        if config.judge and scores["correct"]:
            yield 'Warning: the judge passes "I do not know." If that is wrong here, change its rubric or model.'
    rehearsed = (
        warning
        for condition in config.condition_names
        for name, entry in setup.entries.items()
        if not entry.agent
        for warning in rehearse(setup, name, condition, first, tools)
    )
    yield from (f"Warning: {warning}" for warning in dict.fromkeys(rehearsed))
    for name in (name for name, entry in setup.entries.items() if entry.agent):
        from bakeoff.designs.shipped import rehearsal as shipped

        yield from map(_printable, shipped.rehearse(setup, name, first, tools))
    if questions["persona"].count():
        if config.limit.money is not None:
            require_prices(config.user, LIMITED)
        card = card_of(study, config.user)
        yield f"{card.name} ({card.digest:.19}) on {card.server} plays the user."
    cards: dict[str, ModelCard] = {}
    for _, chosen in setup.used_models():
        if repr(chosen.model) not in cards:
            found = cards[repr(chosen.model)] = card_of(study, chosen)
            with naming(chosen):
                outcome = try_model(study, chosen.model, found)
            place = "" if chosen.key == MAIN else f"{chosen.key}: "
            yield f"{place}{found.name} ({found.digest:.19}) on {found.server}: {outcome}"
    yield from map(_without_controls, describe_sweeps(setup, questions, config.repeats.model_dump()))
    yield f"{len(setup.entries)} designs run. {describe_size(setup, questions, config.repeats.model_dump())}"
    if (spending := Spending(study)).total().tokens or config.limit.model_fields_set:
        yield f"So far the study has {spending.describe()}."


def _without_controls(text: str) -> str:
    """So that a reply cannot steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", text)


def _printable(text: str) -> str:
    """Further lines are indented."""
    return _without_controls(text).strip().replace("\n", "\n    ")


def _print_block(heading: str, text: str) -> None:
    print(_printable(f"{heading}\n{text}"), flush=True)


def _trace(call: Row) -> None:
    if "tool" in call:
        _print_block(f"[{call['node']}] {call['tool']} {call['args']}", call["result"])
    else:
        _print_block(
            f"[{call['node']}] model: {call['tokens_in']} tokens in, {call['tokens_out']} out, by {call['model']}",
            call["reply"],
        )


def ask(study: Study, question: str, design: str | None) -> None:
    """`design` is an entry of the config, or any built-in or own design. By default, the first that calls the model."""
    if not question.strip():
        raise BakeoffError("the question is empty")
    study.fetch()
    setup = Setup(study)
    name = design or max(setup.entries, key=lambda name: setup.entries[name].uses_model)
    if name not in setup.entries:
        setup.entries["asked"], name = resolve(study, Design(name="asked", use=name)), "asked"
    asked = replace(_question(study, question), split="ask")
    job = Job.open(setup, name, BASE, partial(card_of, study), [asked])
    with adapter_for(job) as adapter:
        finished = Runner(job, adapter).run(Assignment.of(asked, BASE, name, 0, study.config.seed), _trace)
    for turn in finished["turns"]:
        _print_block(
            f"turn {turn['turn']}", f"user: {turn['user']}\nreply: {turn['answer']}\nstate: {turn.get('state')}"
        )
    (episode,) = finished["episodes"]
    counts = f"{episode['tokens']:,} tokens, {episode['model_calls']} model calls, {episode['tool_calls']} tool calls"
    _print_block(f"{episode['status']}: {counts}", episode["answer"] or episode["error"] or "")
    if episode.get("stderr") and episode["status"] != "answered":
        _print_block("stderr", episode["stderr"])
    if job.entry.agent and not episode["model_calls"]:
        from bakeoff.designs.shipped.rehearsal import NO_CALL

        print(f'Warning: design "{name}" {NO_CALL}.')


def _question(study: Study, asked: str) -> Question:
    """An environment is made from a question's data, so there it must be one of the task's own."""
    if (made := study.extended.question(asked)) is None:
        rows = study.table(QUESTIONS).to_dicts()
        if found := next((row for row in rows if asked in (row["question_id"], row["question"])), None):
            return question_of(found)
        if study.has_environment:
            ids = [row["question_id"] for row in rows[:20]]
            raise BakeoffError(f'"{asked}" is neither the id nor the text of a question; {suggest(asked, ids)}')
    return replace(made or Question("", asked), id=hash_text(asked)[:12])
