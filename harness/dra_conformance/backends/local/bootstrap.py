"""What must be in a new cluster before the driver and the reference can work in it."""

import subprocess
import sys

import yaml

from dra_api.client import Client
from dra_api.kinds import CLUSTER_ROLE, CLUSTER_ROLE_BINDING, CRD, RESOURCE_GROUP, SERVICE_ACCOUNT, Json
from dra_conformance.backends.base import SetupError
from dra_conformance.backends.local.kubelet import DRIVER_GROUP

_REFERENCE = "dra-reference"
_TOKEN_SECONDS = 365 * 24 * 3600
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


def reference_manifests() -> list[Json]:
    result = subprocess.run(
        [sys.executable, "-Pm", "dra_reference", "manifests"], capture_output=True, text=True, check=False
    )
    if result.returncode:
        cause = result.stderr.strip().rpartition("\n")[2]
        raise SetupError(f"`dra-reference manifests` failed: {cause}\n{result.stderr}")
    return [manifest for manifest in yaml.safe_load_all(result.stdout) if manifest]


def definitions_are_served(client: Client) -> bool:
    client.forget_discovery()
    return all(
        any(each["type"] == "Established" and each["status"] == "True" for each in conditions)
        for conditions in (crd["status"].get("conditions") or () for crd in client.resource(CRD).list())
    )


def reference_token(client: Client) -> str:
    path = client.resource(SERVICE_ACCOUNT, _REFERENCE).path(_REFERENCE, "token")
    answer = client.request("POST", path, {"spec": {"expirationSeconds": _TOKEN_SECONDS}})
    return str(answer.json()["status"]["token"])
