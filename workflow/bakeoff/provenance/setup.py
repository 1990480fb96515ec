"""What a study runs with, by content: built-in code by its version, and a user's code and prompts by their bytes.

The freeze, the manifest and the journal's finished episodes all go by this, so an upgrade disturbs none of them.
Making a `Setup` refuses a study whose parts do not fit together.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_file, hash_text, hash_value
from bakeoff.core.metrics import GOLD_READ
from bakeoff.core.task import defines
from bakeoff.provenance.code import agent_code, borrowed_designs, code_of, tools_by_content
from bakeoff.provenance.files import Dependencies
from bakeoff.study.analysis_plan import AnalysisPlan
from bakeoff.study.config import BASE, Budget, card_name
from bakeoff.study.designs import Prompt, resolve_all, user_prompt
from bakeoff.study.folder import CONFIG, LABELS, Study
from bakeoff.study.models import MAIN, ChosenModel, ChosenModels, Model, require_prices
from bakeoff.study.preregistration import FILE, check_names, read_preregistration, unknown_names
from bakeoff.study.sources import parameters
from bakeoff.study.sweeps import check_size

LIMITED = "limit.money is set"
_OVERRIDING = {"temperature", "max_output", "think", "context"}


def _hash(prompt: Prompt) -> str:
    return hash_file(prompt) if isinstance(prompt, Path) else hash_text(prompt)


def _is_sent(name: str, prompt: Prompt) -> bool:
    """An empty prompt adds nothing to a request."""
    return name == "system" or bool((prompt.read_bytes() if isinstance(prompt, Path) else prompt).strip())


class Setup:
    def __init__(self, study: Study) -> None:
        self.study, self.config = study, study.config
        self.entries = resolve_all(study)
        self.files = Dependencies(study)
        self.files.check_inputs()
        self.running_code = self.files.running_code
        self.floors = frozenset(name for name, entry in self.entries.items() if not entry.uses_model)
        self.uses_model = len(self.floors) < len(self.entries)
        self.preregistration = read_preregistration(study.path(FILE))
        self.plan_warnings = _check_plan(self.preregistration.plan, study)
        self.in_waves = self.preregistration.plan.in_waves and self.config.repeats.test > 0
        if self.in_waves and len(self.entries) - len(self.floors) < 2:
            raise BakeoffError(f"{FILE}: `stopping: waves` chooses among designs, and needs two that call a model")
        check_size(self.config, self.in_waves, CONFIG)
        _check_grading(study, self.in_waves)
        for _, chosen in self.called_models():
            if self.config.limit.money is not None:
                require_prices(chosen, LIMITED)
        for condition, chosen in self.used_models():
            if self.preregistration.plan.cost == "money" and condition == BASE:
                require_prices(chosen, f"{FILE}: cost is money")
            if "money_mean" in self.preregistration.plan.require and condition == BASE:
                require_prices(chosen, f"{FILE}: require has money_mean")
        if self.config.limit.money is not None and self.config.user_model.model_fields_set:
            require_prices(self.config.user, LIMITED)

    def models(self, condition: str, design: str) -> ChosenModels | None:
        """None for a design that calls no model."""
        entry = self.entries[design]
        with_named = bool(self.config.models) and entry.takes_models
        return self.config.models_of(condition, entry.design, with_named) if entry.uses_model else None

    def cards(self, condition: str, design: str) -> dict[str, ChosenModel]:
        """The design's models by the names of their cards. Several may have one card."""
        models = self.models(condition, design)
        return {card_name(condition, one, self.config): one for one in (models.all if models else ())}

    def used_models(self) -> list[tuple[str, ChosenModel]]:
        """Each that a design calls, once for each condition."""
        found = {
            (condition, chosen.key): chosen
            for condition in self.config.condition_names
            for design in self.entries
            if (models := self.models(condition, design))
            for chosen in models.all
        }
        return [(condition, chosen) for (condition, _), chosen in found.items()]

    def called_models(self) -> list[tuple[str, ChosenModel]]:
        """Those of the designs, and then those that only grade."""
        used = self.used_models()
        return used + [(BASE, one) for one in self.study.graders if (BASE, one) not in used]

    @property
    def grading_cards(self) -> list[str]:
        return list(dict.fromkeys(card_name(BASE, one, self.config) for one in self.study.graders))

    @property
    def unpriced(self) -> list[str]:
        """The designs that may call a model without prices, under the base condition."""
        found = {name: self.models(BASE, name) for name in self.entries}
        return [name for name, models in found.items() if models and not all(one.prices for one in models.all)]

    def idle_conditions(self) -> Iterator[str]:
        """Warnings: the effect of such a condition on such a design is only noise."""

        def settings(condition: str, design: str) -> list[Model]:
            models = self.models(condition, design)
            return [one.model for one in models.all] if models else []

        config = self.config
        for name, condition in config.conditions.items():
            changes_a_model = config.main(name).model != config.model or any(
                config.named(entry, name).model != config.named(entry, BASE).model for entry in condition.models
            )
            if not changes_a_model or condition.tool_faults or config.under(name).budget != config.budget:
                continue
            if idle := [f'"{one}"' for one in self.entries if settings(name, one) == settings(BASE, one) != []]:
                yield (
                    f'the condition "{name}" changes nothing for the design{"s" * (len(idle) > 1)} {", ".join(idle)}, '
                    f"so any effect there is noise. A design's own `model` goes before a condition's, and "
                    f"conditions.{name}.models reaches only the designs that call those entries"
                )

    def stated(self, condition: str, design: str) -> dict[str, list[str]]:
        """For each model of an agent as shipped, the settings that the config states. These replace the agent's own."""
        models = self.models(condition, design) if self.entries[design].agent else None
        return {one.key: sorted(one.model.model_fields_set & _OVERRIDING) for one in (models.all if models else ())}

    def design(self, name: str, condition: str = BASE) -> dict[str, Any]:
        entry = self.entries[name]
        own: dict[str, Any] = {"tools": tools_by_content(self.study, entry.design.tools)}
        own |= entry.design.model_dump(include={"input", "output"})
        if (models := self.models(BASE, name)) and ([one.key for one in models.all] != [MAIN]):
            roles = {node: one.key for node, one in models.roles.items()}
            own["models"] = {"default": models.default.key, "roles": roles, "named": list(models.named)}
        code = code_of(entry.plugin) | borrowed_designs(entry.plugin)
        if entry.agent:
            code |= agent_code(entry.agent)
            own |= {"stated": self.stated(condition, name), "libraries": hash_value(entry.agent.libraries)}
        return {key: value for key, value in own.items() if value is not None} | {
            "function": entry.plugin.name,
            "options": entry.design.options,
            "code": code,
            "prompts": {prompt: _hash(given) for prompt, given in entry.prompts.items() if _is_sent(prompt, given)},
        }

    @cached_property
    def tools(self) -> dict[str, Any]:
        study = self.study
        own = {"task": sorted(self.running_code.own.values()), "task_options": self.config.task_options}
        return {
            "offered": tools_by_content(study, self.config.tools),
            **study.extended.settings("tools"),
            "code": self.running_code.declared,
            **({} if study.plugin.built_in else own),
        }

    @cached_property
    def scoring_rule(self) -> dict[str, Any]:
        """What counts as correct. An edit to a scorer's code is a fix; naming another scorer is another rule."""
        scorer = self.study.scorer
        return self.study.extended.settings("scoring rule") | ({"scorer": scorer.name} if scorer else {})

    @cached_property
    def user(self) -> dict[str, Any]:
        """The simulated user."""
        model = self.config.user.model
        return {
            "model": [model.provider, self.study.model_name(model)],
            "decoding": model.model_dump(mode="json", include=set(model.decoding), exclude_defaults=True),
            "turns": self.config.user_turns,
            "prompt": _hash(user_prompt(self.study)),
        }

    def condition(self, name: str, card: Mapping[str, Any] | None) -> dict[str, Any]:
        under = self.config.under(name)
        faults = self.config.condition(name).tool_faults
        return {"model": card, "decoding": under.model.decoding, "budget": under.budget.model_dump(), **faults}


