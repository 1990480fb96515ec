"""Trying a study out before running it: one episode, or a check of the model."""

import re
from collections.abc import Iterator

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_text
from bakeoff.core.tables import Row
from bakeoff.episodes.assembly import episode_of, open_runner
from bakeoff.models.calls import probe
from bakeoff.models.client import connect
from bakeoff.models.identity import identify
from bakeoff.models.retry import with_retries
from bakeoff.study.config import BASE, Design, Model
from bakeoff.study.designs import resolve
from bakeoff.study.fingerprints import Fingerprints
from bakeoff.study.folder import Study
from bakeoff.study.size import describe_size
from bakeoff.study.tools import open_toolbox
from bakeoff.tasks.base import load_task
from bakeoff.tasks.catalog import fetch_inputs


def _say(heading: str, text: str) -> None:
    """Control characters are dropped, so that a reply cannot steer the terminal."""
    print(
        re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", f"{heading}\n{text}").strip().replace("\n", "\n    "), flush=True
    )


def _trace(call: Row) -> None:
    if "tool" in call:
        _say(f"[{call['node']}] {call['tool']} {call['args']}", call["result"])
    else:
        _say(f"[{call['node']}] model: {call['tokens_in']} tokens in, {call['tokens_out']} out", call["reply"])


def ask(study: Study, question: str, design: str | None) -> None:
    """`design` is an entry of the config, or any built-in or own design. By default, the first that calls the model."""
    if not question.strip():
        raise BakeoffError("the question is empty")
    fetch_inputs(study)
    entries = Fingerprints(study).entries
    design = design or max(entries, key=lambda name: entries[name].uses_model)
    entry = entries.get(design) or resolve(study, Design(name="asked", use=design))
    task = load_task(study.config.task)
    corpus = task.read_corpus(study)
    toolbox = open_toolbox(study, corpus, task.build_index(corpus))
    card = identify(study, study.config.model) if entry.uses_model else None
    row = {
        "split": "ask",
        "question_id": hash_text(question)[:12],
        "question": question,
        "law": task.law_of(question, corpus),
    }
    runner = open_runner(study, entry, BASE, card, toolbox, [row["question_id"]])
    with entry.locating_errors():
        episode = runner.run(episode_of(row, BASE, entry.design.name, 0, study.config.seed), _trace).episode
    counts = f"{episode['tokens']:,} tokens, {episode['model_calls']} model calls, {episode['tool_calls']} tool calls"
    _say(f"{episode['status']}: {counts}", episode["answer"])


def check(study: Study) -> Iterator[str]:
    """Everything that can be found wrong before the hours are spent."""
    fetch_inputs(study)
    hashes, task = Fingerprints(study), load_task(study.config.task)
    corpus = task.read_corpus(study)
    questions = task.make_questions(study, corpus)
    yield from (f"Warning: {warning}" for warning in hashes.plan_warnings + task.warnings(questions))
    toolbox = open_toolbox(study, corpus, task.build_index(corpus))
    for condition in study.config.condition_names:
        model = study.config.under(condition).model
        card = identify(study, model) if hashes.uses_model else None
        if card and (condition == BASE or model != study.config.model):
            yield f"{card.name} ({card.digest:.19}) on {card.server}: {_try(study, model, card.protocol)}"
        for entry in hashes.entries.values():
            open_runner(study, entry, condition, card if entry.uses_model else None, toolbox, [])
    yield f"{len(hashes.entries)} designs build. {describe_size(hashes, questions, study.config.repeats.model_dump())}"


def _try(study: Study, model: Model, protocol: str) -> str:
    request = probe(tools=protocol == "native", schema=protocol != "native")
    reply = with_retries(lambda: connect(model, study.folder).chat(request), model)
    worked = bool(reply.tool_calls) if protocol == "native" else reply.text.lstrip().startswith("{")
    outcome = "works" if worked and not reply.failure else "is offered, but the model did not use it when asked to"
    return f"{protocol} tool calling {outcome}; it counted {reply.tokens_in} tokens in and {reply.tokens_out} out"
