"""Conversion between the versions of resource.k8s.io.

v1beta2 and v1 have one shape. v1beta1 differs twice: a plain request is flat, where later versions put it
under `exactly`, and a device wraps its data in `basic`. Unknown fields move with their neighbours.
The versions of PodGroup agree in the fields that concern claims.
"""

from collections.abc import Callable

from dra_api.kinds import POD_GROUP, RESOURCE_GROUP, Json

_FLAT_VERSION = "v1beta1"
_LIST_OF_KIND = {
    "ResourceClaim": ("spec", "devices", "requests"),
    "ResourceClaimTemplate": ("spec", "spec", "devices", "requests"),
    "ResourceSlice": ("spec", "devices"),
}


def convert(obj: Json, version: str) -> Json:
    """`obj` as `version` would show it. The input is not changed, but may share parts with the result."""
    group, _, current = obj["apiVersion"].rpartition("/")
    if group not in (RESOURCE_GROUP, POD_GROUP.group) or current == version:
        return obj
    converted = {**obj, "apiVersion": f"{group}/{version}"}
    path = _LIST_OF_KIND.get(obj["kind"])
    if path is None or _FLAT_VERSION not in (current, version):
        return converted
    if obj["kind"] == "ResourceSlice":
        return _map_list(converted, path, _wrap_device if version == _FLAT_VERSION else _unwrap_device)
    return _map_list(converted, path, _flatten_request if version == _FLAT_VERSION else _nest_request)


def _map_list(obj: Json, path: tuple[str, ...], change: Callable[[Json], Json]) -> Json:
    field, *rest = path
    value = obj.get(field)
    if not value:
        return obj
    return {**obj, field: _map_list(value, tuple(rest), change) if rest else [change(each) for each in value]}


def _flatten_request(request: Json) -> Json:
    return _without(request, "exactly") | (request.get("exactly") or {})


def _nest_request(request: Json) -> Json:
    outer: Json = {key: request[key] for key in ("name", "firstAvailable") if key in request}
    exactly = _without(request, *outer)
    # v1beta1 prints an empty class name beside firstAvailable.
    if exactly.get("deviceClassName") == "":
        del exactly["deviceClassName"]
    return {**outer, "exactly": exactly} if exactly else outer


def _wrap_device(device: Json) -> Json:
    return {"name": device.get("name", ""), "basic": _without(device, "name")}


def _unwrap_device(device: Json) -> Json:
    return _without(device, "basic") | (device.get("basic") or {})


def _without(obj: Json, *keys: str) -> Json:
    return {key: value for key, value in obj.items() if key not in keys}
