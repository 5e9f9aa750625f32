"""The rights that a run needs, checked before it changes anything."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from dra_api import kinds
from dra_api.client import Client
from dra_api.kinds import Kind
from dra_driver.deploy import manifests

_REVIEW = Kind("SelfSubjectAccessReview", "selfsubjectaccessreviews", "authorization.k8s.io")
_READ = ("get", "list", "watch")
_MANAGE = (*_READ, "create", "update", "patch", "delete", "deletecollection")
_INSTALL = ("list", "create", "patch", "delete")


class Right(NamedTuple):
    group: str
    resource: str
    """With its subresource, as in `pods/log`."""
    verb: str


def needed(client: Client, *, with_driver: bool) -> list[Right]:
    managed = (
        *(kinds.NAMESPACE, kinds.POD, kinds.QUOTA, kinds.DISRUPTION_BUDGET),
        *(kinds.CLAIM, kinds.TEMPLATE, kinds.CLASS, kinds.SLICE, kinds.RULE),
    )
    rights = [right for kind in managed if client.served_versions(kind) for right in _on(kind, _MANAGE)]
    rights += (
        _on(kinds.NODE, _READ) + _on(kinds.EVENT, _READ) + _on(kinds.SERVICE_ACCOUNT, (*_READ, "create"))
    )
    rights += _on(kinds.CLAIM, ("update", "patch"), "status") + _on(kinds.POD, ("update", "patch"), "status")
    if with_driver:
        for kind in (
            *(kinds.SERVICE_ACCOUNT, kinds.DAEMON_SET, kinds.CLUSTER_ROLE, kinds.CLUSTER_ROLE_BINDING),
            *(kinds.ADMISSION_POLICY, kinds.ADMISSION_POLICY_BINDING),
        ):
            rights += _on(kind, _INSTALL)
        rights += _on(kinds.POD, ("get",), "log") + _on(kinds.POD, ("get", "create"), "exec")
        for rule in manifests.rules():  # Nobody may grant a right that they lack.
            rights += [Right(rule["apiGroups"][0], rule["resources"][0], verb) for verb in rule["verbs"]]
    return list(dict.fromkeys(rights))


def missing(client: Client, rights: list[Right]) -> list[str]:
    """A line for each resource, such as `resourceslices in resource.k8s.io: create, delete`."""
    reviews = client.resource(_REVIEW)

    def allowed(right: Right) -> bool:
        resource, _, subresource = right.resource.partition("/")
        attributes = {
            "group": right.group,
            "resource": resource,
            "subresource": subresource,
            "verb": right.verb,
        }
        return bool(reviews.create({"spec": {"resourceAttributes": attributes}})["status"]["allowed"])

    verbs = defaultdict(list)
    with ThreadPoolExecutor(8) as pool:
        for right, granted in zip(rights, pool.map(allowed, rights), strict=True):
            if not granted:
                verbs[f"{right.resource} in {right.group}" if right.group else right.resource].append(
                    right.verb
                )
    return [f"{resource}: {', '.join(names)}" for resource, names in verbs.items()]


def _on(kind: Kind, verbs: tuple[str, ...], subresource: str = "") -> list[Right]:
    resource = f"{kind.plural}/{subresource}" if subresource else kind.plural
    return [Right(kind.group, resource, verb) for verb in verbs]
