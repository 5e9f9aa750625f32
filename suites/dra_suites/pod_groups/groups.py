"""Making groups and their pods."""

from dra_conformance.testing import feature, kinds

POD_GROUPS = feature("pod_groups")


def entry(claim, name=None):
    """As `scenario.pod` lists a claim or a template."""
    field = "resourceClaimTemplateName" if claim.kind == kinds.TEMPLATE else "resourceClaimName"
    return {"name": name or claim.name, field: claim.name}


def pod_group(scenario, *claims, name=None, entries=None):
    """Its pods are scheduled one by one, not as a gang."""
    spec = {"schedulingPolicy": {"basic": {}}, "resourceClaims": entries or [entry(each) for each in claims]}
    return scenario.create(kinds.POD_GROUP, {"metadata": {"name": name} if name else {}, "spec": spec})


def member(scenario, group, *claims, **arguments):
    return scenario.pod(*claims, schedulingGroup={"podGroupName": str(group)}, **arguments)


def bound_members(scenario, group, *claims, number=2):
    pods = [member(scenario, group, *claims) for _ in range(number)]
    for pod in pods:
        pod.wait_scheduled()
    return pods


def claim_behind(source, pod):
    return pod.claim(source) if source.kind == kinds.TEMPLATE else source
