"""The objects that a command looks at, from files, a cluster or both."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from dra_api import types
from dra_api.errors import InputError
from dra_api.kinds import REFERENCE_GROUP, Json
from dra_api.manifests import Manifests
from dra_reference.scheduler import Node, Pod


class Workload(NamedTuple):
    """A pod, with the few fields that the scheduler does not keep."""

    pod: Pod
    phase: str
    templates: dict[str, str]
    """By the name of the entry in `resourceClaims`."""

    @property
    def metadata(self) -> types.Metadata:
        return self.pod.metadata

    @property
    def finished(self) -> bool:
        return self.phase in ("Succeeded", "Failed")


def workload(pod: Json) -> Workload:
    entries = pod["spec"].get("resourceClaims") or ()
    templates = {
        e["name"]: e["resourceClaimTemplateName"] for e in entries if e.get("resourceClaimTemplateName")
    }
    return Workload(msgspec.convert(pod, Pod), (pod.get("status") or {}).get("phase") or "", templates)


@dataclass
class Objects:
    slices: list[types.ResourceSlice] = field(default_factory=list)
    classes: list[types.DeviceClass] = field(default_factory=list)
    claims: list[types.ResourceClaim] = field(default_factory=list)
    templates: list[types.ResourceClaimTemplate] = field(default_factory=list)
    rules: list[types.DeviceTaintRule] = field(default_factory=list)
    patches: list[types.ResourceSlicePatch] = field(default_factory=list)
    pods: list[Workload] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)


def from_files(files: Manifests) -> Objects:
    def converted(objects: Iterable[Json], convert: Callable[[Json], Any]) -> list[Any]:
        result = []
        for each in objects:
            try:
                result.append(convert(each))
            except (msgspec.ValidationError, KeyError) as error:
                raise InputError(f"{files.place(each)}: {each['metadata']['name']}: {error}") from None
        return result

    return Objects(
        files.slices,
        files.classes,
        files.claims,
        files.templates,
        files.rules,
        files.patches,
        converted(files.pods, workload),
        converted(files.nodes, lambda node: msgspec.convert(node, Node)),
    )


def overlay(live: Objects, files: Objects) -> Objects:
    """The cluster as it would be after `kubectl apply` of the files."""
    result = Objects()
    for kind in fields(Objects):
        merged = {identity(each): each for each in getattr(live, kind.name)}
        for new in getattr(files, kind.name):
            old = merged.get(identity(new))
            merged[identity(new)] = new if old is None else _applied(old, new)
        setattr(result, kind.name, sorted(merged.values(), key=identity))
    return result


def identity(obj: Any) -> tuple[str, str, Hashable]:
    """Within one kind. A native rule and one of the reference may share a name."""
    ours = REFERENCE_GROUP in getattr(obj, "api_version", "")
    return getattr(obj.metadata, "namespace", ""), obj.metadata.name, ours


def _applied(old: Any, new: Any) -> Any:
    """What the cluster has decided or stamped outlasts an apply."""
    match new:
        case types.ResourceClaim() if old.status.allocation:
            return old
        case Workload() if old.pod.spec.node_name:
            return old
        case Workload():
            return new._replace(pod=replace(new.pod, status=old.pod.status))
        case Node():
            return replace(new, status=old.status)
        case types.DeviceTaintRule() if not new.spec.taint.time_added:
            unchanged = old.spec.taint.effect == new.spec.taint.effect
            taint = replace(new.spec.taint, time_added=old.spec.taint.time_added if unchanged else None)
            new = replace(new, spec=replace(new.spec, taint=taint))
    return replace(new, metadata=replace(new.metadata, creation_timestamp=old.metadata.creation_timestamp))
