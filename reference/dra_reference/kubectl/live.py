"""Reads a cluster. It only ever lists."""

from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import msgspec

from dra_api import kinds, types
from dra_api.client import Client
from dra_api.errors import ApiError, InputError
from dra_reference.kubectl.objects import Objects, identity, workload
from dra_reference.scheduler import Node

_PAGE_SIZE = 500
_FORBIDDEN = 403
_SOURCES: tuple[tuple[str, kinds.Kind, type], ...] = (
    ("slices", kinds.SLICE, types.ResourceSlice),
    ("classes", kinds.CLASS, types.DeviceClass),
    ("claims", kinds.CLAIM, types.ResourceClaim),
    ("templates", kinds.TEMPLATE, types.ResourceClaimTemplate),
    ("rules", kinds.RULE, types.DeviceTaintRule),
    ("rules", kinds.REFERENCE_RULE, types.DeviceTaintRule),
    ("patches", kinds.PATCH, types.ResourceSlicePatch),
    ("pods", kinds.POD, dict),
    ("nodes", kinds.NODE, Node),
)
_MAY_BE_ABSENT = (kinds.RULE, kinds.REFERENCE_RULE, kinds.PATCH)


class _Page(msgspec.Struct):
    metadata: dict[str, Any]
    items: list[msgspec.Raw] | None = None


class Cluster:
    def __init__(self, kubeconfig: Path | None, context: str | None) -> None:
        from kubernetes import config

        self._client = Client.from_kubeconfig(kubeconfig, context, user_agent="kubectl-devices")
        loader = config.kube_config._get_kube_config_loader(
            filename=str(kubeconfig or config.KUBE_CONFIG_DEFAULT_LOCATION), active_context=context
        )
        self.namespace: str = loader.current_context["context"].get("namespace") or "default"

    def read(self, wanted: Collection[str], warn: Callable[[str], None]) -> Objects:
        """`wanted` names fields of Objects. Every namespace is read: any claim may hold a device."""
        objects = Objects()
        for name, kind, type in _SOURCES:
            if name not in wanted or (kind in _MAY_BE_ABSENT and not self._client.served_versions(kind)):
                continue
            found = self._list(kind, type)
            try:
                getattr(objects, name).extend(map(workload, found) if kind is kinds.POD else found)
            except ApiError as error:
                if error.status != _FORBIDDEN:
                    raise
                if kind is not kinds.NODE:
                    remedy = f"ask for permission to list {kind} in the whole cluster, or pass a dump with -f"
                    raise InputError(f"{error.message}; {remedy}") from None
                warn("you may not list nodes, so their labels, taints and resources are not considered")
            getattr(objects, name).sort(key=identity)
        self._client.close()
        return objects

    def _list(self, kind: kinds.Kind, type: type) -> Iterator[Any]:
        resource = self._client.resource(kind)
        decode: Callable[[msgspec.Raw], Any] = resource.decoder(type)
        token = None
        while True:
            response = self._client.request(
                "GET", resource.path(), query={"limit": _PAGE_SIZE, "continue": token}
            )
            try:
                page = msgspec.json.decode(response.data, type=_Page)
                yield from map(decode, page.items or ())
            except msgspec.DecodeError as error:
                raise InputError(f"cannot read the {kind} of {self._client.host}: {error}") from None
            if not (token := page.metadata.get("continue")):
                return
