"""The nodes and devices that the user asks for: by a preset, a driver's config or a dump of a cluster."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from dra_api import kinds
from dra_api.conversion import convert
from dra_api.documents import Document, Source, load_config, read_documents
from dra_api.errors import InputError
from dra_api.kinds import Json
from dra_conformance.playground.presets import PRESETS, device_class
from dra_driver.config import DriverConfig

MOST_NODES = 5000
_DUMPED = (kinds.NODE.name, kinds.SLICE.name, kinds.CLASS.name)
_DUMP_COMMAND = "kubectl get resourceslices,deviceclasses,nodes -o yaml"
_KEPT_STATUS = ("capacity", "allocatable", "declaredFeatures")


@dataclass(frozen=True)
class Inventory:
    summary: str
    nodes: list[Json]
    """What they lack of a Node, they get from the command's options."""
    classes: list[Json]
    drivers: dict[str, tuple[DriverConfig, ...]] = field(default_factory=dict)
    """By node."""
    slices: list[Json] = field(default_factory=list)
    """Those of a dump, which no driver stands behind."""
    is_dump: bool = False


def inventory(devices: str, nodes: int | None, usual_nodes: int) -> Inventory:
    """`devices` is a preset or a file."""
    names = [f"node-{number + 1}" for number in range(usual_nodes if nodes is None else nodes)]
    listed = [{"metadata": {"name": name}} for name in names]
    if preset := PRESETS.get(devices):
        drivers = {name: preset.drivers(name) for name in names}
        return Inventory(f"Each node has {preset.description}.", listed, list(preset.classes), drivers)
    if not Path(devices).exists():
        raise InputError(f"--devices {devices!r} is no file and no preset; choose from {', '.join(PRESETS)}")
    documents = list(read_documents(Source.from_path(Path(devices))))
    if documents and isinstance(documents[0].value, dict) and "kind" in documents[0].value:
        if nodes is not None:
            raise InputError(f"{devices} is a dump, which says what nodes there are; leave --nodes out")
        return _replayed(devices, documents)
    config = load_config(Path(devices), DriverConfig)
    drivers = {name: (_for_node(config, name, is_first=name == names[0]),) for name in names}
    return Inventory(f"Each node has the devices of {devices}.", listed, [device_class(config.name)], drivers)


def _for_node(config: DriverConfig, node: str, *, is_first: bool) -> DriverConfig:
    """Pools need names of their own, and one that several nodes reach is published once."""
    pools = (
        replace(pool, name=f"{node}-{pool.name}") if pool.node_local and pool.name else pool
        for pool in config.pools
        if pool.node_local or is_first
    )
    return replace(config, pools=tuple(pools))


def _replayed(name: str, documents: list[Document]) -> Inventory:
    found: dict[str, dict[str, Json]] = {kind: {} for kind in _DUMPED}
    for obj in (each for document in documents for each in _objects(document) if each["kind"] in _DUMPED):
        found[obj["kind"]][obj["metadata"]["name"]] = _without_history(obj)
    nodes, slices, classes = found.values()
    if not slices:
        raise InputError(f"{name} has no ResourceSlice; make it with: {_DUMP_COMMAND}")
    for spec in (each["spec"] for each in slices.values()):
        for node in filter(None, (each.get("nodeName") for each in (spec, *(spec.get("devices") or ())))):
            nodes.setdefault(node, {"metadata": {"name": node}})
    if len(nodes) > MOST_NODES:
        raise InputError(f"{name} has {len(nodes):,} nodes; keep at most {MOST_NODES:,}")
    drivers = sorted({each["spec"]["driver"] for each in slices.values()})
    return Inventory(
        f"It has the {len(slices):,} slices of {name}.",
        list(nodes.values()) or [{"metadata": {"name": "node-1"}}],
        list(classes.values()) or [device_class(driver) for driver in drivers],
        slices=list(slices.values()),
        is_dump=True,
    )


def _objects(document: Document) -> Iterator[Json]:
    match document.value:
        case {"items": list(items)}:
            for index in range(len(items)):
                yield from _objects(document.part("items", index))
        case {"kind": kinds.SLICE.name} if not _is_slice_spec(document.value.get("spec")):
            raise document.error((), "a ResourceSlice needs a spec with a driver and a list of devices")
        case {"apiVersion": str(), "kind": str(), "metadata": {"name": str()}}:
            yield document.value
        case _:
            raise document.error((), "expected an object with apiVersion, kind and metadata.name")


def _is_slice_spec(spec: object) -> bool:
    if not (isinstance(spec, dict) and isinstance(spec.get("driver"), str)):
        return False
    return isinstance(devices := spec.get("devices") or [], list) and all(
        isinstance(d, dict) for d in devices
    )


def _without_history(obj: Json) -> Json:
    """An owner that this cluster lacks would get a slice collected as garbage."""
    metadata = {"name": obj["metadata"]["name"], "labels": obj["metadata"].get("labels") or {}}
    spec = obj.get("spec") or {}
    if obj["kind"] != kinds.NODE.name:
        return convert(
            {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": metadata, "spec": spec}, "v1"
        )
    status = {key: value for key, value in (obj.get("status") or {}).items() if key in _KEPT_STATUS}
    spec = {key: spec[key] for key in ("taints", "unschedulable") if key in spec}
    return {"metadata": metadata, "spec": spec, "status": status}
