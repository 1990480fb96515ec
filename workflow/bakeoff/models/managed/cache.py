"""Where the managed Ollama and its models are kept between runs, for all studies."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock

from bakeoff.core.errors import BakeoffError


def cache_folder() -> Path:
    if chosen := os.environ.get("BAKEOFF_CACHE"):
        return Path(chosen).expanduser().absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "bakeoff"


def model_store() -> Path:
    return Path(os.environ.get("OLLAMA_MODELS") or cache_folder() / "models").expanduser().absolute()


@contextmanager
def cache_lock(name: str) -> Iterator[None]:
    """Wait for the sole right to change one part of the cache."""
    folder = cache_folder()
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(folder / f"{name}.lock"))
        except OSError as error:
            raise BakeoffError(
                f"cannot write to the cache folder {folder}: {error}. Set BAKEOFF_CACHE to another folder."
            ) from error
        yield
