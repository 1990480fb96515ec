"""What a study runs with, by content: built-in code by its version, and a user's code and prompts by their bytes.

The freeze, the manifest and the journal's finished episodes all go by this, so an upgrade disturbs none of them.
"""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from bakeoff.core.files import hash_file, hash_text, hash_value
from bakeoff.study.config import Budget
from bakeoff.study.designs import Prompt, resolve_all, user_prompt
from bakeoff.study.folder import Study
from bakeoff.study.model_config import Model
from bakeoff.study.plan_check import check_plan
from bakeoff.study.preregistration import FILE, read_preregistration
from bakeoff.study.task_code import ASKING, SCORING, SHOWING, TaskCode
from bakeoff.study.tools import tools_by_content


def _hash(prompt: Prompt) -> str:
    return hash_file(prompt) if isinstance(prompt, Path) else hash_text(prompt)


class Setup:
    def __init__(self, study: Study) -> None:
        self.study, self.config = study, study.config
        self.entries = resolve_all(study)
        self.floors = frozenset(name for name, entry in self.entries.items() if not entry.uses_model)
        self.uses_model = len(self.floors) < len(self.entries)
        self.preregistration = read_preregistration(study.path(FILE))
        self.plan_warnings = check_plan(self.preregistration.plan, study)

    def design(self, name: str) -> dict[str, Any]:
        entry = self.entries[name]
        own = {"tools": tools_by_content(self.study, entry.design.tools)}
        own |= entry.design.model_dump(include={"input", "output"})
        return {key: value for key, value in own.items() if value is not None} | {
            "function": entry.plugin.name,
            "options": entry.design.options,
            "code": entry.plugin.code | entry.plugin.borrowed_designs,
            "prompts": {prompt: _hash(given) for prompt, given in entry.prompts.items()},
        }

    @cached_property
    def running_code(self) -> TaskCode:
        """The part of the task's code that an episode runs with."""
        study, task = self.study, self.study.extended
        scorer = [study.scorer.name] if study.scorer else []
        left = {*ASKING, *SCORING, *SHOWING, *task.prepared, *scorer}
        return TaskCode(study.plugin, left, task.scoring_modules)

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
        model = self.config.changed_model(self.config.user_model)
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


def ran_with(design: Mapping[str, Any], tools: Mapping[str, Any], condition: Mapping[str, Any], *more: object) -> str:
    """All but the question that decides how an episode goes, from those parts of a `Setup` or of a manifest.

    Defaults are left out, so that a key added by a later release undoes no finished episode.
    """
    card, decoding = condition["model"] or {}, condition["decoding"]
    settings = [
        [card.get(name) for name in ("provider", "digest", "protocol")],
        {name: value for name, value in decoding.items() if value != Model.model_fields[name].default},
        {name: value for name, value in condition["budget"].items() if value != Budget.model_fields[name].default},
        [condition.get(name) for name in ("tool_failure", "extra_tools")],
    ]
    return hash_value([{**design, "code": sorted(design["code"].values())}, tools, settings, *more])
