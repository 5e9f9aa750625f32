"""Someone else's scheduler, which is running in an existing cluster."""

from dra_conformance.model.cluster import Role
from dra_conformance.targets.base import Target


class External(Target):
    name = "external"

    def __init__(self, scheduler_name: str) -> None:
        self.replaces = {Role.SCHEDULER: f"scheduler/{scheduler_name}"}
