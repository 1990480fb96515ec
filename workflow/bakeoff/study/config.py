"""The keys of config.yaml that every task has, and their defaults. `Config` is the whole file.

The keys of a model are in models.py, and those of `questions` lie with their reader in inputs/.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    PrivateAttr,
    SerializerFunctionWrapHandler,
    field_serializer,
    field_validator,
    model_validator,
)

from bakeoff.core.errors import suggest
from bakeoff.core.files import hash_value
from bakeoff.core.metrics import DOLLARS, unit_of
from bakeoff.core.sections import Count, Name, Positive, Section
from bakeoff.inputs.question_config import Questions
from bakeoff.study.models import (
    MAIN,
    ChosenModel,
    ChosenModels,
    Model,
    ModelChoice,
    NamedModel,
    NameOrChoice,
    PlacedModel,
    PricedChange,
)
from bakeoff.study.prices import ListedPrices, Money, Prices, pinned_prices

_OF_A_SERVER = {"mcp", "command", "args", "env", "cwd", "transport"}
_PYTHON_ALONE = "`python` is the interpreter of an `agent`; write agent: in place of use:, or begin a `command` with it"

SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".jar")
"""Among the words of a command. A file of another kind may be one that it writes, such as its database."""


def is_own(use: str) -> bool:
    """Whether a design, tool, scorer or task is named by where its code is, and so is not built in."""
    return ":" in use or use.endswith(".py")


class ToolEntry(Section):
    use: str
    deterministic: bool | None = None
    """None leaves it to the tool."""
    mcp: Name | None = None
    """The name of an MCP server, which the keys below start."""
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: Path = Path()
    transport: Literal["stdio"] = "stdio"

    @model_validator(mode="before")
    @classmethod
    def _short_forms(cls, entry: Any) -> Any:
        """Plans write `LLM` and `Calculator`, so people do."""
        if isinstance(entry, str):
            return {"use": entry if is_own(entry) else entry.lower()}
        if not (isinstance(entry, dict) and entry.keys() & _OF_A_SERVER):
            return entry
        use = f"mcp:{entry.get('mcp')}"
        if not (isinstance(entry.get("mcp"), str) and entry.get("command")) or entry.get("use", use) != use:
            raise ValueError("an MCP server is given as {mcp: NAME, command: python, args: [server.py]}, on stdio only")
        return {"use": use, "deterministic": False, **entry}

    @property
    def public(self) -> dict[str, Any]:
        """For a published config: no path, command, argument or secret."""
        return {"use": Path(self.use).name, "deterministic": bool(self.deterministic)}


MOST_DISTRACTORS = 12


class Budget(Section):
    tokens: Positive = 24000
    calls: Positive = 20


_THINKING_BUDGET = 100_000
"""The default of `budget.tokens` where any model may think. It is then that of all designs, so that they compare."""


class Repeats(Section):
    dev: Count = 0
    test: Count = 1


class Limit(Section):
    money: Money | None = None
    tokens: Count | None = None


class Condition(Section):
    """Of `budget`, `model` and each of `models`, only the keys that are given override the study's."""

    tool_failure: Annotated[float, Field(ge=0, le=1)] = 0.0
    extra_tools: Annotated[int, Field(ge=0, le=MOST_DISTRACTORS)] = 0
    budget: Budget = Budget()
    model: ModelChoice = ModelChoice()
    models: dict[str, PricedChange] = {}
    prices: Prices | None = None

    @property
    def tool_faults(self) -> dict[str, Any]:
        return self.model_dump(include={"tool_failure", "extra_tools"}, exclude_defaults=True)


KINDS = ("use", "agent", "command")
"""The keys that say what a design is. It has one of them."""


class Combination(Section):
    part_of: str
    """The name of the sweep."""
    levels: dict[str, str]
    """For each factor, the label of this design's level."""


