"""Offering extended resources, and asking for them."""

from dra_conformance.testing import container, dig, kinds

CLAIM_STATUS = "status.extendedResourceClaimStatus"


def offer(scenario, name="gpu", *expressions):
    """The name of an extended resource that a new class serves."""
    resource = f"{scenario.driver}/{name}"
    scenario.device_class(*expressions, extendedResourceName=resource)
    return resource


def asking(scenario, limits, **arguments):
    return scenario.pod(containers={"main": container(limits=limits)}, **arguments)


def claim_of(scenario, pod):
    name = pod.wait("to get a claim", lambda obj: dig(obj, f"{CLAIM_STATUS}.resourceClaimName"))
    return scenario.adopt(kinds.CLAIM, scenario.api(kinds.CLAIM).get(name))


def start_device_plugin(scenario, plugin, resource):
    plugin.start_device_plugin(resource, ["legacy-0"])
    wait_allocatable(scenario, plugin.node, resource, "1")


def wait_allocatable(scenario, node, resource, amount):
    scenario.wait(
        f"{node} to offer {amount} of {resource}",
        lambda: scenario.api(kinds.NODE).get(node)["status"]["allocatable"].get(resource) == amount,
    )


def implicit_name(device_class):
    return f"deviceclass.resource.kubernetes.io/{device_class}"


def devices_of(scenario, pod):
    """The names of those in its claim, sorted."""
    return sorted(each["device"] for each in claim_of(scenario, pod).get("status.allocation.devices.results"))
