"""A worked example of a third party's plugin: keep pods off a node while a custom resource says so.

    apiVersion: example.dra-conformance.dev/v1alpha1
    kind: MaintenanceWindow
    metadata: {name: firmware}
    spec: {nodeName: worker-1}

It is registered in pyproject.toml, as any other package would do it, and is off unless asked for:

    [project.entry-points."dra_reference.plugins"]
    maintenance-window = "dra_reference.scheduler.plugins.maintenance:MaintenanceWindows"
"""

from collections.abc import Mapping, Sequence

from dra_api.kinds import Json, Kind
from dra_reference.scheduler import Check, Filter, Interest, Node, Plugin, Pod, Settings, Wake

WINDOW = Kind("MaintenanceWindow", "maintenancewindows", "example.dra-conformance.dev", ("v1alpha1",))

_SPEC = {"type": "object", "required": ["nodeName"], "properties": {"nodeName": {"type": "string"}}}
_SCHEMA = {"openAPIV3Schema": {"type": "object", "required": ["spec"], "properties": {"spec": _SPEC}}}
_CRD = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": str(WINDOW)},
    "spec": {
        "group": WINDOW.group,
        "scope": "Cluster",
        "names": {"kind": WINDOW.name, "plural": WINDOW.plural},
        "versions": [{"name": "v1alpha1", "served": True, "storage": True, "schema": _SCHEMA}],
    },
}


class MaintenanceWindows(Plugin):
    name = "maintenance-window"
    crds = (_CRD,)

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._node_of_window: dict[str, str] = {}

    def interests(self) -> Sequence[Interest]:
        return [Interest(WINDOW, self._track)]

    def check(self, pod: Pod, nodes: Mapping[str, Node]) -> Check:
        closed = set(self._node_of_window.values())
        return Filter(lambda node: "node(s) were under maintenance" if node.metadata.name in closed else None)

    def _track(self, old: Json | None, new: Json | None) -> Wake:
        left = self._node_of_window.pop(old["metadata"]["name"]) if old else None
        if new:
            self._node_of_window[new["metadata"]["name"]] = new["spec"]["nodeName"]
        # Only the end of a node's last window can help a pod.
        return left is not None and left not in self._node_of_window.values()
