"""What must be in a new cluster before the driver can work in it."""

from dra_api.client import Client
from dra_api.kinds import CLUSTER_ROLE, CLUSTER_ROLE_BINDING, RESOURCE_GROUP
from dra_conformance.backends.local.kubelet import DRIVER_GROUP

_DRIVER_RULES = [
    {"apiGroups": [""], "resources": ["nodes"], "verbs": ["get"]},
    {"apiGroups": [RESOURCE_GROUP], "resources": ["resourceclaims"], "verbs": ["get"]},
    {"apiGroups": [RESOURCE_GROUP], "resources": ["resourceclaims/status"], "verbs": ["patch"]},
    # Guards device status from 1.36. `associated-node` would need a pod's token, and these have certificates.
    {
        "apiGroups": [RESOURCE_GROUP],
        "resources": ["resourceclaims/driver"],
        "verbs": ["arbitrary-node:patch"],
    },
    {
        "apiGroups": [RESOURCE_GROUP],
        "resources": ["resourceslices"],
        "verbs": ["get", "list", "watch", "create", "update", "delete"],
    },
]


def authorize_drivers(client: Client) -> None:
    metadata = {"name": DRIVER_GROUP}
    client.resource(CLUSTER_ROLE).create({"metadata": metadata, "rules": _DRIVER_RULES})
    client.resource(CLUSTER_ROLE_BINDING).create(
        {
            "metadata": metadata,
            "roleRef": {"kind": "ClusterRole", "name": DRIVER_GROUP},
            "subjects": [{"kind": "Group", "name": DRIVER_GROUP}],
        }
    )
