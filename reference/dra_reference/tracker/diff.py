"""A readable account of how a slice changed, for verbose logs."""

from collections.abc import Iterator

import msgspec

from dra_api.types import Attribute, Device, ResourceSlice
from dra_reference.taints import format_taint


def diff_slices(old: ResourceSlice | None, new: ResourceSlice | None) -> list[str]:
    """One line for each fact that went (`-`) or came (`+`), with those of a device next to each other."""
    before, after = set(_facts(old)), set(_facts(new))
    changes = [(*fact, "-") for fact in before - after] + [(*fact, "+") for fact in after - before]
    changes.sort(key=lambda change: (change[0], change[2] == "+", change[1]))
    return [f"{sign} {subject}{value}" for subject, value, sign in changes]


def _facts(slice: ResourceSlice | None) -> Iterator[tuple[str, str]]:
    if slice is None:
        return
    for field, value in msgspec.to_builtins(msgspec.structs.replace(slice.spec, devices=())).items():
        yield field, f" = {_json(value)}"
    for device in slice.spec.devices:
        yield f"device {device.name}", ""
        for subject, value in _device_facts(device):
            yield f"device {device.name}: {subject}", value


def _device_facts(device: Device) -> Iterator[tuple[str, str]]:
    for name, attribute in device.attributes.items():
        yield f"attribute {name}", f" = {_attribute_text(attribute)}"
    for name, capacity in device.capacity.items():
        policy = f" with policy {_json(capacity.request_policy)}" if capacity.request_policy else ""
        yield f"capacity {name}", f" = {capacity.value}{policy}"
    for taint in device.taints:
        since = f" since {msgspec.to_builtins(taint.time_added)}" if taint.time_added else ""
        yield "taint", f" {format_taint(taint)}{since}"
    for field, value in msgspec.to_builtins(device).items():
        if field not in ("name", "attributes", "capacity", "taints"):
            yield field, f" = {_json(value)}"


def _attribute_text(attribute: Attribute) -> str:
    if attribute.version is not None:
        return f"version {attribute.version}"
    if attribute.versions:
        return f"versions {', '.join(attribute.versions)}"
    return _json(next(iter(msgspec.to_builtins(attribute).values()), None))


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
