"""From documents to checked objects: lists are opened, kinds told apart and versions converted."""

import dataclasses
import difflib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from dra_api import kinds, types
from dra_api.conversion import convert
from dra_api.documents import Document
from dra_api.documents.shape import suggestion
from dra_api.documents.source import Steps
from dra_api.kinds import REFERENCE_GROUP, RESOURCE_GROUP, Json
from dra_api.manifests import workloads
from dra_api.manifests.core_schema import checked_core_object, checked_pod_spec
from dra_api.manifests.schema import explain_unknown_field, strict_schema
from dra_api.manifests.substitutions import as_understood
from dra_api.manifests.unknown import without_unknown


class _Readable(NamedTuple):
    type: Any
    api_versions: tuple[str, ...]
    namespaced: bool = False


_CORE = tuple(f"{RESOURCE_GROUP}/{version}" for version in (*kinds.CORE_VERSIONS, "v1alpha3"))
_OURS = f"{REFERENCE_GROUP}/v1alpha1"
_READABLE = {
    "ResourceSlice": _Readable(types.ResourceSlice, _CORE),
    "DeviceClass": _Readable(types.DeviceClass, _CORE),
    "ResourceClaim": _Readable(types.ResourceClaim, _CORE, namespaced=True),
    "ResourceClaimTemplate": _Readable(types.ResourceClaimTemplate, _CORE, namespaced=True),
    "DeviceTaintRule": _Readable(
        types.DeviceTaintRule, (*map(kinds.RULE.api_version, kinds.RULE.versions), _OURS)
    ),
    # KEP-5027 plans the kind for v1alpha3, so that is how its examples are written.
    "ResourceSlicePatch": _Readable(types.ResourceSlicePatch, (_OURS, f"{RESOURCE_GROUP}/v1alpha3")),
    "Pod": _Readable(dict, ("v1",), namespaced=True),
    "Node": _Readable(dict, ("v1",)),
    "Namespace": _Readable(dict, ("v1",)),
}
_UNCHECKED = (("", "Event"), ("events.k8s.io", "Event"), ("scheduling.k8s.io", "PriorityClass"))
_UNREAD_DRA_KINDS = ("ResourcePoolStatusRequest",)


class Found(NamedTuple):
    kind: str
    key: str
    """`namespace/name`, or the name alone. Without a name, the prefix from `generateName`."""
    value: Any
    """None, or `Skipped`, for a kind that is not read."""
    origin: Document
    generated: bool = False
    unknown: Sequence[Steps] = ()
    substitutions: Sequence[str] = ()


def objects_in(
    document: Document, namespace: str, tolerant: bool, implied: tuple[Any, Any] = (None, None)
) -> Iterator[Found]:
    """`implied` is the apiVersion and kind that a typed list gives to items that lack their own."""
    value = document.value
    if isinstance(value, list):  # As from `jq .items`.
        for index in range(len(value)):
            yield from objects_in(document.part(index), namespace, tolerant)
        return
    if not isinstance(value, dict):
        raise document.error((), "not a Kubernetes object; expected a mapping with apiVersion and kind")
    api_version = _text(document, "apiVersion", implied[0])
    kind = _text(document, "kind", implied[1])
    if kind == "List" or (kind.endswith("List") and ("items" in value or kind[:-4] in _READABLE)):
        of_items = (api_version, kind[:-4]) if kind[:-4] else (None, None)
        for item in _items(document):
            yield from objects_in(item, namespace, tolerant, of_items)
    elif _is_read(document, api_version, kind):
        yield _read(document, api_version, kind, namespace, tolerant)
    elif tolerant and (api_version.rpartition("/")[0], kind) in _UNCHECKED:
        yield _read_unchecked(document, kind, namespace)
    else:
        yield _read_other(document, api_version, kind, namespace)


def _text(document: Document, field: str, default: Any) -> str:
    value = document.value.get(field) or default
    if isinstance(value, str):
        return value
    for key in difflib.get_close_matches(field, document.value.keys() - {field}, n=1, cutoff=0.7):
        raise document.error((key,), f"unknown field; did you mean {field}?")
    raise document.error((field,), "every object needs this, as text; is this file a Kubernetes manifest?")


def _items(document: Document) -> Iterator[Document]:
    own = [steps for steps in document.repeated_keys if len(steps) == 1]
    dataclasses.replace(document, repeated_keys=own).refuse_repeated_keys()
    known = ("apiVersion", "kind", "metadata", "items")
    for key in document.value:
        if key not in known:
            raise document.error((key,), f"unknown field; {suggestion(key, known)}")
    items = document.value.get("items") or []
    if not isinstance(items, list):
        raise document.error(("items",), "expected a list")
    return (document.part("items", index) for index in range(len(items)))


