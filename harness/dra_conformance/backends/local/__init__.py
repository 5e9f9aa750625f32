"""Release binaries as child processes, with real kubelets over a simulated container runtime.

The imports are inside the functions because the runtime lives below this package and must start fast.
"""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dra_conformance.backends.local.cluster import LocalCluster
    from dra_conformance.backends.local.owned import OwnedCluster
    from dra_conformance.model.cluster import Description, Setup


def start(setup: "Setup") -> "AbstractContextManager[OwnedCluster]":
    from dra_conformance.backends.local.owned import running_cluster

    return running_cluster(setup)


def attach(description: "Description") -> "LocalCluster":
    from dra_conformance.backends.local.cluster import LocalCluster

    return LocalCluster(description)
