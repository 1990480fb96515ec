"""The cache folder that all studies share, and the `ollama` program: from the PATH, or from conda-forge."""

import os
import platform
import shutil
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock

from bakeoff.core.bundle import BUNDLE
from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_value

ENVIRONMENT = BUNDLE / "envs/ollama.yaml"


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


def find_ollama(only_pinned: bool = False) -> Path:
    """`ollama` from the PATH, else the pinned one in the cache folder, installed on first use."""
    if not only_pinned and (found := shutil.which("ollama")):
        return Path(found).absolute()

    import yaml

    pinned = yaml.safe_load(ENVIRONMENT.read_text(encoding="utf-8"))
    cuda = _cuda_version()
    # The nodes of a cluster share the cache, but not their kind of processor or their GPU driver.
    prefix = cache_folder() / "ollama" / hash_value([pinned, sys.platform, platform.machine(), cuda])[:16]
    program, finished = prefix / "bin/ollama", prefix / ".finished"
    if finished.exists() and program.exists():
        return program
    with cache_lock("install"):
        if not (finished.exists() and program.exists()):
            # A conda prefix cannot be moved into place, so a marker tells a whole one from half of one.
            shutil.rmtree(prefix, ignore_errors=True)
            _install(pinned["channels"], pinned["dependencies"], prefix, cuda=cuda is not None)
            finished.touch()
    return program


def _cuda_version() -> str | None:
    from rattler import VirtualPackage

    packages = (package.into_generic() for package in VirtualPackage.detect())
    return next((str(package.version) for package in packages if package.name.normalized == "__cuda"), None)


def _install(channels: list[str], specs: list[str], prefix: Path, *, cuda: bool) -> None:
    import asyncio

    import rattler

    # On macOS the solver's own choice is the build that uses Metal where the machine has it.
    build = [] if sys.platform == "darwin" else ["ollama * cuda*" if cuda else "ollama * cpu*"]
    downloads = cache_folder() / "conda"

    async def solve_and_install() -> None:
        records = await rattler.solve(
            channels,
            [*specs, *build],
            gateway=rattler.Gateway(cache_dir=downloads / "repodata"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)

    wanted = f"{', '.join(specs)} from {', '.join(channels)}"
    print(f"Installing {wanted} into {prefix}", file=sys.stderr, flush=True)
    try:
        # The caller's thread may be running an event loop already.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, solve_and_install()).result()
    except Exception as error:  # rattler's errors have no narrower base in common
        raise BakeoffError(
            f"could not install {wanted}: {str(error).strip()}\n"
            "Check the network connection. An `ollama` on the PATH serves instead if every model is an Ollama name "
            "or a GGUF file. Or set model.url to a running server."
        ) from error
