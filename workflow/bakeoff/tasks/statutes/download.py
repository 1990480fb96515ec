"""Fetching pinned revisions of statutes from the e-Gov Law API."""

import re
import time
from collections.abc import Sequence
from pathlib import Path

import httpx
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import atomic
from bakeoff.tasks.statutes.egov import MAX_BYTES, parse_law

ATTEMPTS = 4
TIMEOUT_SECONDS = 60

# A law id, which stands for the law's current text, or a revision id: {law id}_{date}_{amending law id}.
_ID = re.compile(r"[0-9]{3}[0-9A-Z]{12}(_[0-9]{8}_[0-9A-Z]{15})?")


def download_missing(
    folder: Path,
    revisions: Sequence[str],
    base_url: str = "https://laws.e-gov.go.jp/api/2",
    *,
    pause: float = 1.0,
) -> list[Path]:
    """Fetch `<id>.xml` for each revision that `folder` lacks, and return the new files.

    `pause` is the least number of seconds between two requests.
    """
    for revision in revisions:
        if not _ID.fullmatch(revision):
            raise BakeoffError(
                f'corpus.egov: "{revision}" is no e-Gov revision id; '
                "write it like 129AC0000000089_20251001_505AC0000000053"
            )
    # The reader takes <id>.XML too, so fetching <id>.xml beside it would give one law twice.
    present = {path.stem for path in folder.glob("*.[xX][mM][lL]") if path.is_file()}
    missing = [folder / f"{revision}.xml" for revision in dict.fromkeys(revisions) if revision not in present]
    for index, path in enumerate(missing):
        if index:
            time.sleep(pause)
        url = f"{base_url.rstrip('/')}/law_file/xml/{path.stem}"
        try:
            _save(path, _fetch_law(url, pause))
        except BakeoffError as error:
            raise BakeoffError(
                f"{path}: could not be downloaded. {error}. You can also put the file there by hand."
            ) from None
    return missing


def _fetch_law(url: str, pause: float) -> bytes:
    retrying = Retrying(
        retry=retry_if_exception(_is_transient),
        stop=stop_after_attempt(ATTEMPTS),
        wait=wait_exponential(multiplier=pause),
        reraise=True,
    )
    try:
        content = retrying(_get, url)
    except httpx.HTTPStatusError as error:
        status = error.response.status_code
        advice = "check the id under corpus.egov" if status in (400, 404) else "try again later"
        raise BakeoffError(f"{url}: HTTP {status} {error.response.reason_phrase}; {advice}") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = str(error).rstrip(".") or type(error).__name__
        raise BakeoffError(f"{url}: {cause}; check the network and try again") from None
    # e-Gov answers some requests with 200 and a web page.
    if b"<html" in content[:1024].lower():
        raise BakeoffError(f"{url}: answered with a web page, not a law; check the id, or try again later")
    parse_law(content, url)
    return content


def _get(url: str) -> bytes:
    with httpx.stream("GET", url, timeout=TIMEOUT_SECONDS, follow_redirects=True) as response:
        response.raise_for_status()
        content = bytearray()
        for chunk in response.iter_bytes():
            content += chunk
            if len(content) > MAX_BYTES:
                raise BakeoffError(f"{url}: the answer is over {MAX_BYTES // 2**20} MB; check the id")
        return bytes(content)


def _is_transient(error: BaseException) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code in (408, 429) or error.response.is_server_error
    return isinstance(error, httpx.TimeoutException | httpx.NetworkError | httpx.RemoteProtocolError)


def _save(path: Path, content: bytes) -> None:
    try:
        with atomic(path) as partial:
            partial.write_bytes(content)
    except OSError as error:
        raise BakeoffError(f"Writing failed ({error.strerror}); set corpus.path to a writable folder") from None
