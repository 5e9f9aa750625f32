"""Devices that several claims share by capacity."""

import pytest

from dra_conformance.testing import CONSUMABLE_CAPACITY, behaviour, count, devices, parse_quantity
from dra_suites.shares import asking, assert_never_granted, charge, shareable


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

    assert charge(claim) == parse_quantity(charged)


@behaviour("CAP-06", needs=[CONSUMABLE_CAPACITY])
@pytest.mark.parametrize(
    "asked", [11, 2**63 - 1, 2**64 + 2], ids=["one_more", "rounds_past_64_bits", "past_64_bits"]
)
def test_more_than_the_device_has_is_never_granted(scenario, asked):
    """A request for more than a device has is not met, however large it is before or after rounding."""
    scenario.publish([shareable("card", "10", default="2", validRange={"min": "2", "step": "4"})])

    assert_never_granted(scenario, str(asked), while_granting="10")


@behaviour("CAP-07", needs=[CONSUMABLE_CAPACITY])
def test_a_negative_amount_is_never_granted(scenario):
    """A request for a negative amount is refused, since granting it would make room that is not there."""
    scenario.publish([shareable("card")])

    assert_never_granted(scenario, "-4Gi", while_granting="8Gi")
