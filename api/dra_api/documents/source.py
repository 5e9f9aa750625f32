"""The text of one input, whatever it was saved as, and the limits that every input is held to."""

import codecs
import dataclasses
import json
import re
from pathlib import Path
from typing import BinaryIO, Self

from dra_api.errors import InputError

MAX_BYTES = 4 * 2**30
MAX_DEPTH = 100
MAX_VALUES_PER_ALIAS = 100_000
MAX_ALIASED_VALUES = 50_000_000

Steps = tuple[str | int, ...]
"""The keys and indexes that lead to a value."""

_CHUNK_BYTES = 2**20
_BOM_INSIDE = re.compile(rb"(?m)^\xef\xbb\xbf")


@dataclasses.dataclass(frozen=True)
class Source:
    name: str
    data: bytes = dataclasses.field(repr=False)
    """UTF-8, without byte order marks."""

    @classmethod
    def from_path(cls, path: Path, max_bytes: int = MAX_BYTES) -> Self:
        try:
            if path.stat().st_size > max_bytes:
                raise _too_large(str(path), max_bytes)
            with path.open("rb") as stream:
                return cls.from_stream(str(path), stream, max_bytes)
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}; check the path") from error

    @classmethod
    def from_stream(cls, name: str, stream: BinaryIO, max_bytes: int = MAX_BYTES) -> Self:
        chunks, size = [], 0
        while chunk := stream.read(_CHUNK_BYTES):
            if not size and b"\0" * 8 in chunk:
                raise InputError(f"{name} is not a text file; give YAML or JSON")
            size += len(chunk)
            if size > max_bytes:
                raise _too_large(name, max_bytes)
            chunks.append(chunk)
        data = b"".join(chunks)
        chunks.clear()
        return cls(name, _as_utf8(data))

    def error(self, line: int, message: str) -> InputError:
        return InputError(f"{self.name}:{line}: {message}")

    def too_deep(self, line: int) -> InputError:
        return self.error(line, f"nested deeper than the limit of {MAX_DEPTH} levels; flatten it")


def _too_large(name: str, max_bytes: int) -> InputError:
    return InputError(f"{name} is larger than the limit of {max_bytes // 2**20:,} MiB; split it")


def _as_utf8(data: bytes) -> bytes:
    encoding = json.detect_encoding(data)
    if encoding == "utf-8" and data.isascii():
        return data
    # Like kubectl, replace what cannot be decoded: it is nearly always an accent in a comment.
    data = data.decode(encoding, errors="replace").encode()
    # Files that were joined with `cat` keep their marks.
    return _BOM_INSIDE.sub(b"", data) if codecs.BOM_UTF8 in data else data
