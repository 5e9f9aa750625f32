"""Devices that several claims share by capacity."""

import pytest

from dra_conformance.testing import CONSUMABLE_CAPACITY, behaviour, count, device, devices, parse_quantity


def shareable(name, memory="8Gi", **policy):
    capacity = {"value": memory, **({"requestPolicy": policy} if policy else {})}
    return device(name, capacity={"memory": capacity}, fields={"allowMultipleAllocations": True})


def asking(scenario, memory):
    return scenario.claim(gpu=count(1, capacity=memory and {"memory": memory}))


@behaviour("CAP-01", needs=[CONSUMABLE_CAPACITY])
def test_claims_share_a_device_while_its_capacity_lasts(scenario):
    """On a shareable 8Gi device two claims for 4Gi run together, and one for 8Gi waits for both to go."""
    scenario.publish([shareable("card")])
    claims = [asking(scenario, "4Gi"), asking(scenario, "4Gi")]
    halves = [scenario.pod(claim) for claim in claims]
    for pod in halves:
        pod.wait_scheduled()
    assert len({claim.results()[0]["shareID"] for claim in claims}) == 2

    halves[0].delete()
    claims[0].wait_deallocated()
    whole = scenario.pod(asking(scenario, "8Gi"))
    whole.wait_unschedulable()

    halves[1].delete()
    whole.wait_scheduled()


@behaviour("CAP-03", needs=[CONSUMABLE_CAPACITY])
@pytest.mark.disruptive(kubelets=())
def test_a_plain_request_spans_two_slices(scenario):
    """With the gate on, a plain request for two devices that lie in two slices is allocated."""
    scenario.publish(devices(1, "first"), devices(1, "second"))
    claim = scenario.claim(gpu=count(2))

    with scenario.step("scheduling"):
        scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices() == ["first-0", "second-0"]


@behaviour("CAP-04", needs=[CONSUMABLE_CAPACITY])
@pytest.mark.parametrize("taken", ["8Gi", "6Gi"], ids=["full", "too_full"])
def test_moves_on_to_the_next_shareable_device(scenario, taken):
    """When the first shareable device has too little left, a claim gets the second."""
    scenario.publish([shareable("a"), shareable("b")])
    first, second = asking(scenario, taken), asking(scenario, "4Gi")

    scenario.pod(first).wait_scheduled()
    with scenario.step("second pod"):
        scenario.pod(second).wait_scheduled()

    assert sorted(first.allocated_devices() + second.allocated_devices()) == ["a", "b"]


@behaviour("CAP-05", needs=[CONSUMABLE_CAPACITY])
@pytest.mark.parametrize(
    ("policy", "asked", "charged"),
    [
        ({}, None, "8Gi"),
        ({"default": "2Gi", "validValues": ["2Gi", "4Gi"]}, None, "2Gi"),
        ({"default": "2Gi", "validValues": ["2Gi", "4Gi"]}, "3Gi", "4Gi"),
        ({"default": "2Gi", "validRange": {"min": "2Gi"}}, "1Gi", "2Gi"),
        ({"default": "1Gi", "validRange": {"min": "1Gi", "step": "2Gi"}}, "2Gi", "3Gi"),
    ],
    ids=["everything", "default", "next_value", "minimum", "next_step"],
)
def test_a_request_is_rounded_up_by_the_policy(scenario, policy, asked, charged):
    """A share is rounded up to what the device's policy allows. With no amount it is the default, or all."""
    scenario.publish([shareable("card", **policy)])
    claim = asking(scenario, asked)

    scenario.pod(claim).wait_scheduled()

    [consumed] = claim.results()[0]["consumedCapacity"].values()
    assert parse_quantity(consumed) == parse_quantity(charged)
