"""A range with a fractional bound or step counts in thousandths."""

import pytest

from dra_conformance.testing import (
    CONSUMABLE_CAPACITY,
    NO_SCHEDULE,
    PARTITIONABLE_DEVICES,
    PRIORITIZED_LIST,
    TAINTS,
    behaviour,
    count,
    device,
    feature,
    first_available,
    in_every_version,
    kinds,
    off,
    parse_quantity,
    rejected,
    taint,
    toleration,
)
from dra_suites.shares import asking, assert_never_granted, charge, shareable

FRACTIONS = feature("fractional_capacity", CONSUMABLE_CAPACITY)


def ranged(size, name="card", **bounds):
    return shareable(name, size, default=bounds["min"], validRange=bounds)


@behaviour("NEW-13", needs=[FRACTIONS])
@pytest.mark.parametrize(
    ("bounds", "asked", "charged"),
    [
        ({"min": "200m", "step": "100m"}, None, "200m"),
        ({"min": "200m", "step": "100m"}, "50m", "200m"),
        ({"min": "200m", "step": "100m"}, "300m", "300m"),
        ({"min": "200m", "step": "100m"}, "301m", "400m"),
        ({"min": "1", "step": "250m"}, "1100m", "1250m"),
        ({"min": "500m", "step": "1"}, "1", "1500m"),
        ({"min": "200m"}, "333m", "333m"),
    ],
    ids=[
        "default",
        "minimum",
        "on_a_step",
        "just_past_a_step",
        "only_the_step",
        "only_the_minimum",
        "no_step",
    ],
)
def test_a_request_is_rounded_up_to_a_fraction(scenario, bounds, asked, charged):
    """The range of a capacity's request policy can have fractional bounds and steps."""
    scenario.publish([ranged("4", **bounds)])
    claim = asking(scenario, asked)

    scenario.pod(claim).wait_scheduled()

    assert charge(claim) == parse_quantity(charged)


@behaviour("FRAC-01", needs=[FRACTIONS])
@in_every_version
def test_fractions_fill_a_device_exactly(scenario):
    """Three shares of 0.1 fill a device of 0.3, and a fourth waits for one of them."""
    scenario.publish([ranged("300m", min="100m", step="100m")])
    holders = [scenario.pod(asking(scenario, "100m")) for _ in range(3)]
    for pod in holders:
        pod.wait_scheduled()
    fourth = scenario.pod(asking(scenario, "100m"))

    fourth.wait_unschedulable()

    holders[0].delete()
    fourth.wait_scheduled()


@behaviour("FRAC-02", needs=[FRACTIONS, PRIORITIZED_LIST])
def test_an_amount_past_a_fractional_maximum_falls_back(scenario):
    """An alternative that asks for a thousandth more than the maximum is passed over for the next."""
    scenario.publish([ranged("4", min="250m", step="250m", max="750m")])
    much, enough = (count(1, capacity={"memory": amount}) for amount in ("751m", "750m"))
    claim = scenario.claim(gpu=first_available(much=much, enough=enough))

    scenario.pod(claim).wait_scheduled()

    assert (claim.allocated_requests(), charge(claim)) == (["gpu/enough"], parse_quantity("750m"))


@behaviour("FRAC-03", needs=[FRACTIONS])
@pytest.mark.parametrize(
    ("size", "default", "bounds"),
    [
        ("4", "250m", {"min": "200m", "step": "100m"}),
        ("4", "200m", {"min": "200m", "step": "100m", "max": "450m"}),
        ("500m", "300m", {"min": "300m", "step": "300m"}),
        ("4", "100u", {"min": "100u", "step": "100u"}),
        ("20P", "500m", {"min": "500m", "max": "10P"}),
    ],
    ids=["default_off_step", "maximum_off_step", "no_room_for_a_step", "finer_than_milli", "too_large"],
)
def test_an_unsound_fractional_range_is_rejected(scenario, size, default, bounds):
    """A fractional range is validated in thousandths, and each of its numbers must fit 64 bits as such."""
    offered = shareable("card", size, default=default, validRange=bounds)

    with scenario.step("validation"), rejected("requestPolicy"):
        scenario.create(kinds.SLICE, {"spec": scenario.slice_spec([offered])})


@behaviour("FRAC-04", needs=[FRACTIONS])
def test_a_range_of_whole_numbers_charges_whole_steps(scenario):
    """A fractional request is rounded up to a whole step where the range has only whole numbers."""
    scenario.publish([ranged("8", min="1", step="2")])
    claim = asking(scenario, "1001m")

    scenario.pod(claim).wait_scheduled()

    assert charge(claim) == 3


@behaviour("FRAC-05", needs=[FRACTIONS])
@pytest.mark.parametrize("asked", [2**63 // 1000, 2**64 // 1000 + 1], ids=["rounds_past", "wraps_around"])
def test_a_request_too_large_for_thousandths_is_never_granted(scenario, asked):
    """A request whose thousandths do not fit 64 bits is not met by a small device with a fractional range."""
    scenario.publish([ranged("4", min="500m", step="500m")])

    assert_never_granted(scenario, f"{asked}.6", while_granting="4")


@behaviour("FRAC-06", needs=[FRACTIONS, PARTITIONABLE_DEVICES, TAINTS])
def test_fractions_share_a_tainted_partition(scenario):
    """Tolerating claims share a tainted partition by fractions, and its counter is drawn once."""
    slot = {"card": {"slots": 1}}
    part = ranged("1", min="500m", step="500m") | device("card", consumes=slot, taints=[taint(NO_SCHEDULE)])
    scenario.publish([part], counters=slot)
    half = {"memory": "400m"}
    tolerating = count(1, capacity=half, tolerations=[toleration()])

    granted = scenario.schedulable(plain=count(1, capacity=half), first=tolerating, second=tolerating)

    assert granted == {"first", "second"}


@behaviour("FRAC-07", needs=[CONSUMABLE_CAPACITY, off("DRAFractionalCapacityRange")])
def test_with_the_gate_off_steps_are_whole_numbers(scenario):
    """With the gate off, a range's minimum and step are rounded up to whole numbers before they are used."""
    scenario.publish([ranged("4", min="500m", step="500m")])
    claim = asking(scenario, "1200m")

    scenario.pod(claim).wait_scheduled()

    assert charge(claim) == 2
