"""Semantic versions, ordered as semver.org says."""

import re
from functools import lru_cache
from typing import NamedTuple

_NUMBER = r"(?:0|[1-9][0-9]*)"
_IDENTIFIER = rf"(?:{_NUMBER}|[0-9]*[A-Za-z-][0-9A-Za-z-]*)"
_VERSION = re.compile(
    rf"({_NUMBER})\.({_NUMBER})\.({_NUMBER})(?:-({_IDENTIFIER}(?:\.{_IDENTIFIER})*))?"
    r"(?:\+[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*)?"
)


class Semver(NamedTuple):
    """Compares by precedence. Build metadata has none, so it is left out."""

    major: int
    minor: int
    patch: int
    released: bool
    prerelease: tuple[tuple[bool, int | str], ...]
    """Each identifier after a flag that puts words above numbers."""


@lru_cache(maxsize=1024)
def parse_semver(text: str) -> Semver:
    match = _VERSION.fullmatch(text)
    if match is None:
        raise ValueError(f"{text!r} is not a semantic version such as 1.2.3")
    major, minor, patch, tail = match.groups()
    parts = tuple((False, int(p)) if p.isdigit() else (True, p) for p in tail.split(".")) if tail else ()
    return Semver(int(major), int(minor), int(patch), not parts, parts)


def normalize_semver(text: str) -> str:
    """Drops a leading `v` and leading zeros, and fills in a missing minor or patch: `v01.2` is `1.2.0`."""
    parts = [re.sub(r"^0+(?=[0-9])", "", part) for part in text.removeprefix("v").split(".", 2)]
    return ".".join(parts + ["0"] * (3 - len(parts)))