def _is_read(document: Document, api_version: str, kind: str) -> bool:
    """False for what is plainly something else. What is nearly one of our kinds is an error."""
    readable = _READABLE.get(kind)
    if readable and api_version in readable.api_versions:
        return True
    group = api_version.rpartition("/")[0]
    if readable and (
        not group or difflib.get_close_matches(group, (RESOURCE_GROUP, REFERENCE_GROUP), 1, 0.8)
    ):
        choices = ", ".join(readable.api_versions)
        raise document.error(("apiVersion",), f"there is no {kind} in {api_version}; use one of {choices}")
    ours = group in (RESOURCE_GROUP, REFERENCE_GROUP) and kind not in _UNREAD_DRA_KINDS
    if ours or (not group and kind.title().removesuffix("s") in _READABLE):
        raise document.error(("kind",), f"there is no {kind} in {api_version}; {suggestion(kind, _READABLE)}")
    # Two objects without a --- between them read as the second alone.
    if ("kind",) in document.repeated_keys:
        document.refuse_repeated_keys()
    return False


def _read_unchecked(document: Document, kind: str, namespace: str) -> Found:
    written = document.value.get("metadata")
    if not (isinstance(written, dict) and isinstance(name := written.get("name"), str)):
        raise document.error(("metadata", "name"), "required, but missing", kind)
    scope = str(written.get("namespace") or namespace) if kind == "Event" else ""
    obj = document.value | {"metadata": {"name": name, "namespace": scope}}
    return Found(kind, types.Metadata(name, scope).key, obj, document)


def _read_other(document: Document, api_version: str, kind: str, namespace: str) -> Found:
    written = document.value.get("metadata")
    written = written if isinstance(written, dict) else {}
    name = written.get("name") or written.get("generateName")
    metadata = written | {"name": name, "namespace": written.get("namespace") or namespace}
    obj = document.value | {"apiVersion": api_version, "kind": kind, "metadata": metadata}
    subject = f"{kind} {name}"
    try:
        if not (name and workloads.asks_for_devices(obj)):
            return Found(kind, "", workloads.skipped(obj), document)
        value = workloads.workload(obj, lambda steps: checked_pod_spec(document.part(*steps), subject))
    except msgspec.ValidationError as error:
        raise document.error((), str(error), subject) from None
    return Found(kind, value.metadata.key, value, document, generated=not written.get("name"))


def _read(document: Document, api_version: str, kind: str, namespace: str, tolerant: bool) -> Found:
    readable, version = _READABLE[kind], api_version.rpartition("/")[2]
    written = document.value.get("metadata")
    name = (written.get("name") or written.get("generateName")) if isinstance(written, dict) else None
    subject = f"{kind} {name}" if isinstance(name, str) else kind
    unknown: list[Steps] = []
    substitutions: list[str] = []
    if readable.type is dict:
        obj = checked_core_object(document, kind, subject)
    else:
        schema = strict_schema(readable.type, version, "apiVersion", "kind")
        obj = document.value
        if document.repeated_keys or not _fits(obj, schema):
            obj = _without_unset(obj)
            if tolerant:
                stored = isinstance(written, dict) and bool(written.get("resourceVersion"))
                obj, unknown = without_unknown(obj, schema, stored=stored)
            if tolerant and api_version.startswith(RESOURCE_GROUP) and kind != "ResourceSlicePatch":
                obj, substitutions = as_understood(obj, schema)
            obj = document.holding(obj).checked(schema, subject=subject, hint=explain_unknown_field)
    if not name:
        raise document.error(("metadata", "name"), "required, but missing", kind)
    metadata = {key: value for key, value in obj["metadata"].items() if key != "namespace"} | {"name": name}
    if readable.namespaced:
        metadata["namespace"] = obj["metadata"].get("namespace") or namespace
    generated = not obj["metadata"].get("name")
    obj = obj | {"apiVersion": api_version, "kind": kind, "metadata": metadata}
    value: Any = {"spec": {}} | obj if readable.type is dict else msgspec.convert(as_v1(obj), readable.type)
    key = f"{metadata['namespace']}/{name}" if readable.namespaced else name
    return Found(kind, key, value, document.holding(obj), generated, unknown, substitutions)


def _without_unset(value: Any) -> Any:
    """To the API server, Go's zero values of these fields mean that they are not set."""
    if isinstance(value, list):
        return list(map(_without_unset, value))
    if not isinstance(value, dict):
        return value
    is_request = "deviceClassName" in value
    return {
        key: each if key == "parameters" else _without_unset(each)
        for key, each in value.items()
        if not (is_request and each is not False and (key, each) in (("count", 0), ("allocationMode", "")))
    }


def _fits(obj: Json, schema: Any) -> bool:
    try:
        msgspec.convert(obj, schema)
    except msgspec.ValidationError:
        return False
    return True


def as_v1(obj: Json) -> Json:
    if obj["kind"] in ("DeviceTaintRule", "ResourceSlicePatch"):
        return obj
    if obj["apiVersion"].endswith("/v1alpha3"):
        # It differs from v1beta1 only in that a capacity is a bare quantity.
        obj = obj | {"apiVersion": f"{RESOURCE_GROUP}/v1beta1"}
        if obj["kind"] == "ResourceSlice":
            devices = [_with_wrapped_capacity(device) for device in obj["spec"].get("devices") or ()]
            obj["spec"] = obj["spec"] | {"devices": devices}
    return convert(obj, "v1")


def _with_wrapped_capacity(device: Json) -> Json:
    basic = device.get("basic", {})
    capacity = {name: {"value": value} for name, value in basic.get("capacity", {}).items()}
    return device | {"basic": basic | {"capacity": capacity}}
