"""The files that make up a model, from a local path or a Hugging Face repository, and their digests."""

import time
from contextlib import suppress
from pathlib import Path

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_file, hash_value, write_text
from bakeoff.gateway.managed.install import cache_folder

# Repositories often hold the same weights again in other formats, which these patterns leave out.
WEIGHTS = "model*.safetensors"
SETTINGS = (
    "config.json",
    "generation_config.json",
    "preprocessor_config.json",
    "added_tokens.json",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer.model",
    "tokenizer_config.json",
    "chat_template.jinja",
)
# Coarse file systems give one timestamp to writes that are this close together.
SETTLED_SECONDS = 2


def local_files(path: Path) -> list[Path]:
    if not path.exists():
        raise BakeoffError(f"model.name: there is no {path}. A relative path starts at the study folder.")
    if path.is_file():
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise BakeoffError(f"model.name: {path} is not a GGUF file. For safetensors, name their folder.")
        return [path]
    if not (files := _folder_files(path)):
        raise BakeoffError(
            f"model.name: {path} lacks config.json or {WEIGHTS}. "
            "Name a folder as `save_pretrained` writes it, or a GGUF file itself."
        )
    return files


def snapshot(repository: str, patterns: list[str], key: str, otherwise: str = "") -> Path:
    """The folder with those of a repository's files. `key` says in a message where the user named it."""
    from huggingface_hub import errors, snapshot_download

    try:
        return Path(snapshot_download(repository, allow_patterns=patterns, ignore_patterns=["*/*"]))
    except errors.GatedRepoError as error:
        raise BakeoffError(
            f'{key}: the Hugging Face repository "{repository}" is gated. '
            "Accept its terms on its page, and set HF_TOKEN."
        ) from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise BakeoffError(
            f'{key}: "{repository}" is neither a folder nor a Hugging Face repository. '
            f"Check the spelling, and set HF_TOKEN if it is private.{otherwise}"
        ) from error
    except Exception as error:  # the client also lets through the errors of its transports
        cause = " ".join(str(error.__cause__ or error).split())
        raise BakeoffError(
            f'{key}: could not download "{repository}" from Hugging Face: {cause}\n'
            "Check the name and the network connection, or name a local folder that holds the model."
        ) from error


def download(repository: str) -> list[Path]:
    otherwise = f' For an Ollama model, add its tag: "{repository}:latest".'
    folder = snapshot(repository, [WEIGHTS, *SETTINGS], "model.name", otherwise)
    if not (files := _folder_files(folder)):
        raise BakeoffError(
            f'model.name: the Hugging Face repository "{repository}" lacks config.json or {WEIGHTS}. '
            f'If it holds GGUF files, write "hf.co/{repository}:Q4_K_M", with one of its quantisations.'
        )
    return files


def digest(file: Path) -> str:
    """A file's SHA-256. It is remembered while the file is untouched, since every job asks for it."""
    found = file.stat()
    # Unlike the time of modification, the time of change cannot be set back by a copying tool.
    stamp = [str(file.resolve()), found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns]
    note = cache_folder() / "digests" / hash_value(stamp)
    with suppress(OSError):
        return note.read_text(encoding="utf-8")
    settled = time.time() - found.st_ctime > SETTLED_SECONDS
    value = f"sha256:{hash_file(file)}"
    if settled:
        with suppress(OSError):
            write_text(note, value)
    return value


def _folder_files(folder: Path) -> list[Path]:
    weights = sorted(folder.glob(WEIGHTS))
    if not weights or not (folder / "config.json").is_file():
        return []
    return weights + [folder / name for name in SETTINGS if (folder / name).is_file()]
