"""Find and download conda packages."""

import asyncio
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, NamedTuple

import rattler
import tenacity
from rattler import package_streaming
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TransferSpeedColumn

from dra_conformance.binaries.errors import BinaryError, DownloadError

_ATTEMPTS = 3
_DOWNLOAD_SECONDS = 1800
_REMEDY = "check the network and try again, or pass --bin-dir"


class Archive(NamedTuple):
    file_name: str
    version: str
    url: str
    size: int | None
    sha256: str


def published(package: str, platform: str, index_cache: Path) -> list[Archive]:
    """Every build of a package, oldest first."""
    channel = os.environ.get("DRA_CONFORMANCE_CHANNEL") or "conda-forge"

    async def query() -> list[rattler.RepoDataRecord]:
        found = await rattler.Gateway(index_cache).query([channel], [platform], [package], recursive=False)  # type: ignore[list-item]
        return [record for records in found for record in records]

    try:
        records = asyncio.run(query())
    except Exception as error:  # Rattler's errors share no base class.
        raise DownloadError(f"cannot look up {package} in {channel}: {_cause(error)}; {_REMEDY}") from error
    if not records:
        raise BinaryError(f"{channel} has no {package} for {platform}; pass --bin-dir")
    return [
        Archive(record.file_name, str(record.version), record.url, record.size, record.sha256.hex())
        for record in sorted(records, key=lambda record: (record.version, record.build_number))
        if record.sha256
    ]


def download_and_unpack(archive: Archive, folder: Path) -> None:
    path = folder / Path(archive.file_name).name
    _download(archive, path)
    try:
        if path.suffix == ".conda":
            package_streaming.extract(path, folder)
        else:
            with path.open("rb") as file:  # Unlike its sibling, and despite its signature, it reads a file.
                package_streaming.extract_tar_bz2(file, str(folder))  # type: ignore[arg-type]
    except Exception as error:
        raise DownloadError(f"cannot unpack {path.name} in {folder.parent}: {_cause(error)}") from error
    path.unlink()


@tenacity.retry(
    retry=tenacity.retry_if_exception_type(DownloadError),
    stop=tenacity.stop_after_attempt(_ATTEMPTS),
    wait=tenacity.wait_fixed(0.2),
    reraise=True,
)
def _download(archive: Archive, path: Path) -> None:
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        DownloadColumn(),
        TransferSpeedColumn(),
    )
    with path.open("wb") as file, Progress(*columns, console=Console(stderr=True)) as progress:
        task = progress.add_task(archive.file_name, total=archive.size)
        writer = _Writer(file, lambda size: progress.advance(task, size))
        try:
            client = rattler.Client(timeout=_DOWNLOAD_SECONDS)
            asyncio.run(package_streaming.download_to_writer(client, archive.url, writer))
        except Exception as error:
            raise DownloadError(f"cannot download {archive.file_name}: {_cause(error)}; {_REMEDY}") from error
    if writer.digest.hexdigest() != archive.sha256:
        raise DownloadError(
            f"the download of {archive.file_name} has the wrong checksum "
            f"({path.stat().st_size} of {archive.size} bytes arrived); {_REMEDY}"
        )


class _Writer:
    def __init__(self, file: BinaryIO, advance: Callable[[int], None]) -> None:
        self.digest = hashlib.sha256()
        self._file = file
        self._advance = advance

    def write(self, chunk: bytes) -> None:
        self._file.write(chunk)
        self.digest.update(chunk)
        self._advance(len(chunk))


def _cause(error: Exception) -> str:
    return " ".join(str(error).split())
