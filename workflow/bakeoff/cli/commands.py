"""The `bakeoff` command. Each subcommand imports what it needs, so that --help is instant."""

import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from bakeoff.core.errors import BakeoffError, explain_os_error, say
from bakeoff.core.secrets import scrub_output
from bakeoff.distill.settings import Settings

if TYPE_CHECKING:
    from bakeoff.study.folder import Study

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

Out = Annotated[Path, typer.Option(help="The folder to write to.", file_okay=False)]
Directory = Annotated[Path, typer.Option(help="The study's folder.")]
Download = Annotated[Path, typer.Argument(help="The folder of a published study.")]
Column = Annotated[str | None, typer.Option(help="The table's own name for this column.", metavar="COLUMN")]
Encoding = Annotated[str | None, typer.Option(help="Of files that are not Unicode, such as cp1252; default: guessed.")]


class _WithOut(TyperCommand):
    """A bad flag stops a command before it starts, and must not leave the last run's verdict in `--out` either."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words = [part for word in map(str, args) for part in (word.split("=", 1) if word.startswith("--") else [word])]
        try:
            return super().parse_args(ctx, args)
        except typer.Exit:
            raise
        except Exception:
            from bakeoff.comparison.parts import Given
            from bakeoff.provenance.output import discard_earlier

            values = list(zip(["", *words], words, strict=False))
            default = next(option.default for option in self.params if option.name == "out")
            out = next((Path(word) for flag, word in reversed(values) if flag == "--out"), default)
            inputs = [Given.parse(word).path for flag, word in values if flag != "--out"]
            if isinstance(out, Path):
                with suppress(BakeoffError, OSError):
                    discard_earlier(out, str(self.name), inputs)
            raise


@contextmanager
def _inside(directory: Path) -> Iterator["Study"]:
    """A user's code runs in the study's folder, as it does in the pipeline, and so finds its files there."""
    from bakeoff.study.folder import load_study, read_config

    document, folder = read_config(directory), directory if directory == Path() else directory.resolve()
    with chdir(folder):
        yield load_study(folder, document=document, afresh=True)


@app.callback()
def about() -> None:
    """Compare agent designs. A study itself runs with `snakemake --cores 8` in its folder."""


@app.command()
def init(
    directory: Annotated[Path | None, typer.Argument(help="Optional with --agent.", file_okay=False)] = None,
    task: Annotated[str | None, typer.Option(help="statutes (default), qa, or custom for one of your own.")] = None,
    quickstart: Annotated[bool, typer.Option("--quickstart", help="Copy the quickstart, which needs no GPU.")] = False,
    agent: Annotated[str | None, typer.Option(help="Your agent as it is, such as app/agent.py:answer.")] = None,
    questions: Annotated[Path | None, typer.Option(help="With --agent: a file of questions and answers.")] = None,
) -> None:
    """Make a new study folder. Nothing is ever overwritten."""
    from bakeoff.cli.init import init, init_for_agent

    if agent and questions and not (task or quickstart):
        directory, files = init_for_agent(directory, agent, questions)
    elif agent or questions:
        raise BakeoffError("--agent and --questions go together, and without --task or --quickstart")
    elif directory:
        files = init(directory, task, quickstart)
    else:
        raise BakeoffError("name the study's folder, as in: bakeoff init my-study --task qa")
    print(*(directory / name for name in files), sep="\n")
    there = "" if directory == Path() else f"cd {shlex.quote(str(directory))}, "
    if agent:
        print("A run adds results/, journal/ and .snakemake/, which you may want git to ignore.")
        print(f"Next: {there}name your model in config.yaml, and run: bakeoff check && snakemake --cores 8")
    else:
        print(f"Next: {there}look at config.yaml, and run: snakemake --cores 8")


@app.command()
def check(directory: Directory = Path()) -> None:
    """Try the inputs, the designs, the server and the model, and say how large the study is."""
    from bakeoff.cli.check import check

    with _inside(directory) as study:
        for line in check(study):
            print(line, flush=True)


@app.command()
def ask(
    question: Annotated[str, typer.Argument(help="Its text; on a task of your own, the id of one of its questions.")],
    design: Annotated[str | None, typer.Option(help="Default: the config's first that calls the model.")] = None,
    directory: Directory = Path(),
) -> None:
    """Run one episode, and print its trace as it happens."""
    from bakeoff.cli.check import ask

    with _inside(directory) as study:
        ask(study, question, design)


@app.command(cls=_WithOut)
def score(
    file: Annotated[Path, typer.Argument(help="Rows of design, question_id, law, gold and answer.")],
    corpus: Annotated[Path, typer.Option(help="The folder of e-Gov XML files.")],
    out: Out,
    embeddings: Annotated[bool, typer.Option(help="Use the `support` extra, where it is installed.")] = True,
    encoding: Encoding = None,
) -> None:
    """Replay and score statute answers that were recorded elsewhere."""
    import polars as pl

    from bakeoff.provenance.output import writing
    from bakeoff.tasks.statutes.recorded import score_file

    with writing(out, "score", [file]) as draft:
        scores = score_file(file, corpus, draft, embeddings, encoding)
    counts = scores.group_by("design", maintain_order=True).agg(
        pl.len(), pl.col("correct", "precise", "invented").sum()
    )
    for design, answers, correct, precise, invented in counts.rows():
        print(f"{design}: {correct} of {answers} correct, {precise} precise, {invented} with an invented citation")
    print(f"Wrote scores.parquet, citations.parquet and exposure.parquet to {out}")


@app.command(cls=_WithOut)
def compare(
    files: Annotated[
        list[str],
        typer.Argument(
            help="Logs, tables or results, as files or folders. NAME=PATH names a design.", metavar="PATH..."
        ),
    ],
    out: Out = Path("comparison"),
    title: Annotated[str | None, typer.Option(help="The report's title; default: the files' names.")] = None,
    note: Annotated[str | None, typer.Option(help="Shown under the title, such as what ran and when.")] = None,
    metric: Annotated[str | None, typer.Option(help="The scorer, metric or column to go by.")] = None,
    filter: Annotated[str | None, typer.Option(help="Of lm-evaluation-harness, such as strict-match.")] = None,
    scale: Annotated[str | None, typer.Option(help="Of a table's ratings, such as 1:5.", metavar="LOW:HIGH")] = None,
    design: Column = None,
    question_id: Column = None,
    correct: Column = None,
    item_id: Column = None,
    repeat: Column = None,
    tokens: Column = None,
    money: Column = None,
    human: Column = None,
    by: Annotated[list[str] | None, typer.Option(help="A column to break down by; default: all that fit.")] = None,
    factor: Annotated[list[str] | None, typer.Option(help="A column with a factor's levels; one for each.")] = None,
    plan: Annotated[Path | None, typer.Option(help="A preregistration.md.", exists=True, dir_okay=False)] = None,
    baseline: Annotated[str | None, typer.Option(help="Plan only the pairs with this design, or this prefix.")] = None,
    gate: Annotated[
        bool,
        typer.Option(
            "--gate",
            help="Exit 0 if all are shown to lose less than the margin to the baseline, 3 if one loses more, else 4.",
        ),
    ] = False,
    margin: Annotated[float | None, typer.Option(help="Of equivalence; default 0.05.")] = None,
    cost_margin: Annotated[float | None, typer.Option(help="With --gate: how much dearer, as 0.2 for 20%.")] = None,
    time_margin: Annotated[float | None, typer.Option(help="With --gate: how much slower, as 0.2 for 20%.")] = None,
    require: Annotated[list[str] | None, typer.Option(help="The most for a pick, such as seconds_p95=8.")] = None,
    alpha: Annotated[float | None, typer.Option(help="Default 0.05.")] = None,
    correction: Annotated[str | None, typer.Option(help="bonferroni (default) or holm.")] = None,
    test: Annotated[str | None, typer.Option(help="item (default) or mcnemar.")] = None,
    cost: Annotated[str | None, typer.Option(help="auto (default), tokens, money or seconds.")] = None,
    prices: Annotated[tuple[float, float] | None, typer.Option(help="Of a million tokens, in and out.", min=0)] = None,
    currency: Annotated[str | None, typer.Option(help="Of the prices or the money, such as USD or EUR.")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    waves: Annotated[bool, typer.Option("--waves", help="Replay the table as a study that stops early.")] = False,
    max_items: Annotated[int | None, typer.Option(help="With --waves: the most items; default all.", min=2)] = None,
    encoding: Encoding = None,
    details: Annotated[bool, typer.Option("--details", help="Print every design and pair, and what was read.")] = False,
) -> None:
    """Statistics, a verdict and a report for another harness's logs, a table of outcomes, or studies' results."""
    from bakeoff.api.compare import compare
    from bakeoff.report.terminal import print_summary

    columns = {"design": design, "question_id": question_id, "correct": correct}
    columns |= {"item_id": item_id, "repeat": repeat, "tokens": tokens, "money": money, "human": human}
    changes: dict[str, Any] = {"margin": margin, "alpha": alpha, "correction": correction, "test": test, "cost": cost}
    changes |= {"stopping": "waves" if waves else None, "max_items": max_items, "metric": metric, "filter": filter}
    changes |= {"plan": plan, "baseline": baseline, "gate": gate, "title": title, "note": note, "currency": currency}
    changes |= {"factors": factor or (), "scale": scale}
    changes |= {"cost_margin": cost_margin, "time_margin": time_margin, "require": _requirements(require or [])}
    results = compare(files, out, columns=columns, by=by or (), prices=prices, seed=seed, encoding=encoding, **changes)
    print_summary(out, details)
    if results.gate:
        raise typer.Exit(results.gate["exit_code"])


def _requirements(given: list[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for entry in given:
        name, _, limit = (part.strip() for part in entry.replace("<=", "=").partition("="))
        if not limit or "=" in limit or name in found:
            raise BakeoffError(f'--require "{entry}": give one limit each time, and each once, as in seconds_p95=8')
        found[name] = limit
    return found


def _share(value: float | None) -> float | None:
    if value is not None and not 0 < value < 1:
        raise typer.BadParameter("it is a share between 0 and 1: write 0.05 for five points")
    return value


@app.command()
def power(
    pilot: Annotated[Path | None, typer.Argument(help="A results folder, such as results/dev, or a table.")] = None,
    gap: Annotated[float | None, typer.Option(help="The difference to detect; default 0.05.", callback=_share)] = None,
    items: Annotated[int | None, typer.Option(help="The size of the study.", min=1, max=10**7)] = None,
    disagreement: Annotated[
        float | None, typer.Option(help="The share of questions that just one of two designs gets right.", min=0, max=1)
    ] = None,
    questions_per_item: Annotated[int, typer.Option(min=1, max=20)] = 1,
    correlation: Annotated[float, typer.Option(help="Of the differences within an item.", min=0, max=1)] = 0.5,
    pairs: Annotated[int | None, typer.Option(help="To correct for; default 1, or the pilot's.", min=1)] = None,
    alpha: Annotated[float, typer.Option(callback=_share)] = 0.05,
    power: Annotated[float, typer.Option(callback=_share)] = 0.8,
    waves: Annotated[
        bool, typer.Option("--waves", help="The cost and the chance of a pick, in waves and at a fixed size.")
    ] = False,
    margin: Annotated[float | None, typer.Option(help="With --waves; default 0.05.", callback=_share)] = None,
    cost: Annotated[
        str | None, typer.Option(help="With --waves and a pilot: auto (default), tokens, money or seconds.")
    ] = None,
    cost_ratio: Annotated[
        float | None, typer.Option(help="With --waves and a rate: the dearer design's cost; default 2.", max=10**6)
    ] = None,
    scale: Annotated[str | None, typer.Option(help="Of a pilot's ratings, such as 1:5.", metavar="LOW:HIGH")] = None,
) -> None:
    """The items needed for a gap, the gap that a size can detect, or given both, the power; or what waves save."""
    from bakeoff.analysis.paired import Rates
    from bakeoff.cli.power import Goal, forecast, from_pilot, from_rates
    from bakeoff.comparison.scores import Scale

    goal = Goal(gap, items, alpha, power, pairs)
    source = pilot if disagreement is None else Rates(disagreement, questions_per_item, correlation)
    if source is None or (pilot and disagreement is not None):
        raise BakeoffError("give either a pilot, such as results/dev, or a rate, such as --disagreement 0.2")
    if scale is not None and not pilot:
        raise BakeoffError("--scale is for the ratings in a pilot's table; with a rate, leave it out")
    rated = None if scale is None else Scale.parse(scale)
    if waves:
        print(*forecast(source, goal, margin, cost, cost_ratio, rated), sep="\n")
    elif (margin, cost, cost_ratio) != (None, None, None):
        raise BakeoffError("--margin, --cost and --cost-ratio go with --waves")
    elif isinstance(source, Rates):
        print(from_rates(source, goal))
    else:
        print(*from_pilot(source, goal, rated), sep="\n")


@app.command()
def plan(
    file: Annotated[Path, typer.Argument(help="Steps such as #E1 = Calculator[2 + 3].")], directory: Directory = Path()
) -> None:
    """Check and run a #E plan: its values, its unused steps, and the steps that can run together."""
    from bakeoff.cli.plan import describe, read_plan

    blueprint, tools, id_arguments = read_plan(file, directory)
    print(*describe(blueprint, tools, id_arguments), sep="\n")
    if blueprint.findings:
        raise typer.Exit(1)


