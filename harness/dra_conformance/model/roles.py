"""The jobs in a cluster."""

import enum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dra_conformance.model.flavors import Flavor, Override


class Role(enum.StrEnum):
    """A job in the cluster. The target decides which component does it."""

    API_SERVER = "api-server"
    SCHEDULER = "scheduler"
    EVICTION = "eviction"
    CONTROLLERS = "controllers"
    KUBELET = "kubelet"

    @property
    def program(self) -> str:
        """Kubernetes' own component for the job."""
        names = {Role.API_SERVER: "kube-apiserver", Role.SCHEDULER: "kube-scheduler", Role.KUBELET: "kubelet"}
        return names.get(self, "kube-controller-manager")

    def override(self, flavor: "Flavor") -> "Override":
        """How a flavor sets the control plane's component for this job apart."""
        own = {Role.API_SERVER: flavor.api_server, Role.SCHEDULER: flavor.scheduler}
        return own.get(self, flavor.controller_manager)
