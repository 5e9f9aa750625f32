"""Gates a cluster as a distribution's engineer would.

The workers are tainted, the tool comes from a wheel, its account has only the rights that `rbac` prints, and
the driver runs in an image that holds nothing but Python.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Iterator
from pathlib import Path

from bystander import Bystander, Check

from dra_api import kinds
from dra_conformance import backends
from dra_conformance.backends.kind.cluster import KindCluster
from dra_conformance.backends.kind.tool import KindTool
from dra_conformance.host.binaries import kubectl
from dra_conformance.model import flavors
from dra_conformance.model.cluster import Setup
from dra_conformance.reports.files import read_report
from dra_conformance.reports.verdict import verdict_line
from dra_driver.deploy.engine import Engine

ROOT = Path(__file__).resolve().parents[2]
TAINT = {"key": "nvidia.com/gpu", "value": "present", "effect": "NoSchedule"}
MOST_SECONDS = 600
PAGE = ROOT / "docs/gate-a-cluster.md"


def prove(node_image: str, out: Path) -> Iterator[Check]:
    print("\n==> Starting a kind cluster to gate", flush=True)
    flavor = flavors.at_version(flavors.load("defaults"), os.environ["KUBERNETES"])
    with (
        backends.start(Setup(flavor, "kind", node_image=node_image)) as cluster,
        tempfile.TemporaryDirectory() as work,
    ):
        assert isinstance(cluster, KindCluster)
        yield from gate(cluster, Path(work), out)


def gate(cluster: KindCluster, work: Path, out: Path) -> Iterator[Check]:
    image, workers = os.environ["DRA_STOCK_IMAGE"], [kubelet.node for kubelet in cluster.description.kubelets]
    name, kubeconfig = (
        cluster.details.control_plane.removesuffix("-control-plane"),
        cluster.description.kubeconfig,
    )
    KindTool(Engine(cluster.details.engine), name, Path(kubeconfig), str(cluster.version)).load(
        image, workers
    )
    environment = os.environ | {"PYTHONPATH": str(install_wheel(work))}
    environment |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": os.environ["DRA_WHEELS"]}
    make_account(cluster, work, environment)
    bystander = Bystander(cluster)
    for node in workers:
        cluster.client.resource(kinds.NODE).patch(node, {"spec": {"taints": [TAINT]}})

    options = [
        "--backend=existing",
        "--kubeconfig=dra.kubeconfig",
        "--yes",
        "--require=ga",
        f"--report-dir={out}",
    ]
    options += [f"--tolerate={TAINT['key']}", f"--base-image={image}", "--product=kind"]
    options += ["--vendor=Kubernetes", f"--product-version={cluster.version}"]
    print("\n==> dra-conformance run", *options, flush=True)
    command = [".venv/bin/dra-conformance", "run", *options]
    began = time.monotonic()
    status = subprocess.run(command, env=environment, cwd=work, check=False).returncode
    seconds, report = time.monotonic() - began, read_report(out / "all-on-upstream/report.json")

    yield status == 0, f"gate: exit status {status}. {verdict_line([report])}"
    yield seconds <= MOST_SECONDS, f"gate: it took {seconds:.0f} s, of {MOST_SECONDS} allowed"
    yield from bystander.checks()


def install_wheel(work: Path) -> Path:
    """Built from a copy, so that no earlier build's files get into it."""
    source, project = work / "source", tomllib.loads((ROOT / "pyproject.toml").read_text())
    for folder in project["tool"]["setuptools"]["packages"]["find"]["where"]:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, source)
    pip, offline = (
        [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"],
        ["--no-index", "--no-deps"],
    )
    subprocess.run(
        [*pip, "wheel", *offline, "--no-build-isolation", f"--wheel-dir={work}", source], check=True
    )
    subprocess.run(
        [*pip, "install", *offline, "--no-compile", f"--target={work / '.venv'}", *work.glob("*.whl")],
        check=True,
    )
    return work / ".venv"


def make_account(cluster: KindCluster, work: Path, environment: dict[str, str]) -> None:
    """Writes dra.kubeconfig with the very commands that the docs give."""
    section = PAGE.read_text().partition("## Run with the least rights")[2].partition("\n## ")[0]
    script = "".join(re.findall(r"(?s)```sh\n(.*?)```", section))
    path = os.pathsep.join((str(kubectl(str(cluster.version)).parent), environment["PATH"]))
    as_admin = environment | {"PATH": path, "KUBECONFIG": cluster.description.kubeconfig}
    subprocess.run(["bash", "-eo", "pipefail", "-c", script], env=as_admin, cwd=work, check=True)
