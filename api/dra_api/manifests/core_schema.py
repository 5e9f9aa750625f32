"""Checks of Pods, Nodes and Namespaces.

These kinds gain fields in every release, and few of them bear on devices. So a field that is unknown here
is accepted, unless it looks like a misspelling of a known one.
"""

import difflib
import functools
from typing import Any

import msgspec

from dra_api import types as api
from dra_api.documents import Document
from dra_api.manifests.schema import Fields, explain_unknown_field, optional, strict_struct, twin
from dra_api.quantity import Quantity

_POD_FIELDS = """activeDeadlineSeconds automountServiceAccountToken dnsConfig dnsPolicy enableServiceLinks
    ephemeralContainers evictionResponders hostAliases hostIPC hostNetwork hostPID hostUsers hostname
    hostnameOverride imagePullSecrets os overhead preemptionPolicy priority priorityClassName readinessGates
    resources restartPolicy runtimeClassName schedulerName schedulingGates schedulingGroup securityContext
    serviceAccount serviceAccountName setHostnameAsFQDN shareProcessNamespace subdomain
    terminationGracePeriodSeconds topologySpreadConstraints volumes workloadRef"""
_CONTAINER_FIELDS = """args command env envFrom image imagePullPolicy lifecycle livenessProbe name ports
    readinessProbe resizePolicy restartPolicy restartPolicyRules securityContext startupProbe stdin stdinOnce
    terminationMessagePath terminationMessagePolicy tty volumeDevices volumeMounts workingDir"""
_NODE_FIELDS = "configSource externalID podCIDR podCIDRs podPreemptionPolicy providerID"
_OFTEN_MISPLACED = ("claims", "resourceClaims", "resourceClaimName", "resourceClaimTemplateName")


def checked_core_object(document: Document, kind: str, subject: str) -> dict[str, Any]:
    """The object without null fields, and without the unknown fields of its spec and containers."""
    schema, spec_fields, container_fields = _schemas()[kind]
    spec = document.value.get("spec")
    if isinstance(spec, dict):
        _drop_strangers(spec, spec_fields)
        for key in ("containers", "initContainers"):
            for container in spec[key] if isinstance(spec.get(key), list) else ():
                _drop_strangers(container, container_fields)
    return document.checked(schema, subject=subject, hint=explain_unknown_field)


def _drop_strangers(mapping: Any, known: frozenset[str]) -> None:
    for key in mapping.keys() - known if isinstance(mapping, dict) else ():
        if key not in _OFTEN_MISPLACED and not _resembles(key, known):
            del mapping[key]


@functools.lru_cache(maxsize=256)
def _resembles(key: str, known: frozenset[str]) -> bool:
    return bool(difflib.get_close_matches(key.lower(), [each.lower() for each in known], cutoff=0.8))


def _struct(title: str, anything: str = "", /, **typed: Any) -> Any:
    """A field whose type is a one-tuple is required."""
    fields: Fields = {
        name: (type_[0], True) if isinstance(type_, tuple) else (type_, False)
        for name, type_ in typed.items()
    }
    return strict_struct(title, optional(*anything.split()) | fields)


def _list(item: Any) -> Any:
    return list[item]


def _names(struct: Any) -> frozenset[str]:
    return frozenset(field.name for field in msgspec.structs.fields(struct))


@functools.cache
def _schemas() -> dict[str, tuple[Any, frozenset[str], frozenset[str]]]:
    quantities = twin(dict[str, Quantity], "v1")
    use = _struct("ClaimUse", name=(str,), request=str)
    resources = _struct("Resources", limits=quantities, requests=quantities, claims=_list(use))
    container = _struct("Container", _CONTAINER_FIELDS, resources=resources)
    pod_claim = strict_struct(
        "PodClaim",
        {"name": (str, True), "resourceClaimName": (str, False), "resourceClaimTemplateName": (str, False)},
        one_of=("resourceClaimName", "resourceClaimTemplateName"),
    )
    node_affinity = _struct(
        "NodeAffinity",
        "preferredDuringSchedulingIgnoredDuringExecution",
        requiredDuringSchedulingIgnoredDuringExecution=twin(api.NodeSelector, "v1"),
    )
    toleration = _struct("Toleration", key=str, operator=str, value=str, effect=str, tolerationSeconds=int)
    taint = _struct("Taint", "timeAdded", key=(str,), value=str, effect=(str,))
    specs = {
        "Pod": _struct(
            "PodSpec",
            _POD_FIELDS,
            containers=_list(container),
            initContainers=_list(container),
            resourceClaims=_list(pod_claim),
            nodeName=str,
            nodeSelector=dict[str, str],
            affinity=_struct("Affinity", "podAffinity podAntiAffinity", nodeAffinity=node_affinity),
            tolerations=_list(toleration),
        ),
        "Node": _struct("NodeSpec", _NODE_FIELDS, unschedulable=bool, taints=_list(taint)),
        "Namespace": _struct("NamespaceSpec", "finalizers"),
    }
    metadata = (twin(api.Metadata, "v1"),)
    return {
        kind: (
            _struct(kind, "apiVersion kind", metadata=metadata, spec=spec, status=dict[str, Any]),
            _names(spec),
            _names(container),
        )
        for kind, spec in specs.items()
    }
