"""Everything that can be found wrong before the hours are spent."""

from collections.abc import Iterator

from bakeoff.audit.trial import first_question, try_scoring
from bakeoff.core.tables import KEY, QUESTIONS
from bakeoff.core.tool import Tool
from bakeoff.episodes.environment import open_environment
from bakeoff.episodes.runner import Runner
from bakeoff.models.identity import identify
from bakeoff.models.round_trip import try_model
from bakeoff.study.config import BASE
from bakeoff.study.folder import Study
from bakeoff.study.setup import Setup
from bakeoff.study.size import describe_size


def check(study: Study) -> Iterator[str]:
    study.fetch()
    setup, config = Setup(study), study.config
    questions, first = study.table(QUESTIONS), first_question(setup)
    yield from (f"Warning: {warning}" for warning in setup.plan_warnings + study.extended.warnings(questions))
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
    if questions["persona"].count():
        card = identify(study, config.changed_model(config.user_model))
        yield f"{card.name} ({card.digest:.19}) on {card.server} plays the user."
    for condition in config.condition_names:
        model = config.under(condition).model
        found = identify(study, model) if setup.uses_model else None
        if found and (condition == BASE or model != config.model):
            yield f"{found.name} ({found.digest:.19}) on {found.server}: {try_model(study, model, found)}"
        for name, entry in setup.entries.items():
            Runner(setup, name, condition, found if entry.uses_model else None, []).assembly.graph_for(tools)
    yield f"{len(setup.entries)} designs build. {describe_size(setup, questions, config.repeats.model_dump())}"
