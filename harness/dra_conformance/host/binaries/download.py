"""One file from one address, checked against its checksum."""

import hashlib
import http.client
import urllib.error
import urllib.request
from collections.abc import Iterator
from pathlib import Path

import tenacity
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TransferSpeedColumn

from dra_conformance.host.binaries.errors import BrokenOffError, ChecksumError, UnavailableError

_ATTEMPTS = 3
_SILENCE_SECONDS = 30
_CHUNK_BYTES = 1 << 20


def first_words(url: str, *, seconds: float = _SILENCE_SECONDS) -> list[str]:
    """Of a small text file, such as a version marker or a list of checksums."""
    return next(_chunks(url, seconds), b"").decode(errors="replace").split()


@tenacity.retry(
    retry=tenacity.retry_if_exception_type((BrokenOffError, ChecksumError)),
    stop=tenacity.stop_after_attempt(_ATTEMPTS),
    wait=tenacity.wait_fixed(0.2),
    reraise=True,
)
def download(url: str, path: Path, sha256: str, size: int | None = None) -> None:
    columns = (TextColumn(path.name, markup=False), BarColumn(), DownloadColumn(), TransferSpeedColumn())
    digest = hashlib.sha256()
    with path.open("wb") as file, Progress(*columns, console=Console(stderr=True)) as progress:
        task = progress.add_task("", total=size)
        for chunk in _chunks(url, _SILENCE_SECONDS):
            file.write(chunk)
            digest.update(chunk)
            progress.advance(task, len(chunk))
    if digest.hexdigest() != sha256.lower():
        raise ChecksumError(
            f"{url} has the wrong checksum: {digest.hexdigest()}, not the published {sha256[:64]!r}; "
            "check the mirror or proxy, or pass --bin-dir"
        )


def _chunks(url: str, seconds: float) -> Iterator[bytes]:
    """A generator, so that a full disk in the caller is not taken for a fault of the network."""
    failure = UnavailableError
    try:
        with urllib.request.urlopen(url, timeout=seconds) as response:
            failure, received = BrokenOffError, 0
            while chunk := response.read(_CHUNK_BYTES):
                received += len(chunk)
                yield chunk
            if received < int(response.headers.get("Content-Length", 0)):
                raise http.client.HTTPException(f"it broke off after {received} bytes")
    except (OSError, ValueError, http.client.HTTPException) as error:
        if isinstance(error, urllib.error.HTTPError):
            error.close()
        raise failure(f"cannot download {url}: {getattr(error, 'reason', error)}") from error
