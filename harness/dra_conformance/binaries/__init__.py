"""Release binaries: fetched into a cache, or from the user's own folder."""

from pathlib import Path

from dra_api.releases import Version
from dra_conformance.binaries.cache import cache_dir
from dra_conformance.binaries.own import check_bin_dir, own_program, release_in, version_of
from dra_conformance.binaries.pins import CHECKED_VERSIONS, pinned_patch, tool_version
from dra_conformance.binaries.sources import LATEST, at_hand, exact_version, find, newest_at_hand

__all__ = [
    "CHECKED_VERSIONS",
    "LATEST",
    "at_hand",
    "cache_dir",
    "check_bin_dir",
    "exact_version",
    "find",
    "kubectl",
    "newest_at_hand",
    "own_program",
    "pinned_patch",
    "release_in",
    "tool_version",
    "version_of",
]


def kubectl(version: str | Version) -> Path:
    return find("kubectl", version)
