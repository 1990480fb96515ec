"""Trying a user's environment and scoring code before anything is paid."""

from functools import partial

from bakeoff.core.records import Records, question_of
from bakeoff.core.tables import EPISODES, MODEL_CALLS, QUESTIONS, REPLAY, TOOL_CALLS, TURNS, Row
from bakeoff.core.task import Question, defines
from bakeoff.episodes.environment import open_environment
from bakeoff.gateway.cards import card_of
from bakeoff.provenance.setup import Setup
from bakeoff.scoring.graders import GradingModels
from bakeoff.scoring.outcomes import outcomes_of
from bakeoff.scoring.scorers import score
from bakeoff.study.config import BASE

_REPLY = "I do not know."


def first_question(setup: Setup) -> Question:
    return question_of(setup.study.table(QUESTIONS).row(0, named=True))


def try_scoring(setup: Setup) -> Row | None:
    """The outcome of an episode on the first question that does nothing; None where only built-in rules score.

    A model that grades is really asked.
    """
    study, question = setup.study, first_question(setup)
    if not (study.config.scorer or study.config.judge or defines(study.task, "score")):
        return None
    with open_environment(study, question) as environment:
        state = environment and environment.state()
    key = {"split": question.split, "condition": BASE, "design": "idle", "question_id": question.id, "repeat": 0}
    turns = [
        {**key, "turn": turn, "user": text, "answer": _REPLY, "state": state}
        for turn, text in enumerate([question.text, *question.turns])
    ]
    episodes = EPISODES.from_rows([{**key, "status": "answered", "answer": _REPLY, "tool_calls": 0}])
    tool_calls, model_calls, replay = (table.from_rows([]).lazy() for table in (TOOL_CALLS, MODEL_CALLS, REPLAY))
    records = Records(study.table(QUESTIONS), episodes, tool_calls, TURNS.from_rows(turns).lazy())
    (_, scores), *_ = score(study, records, GradingModels(study, partial(card_of, study)) if study.graders else None)
    if scores["correct"].count():
        outcomes_of(study, setup.preregistration.plan, episodes, scores, model_calls, replay)
    return scores.row(0, named=True)
