"""The requests that the controller makes."""

from datetime import datetime

from dra_api.client import Client
from dra_api.errors import ApiError, ConflictError, NotFoundError
from dra_api.kinds import POD, Json
from dra_api.resource import Resource
from dra_api.types import DeviceTaintRule, Metadata
from dra_reference.tracker.sources import kind_of_rule

# The answers are not read, so the server need not encode whole pods.
_METADATA_ONLY = {"Accept": "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"}


class Writes:
    def __init__(self, client: Client) -> None:
        self._client = client

    def evict(self, pod: Metadata, now: datetime) -> bool:
        """Mark the pod as disrupted, then delete it. False if it is gone, even if another has its name.

        This is a plain delete and not the Eviction API: a disruption budget cannot mend a device.
        """
        pods = Resource(self._client, POD, "v1", pod.namespace)
        condition = {
            "type": "DisruptionTarget",
            "status": "True",
            "reason": "DeletionByDeviceTaintManager",
            "message": "Device Taint manager: deleting due to NoExecute taint",
            "lastTransitionTime": now.replace(microsecond=0),
        }
        try:
            self._client.request(
                "PATCH",
                pods.path(pod.name, "status"),
                # A UID cannot be changed, so the server refuses this for any other pod.
                {"metadata": {"uid": pod.uid}, "status": {"conditions": [condition]}},
                headers={"Content-Type": "application/strategic-merge-patch+json", **_METADATA_ONLY},
            )
            options = {"preconditions": {"uid": pod.uid}}
            self._client.request("DELETE", pods.path(pod.name), options, headers=_METADATA_ONLY)
        except ApiError as error:
            replaced = "metadata.uid" in error.fields or (
                isinstance(error, ConflictError) and pod.uid in error.message
            )
            if replaced or isinstance(error, NotFoundError):
                return False
            raise
        return True

    def has_status(self, rule: DeviceTaintRule) -> bool:
        """Native rules have one from 1.35."""
        rules = self._client.resource(kind_of_rule(rule))
        return self._client.serves(rules.kind, rules.version, "status")

    def patch(self, rule: DeviceTaintRule, patch: Json, subresource: str = "") -> None:
        self._client.resource(kind_of_rule(rule)).patch(rule.metadata.name, patch, subresource)
