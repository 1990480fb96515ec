"""How large a study is, before it runs."""

from collections.abc import Mapping

import polars as pl

from bakeoff.study.setup import Setup


def describe_size(setup: Setup, questions: pl.DataFrame, repeats: Mapping[str, int]) -> str:
    each = sum(repeats[split] for split in questions["split"])
    conditions = [setup.config.under(name) for name in setup.config.condition_names]
    paid = each * (len(setup.entries) - len(setup.floors))
    budget = paid * sum(config.budget.tokens for config in conditions)
    most = budget + paid * sum(config.model.context for config in conditions)
    return (
        f"{each * len(setup.entries) * len(conditions):,} episodes, with a budget of {budget:,} tokens; "
        f"at most {most:,}, since a last call may overshoot by its prompt."
    )
