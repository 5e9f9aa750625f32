"""The projects' own downloads, or a mirror that has the same paths."""

import os
import re
import shutil
import tarfile
from pathlib import Path

from dra_conformance.host.binaries.download import download, first_words
from dra_conformance.host.binaries.errors import BinaryError, UnavailableError
from dra_conformance.host.binaries.packages import PROGRAMS, Package

_KUBERNETES = "https://dl.k8s.io"
_GITHUB = "https://github.com"
_MARKER_SECONDS = 5  # Every run without --kubernetes asks, also behind a firewall that drops packets.


def newest_patch(release: str) -> str:
    return _marker(f"release/stable-{release}.txt", rf"{re.escape(release)}\.\d+")


def newest_ci_build() -> str:
    return _marker("ci/latest.txt", r"\d+\.\d+\.\d+(-(alpha|beta|rc)\.\d+\.\d+\+[0-9a-f]+)?")


def fetch(program: str, package: Package, folder: Path) -> str:
    """Kubernetes' programs come one by one, and etcd's together."""
    if package.project == "kubernetes":
        path = _fetch_kubernetes(program, package, folder / "bin")
    else:
        path = {"etcd": _fetch_etcd, "kind": _fetch_kind}[package.project](package, folder / "bin")
    for each in (folder / "bin").iterdir():
        each.chmod(0o755)
    return f"{'mirror' if _host('') else 'official download'} {path}"


def _host(official: str) -> str:
    return (os.environ.get("DRA_CONFORMANCE_MIRROR") or official).rstrip("/")


def _marker(path: str, form: str) -> str:
    url = f"{_host(_KUBERNETES)}/{path}"
    version = " ".join(first_words(url, seconds=_MARKER_SECONDS)).removeprefix("v")
    if not re.fullmatch(form, version, re.ASCII):
        raise UnavailableError(f"{url} holds {version[:40]!r}, which is no such version")
    return version


def _fetch_kubernetes(program: str, package: Package, folder: Path) -> str:
    area = "ci" if "+" in package.version else "release"
    path = f"{area}/v{package.version}/bin/{package.system}/{package.architecture}"
    url = f"{_host(_KUBERNETES)}/{path}/{program}"
    download(url, folder / program, "".join(first_words(f"{url}.sha256")[:1]))
    return path


def _fetch_etcd(package: Package, folder: Path) -> str:
    path = f"etcd-io/etcd/releases/download/v{package.version}"
    name = f"etcd-v{package.version}-{package.system}-{package.architecture}"
    archive, words = folder / f"{name}.tar.gz", first_words(f"{_host(_GITHUB)}/{path}/SHA256SUMS")
    if archive.name not in words[1:]:
        raise UnavailableError(f"{path}/SHA256SUMS does not list {archive.name}")
    download(f"{_host(_GITHUB)}/{path}/{archive.name}", archive, words[words.index(archive.name, 1) - 1])
    try:
        with tarfile.open(archive) as tar:
            for program in PROGRAMS["etcd"]:
                with (folder / program).open("wb") as file:
                    shutil.copyfileobj(tar.extractfile(f"{name}/{program}"), file)  # type: ignore[arg-type]
    except (KeyError, tarfile.TarError) as error:
        raise BinaryError(f"cannot unpack {archive.name}: {error}; pass etcd with --bin-dir") from error
    archive.unlink()
    return path


def _fetch_kind(package: Package, folder: Path) -> str:
    path = f"kubernetes-sigs/kind/releases/download/v{package.version}"
    url = f"{_host(_GITHUB)}/{path}/kind-{package.system}-{package.architecture}"
    download(url, folder / "kind", "".join(first_words(f"{url}.sha256sum")[:1]))
    return path