@app.command()
def label(
    sheet: Annotated[
        Path | None,
        typer.Option(help="Write the answers to this .xlsx or .csv file; if it exists, read it.", dir_okay=False),
    ] = None,
    dev: Annotated[bool, typer.Option("--dev", help="Label results/dev; the default until the study has run.")] = False,
    port: Annotated[int, typer.Option(help="Of the page; default: a free one.", min=0, max=65535)] = 0,
    directory: Directory = Path(),
) -> None:
    """Grade answers yourself, blind, on a local page or in a spreadsheet. Your labels correct the automatic score."""
    from bakeoff.labelling.page import serve
    from bakeoff.labelling.sheet import read_sheet, write_sheet
    from bakeoff.labelling.work import Work

    sheet = sheet and sheet.resolve()
    with _inside(directory) as study:
        work = Work(study, dev)
        if sheet:
            print(read_sheet(work, sheet) if sheet.exists() else write_sheet(work, sheet))
        else:
            serve(work, port)
        print(work.progress())


@app.command()
def freeze(directory: Directory = Path()) -> None:
    """Pin the protocol in preregistration.md."""
    from bakeoff.cli.freeze import freeze

    with _inside(directory) as study:
        print(freeze(study))


@app.command()
def deviate(
    reason: Annotated[str, typer.Argument(help="Why; the report shows it.")], directory: Directory = Path()
) -> None:
    """Record a change to a frozen protocol, so that the test split may run."""
    from bakeoff.cli.freeze import deviate

    with _inside(directory) as study:
        print(deviate(study, reason))