def replies_by(card: Mapping[str, Any], decoding: Mapping[str, Any]) -> list[Any]:
    """What decides a model's replies."""
    return [
        [card.get(name) for name in ("provider", "digest", "protocol")],
        {name: value for name, value in decoding.items() if value not in (None, Model.model_fields[name].default)},
    ]


def ran_with(design: Mapping[str, Any], tools: Mapping[str, Any], condition: Mapping[str, Any], *more: object) -> str:
    """All but the question that decides how an episode goes, from those parts of a `Setup` or of a manifest.

    Defaults are left out, so that a key added by a later release undoes no finished episode.
    """
    settings = [
        *replies_by(condition["model"] or {}, condition["decoding"]),
        {name: value for name, value in condition["budget"].items() if value != Budget.model_fields[name].default},
        [condition.get(name) for name in ("tool_failure", "extra_tools")],
    ]
    return hash_value([{**design, "code": sorted(design["code"].values())}, tools, settings, *more])


def _check_grading(study: Study, in_waves: bool) -> None:
    if in_waves and study.graders:
        grader = "a judge" if study.config.judge else "a scorer that takes `models`"
        raise BakeoffError(
            f"{FILE}: `stopping: waves` cannot be used with {grader}. "
            "Waves drop designs on a model's grades before any label can correct them, so a biased grader would "
            "decide the pick. Remove `stopping`, and bound the cost with questions.sample or `limit`"
        )
    if in_waves and study.has_labels:
        raise BakeoffError(
            f"{FILE}: `stopping: waves` cannot be used with {LABELS}, since waves drop designs before a label can "
            f"correct their scores. Remove `stopping`, or move {LABELS} out of the study"
        )
    if study.config.judge:
        assert study.rubric
        if (scorer := study.scorer) and not {"correct", "score"} & {*parameters(scorer.file, scorer.name)}:
            raise BakeoffError(
                f"{scorer.file}: {scorer.name} would replace the judge's grade unread. Give it a parameter `correct`, "
                "which is that grade, or remove `judge` or `scorer` from config.yaml"
            )


def _check_plan(plan: AnalysisPlan, study: Study) -> list[str]:
    """Refuses a plan whose comparisons cannot be made, and returns what leaves only a hypothesis undecided.

    That is a warning, so that a study still runs with fewer designs. It does stop a freeze. The metrics of a user's
    own code are known only once it has scored an episode, and are checked then.
    """
    config, metrics = study.config, study.extended.metrics
    designs = [design.name for design in config.designs]
    columns = []
    if metrics is not None and not (config.scorer or defines(study.task, "score")):
        has_gold = GOLD_READ in study.extended.own_tables.score_columns
        columns = check_names(plan, [*metrics, *[GOLD_READ] * has_gold], [], f"the {study.task_name} task")
    if fault := next(unknown_names("design", plan.paired_designs, designs), None):
        raise BakeoffError(fault)
    return [
        *unknown_names("design", plan.named_designs, designs),
        *unknown_names("condition", (check.condition for check in plan.checks), config.condition_names),
        *columns,
    ]
