"""Who schedules and evicts in the cluster under test."""

from dra_conformance.model.cluster import Cluster, Setup
from dra_conformance.targets.base import Target
from dra_conformance.targets.external import External
from dra_conformance.targets.reference import Reference
from dra_conformance.targets.upstream import DEFAULT_SCHEDULER, Upstream

__all__ = ["DEFAULT_SCHEDULER", "REFERENCE", "UPSTREAM", "Target", "asked_by", "in_charge_of", "named"]

UPSTREAM, REFERENCE = Upstream(), Reference()


def named(name: str, scheduler_name: str | None = None) -> Target:
    if name == REFERENCE.name:
        return REFERENCE
    return External(scheduler_name) if scheduler_name and scheduler_name != DEFAULT_SCHEDULER else UPSTREAM


def asked_by(setup: Setup) -> Target:
    return named(setup.target, setup.scheduler_name)


def in_charge_of(cluster: Cluster) -> Target:
    return named(cluster.description.target, cluster.description.scheduler_name)
