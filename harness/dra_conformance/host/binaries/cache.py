"""Unpacked packages on disk. One appears whole or not at all, and is checked each time it is used."""

import hashlib
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import filelock
import msgspec

from dra_conformance.host.binaries.errors import BinaryError

_FORMAT = "v1"
_RECEIPT = "receipt.json"
_ORIGIN = "origin.txt"


class _Fingerprint(msgspec.Struct):
    size: int
    modified: int
    sha256: str


def cache_dir() -> Path:
    if chosen := os.environ.get("DRA_CONFORMANCE_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "dra-conformance"


def entry(platform: str, name: str) -> Path:
    return cache_dir() / _FORMAT / platform / name


def ensure(folder: Path, program: str, fill: Callable[[Path], str]) -> Path:
    """The path of a program in `folder`. If it is absent or damaged, `fill` makes the folder anew.

    `fill` returns where the programs came from.
    """
    if not is_intact(folder, program):
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with filelock.FileLock(f"{folder}.lock"):
                if not is_intact(folder, program):  # Another process may have held the lock to fetch it.
                    _replace(folder, program, fill)
        except OSError as error:
            raise BinaryError(
                f"cannot write to the cache {cache_dir()}: {error.strerror}; "
                "set DRA_CONFORMANCE_CACHE to a folder with 2 GB free"
            ) from error
    return folder / "bin" / program


def provenance(program: Path) -> tuple[str, str]:
    """Where a program came from, and its sha256."""
    folder = program.parent.parent
    if not (folder.is_relative_to(cache_dir()) and is_intact(folder, program.name)):
        return f"own build in {program.parent}", _sha256(program)
    origin = folder / _ORIGIN  # Caches from before there were other sources have none.
    return origin.read_text() if origin.exists() else f"conda package {folder.name}", _receipt(folder)[
        program.name
    ].sha256


def _receipt(folder: Path) -> dict[str, _Fingerprint]:
    return msgspec.json.decode((folder / _RECEIPT).read_bytes(), type=dict[str, _Fingerprint])


def _replace(folder: Path, program: str, fill: Callable[[Path], str]) -> None:
    if os.path.lexists(folder):
        print(f"{folder / 'bin' / program} is damaged; fetching it again", file=sys.stderr)
    partial = Path(f"{folder}.partial")
    _remove(partial)
    (partial / "bin").mkdir(parents=True)
    try:
        (partial / _ORIGIN).write_text(fill(partial))
        if not (partial / "bin" / program).is_file():
            raise BinaryError(f"the package {folder.name} has no {program}; pass it with --bin-dir")
        receipt = {
            path.name: _Fingerprint(path.stat().st_size, path.stat().st_mtime_ns, _sha256(path))
            for path in (partial / "bin").iterdir()
        }
        (partial / _RECEIPT).write_bytes(msgspec.json.encode(receipt))
        _remove(folder)
        partial.rename(folder)
    finally:
        _remove(partial)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def is_intact(folder: Path, program: str) -> bool:
    path = folder / "bin" / program
    try:
        recorded = _receipt(folder)[program]
        found = path.stat()
        # Hashing every binary would add a second to each start, so only one that was touched is hashed.
        return (
            found.st_size == recorded.size
            and os.access(path, os.X_OK)
            and (found.st_mtime_ns == recorded.modified or _sha256(path) == recorded.sha256)
        )
    except (OSError, KeyError, msgspec.DecodeError):
        return False


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
