"""Plans that worked, as chat-format training data for a small planner."""

import json

import polars as pl

from bakeoff.core.tables import KEY
from bakeoff.study.config import BASE


def blueprints(plans: pl.DataFrame, scores: pl.DataFrame) -> list[str]:
    """The sound plans of correct dev episodes that needed no second plan, each once. Never a test question."""
    worked = (
        plans.filter(pl.len().over(KEY) == 1, pl.col("findings").list.len() == 0, split="dev", condition=BASE)
        .join(scores.filter("correct"), on=KEY, how="semi", maintain_order="left")
        .unique(["prompt", "text"], maintain_order=True)
    )
    return [
        json.dumps({"messages": [*json.loads(prompt), {"role": "assistant", "content": text}]}, ensure_ascii=False)
        for prompt, text in worked.select("prompt", "text").iter_rows()
    ]
