"""Everything that can be found wrong before the hours are spent."""

from collections.abc import Iterator

from bakeoff.audit.blueprints import check_design
from bakeoff.audit.trial import first_question, try_scoring
from bakeoff.core.tables import KEY, QUESTIONS
from bakeoff.designs.graph.rehearsal import rehearse
from bakeoff.episodes.environment import open_environment
from bakeoff.episodes.leaks import refuse_leaks
from bakeoff.gateway.cards import card_of, naming, try_model
from bakeoff.gateway.client import ModelCard
from bakeoff.gateway.journal import Spending
from bakeoff.study.config import MAIN
from bakeoff.study.folder import Study
from bakeoff.study.model_use import require_prices
from bakeoff.study.setup import LIMITED, Setup
from bakeoff.study.size import describe_size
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
        yield f'On "{first.id}", an episode that does nothing scores: {", ".join(given)}.'
    rehearsed = (
        warning
        for condition in config.condition_names
        for name in setup.entries
        for warning in rehearse(setup, name, condition, first, tools)
    )
    yield from (f"Warning: {warning}" for warning in dict.fromkeys(rehearsed))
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
    yield f"{len(setup.entries)} designs run. {describe_size(setup, questions, config.repeats.model_dump())}"
    if (spending := Spending(study)).total().tokens or config.limit.model_fields_set:
        yield f"So far the study has {spending.describe()}."
