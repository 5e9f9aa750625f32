"""The user's own binaries, in --bin-dir."""

import os
import subprocess
from functools import cache
from pathlib import Path

from dra_api.errors import InputError
from dra_api.releases import Version
from dra_conformance.host.binaries.packages import PROJECTS

_COMPONENTS = ("kube-apiserver", "kube-scheduler", "kube-controller-manager", "kubelet")


def own_program(bin_dir: Path | None, program: str) -> Path | None:
    if not (bin_dir and os.path.lexists(path := bin_dir.absolute() / program)):
        return None
    if not (path.is_file() and os.access(path, os.X_OK)):
        raise InputError(f"{path} is not an executable file; make it one, or take it out of --bin-dir")
    return path


def check_bin_dir(bin_dir: Path) -> None:
    """Refuse a folder that would replace nothing, since the run would then test the wrong build."""
    if not os.path.isdir(bin_dir):  # noqa: PTH112 - Path.is_dir raises where it may not look.
        raise InputError(f"--bin-dir {bin_dir} is not a folder")
    if not any(os.path.lexists(bin_dir / program) for program in PROJECTS):
        raise InputError(f"--bin-dir {bin_dir} holds none of {', '.join(PROJECTS)}")


def release_in(bin_dir: Path, programs: tuple[str, ...] = _COMPONENTS) -> str | None:
    """That of the first of these programs that the folder has, such as `1.37`."""
    check_bin_dir(bin_dir)
    path = next(filter(None, (own_program(bin_dir, program) for program in programs)), None)
    return version_of(path).release if path else None


@cache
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
