"""How large a study is, and the most that it can cost, before it runs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from bakeoff.core.metrics import write_money
from bakeoff.provenance.setup import Setup
from bakeoff.study.analysis_plan import wave_order
from bakeoff.study.config import Budget
from bakeoff.study.models import ChosenModel, Model


def _own_cap(model: Model, budget: Budget) -> int | None:
    """The most output that `extra_body` allows in place of `max_output`. Where it lifts the cap, a whole context."""
    if model.provider == "ollama":
        options = model.extra_body.get("options") or {}
        caps = [options["num_predict"]] if "num_predict" in options else []
    else:
        names = ("max_tokens", "max_completion_tokens", "max_output_tokens")
        given = [model.extra_body[name] for name in names if name in model.extra_body]
        # Removing one of the two names leaves the other.
        caps = [cap for cap in given if cap is not None] or given[1:]
    lifted = model.context_limit or budget.tokens
    return max((cap if isinstance(cap, int) and cap > 0 else lifted for cap in caps), default=None)


@dataclass(frozen=True)
class EpisodeBound:
    """What one episode can take of these models."""

    models: Sequence[ChosenModel]
    tokens: int
    output: int

    @classmethod
    def within(cls, budget: Budget, models: Sequence[ChosenModel], as_shipped: bool = False) -> "EpisodeBound":
        # The budget lowers the cap of a last call, unless that is the user's own.
        beyond = max(_own_cap(one.model, budget) or 0 for one in models)
        cap = max(_own_cap(one.model, budget) or one.model.max_output for one in models)
        output = min(budget.tokens + beyond, budget.calls * cap)
        tokens = budget.tokens + beyond + max(one.model.context_limit or 0 for one in models)
        # An agent as shipped sets its own cap, or none, unless the config does.
        is_open = as_shipped and any("max_output" not in one.model.model_fields_set for one in models)
        return cls(models, tokens, tokens if is_open else output)

    @property
    def money(self) -> float:
        """As if every token went to the model where it is dearest."""
        priced = [(one.model, p) for one in self.models if one.prices for p in (one.prices, *one.prices.tiers.values())]
        # Ollama reports no writes to its cache.
        read = max(max(p.rates[:2] if model.provider == "ollama" else p.rates) for model, p in priced)
        written = max(p.output for _, p in priced)
        return (self.output * max(read, written) + (self.tokens - self.output) * read) / 1e6


def _episodes(setup: Setup, questions: pl.DataFrame, repeats: Mapping[str, int]) -> tuple[int, int]:
    """The most of one design under one condition: in all, and with a simulated user."""
    config = setup.config
    if setup.in_waves and repeats["test"]:
        order = wave_order(questions.filter(split="test")["item_id"], config.seed, setup.preregistration.plan.max_items)
        questions = questions.filter((pl.col("split") != "test") | pl.col("item_id").is_in(order))
    each, with_user = (
        sum(repeats[split] for split in rows["split"]) for rows in (questions, questions.drop_nulls("persona"))
    )
    return each, with_user


def describe_sweeps(setup: Setup, questions: pl.DataFrame, repeats: Mapping[str, int]) -> Iterator[str]:
    """Each design of each sweep, with the most that its own calls can take."""
    config, (each, _) = setup.config, _episodes(setup, questions, repeats)
    factors, width = config.factors, max(map(len, config.factors), default=0)
    for sweep, designs in config.sweeps.items():
        levels = {factor: dict.fromkeys(factors[one][factor] for one in designs) for factor in factors[designs[0]]}
        listed = " by ".join(f"{factor} ({', '.join(labels)})" for factor, labels in levels.items())
        yield f'The sweep "{sweep}" stands for {len(designs)} design{"s" * (len(designs) > 1)}: {listed}.'
        for design in designs:
            as_shipped = setup.entries[design].design.as_shipped
            bounds = [
                (each, EpisodeBound.within(config.under(condition).budget, models.all, as_shipped))
                for condition in config.condition_names
                if (models := setup.models(condition, design))
            ]
            most = f"at most {_tokens(bounds):,} tokens"
            if bounds and all(one.prices for _, bound in bounds for one in bound.models):
                most += f" at a cost of {write_money(sum(n * bound.money for n, bound in bounds))}"
            yield f"  {design:{width}}  {most}{_unbounded(bounds, 'the prompts of last calls')}"


def describe_size(setup: Setup, questions: pl.DataFrame, repeats: Mapping[str, int]) -> str:
    config, in_waves = setup.config, setup.in_waves and repeats["test"]
    each, with_user = _episodes(setup, questions, repeats)
    budgets = [
        (config.under(condition).budget, models.all, entry.design.as_shipped)
        for condition in config.condition_names
        for design, entry in setup.entries.items()
        if (models := setup.models(condition, design))
    ]
    runs = len(setup.entries) * len(config.condition_names)
    bounds = [(each, EpisodeBound.within(*one)) for one in budgets]
    text = (
        f"{'Up to ' if in_waves else ''}{each * runs:,} episodes, "
        f"with a budget of {each * sum(budget.tokens for budget, *_ in budgets):,} tokens; "
        + (
            f"at most {_tokens(bounds):,}, since a last call may overshoot by its prompt."
            if _are_bounded(bounds)
            else "a last call may overshoot by its prompt, which only the server's own context bounds."
        )
    )
    if with_user:
        user, turns = config.user.model, config.user_turns
        cap = _own_cap(user, config.budget) or user.max_output
        most = EpisodeBound([config.user], turns * ((user.context_limit or 0) + cap), turns * cap)
        bounds.append((with_user * runs, most))
        text += f" The simulated user may take {_tokens(bounds[-1:]):,} more{_unbounded(bounds[-1:], 'its prompts')}."
    if judge := config.judge_model:
        cap = _own_cap(judge.model, config.budget) or judge.model.max_output
        bounds.append((each * runs, EpisodeBound([judge], (judge.model.context_limit or 0) + cap, cap)))
        text += f" The judge may take {_tokens(bounds[-1:]):,} more{_unbounded(bounds[-1:], 'its prompts')}."
    of_scorer = ["The scorer's calls come on top, and only `limit` bounds them."] * bool(setup.study.scorer_models)
    return " ".join([text, *_money(setup, bounds), *of_scorer])


def _tokens(bounds: Sequence[tuple[int, EpisodeBound]]) -> int:
    return sum(episodes * most.tokens for episodes, most in bounds)


def _are_bounded(bounds: Sequence[tuple[int, EpisodeBound]]) -> bool:
    return all(one.model.context_limit for _, most in bounds for one in most.models)


def _unbounded(bounds: Sequence[tuple[int, EpisodeBound]], prompts: str) -> str:
    return "" if _are_bounded(bounds) else f", plus {prompts}"


def _money(setup: Setup, bounds: Sequence[tuple[int, EpisodeBound]]) -> Iterator[str]:
    models = [one for _, most in bounds for one in most.models]
    unpriced = dict.fromkeys(setup.study.model_name(one.model) for one in models if not one.prices)
    if models and not unpriced:
        money = write_money(sum(n * most.money for n, most in bounds))
        yield f"At the given prices it costs at most {money}{_unbounded(bounds, 'those prompts')}."
    elif any(one.prices for one in models):
        yield f"The most that it can cost is not known, for want of prices for {', '.join(unpriced)}."
