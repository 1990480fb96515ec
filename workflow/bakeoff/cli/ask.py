"""One episode, with its trace."""

import re
from dataclasses import replace
from functools import partial

from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.core.files import hash_text
from bakeoff.core.records import question_of
from bakeoff.core.tables import QUESTIONS, Row
from bakeoff.core.task import Question
from bakeoff.episodes.ledger import Assignment
from bakeoff.episodes.runner import Runner
from bakeoff.gateway.cards import card_of
from bakeoff.study.config import BASE, Design
from bakeoff.study.designs import resolve
from bakeoff.study.folder import Study
from bakeoff.study.setup import Setup


def _say(heading: str, text: str) -> None:
    """Control characters are dropped, so that a reply cannot steer the terminal."""
    print(
        re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", f"{heading}\n{text}").strip().replace("\n", "\n    "), flush=True
    )


def _trace(call: Row) -> None:
    if "tool" in call:
        _say(f"[{call['node']}] {call['tool']} {call['args']}", call["result"])
    else:
        _say(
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
    finished = Runner(setup, name, BASE, partial(card_of, study), [asked]).run(
        Assignment.of(asked, BASE, name, 0, study.config.seed), _trace
    )
    for turn in finished["turns"]:
        _say(f"turn {turn['turn']}", f"user: {turn['user']}\nreply: {turn['answer']}\nstate: {turn.get('state')}")
    (episode,) = finished["episodes"]
    counts = f"{episode['tokens']:,} tokens, {episode['model_calls']} model calls, {episode['tool_calls']} tool calls"
    _say(f"{episode['status']}: {counts}", episode["answer"] or episode["error"] or "")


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
