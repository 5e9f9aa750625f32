"""Release binaries: from conda-forge through a cache, or from the user's own folder."""

import os
import platform as host
import subprocess
from functools import cache as memoize
from pathlib import Path
from typing import TYPE_CHECKING

from dra_api.errors import InputError
from dra_api.releases import Version
from dra_conformance.binaries import cache
from dra_conformance.binaries.cache import cache_dir
from dra_conformance.binaries.errors import BinaryError, DownloadError
from dra_conformance.binaries.pins import (
    PINNED_PLATFORM,
    PINNED_VERSIONS,
    SHA256,
    TOOL_VERSIONS,
    pinned_patch,
)

if TYPE_CHECKING:
    from dra_conformance.binaries.channel import Archive

__all__ = ["PINNED_VERSIONS", "cache_dir", "check_bin_dir", "find", "kubectl", "pinned_patch", "version_of"]

_PACKAGES = {
    "etcd": "etcd",
    "etcdctl": "etcd",
    "kind": "kubernetes-kind",
    "kube-apiserver": "kubernetes-server",
    "kube-controller-manager": "kubernetes-server",
    "kube-scheduler": "kubernetes-server",
    "kubeadm": "kubernetes-node",
    "kubectl": "kubernetes-client",
    "kubelet": "kubernetes-node",
}


def find(
    program: str, version: str | Version = "", *, bin_dir: Path | None = None, platform: str | None = None
) -> Path:
    """The path of a program, which is downloaded if need be. etcd, etcdctl and kind take no version.

    `platform` is a conda platform such as `linux-aarch64`; this machine's if left out.
    """
    if bin_dir and os.path.lexists(own := bin_dir.absolute() / program):
        if not (own.is_file() and os.access(own, os.X_OK)):
            raise InputError(f"{own} is not an executable file; make it one, or take it out of --bin-dir")
        return own
    package, platform = _PACKAGES[program], platform or _this_platform()
    exact = _exact_version(package, version, platform)

    def fill(folder: Path) -> None:
        from dra_conformance.binaries import channel  # Slow to import, and not needed with a warm cache.

        channel.download_and_unpack(_archive(package, exact, platform), folder)

    return cache.ensure(cache.entry(platform, f"{package}-{exact}"), program, fill)


def kubectl(version: str | Version) -> Path:
    return find("kubectl", version)


def check_bin_dir(bin_dir: Path) -> None:
    """Refuse a folder that would replace nothing, since the run would then test the wrong build."""
    if not os.path.isdir(bin_dir):  # noqa: PTH112 - Path.is_dir raises where it may not look.
        raise InputError(f"--bin-dir {bin_dir} is not a folder")
    if not any(os.path.lexists(bin_dir / program) for program in _PACKAGES):
        raise InputError(f"--bin-dir {bin_dir} holds none of {', '.join(_PACKAGES)}")


def version_of(binary: Path) -> Version:
    """What a Kubernetes component says to `--version`."""
    try:
        answer = subprocess.run(
            [binary, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=20, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        cause = error.strerror if isinstance(error, OSError) else "--version does not return"
        raise InputError(f"cannot run {binary}: {cause}; is it a build for this machine?") from error
    said = " ".join((answer.stdout or answer.stderr).decode(errors="replace").split())
    try:
        version = Version.parse(said.removeprefix("Kubernetes "))
    except InputError:
        version = Version(0, 0)
    if version.major == 0:
        raise InputError(
            f"{binary} --version printed {said[:100]!r}, not a Kubernetes version; build it with make, "
            "which stamps the version in"
        )
    return version


def _this_platform() -> str:
    system = {"Darwin": "osx"}.get(host.system(), host.system().lower())
    return f"{system}-{'64' if host.machine() in ('x86_64', 'AMD64') else host.machine()}"


def _exact_version(package: str, version: str | Version, platform: str) -> str:
    if package in TOOL_VERSIONS:
        return TOOL_VERSIONS[package] if platform == PINNED_PLATFORM else _newest(package, "", platform)
    wanted = pinned_patch(version)
    return wanted if wanted.count(".") == 2 else _newest(package, f"{wanted}.", platform)


@memoize
def _newest(package: str, prefix: str, platform: str) -> str:
    """The newest version that starts with `prefix`; offline, the newest in the cache."""
    try:
        archives = _published(package, platform)
    except DownloadError:
        receipts = cache.entry(platform, package).parent.glob(f"{package}-{prefix}*[0-9]/bin")
        if cached := [path.parent.name.removeprefix(f"{package}-") for path in receipts]:
            return max(cached, key=Version.parse)
        raise
    if matching := [archive.version for archive in archives if archive.version.startswith(prefix)]:
        return matching[-1]
    raise _no_such_version(package, prefix.rstrip("."), archives)


def _archive(package: str, version: str, platform: str) -> "Archive":
    archives = _published(package, platform)
    builds = [archive for archive in archives if archive.version == version]
    if not builds:
        raise _no_such_version(package, version, archives)
    pin = SHA256.get(f"{package}-{version}") if platform == PINNED_PLATFORM else None
    if trusted := [archive for archive in builds if pin in (None, archive.sha256)]:
        return trusted[-1]
    raise BinaryError(f"no published build of {package} {version} has the pinned checksum; pass --bin-dir")


def _published(package: str, platform: str) -> "list[Archive]":
    from dra_conformance.binaries import channel

    return channel.published(package, platform, cache_dir() / "index")


def _no_such_version(package: str, version: str, archives: "list[Archive]") -> BinaryError:
    newest = list(dict.fromkeys(archive.version for archive in archives))[-6:]
    return BinaryError(
        f"{package} {version} is not published; the newest are {', '.join(newest)}. "
        "Choose one of those, or pass your own build with --bin-dir"
    )
