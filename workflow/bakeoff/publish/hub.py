"""Uploading a dataset to the Hugging Face Hub, as one tagged commit."""

import tempfile
from pathlib import Path

import httpx2
from huggingface_hub import CommitOperation, CommitOperationAdd, CommitOperationDelete, HfApi, get_token
from huggingface_hub.errors import HfHubHTTPError, RemoteEntryNotFoundError, RevisionNotFoundError

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_file
from bakeoff.publish import checksums
from bakeoff.study.config import Publish

_ADVICE = {
    401: "check your token",
    403: "check that your token may write to it",
    429: "you have met its rate limit, so try again later",
}


def upload(folder: Path, settings: Publish) -> None:
    names = [*checksums.verify(folder), checksums.FILE]
    for name in names:
        print(f"{(folder / name).stat().st_size:>12,}  {name}", flush=True)
    if not settings.repo:
        raise BakeoffError(f"{folder} is built; to upload it, set publish.repo in config.yaml, such as me/my-study")
    if not get_token():
        raise BakeoffError("there is no Hugging Face token; run `hf auth login`, or set HF_TOKEN to one that may write")
    try:
        print(_commit(HfApi(), settings.repo, settings.private, folder, names))
    except HfHubHTTPError as error:
        status, reason = error.response.status_code, error.server_message or "no reason given"
        raise BakeoffError(
            f"the Hub refused the upload to {settings.repo} (HTTP {status}: {reason}); "
            f"{_ADVICE.get(status, 'try again later')}"
        ) from None
    except (httpx2.HTTPError, OSError, RuntimeError, ValueError) as error:
        raise BakeoffError(f"the upload to {settings.repo} failed: {error!s:.300}") from None


def _commit(api: HfApi, repo: str, private: bool, folder: Path, names: list[str]) -> str:
    repo = api.create_repo(repo, repo_type="dataset", private=private, exist_ok=True).repo_id
    # Creating a repository that exists does not change who can see it.
    if private and api.dataset_info(repo).private is False:
        raise BakeoffError(f"{repo} is public, but publish.private is true; make it private, or set that to false")
    present, ours = _published(api, repo)
    tag = f"bakeoff-{hash_file(folder / checksums.FILE)[:12]}"
    if ours == (folder / checksums.FILE).read_text(encoding="utf-8") and present.issuperset(names):
        api.create_tag(repo, tag=tag, repo_type="dataset", exist_ok=True)
        return f"Nothing has changed since {tag} was published to {repo}."
    stale = sorted(present.intersection(checksums.parse(ours)).difference(names))
    operations: list[CommitOperation] = [
        *map(CommitOperationDelete, stale),
        *(CommitOperationAdd(name, folder / name) for name in names),
    ]
    commit = api.create_commit(repo, operations, commit_message=f"Publish {tag}", repo_type="dataset")
    api.create_tag(repo, tag=tag, revision=commit.oid, repo_type="dataset", exist_ok=True)
    warning = " The corpus is still in the repository's earlier commits and tags." if "corpus.parquet" in stale else ""
    return f"Published {len(names)} files to {repo} as {tag}, and removed {len(stale)}.{warning}"


def _published(api: HfApi, repo: str) -> tuple[set[str], str]:
    """The repository's files, and its list of checksums, which says which of them are ours."""
    try:
        present = set(api.list_repo_files(repo, repo_type="dataset"))
    except (RemoteEntryNotFoundError, RevisionNotFoundError):
        return set(), ""
    if checksums.FILE not in present:
        return present, ""
    with tempfile.TemporaryDirectory() as cache:
        return present, Path(api.hf_hub_download(repo, checksums.FILE, repo_type="dataset", cache_dir=cache)).read_text(
            "utf-8"
        )