class Design(Section):
    name: Name
    use: str = ""
    """Empty for an agent as shipped, which has one of the next two."""
    agent: str | None = None
    command: list[str] | None = None
    python: str | None = None
    """The interpreter of `agent`."""
    options: dict[str, Any] = {}
    prompts: dict[str, Path] = {}
    model: NameOrChoice | None = None
    roles: dict[str, NameOrChoice] = {}
    """By the name of a node of the graph, or of a model that an agent as shipped asks for."""
    tools: list[ToolEntry] | None = None
    inputs: list[str] | None = None
    """The files, folders or globs that its results depend on."""
    input: list[str] | str | None = None
    """The keys of the graph's state that get the question."""
    output: str | None = None
    """The key of the graph's state that holds the answer, with dots to reach inside it."""
    sweep: Combination | None = None
    """sweeps.py has by now put this in place of the lists of levels that the user wrote."""

    @model_validator(mode="before")
    @classmethod
    def _short_forms(cls, entry: Any) -> Any:
        if isinstance(entry, str):
            entry = {"use": entry}
        if isinstance(entry, dict) and (kinds := [key for key in KINDS if key in entry])[1:]:
            raise ValueError(
                f"a design has only one of `use`, `agent` and `command`; remove `{kinds[0]}` or `{kinds[1]}`"
            )
        if isinstance(entry, dict) and entry.keys() & {"agent", "command"}:
            return {"name": default_name(entry), **entry}
        if isinstance(entry, dict) and "python" in entry:
            raise ValueError(_PYTHON_ALONE)
        if isinstance(entry, dict) and "use" in entry:
            return {"name": default_name(entry), **entry}
        if isinstance(entry, dict):
            return {"use": entry.get("name", ""), **entry}
        return entry

    @field_validator("agent", mode="before")
    @classmethod
    def _says_where(cls, given: Any) -> Any:
        if not (isinstance(given, str) and re.fullmatch(r"(.+\.py|\w+(\.\w+)*):\w+(\.\w+)*|.+\.json:[^:]+", given)):
            raise ValueError(
                "name a file and its function or graph, as app/agent.py:answer or langgraph.json:support; "
                "any other program is a `command`"
            )
        return given

    @field_validator("command", mode="before")
    @classmethod
    def _is_words(cls, given: Any) -> Any:
        if not (isinstance(given, list) and given and given[0]):
            raise ValueError(
                "give the program and its arguments as a list, such as [node, agent.mjs]; no shell runs it"
            )
        for place, word in enumerate(given, 1):
            # YAML has by now made 3.1 of 3.10, and true of yes.
            if not isinstance(word, str) or "\0" in word:
                raise ValueError(f"word {place} is not text; put it in quotes")
        if len(given) == 1 and re.match(r"[^/]*\s", given[0]):
            raise ValueError("put a comma after each word, as in [node, agent.mjs]; no shell runs it")
        return given

    @model_validator(mode="after")
    def _keys_apply(self) -> Self:
        if self.command and self.python:
            raise ValueError(_PYTHON_ALONE)
        if self.as_shipped and self.prompts:
            raise ValueError("an agent as shipped keeps its own prompts; remove `prompts`, or pass a file in `options`")
        if self.command and (key := "input" if self.input else "output" if self.output else None):
            raise ValueError(f"`{key}` is for a graph; a command reads the message on stdin, and prints the answer")
        try:
            json.dumps(self.options if self.as_shipped else {}, allow_nan=False)
        except (TypeError, ValueError):
            raise ValueError("`options` holds a value that JSON lacks, such as a date; put that in quotes") from None
        return self

    @property
    def as_shipped(self) -> bool:
        """Whether it runs in a process of its own, and reaches its models through the endpoint."""
        return bool(self.agent or self.command)


def default_name(entry: dict[str, Any]) -> str:
    if entry.keys() & {"agent", "command"}:
        return _name_of_agent(entry)
    source = str(entry.get("use", "")).partition(":")[0]
    return Path(source).stem if source.endswith(".py") else source.rpartition(".")[2]


def _name_of_agent(entry: dict[str, Any]) -> str:
    """Of its file or module, of its graph in langgraph.json, or of a command's script. Never an argument's value."""
    source, _, name = str(entry.get("agent")).rpartition(":")
    if isinstance(command := entry.get("command"), list) and command:
        scripts = (word for word in map(str, command) if word.endswith(SCRIPTS) and "=" not in word)
        name = Path(next(scripts, str(command[0]))).stem
    elif not source.endswith(".json"):
        name = Path(source).stem if source.endswith(".py") else source.rpartition(".")[2]
    return re.sub(r"[^\w-]+", "_", name).strip("-")[:60] or "agent"


