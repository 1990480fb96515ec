"""Measure how well support tells faithful descriptions from fabricated ones, and time it.

Run with ``python benchmarks/support.py FOLDER``. The folder holds the statutes in ``egov/``, and answers with
``labels.content`` in ``study/answers.jsonl``.
"""

import argparse
import json
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl

from bakeoff.tasks.statutes.egov import read_laws
from bakeoff.tasks.statutes.library import Library
from bakeoff.tasks.statutes.support import EXTRA_MODULES, THRESHOLD, Answer, Figures, assess

RESAMPLES = 2000
TIMED_ANSWERS = 10_000


def load(folder: Path) -> tuple[list[dict], Library]:
    lines = (folder / "study" / "answers.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines], Library(read_laws(folder / "egov", {}))


def as_answer(record: dict) -> Answer:
    return Answer(record["answer"], record.get("question", ""), record["law"], tuple(record["anchor"]))


def score_labels(records: list[dict], library: Library, embeddings: bool) -> pl.DataFrame:
    """A row for each label. `written` is the description's language, which need not be the question's."""
    labelled = [record for record in records if record["labels"]["content"]]
    answers = [as_answer(record) for record in labelled]
    rows = []
    for record, plain, assessment in zip(
        labelled, assess(answers, library, False), assess(answers, library, embeddings), strict=True
    ):
        without, scores = ({(law, number): score for law, number, score in a.cited} for a in (plain, assessment))
        for number, label in record["labels"]["content"].items():
            support = scores.get((record["law"], number))
            written = None if support is None else "en" if without[record["law"], number] is None else "ja"
            rows.append((record["item_id"], record["language"], written, label == "faithful", support))
    schema = {
        "item": pl.String,
        "asked": pl.String,
        "written": pl.String,
        "faithful": pl.Boolean,
        "support": pl.Float64,
    }
    return pl.DataFrame(rows, schema=schema, orient="row")


def figures(labels: pl.DataFrame) -> Figures:
    """AUC as the Mann-Whitney statistic, with a 95% percentile bootstrap interval over items."""
    scored = labels.drop_nulls("support")
    support, faithful = scored["support"].to_numpy(), scored["faithful"].to_numpy()
    wins = (np.sign(support[faithful, None] - support[~faithful]) + 1) / 2
    items, item = np.unique(scored["item"].to_list(), return_inverse=True)
    weights = np.random.default_rng(0).multinomial(len(items), [1 / len(items)] * len(items), RESAMPLES)[:, item]
    good, bad = weights[:, faithful], weights[:, ~faithful]
    pairs = good.sum(axis=1) * bad.sum(axis=1)
    low, high = np.quantile(((good @ wins) * bad).sum(axis=1)[pairs > 0] / pairs[pairs > 0], [0.025, 0.975])
    return Figures(
        auc=round(float(wins.mean()), 2),
        low=round(float(low), 2),
        high=round(float(high), 2),
        faithful=int(faithful.sum()),
        false_alarms=int((support[faithful] < THRESHOLD).sum()),
        fabricated=int((~faithful).sum()),
        missed=int((support[~faithful] >= THRESHOLD).sum()),
        null=labels.height - scored.height,
    )


def rescaled(labels: pl.DataFrame) -> pl.DataFrame:
    """Cross-validation of the scale: each item's scores, standardised by those of the other items alone."""
    support = pl.col("support").clip(0.0005, 0.9995)
    logit = (support / (1 - support)).log()
    folds = []
    for (item, written), fold in labels.group_by("item", "written", maintain_order=True):
        if written:
            others = labels.filter(pl.col("item") != item, pl.col("written") == written).select(logit).to_series()
            fold = fold.with_columns(support=1 / (1 + ((others.mean() - logit) / others.std()).exp()))
        folds.append(fold)
    return pl.concat(folds)


def measure(records: list[dict], library: Library, embeddings: bool) -> dict[str, Figures]:
    labels = score_labels(records, library, embeddings)
    groups = {"pooled": labels, "cross-validated": rescaled(labels)} | {
        f"{column} {language}": labels.filter(pl.col(column) == language)
        for column in ("asked", "written")
        for language in ("ja", "en")
    }
    return {name: figures(rows) for name, rows in groups.items() if rows.drop_nulls()["faithful"].n_unique() == 2}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    records, library = load(parser.parse_args().folder)
    for embeddings in (False, True):
        print("with the extra" if embeddings else "without the extra")
        if embeddings and not all(map(find_spec, EXTRA_MODULES)):
            print('  not installed: pip install ".[support]"')
            continue
        start = time.process_time()
        for name, measured in measure(records, library, embeddings).items():
            print(f"  {name:16}{measured}")
        print(f"  {time.process_time() - start:.1f} s of CPU")
    answers = [as_answer(records[number % len(records)]) for number in range(TIMED_ANSWERS)]
    start = time.process_time()
    for _ in assess(answers, library, False):
        pass
    print(f"{(time.process_time() - start) / TIMED_ANSWERS * 1000:.2f} ms of CPU an answer without the extra")


if __name__ == "__main__":
    main()
