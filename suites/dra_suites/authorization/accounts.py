"""Acting as the scenario's service account."""

import copy

from dra_conformance.testing import Client, kinds

RBAC = "rbac.authorization.k8s.io"


def client_of_pod(scenario, pod):
    """With the token that the kubelet would mount into the pod, and no other credential."""
    accounts = scenario.api(kinds.SERVICE_ACCOUNT)
    request = {
        "spec": {"boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": pod.name, "uid": pod.uid}}
    }
    answer = accounts.client.request("POST", accounts.path("default", "token"), request).json()
    configuration = copy.copy(accounts.client.configuration)
    configuration.cert_file = configuration.key_file = configuration.refresh_api_key_hook = None
    configuration.api_key = {}
    return Client(configuration, headers={"Authorization": f"Bearer {answer['status']['token']}"})
