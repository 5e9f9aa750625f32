"""Pods that ask for devices in their containers' limits, with no claim of their own."""

import pytest

from dra_conformance.testing import (
    DRIVER,
    EXTENDED_RESOURCES,
    OWN_KUBELET,
    Role,
    behaviour,
    container,
    devices,
    dig,
    kinds,
    rejected,
    since,
    timeouts,
    where,
)
from dra_suites.extended_resources.asking import (
    CLAIM_STATUS,
    asking,
    claim_of,
    offer,
    start_device_plugin,
    wait_allocatable,
)

OWNERS = "metadata.ownerReferences"


@behaviour("EXT-01", needs=[EXTENDED_RESOURCES])
def test_the_scheduler_makes_a_claim(scenario):
    """A pod that asks for a class's extended resource gets a claim, and its status maps it to a request."""
    scenario.publish(devices(3))
    resource = offer(scenario)
    pod = asking(scenario, {resource: 2})

    pod.wait_scheduled()

    [mapping] = pod.get(f"{CLAIM_STATUS}.requestMappings")
    assert (mapping["containerName"], mapping["resourceName"]) == ("main", resource)
    results = claim_of(scenario, pod).get("status.allocation.devices.results")
    assert [result["request"] for result in results] == [mapping["requestName"]] * 2


@behaviour("EXT-02", needs=[EXTENDED_RESOURCES, DRIVER])
def test_each_container_gets_its_own_devices(scenario):
    """When containers ask for one or several extended resources, each gets only its own devices."""
    scenario.start_driver(devices(3, "gpu", kind="gpu") + devices(1, "nic", kind="nic"))
    gpu, nic = (offer(scenario, kind, where(kind=kind)) for kind in ("gpu", "nic"))
    limits = {"one": {gpu: 1}, "several": {gpu: 2, nic: 1}, "none": {}}

    pod = scenario.pod(containers={name: container(limits=each) for name, each in limits.items()})

    got = {name: [each.device for each in pod.devices(name)] for name in limits}
    assert [len(names) for names in got.values()] == [1, 3, 0]
    assert sorted(got["one"] + got["several"]) == ["gpu-0", "gpu-1", "gpu-2", "nic-0"]
    assert "nic-0" in got["several"]


@behaviour("EXT-05", needs=[EXTENDED_RESOURCES, DRIVER])
@pytest.mark.parametrize(
    ("exit_code", "phase"), [(0, "Succeeded"), (1, "Failed")], ids=["success", "failure"]
)
def test_the_claim_goes_when_the_pod_ends(scenario, exit_code, phase):
    """The claim that the scheduler made is deleted when the pod has succeeded or failed."""
    scenario.start_driver(devices(2))
    pod = scenario.pod(containers={"main": container(limits={offer(scenario): 1}, exit_code=exit_code)})

    pod.wait_phase(phase)

    witness = scenario.pod(scenario.template(), containers={"main": container(exit_code=0)})
    witness.wait_phase("Succeeded")

    def owners():
        return {
            owner["uid"] for claim in scenario.api(kinds.CLAIM).list() for owner in dig(claim, OWNERS, ())
        }

    assert pod.get(CLAIM_STATUS)
    scenario.wait("the claim of a later pod to go", lambda: witness.uid not in owners())
    with scenario.step("clean-up"):
        scenario.wait("the scheduler's claim to go", lambda: pod.uid not in owners(), within=timeouts.REFUSAL)


@behaviour("EXT-06", needs=[EXTENDED_RESOURCES])
def test_waits_for_devices_to_be_free(scenario):
    """A pod that asks for more than is free waits until the pod that holds the devices is deleted."""
    scenario.publish(devices(2))
    resource = offer(scenario)
    holder = asking(scenario, {resource: 1})
    holder.wait_scheduled()
    pod = asking(scenario, {resource: 2})

    pod.wait_unschedulable()

    holder.delete()
    pod.wait_scheduled()


@behaviour("EXT-07", needs=[EXTENDED_RESOURCES])
def test_waits_for_a_class(scenario):
    """A pod that asks for a resource that no class offers is scheduled once such a class exists."""
    scenario.publish(devices(1))
    pod = asking(scenario, {f"{scenario.driver}/gpu": 1})

    pod.wait_unschedulable()

    offer(scenario)
    pod.wait_scheduled(within=timeouts.REFUSAL)


@behaviour("EXT-08", needs=[EXTENDED_RESOURCES])
def test_asking_for_none_needs_no_claim(scenario):
    """A pod that asks for none of a resource is scheduled without a claim."""
    pod = asking(scenario, {offer(scenario): 0})

    pod.wait_scheduled()

    assert pod.get(CLAIM_STATUS) is None


@behaviour("EXT-08", needs=[EXTENDED_RESOURCES])
@pytest.mark.parametrize(
    "name", ["no-domain", "kubernetes.io/gpu", "dra.test/a b"], ids=["bare", "reserved", "space"]
)
def test_a_class_needs_a_valid_name(scenario, name):
    """A class cannot offer a resource under a name that no extended resource may have."""
    with rejected("extendedResourceName"):
        scenario.device_class(extendedResourceName=name)


@behaviour("EXT-09", needs=[EXTENDED_RESOURCES, OWN_KUBELET])
@pytest.mark.slow
def test_a_device_plugin_and_dra_serve_one_name(scenario):
    """When a device plugin serves a name on one node and DRA on another, only DRA's pod has a claim."""
    legacy_node, dra_node = scenario.nodes(2)
    resource = offer(scenario)
    start_device_plugin(scenario, scenario.start_driver(on=legacy_node), resource)
    scenario.start_driver(devices(1), on=dra_node)

    pods = [asking(scenario, {resource: 1}) for _ in range(2)]

    on = {pod.wait_scheduled(): pod for pod in pods}
    assert on.keys() == {legacy_node, dra_node}
    assert on[legacy_node].environment()["DEVICE_PLUGIN_DEVICES"] == "legacy-0"
    assert on[legacy_node].get(CLAIM_STATUS) is None
    assert [each.device for each in on[dra_node].devices()] == ["dev-0"]


@behaviour("EXT-10", needs=[EXTENDED_RESOURCES, OWN_KUBELET, since("1.35", Role.SCHEDULER, Role.KUBELET)])
@pytest.mark.slow
def test_dra_takes_over_from_a_removed_device_plugin(scenario):
    """Once a device plugin is gone and its node has none of a resource, DRA serves that name there."""
    resource = offer(scenario)
    plugin = scenario.start_driver(devices(1))
    start_device_plugin(scenario, plugin, resource)

    plugin.stop_device_plugin()

    wait_allocatable(scenario, plugin.node, resource, "0")
    pod = asking(scenario, {resource: 1})
    assert [each.device for each in pod.devices()] == ["dev-0"]
    assert "DEVICE_PLUGIN_DEVICES" not in pod.environment()


@behaviour("EXT-11", needs=[OWN_KUBELET])
@pytest.mark.slow
def test_a_pod_mixes_a_device_plugin_and_a_claim(scenario):
    """One pod can use a device plugin's resource and a claim together."""
    resource = f"{scenario.driver}/legacy"
    start_device_plugin(scenario, scenario.start_driver(devices(1)), resource)
    claim = scenario.claim()

    pod = scenario.pod(claim, containers={"main": container(claim, limits={resource: 1})})

    assert [each.device for each in pod.devices()] == ["dev-0"]
    assert pod.environment()["DEVICE_PLUGIN_DEVICES"] == "legacy-0"
