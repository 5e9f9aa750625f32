"""Where rules and patches are read from."""

import logging

from dra_api.client import Client
from dra_api.errors import NotServedError
from dra_api.kinds import PATCH, REFERENCE_GROUP, REFERENCE_RULE, RULE, Kind
from dra_api.resource import Resource
from dra_api.types import DeviceTaintRule
from dra_reference import gates

log = logging.getLogger(__name__)

_INSTALL = "run `dra-reference manifests | kubectl apply -f -`"


def rule_resources(client: Client, enabled: gates.Gates) -> list[Resource]:
    """The native kind and the custom resource, as far as they are served. None with the gate off."""
    if gates.TAINT_RULES not in enabled:
        return []
    served = [kind for kind in (RULE, REFERENCE_RULE) if client.served_versions(kind)]
    if not served:
        raise NotServedError(
            f"feature gate {gates.TAINT_RULES} is on, but neither {RULE} ({', '.join(RULE.versions)}) nor "
            f"{REFERENCE_RULE} is served; enable that API, {_INSTALL}, or turn the gate off"
        )
    for kind in {RULE, REFERENCE_RULE}.difference(served):
        log.warning("%s is not served; if that changes, restart to have such rules read", kind)
    return [client.resource(kind) for kind in served]


def patch_resources(client: Client, enabled: gates.Gates) -> list[Resource]:
    """The custom resource; none with the gate off."""
    if gates.ADMIN_ATTRIBUTES not in enabled:
        return []
    if not client.served_versions(PATCH):
        raise NotServedError(
            f"feature gate {gates.ADMIN_ATTRIBUTES} is on, but {PATCH} is not served; "
            f"{_INSTALL}, or turn the gate off"
        )
    return [client.resource(PATCH)]


def may_select_by_class(resource: Resource) -> bool:
    """Patches can, and so could the native rules of 1.33 and 1.34."""
    return resource.kind == PATCH or (resource.kind, resource.version) == (RULE, "v1alpha3")


def kind_of_rule(rule: DeviceTaintRule) -> Kind:
    return REFERENCE_RULE if rule.api_version.startswith(f"{REFERENCE_GROUP}/") else RULE
