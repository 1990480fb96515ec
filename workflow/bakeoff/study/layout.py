"""Where things are under results/."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import polars as pl

from bakeoff.core.files import read_json
from bakeoff.core.tables import QUESTIONS
from bakeoff.study.analysis_plan import wave_order
from bakeoff.study.config import Config
from bakeoff.study.folder import Study

GRAPH = "graph.json"
# In the journal, so that deleting results/ does not make the test split unseen again.
TEST_SPLIT_RAN = Path("journal", "test-split-ran")
WAVES, DEV_SPAN = "waves", "dev"


def model_card(results: Path, name: str) -> Path:
    return results / "models" / f"{name}.json"


class Part(NamedTuple):
    """What one design runs under one condition, in all its shards.

    `out` says on which questions. It is results/ or results/dev/, or in waves a folder of results/waves/ that is named
    after a span of the items in their order, such as `0-132`. So a part is the same whichever look asked for it.
    """

    out: Path
    condition: str
    design: str

    def shard(self, number: int, shards: int) -> Path:
        return self.out / "shards" / self.condition / self.design / f"{number}-of-{shards}"


def shard_folders(parts: Iterable[Part], config: Config) -> list[Path]:
    return [part.shard(number, config.shards) for part in parts for number in range(config.shards)]


def whole_parts(out: Path, config: Config) -> list[Part]:
    """Of a study of a fixed size."""
    return [Part(out, condition, design.name) for condition, design in product(config.condition_names, config.designs)]


def look_file(results: Path, look: int) -> Path:
    """It has `ended`, and `parts`: those of the next wave, or at the end all of the study's."""
    return results / "looks" / str(look) / "look.json"


def asked_for(results: Path, look: int) -> tuple[bool, list[Part]]:
    found = read_json(look_file(results, look))
    return found["ended"], [Part(results / WAVES / span, *names) for span, *names in found["parts"]]


def parts_of_waves(results: Path) -> list[Part]:
    """Once the looks have ended. Files of later looks may be left from another path."""
    look = 0
    while not (found := asked_for(results, look))[0]:
        look += 1
    return found[1]


def result_folders(study: Study) -> Iterator[Path]:
    """Each that jobs write logs and stamps in."""
    yield from (study.results, study.dev)
    yield from sorted((study.results / WAVES).glob("*"))


def order_of_items(study: Study, most: int | None = None) -> list[str]:
    return wave_order(study.table(QUESTIONS).filter(split="test")["item_id"], study.config.seed, most)


def item_sizes(study: Study, order: Sequence[str]) -> list[int]:
    """The number of questions of each of these test items."""
    sizes = Counter(study.table(QUESTIONS).filter(split="test")["item_id"])
    return [sizes[item] for item in order]


def repeats(study: Study, out: Path) -> dict[str, int]:
    """How often each split runs. The `dev` target runs dev whatever the config says, and never test."""
    wanted = study.config.repeats
    if out.parent.name == WAVES:
        return {"dev": wanted.dev, "test": 0} if out.name == DEV_SPAN else {"dev": 0, "test": wanted.test}
    return {"dev": max(wanted.dev, 1), "test": 0} if out == study.dev else wanted.model_dump()


def questions_of(study: Study, out: Path) -> pl.DataFrame:
    questions = study.table(QUESTIONS).filter(pl.col("split").replace_strict(repeats(study, out)) > 0)
    if out.parent.name != WAVES or out.name == DEV_SPAN:
        return questions
    first, end = map(int, out.name.split("-"))
    return questions.filter(pl.col("item_id").is_in(order_of_items(study)[first:end]))
