"""Where things are under results/."""

from pathlib import Path

from bakeoff.study.config import Config
from bakeoff.study.folder import Study

GRAPH = "graph.json"
# In the journal, so that deleting results/ does not make the test split unseen again.
TEST_SPLIT_RAN = Path("journal", "test-split-ran")


def model_card(results: Path, name: str) -> Path:
    return results / "models" / f"{name}.json"


def shard_folder(out: Path, condition: str, design: str, shard: object, shards: int) -> Path:
    return out / "shards" / condition / design / f"{shard}-of-{shards}"


def shard_folders(out: Path, config: Config) -> list[Path]:
    return [
        shard_folder(out, condition, design.name, shard, config.shards)
        for condition in config.condition_names
        for design in config.designs
        for shard in range(config.shards)
    ]


def repeats(study: Study, out: Path) -> dict[str, int]:
    """How often each split runs. The `dev` target runs dev whatever the config says, and never test."""
    wanted = study.config.repeats
    return {"dev": max(wanted.dev, 1), "test": 0} if out == study.dev else wanted.model_dump()
