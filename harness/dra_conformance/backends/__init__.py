"""The three ways to get a cluster. Each is a package with `start(setup)` and `attach(description)`."""

from contextlib import AbstractContextManager
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # The simulated runtime lives below this package and must start fast.
    from dra_conformance.model.cluster import Cluster, Description, Setup


def start(setup: "Setup") -> "AbstractContextManager[Cluster]":
    """A cluster that was seen to be as asked, for the length of the block; or else SetupError."""
    cluster: AbstractContextManager[Cluster] = import_module(f"{__name__}.{setup.backend}").start(setup)
    return cluster


def attach(description: "Description") -> "Cluster":
    """The cluster that another process has started."""
    cluster: Cluster = import_module(f"{__name__}.{description.backend}").attach(description)
    return cluster
