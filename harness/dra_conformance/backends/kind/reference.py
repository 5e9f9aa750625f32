"""Puts the reference, as processes on the host, in the place of a kind cluster's scheduler."""

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path

import yaml

from dra_api.errors import DraError
from dra_conformance import timeouts
from dra_conformance.backends.base import Role, SetupError, component_name
from dra_conformance.backends.in_cluster.agents import poll
from dra_conformance.backends.kind.cluster import KindCluster
from dra_conformance.backends.local import bootstrap, commands
from dra_conformance.backends.local.processes import ProcessGroup

ROLES = (Role.SCHEDULER, Role.EVICTION)
_MANIFEST = "/etc/kubernetes/manifests/kube-scheduler.yaml"
_SET_ASIDE = "/etc/kubernetes/kube-scheduler.yaml"


@contextlib.contextmanager
def reference_in_charge(cluster: KindCluster, group: ProcessGroup) -> Iterator[None]:
    """Upstream's eviction controller is off already, through the kind config."""
    node, host = cluster.placement.control_plane, cluster.placement.host
    cluster.run_on(node, "stop kube-scheduler", "mv", _MANIFEST, _SET_ASIDE)
    try:
        for manifest in bootstrap.reference_manifests():
            cluster.client.apply(manifest)
        _write_kubeconfig(cluster, host.kubeconfig("dra-reference"))
        group.wait_until(lambda: bootstrap.definitions_are_served(cluster.client), "kube-apiserver")
        if not poll(lambda: not _scheduler_runs(cluster), timeouts.POD_START):
            raise SetupError("kube-scheduler does not stop, and would compete with the reference")
        for role in ROLES:
            group.spawn(component_name(role, "reference"), commands.reference(host, role).command)
        for name, address in host.addresses.items():
            group.wait_until(functools.partial(host.answers, address, "/readyz"), name)
        yield
    finally:
        with contextlib.suppress(
            DraError
        ):  # The reference ends with the run; a kept cluster needs a scheduler.
            cluster.run_on(node, "start kube-scheduler", "mv", _SET_ASIDE, _MANIFEST)


def _scheduler_runs(cluster: KindCluster) -> bool:
    names = cluster.run_on(
        cluster.placement.control_plane, "list processes", "sh", "-c", "cat /proc/*/comm; :"
    )
    return "kube-scheduler" in names.split()


def _write_kubeconfig(cluster: KindCluster, path: Path) -> None:
    config = yaml.safe_load(Path(cluster.description.kubeconfig).read_text())
    for user in config["users"]:
        user["user"] = {"token": bootstrap.reference_token(cluster.client)}
    path.touch(mode=0o600)
    path.write_text(yaml.safe_dump(config))
