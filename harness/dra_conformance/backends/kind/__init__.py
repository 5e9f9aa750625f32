"""A real kind cluster: a control plane and two workers, with real containers."""

from dra_conformance.backends.kind.cluster import KindCluster as attach
from dra_conformance.backends.kind.lifecycle import start

__all__ = ["attach", "start"]
