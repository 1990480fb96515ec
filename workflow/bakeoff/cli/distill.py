"""`bakeoff distill`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from bakeoff.distill.settings import Settings


def distill(
    blueprints: Annotated[Path, typer.Argument(help='Lines of {"messages": [...]}, each ending in a plan.')],
    base: Annotated[str, typer.Option(help="A Hugging Face chat model, or its folder.", metavar="MODEL")],
    out: Annotated[Path, typer.Option(help="The model folder to write.", metavar="DIR")],
    epochs: Annotated[int, typer.Option(help="Passes over the examples.", min=1, max=1000)] = Settings.epochs,
    rate: Annotated[float, typer.Option(help="The highest learning rate.")] = Settings.rate,
    rank: Annotated[int, typer.Option(help="Of the LoRA matrices.", min=1, max=1024)] = Settings.rank,
    batch: Annotated[int, typer.Option(help="Examples in a step.", min=1)] = Settings.batch,
    context: Annotated[int, typer.Option(help="The most tokens in an example.", min=1)] = Settings.context,
    seed: Annotated[int, typer.Option(min=0, max=2**32)] = Settings.seed,
    validation: Annotated[float, typer.Option(help="The share of items to hold out.")] = Settings.validation,
    max_steps: Annotated[int | None, typer.Option(help="A cap on the steps.", min=1)] = Settings.max_steps,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a tuned model, or an unfinished run with other settings.")
    ] = False,
) -> None:
    """Tune a small planner on plans that worked. After a kill, the same command resumes."""
    # The libraries read these when they are imported.
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    # By default PyTorch's threads spin while they wait for each other, which is very slow on shared cores.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")

    from bakeoff.core.terminal import say
    from bakeoff.distill import run
    from bakeoff.distill.output import Figures

    settings = Settings(epochs, rate, rank, batch, context, seed, validation, max_steps)
    card = run.distill(blueprints, base, out, settings, overwrite)
    before, after = (Figures(**card["validation"][when]) for when in ("before", "after"))
    say(f"After: {after}")
    if not after.loss < before.loss:
        say("Tuning did not lower the validation loss. Try a lower --rate, or more examples.")
    print(f"The model and its card are in {out}. Name that folder in a study's `models`.")
