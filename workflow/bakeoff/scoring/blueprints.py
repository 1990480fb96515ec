"""Plans that worked, as chat-format training data for a small planner."""

import json
import re

import polars as pl

from bakeoff.core.errors import BakeoffError, suggest
from bakeoff.core.tables import KEY, Row
from bakeoff.study.config import BASE, Blueprints, Config
from bakeoff.study.training_card import text_hash

_VARIABLE = re.compile(r"#E(\d{1,6})(?!\d)")
_WORKED = {"correct": "led to a correct answer", "evidence": "led to a correct answer or fetched all the gold evidence"}


def check_design(config: Config) -> None:
    names = [design.name for design in config.designs]
    if (wanted := config.blueprints.design) and wanted not in names:
        raise BakeoffError(f'config.yaml: blueprints.design: there is no design "{wanted}"; {suggest(wanted, names)}')


def blueprints(
    config: Config, plans: pl.DataFrame, scores: pl.DataFrame, questions: pl.DataFrame
) -> tuple[list[str], str]:
    """The lines of the export, and for the terminal an account of how many plans each filter left."""
    check_design(config)
    settings = config.blueprints
    worked = scores.filter(_worked(settings, scores)).select(*KEY, worked=True)
    plans = (
        plans.filter(split="dev", condition=BASE)
        .join(worked, on=KEY, how="left", maintain_order="left")
        .join(_with_leaks(questions), on="question_id", maintain_order="left")
    )
    filters = {
        **({f"are by {settings.design}": pl.col("design") == settings.design} if settings.design else {}),
        "needed no second plan": pl.len().over(KEY) == 1,
        "are sound": pl.col("findings").list.len() == 0,
        _WORKED[settings.keep]: pl.col("worked"),
        "share no item or text with the test split": ~pl.col("leaks"),
    }
    left = {"plans of dev episodes": plans.height}
    for name, holds in filters.items():
        plans = plans.filter(holds)
        left[name] = plans.height
    lines: dict[str, str] = {}
    for plan in plans.iter_rows(named=True):
        messages = _messages(plan, settings)
        line = {"messages": messages, **{name: plan[name] for name in ("item_id", "question_id", "question", "design")}}
        lines.setdefault(json.dumps(messages), json.dumps(line | {"rule": settings.keep}, ensure_ascii=False))
    left["are distinct"] = len(lines)
    heading = (
        f'exported {len(lines):,} plan{"s" * (len(lines) != 1)} by the rule "{settings.keep}", '
        f"{'with' if settings.examples else 'without'} worked examples"
        f"{', unused steps dropped' * (settings.unused == 'drop')}:"
    )
    return list(lines.values()), "\n".join([heading, *(f"{count:8,} {name}" for name, count in left.items())])


def _worked(settings: Blueprints, scores: pl.DataFrame) -> pl.Expr:
    if settings.keep == "correct":
        return pl.col("correct")
    if "gold_read" not in scores.columns or not scores["gold_read"].count():
        raise BakeoffError(
            'config.yaml: blueprints.keep is "evidence", but no dev question has gold evidence. '
            "Write `keep: correct`, or use questions that name their evidence"
        )
    return pl.col("correct") | pl.col("gold_read").cast(pl.Float64).eq_missing(1.0)


def _with_leaks(questions: pl.DataFrame) -> pl.DataFrame:
    """A whole item leaks where one of its texts does, since its questions are not independent."""
    hashed = questions.with_columns(hash=pl.Series(list(map(text_hash, questions["question"])), dtype=pl.String))
    in_test = pl.col("hash").is_in(hashed.filter(split="test")["hash"].to_list())
    return hashed.select("question_id", "item_id", "question", leaks=in_test.any().over("item_id"))


def _messages(plan: Row, settings: Blueprints) -> list[Row]:
    """The record has the prompt and the plan as plain text, whichever protocol carried them."""
    prompt: list[Row] = json.loads(plan["prompt"])
    if not settings.examples:
        prompt = [*(message for message in prompt[:-1] if message["role"] == "system"), prompt[-1]]
    text = _without(plan["unused"], plan["steps"]) if settings.unused == "drop" and plan["unused"] else plan["text"]
    return [*prompt, {"role": "assistant", "content": text}]


def _without(unused: list[str], steps: list[Row]) -> str:
    """The other steps of a sound plan, numbered from 1. A purpose that speaks of a dropped step is left out."""
    kept = [step for step in steps if step["variable"] not in unused]
    names = {int(step["variable"].removeprefix("#E")): f"#E{place}" for place, step in enumerate(kept, 1)}
    lines = []
    for step in kept:
        if step["reason"] and all(int(number) in names for number in _VARIABLE.findall(step["reason"])):
            lines.append(f"Plan: {step['reason']}")
        lines.append(f"{step['variable']} = {step['tool']}[{step['input']}]")
    return _VARIABLE.sub(lambda variable: names[int(variable[1])], "\n".join(lines))