class Judge(Section):
    model: NameOrChoice = ModelChoice()
    rubric: Path | None = None


_JUDGE_OUTPUT = 1000
"""Room for a reason, however short the designs' replies are kept."""


class Blueprints(Section):
    """Which plans go into results/blueprints.jsonl, and in what form."""

    design: Name | None = None
    keep: Literal["correct", "evidence"] = "correct"
    examples: bool = True
    unused: Literal["keep", "drop"] = "keep"


class Publish(Section):
    repo: Annotated[str, Field(pattern=r"^[\w.-]+(/[\w.-]+)?$")] | None = None
    private: bool = True
    include_corpus: bool = False
    include_answers: bool = False
    license: str = "other"


BASE = "base"


class Config(Section):
    name: str = "study"
    note: str | None = None
    credit: str | None = None
    seed: Count = 0
    task: str
    task_options: dict[str, Any] = {}
    questions: Questions = Questions()
    model: Model
    models: dict[Name, NamedModel] = {}
    user_model: ModelChoice = ModelChoice()
    user_turns: Positive = 8
    designs: Annotated[list[Design], Field(min_length=1)]
    prompts: dict[str, Path] = {}
    conditions: dict[Name, Condition] = {}
    tools: list[ToolEntry] | None = None
    inputs: list[str] | None = None
    tool_timeout: Annotated[float, Field(gt=0, le=1e6)] = 300.0
    episode_timeout: Annotated[float, Field(gt=0, le=1e6)] = 900.0
    approve: str | None = None
    scorer: str | None = None
    judge: Judge | None = None
    budget: Budget = Budget()
    repeats: Repeats = Repeats()
    prices: Prices | None = None
    currency: Annotated[str, Field(min_length=1, max_length=20)] | None = None
    limit: Limit = Limit()
    blueprints: Blueprints = Blueprints()
    publish: Publish = Publish()
    shards: Annotated[int, Field(ge=1, le=1000)] = 4
    _listed: dict[tuple[str | None, str], Prices | None] = PrivateAttr(default_factory=dict)
    _assumes_dollars: bool = PrivateAttr(default=True)

    @model_validator(mode="before")
    @classmethod
    def _names_of_models(cls, given: Any) -> Any:
        """As a condition's model or the user's, a text is the server's name for a model, unless `models` has it."""
        if not isinstance(given, dict) or not isinstance(named := given.get("models"), dict):
            return given

        def resolved(section: Any, key: str) -> Any:
            value = section.get(key) if isinstance(section, dict) else None
            return section | {key: {"use": value}} if isinstance(value, str) and value in named else section

        if isinstance(conditions := given.get("conditions"), dict):
            given = given | {"conditions": {name: resolved(one, "model") for name, one in conditions.items()}}
        return resolved(given, "user_model")

    @field_validator("judge", mode="before")
    @classmethod
    def _on_or_off(cls, given: Any) -> Any:
        """A bare `judge:` and `judge: null` read the same, and mean opposite things to those who write them."""
        if given is None:
            raise ValueError("write `judge: true` or its keys `model` and `rubric`; for no judge, remove the line")
        return {} if given is True else None if given is False else given

    @field_serializer("judge", mode="wrap")
    def _off_stays_off(self, judge: Judge | None, dump: SerializerFunctionWrapHandler) -> Any:
        return dump(judge) if judge else False

    @field_validator("model", mode="before")
    @classmethod
    def _has_no_prices(cls, given: Any) -> Any:
        if isinstance(given, dict) and "prices" in given:
            raise ValueError("move its `prices` to the top level; only further models have theirs inside")
        return given

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        # Case is folded because macOS would put React and react in one folder.
        names = [design.name.casefold() for design in self.designs]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f'designs: "{twice}" is entered twice; give each entry its own name')
        for name, condition in self.conditions.items():
            if unknown := next((key for key in condition.models if key not in self.models), None):
                raise ValueError(
                    f'conditions.{name}.models: unknown model "{unknown}"; {suggest(unknown, self.models)}'
                )
        for _, chosen in self.all_models:
            chosen.model.check(chosen.key)
        if (judge := self.judge_model) and judge.model.embeds:
            raise ValueError("judge.model gives embeddings, and cannot grade; name a model that writes")
        if len({name.casefold() for name in self.condition_names}) < len(self.condition_names):
            raise ValueError(f'conditions: each needs a name of its own, and "{BASE}" always runs as it is')
        if "tokens" not in self.budget.model_fields_set and any(one.model.may_think for _, one in self.every_model()):
            values = self.budget.model_dump() | {"tokens": _THINKING_BUDGET}
            vars(self)["budget"] = Budget.model_construct(self.budget.model_fields_set, **values)
        return self

    @property
    def factors(self) -> dict[str, dict[str, str]]:
        """For each design of a sweep, its level of each factor."""
        return {design.name: design.sweep.levels for design in self.designs if design.sweep}

    @property
    def sweeps(self) -> dict[str, list[str]]:
        """The designs of each."""
        found: dict[str, list[str]] = {}
        for design in self.designs:
            if design.sweep:
                found.setdefault(design.sweep.part_of, []).append(design.name)
        return found

    @property
    def condition_names(self) -> list[str]:
        return [BASE, *self.conditions]

    def condition(self, name: str) -> Condition:
        return self.conditions.get(name, Condition())

    @property
    def attribution(self) -> str | None:
        return self.credit

    @property
    def episode_seconds(self) -> float:
        """`episode_timeout`, whose default grows with `tool_timeout`, so that a slow tool has room."""
        is_set = "episode_timeout" in self.model_fields_set
        return self.episode_timeout if is_set else max(self.episode_timeout, 3 * self.tool_timeout)

    def under(self, name: str) -> Self:
        """This config with a condition's overrides applied."""
        budget = self.budget.model_copy(update=self.condition(name).budget.model_dump(exclude_unset=True))
        main = self.main(name)
        return self.model_copy(update={"budget": budget, "model": main.model, "prices": main.prices})

    def main(self, condition: str) -> ChosenModel:
        """The model of a design that names none."""
        given = self.condition(condition)
        start = self._start(given.model, f"conditions.{condition}.model", condition)
        chosen = (start or ChosenModel(MAIN, self.model, self.prices)).changed(given.model, MAIN, None)
        return self._priced(ChosenModel(MAIN, chosen.model, given.prices or chosen.prices))

    @property
    def user(self) -> ChosenModel:
        """The model that plays the user, which no condition changes."""
        start = self._start(self.user_model, "user_model", BASE) or self.main(BASE)
        return self._priced(start.changed(self.user_model, "user_model", None))

    @property
    def judge_model(self) -> ChosenModel | None:
        """No condition changes it. The study's temperature is meant for the designs, and does not reach it."""
        if self.judge is None:
            return None
        key, choice = "judge.model", self.judge.model
        start = self._start(choice, key, BASE) or self.main(BASE).changed(PricedChange(temperature=0), key, None)
        chosen = start.changed(choice, key, key)
        room = 8 * _JUDGE_OUTPUT if chosen.model.may_think else _JUDGE_OUTPUT
        if "max_output" not in choice.model_fields_set and chosen.model.max_output < room:
            chosen = chosen.changed(PricedChange(max_output=room), key, key)
        return self._priced(chosen)

    def named(self, name: str, condition: str) -> ChosenModel:
        chosen, change = ChosenModel.named(name, self.models[name]), self.condition(condition).models.get(name)
        return self._priced(
            chosen.changed(change, chosen.key, f"conditions.{condition}.{chosen.key}") if change else chosen
        )

    def models_of(self, condition: str, design: Design, with_named: bool) -> ChosenModels:
        """A design's changes go over the condition's, and a role's over the design's."""

        def choose(choice: ModelChoice | None, key: str, otherwise: ChosenModel) -> ChosenModel:
            if choice is None:
                return otherwise
            start = self._start(choice, key, condition) or otherwise
            return self._priced(start.changed(choice, key, key)) if choice.model_fields_set - {"use"} else start

        place = f"designs.{design.name}"
        default = choose(design.model, f"{place}.model", self.main(condition))
        roles = {node: choose(design.roles[node], f"{place}.roles.{node}", default) for node in sorted(design.roles)}
        named = {name: self.named(name, condition) for name in sorted(self.models) if with_named}
        return ChosenModels(default, roles, named)

    def every_model(self) -> Iterator[tuple[str, ChosenModel]]:
        """All that a design may call, each with its condition, and some more than once."""
        for condition in self.condition_names:
            yield condition, self.main(condition)
            for design in self.designs:
                yield from ((condition, one) for one in self.models_of(condition, design, with_named=True).all)

    @property
    def all_models(self) -> list[tuple[str, ChosenModel]]:
        """With the simulated user and the judge."""
        return [*self.every_model(), *((BASE, one) for one in (self.user, self.judge_model) if one)]

    @property
    def in_dollars(self) -> bool:
        """Whether listed prices and a service's own charge apply. Prices of no named currency may be in any."""
        if self.currency:
            return unit_of(self.currency) == DOLLARS
        given = [one.prices for _, one in self.all_models if not isinstance(one.prices, ListedPrices)]
        return self._assumes_dollars and not any(prices and (prices.input or prices.output) for prices in given)

    def look_up_prices(self, pins: Path, assume_dollars: bool) -> None:
        """For the hosted models that have none. Without `assume_dollars`, only if `currency` says so."""
        self._assumes_dollars = assume_dollars
        unpriced = {(one.model.url or "", one.model.name) for _, one in self.all_models if not one.prices}
        if (hosted := [(url, name) for url, name in unpriced if url.startswith("https://")]) and self.in_dollars:
            self._listed = {(url, name): pinned_prices(pins, url, name) for url, name in hosted}

    def _priced(self, chosen: ChosenModel) -> ChosenModel:
        """Listed prices are never inherited: they hold for one name at one address, and for its standard service."""
        if chosen.prices and not isinstance(chosen.prices, ListedPrices):
            return chosen
        model = chosen.model
        is_standard = not any(model.extra_body.get(key) for key in ("service_tier", "speed", "inference_geo"))
        return replace(chosen, prices=self._listed.get((model.url, model.name)) if is_standard else None)

    def _start(self, choice: ModelChoice, key: str, condition: str) -> ChosenModel | None:
        if choice.use is not None and choice.use not in self.models:
            raise ValueError(
                f'{key}: `models` has no "{choice.use}"; {suggest(choice.use, self.models)} '
                f"(for another model of the same server, write {{name: {choice.use}}})"
            )
        if key.startswith("designs.") and choice.name in self.models and self.models[choice.name].name != choice.name:
            raise ValueError(
                f"{key}.name is a server's name for a model; for the entry of `models`, write use: {choice.name}"
            )
        return None if choice.use is None else self.named(choice.use, condition)

    def server_owner(self, model: Model) -> str:
        """A name for the model's server that outlasts a change of its address."""
        if isinstance(model, PlacedModel):
            return model.owner
        servers = {name: self.main(name).model for name in self.condition_names}
        own = (name for name, one in servers.items() if one.url == model.url and not isinstance(one, PlacedModel))
        return next(own, "(user)")

    def has_own_slots(self, model: Model) -> bool:
        """The study's model shares a server's slots with those that conditions and `user_model` make of it."""
        sharing = [*(self.main(name).model for name in self.condition_names), self.user.model]
        return not any((one.url, one.name) == (model.url, model.name) for one in sharing if type(one) is Model)


def card_name(condition: str, chosen: ChosenModel, config: Config) -> str:
    """Of its file in results/models/. Designs and conditions that have the same further model share one."""
    if chosen.key == MAIN:
        return condition
    model = chosen.model
    readable = re.sub(r"[^\w.-]+", "_", Path(model.name).name)[:60]
    return f"{readable}.{hash_value([config.server_owner(model), model.provider, model.name, model.decoding])[:8]}"


def cards_of(config: Config) -> dict[str, ChosenModel]:
    """Of the judge and every model that a design may call, by the name of its card."""
    judge = [(BASE, config.judge_model)] if config.judge_model else []
    return {card_name(condition, chosen, config): chosen for condition, chosen in (*judge, *config.every_model())}