@app.command()
def verify(folder: Download) -> None:
    """Check a published study against its checksums."""
    from bakeoff.publish.checksums import verify

    print(f"All {len(verify(folder))} files match their checksums.")


@app.command(cls=_WithOut)
def redraw(folder: Download, out: Out) -> None:
    """Draw a published study's figures and report again."""
    from bakeoff.cli.published import redraw
    from bakeoff.provenance.output import writing
    from bakeoff.report.terminal import print_summary

    with writing(out, "redraw", [folder]) as draft:
        redraw(folder, draft)
    print_summary(out)


@app.command(cls=_WithOut)
def rescore(folder: Download, out: Out) -> None:
    """Replay, score and analyse a published study again, with no model."""
    from bakeoff.cli.published import rescore
    from bakeoff.provenance.output import writing
    from bakeoff.report.terminal import print_summary

    with writing(out, "rescore", [folder]) as draft:
        rescore(folder, draft)
    print_summary(out)


@app.command()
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

    from bakeoff.distill import run
    from bakeoff.distill.output import Figures

    settings = Settings(epochs, rate, rank, batch, context, seed, validation, max_steps)
    card = run.distill(blueprints, base, out, settings, overwrite)
    before, after = (Figures(**card["validation"][when]) for when in ("before", "after"))
    say(f"After: {after}")
    if not after.loss < before.loss:
        say("Tuning did not lower the validation loss. Try a lower --rate, or more examples.")
    print(f"The model and its card are in {out}. Name that folder in a study's `models`.")


def main() -> None:
    scrub_output()
    try:
        app()
    except BakeoffError as error:
        sys.exit(f"bakeoff: {error}")
    except MemoryError:
        sys.exit("bakeoff: out of memory; give it smaller files, or more memory")
    except OSError as error:
        if not (message := explain_os_error(error)) and error.filename is None:
            raise
        sys.exit(f"bakeoff: {message or f'{error.filename}: {error.strerror}'}")
