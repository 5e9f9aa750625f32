"""How a pool's devices are counted."""

import pytest

from dra_conformance.testing import (
    ADMIN_ACCESS,
    CONSUMABLE_CAPACITY,
    NO_EFFECT,
    NO_EXECUTE,
    NO_SCHEDULE,
    PRIORITIZED_LIST,
    RULES,
    TAINTS,
    Role,
    behaviour,
    count,
    device,
    devices,
    first_available,
    gate,
    parse_quantity,
    since,
    taint,
    toleration,
)
from dra_suites.pool_status.steps import POOL_STATUS, counted, counts, only_pool

# For 1.36 the KEP says that every result counts as a device, and that no device is unavailable.
REVISED = since("1.37", Role.CONTROLLERS)


@behaviour("POOL-08", needs=[POOL_STATUS, PRIORITIZED_LIST])
def test_counts_follow_what_the_scheduler_allocates(scenario):
    """Devices count as allocated for the alternative that was taken, and as available once it is freed."""
    scenario.publish(devices(3))
    claim = scenario.claim(gpu=first_available(four=count(4), two=count(2)))
    assert counts(only_pool(scenario)) == counted(3)

    pod = scenario.pod(claim)
    pod.wait_scheduled()
    assert counts(only_pool(scenario)) == counted(3, allocated=2)

    pod.delete()
    claim.wait_deallocated()
    assert counts(only_pool(scenario)) == counted(3)


@behaviour("POOL-09", needs=[POOL_STATUS, REVISED, TAINTS])
def test_tainted_devices_are_unavailable(scenario):
    """A device with a NoSchedule or NoExecute taint, from its slice or a rule, counts once as unavailable."""
    effects = {
        "a": [NO_SCHEDULE],
        "b": [NO_EXECUTE],
        "c": [NO_SCHEDULE, NO_EXECUTE],
        "d": [NO_EFFECT],
        "e": [],
    }
    scenario.publish([device(name, taints=list(map(taint, each))) for name, each in effects.items()])

    assert counts(only_pool(scenario)) == counted(5, unavailable=3)


@behaviour("POOL-09", needs=[POOL_STATUS, REVISED, RULES, gate("DRADeviceTaintRules", Role.CONTROLLERS)])
def test_devices_that_a_rule_taints_are_unavailable(scenario):
    """A device with a NoSchedule or NoExecute taint, from its slice or a rule, counts once as unavailable."""
    scenario.publish([*devices(3), device("twice", taints=[taint(NO_SCHEDULE)])])
    scenario.rule(taint(NO_SCHEDULE), device="dev-0")
    scenario.rule(taint(NO_EXECUTE), device="twice")
    scenario.rule(taint(NO_EFFECT), device="dev-1")
    scenario.rule(taint(NO_SCHEDULE), pool="another")

    assert counts(only_pool(scenario, rules=True)) == counted(4, unavailable=2)


@behaviour("POOL-10", needs=[POOL_STATUS, REVISED, TAINTS])
def test_a_tainted_device_in_use_counts_once(scenario):
    """A device that is both allocated and tainted counts as allocated only, and hides no free device."""
    pool = scenario.publish([device("tainted", taints=[taint(NO_SCHEDULE)]), device("free")])
    scenario.claim(gpu=count(1, tolerations=[toleration()])).allocate(pool, "tainted")

    found = counts(only_pool(scenario))

    assert found["allocated"] == 1
    with scenario.step("the free device"):
        assert found == counted(2, allocated=1), "a free device is not counted as available"


@behaviour("POOL-11", needs=[POOL_STATUS])
def test_a_device_that_left_the_pool_takes_no_other_along(scenario):
    """A claim on a device that its pool no longer lists does not lower the number of available devices."""
    pool = scenario.publish([device("gone"), device("free")])
    scenario.claim().allocate(pool, "gone")
    pool.set_devices([device("free")])

    found = counts(only_pool(scenario))

    assert found["total"] == 1
    with scenario.step("the free device"):
        assert found["available"] == 1, "a free device is not counted as available"


@behaviour("POOL-12", needs=[POOL_STATUS, REVISED, ADMIN_ACCESS])
def test_admin_access_takes_nothing(scenario):
    """A device that is allocated only for admin access counts as available."""
    scenario.allow_admin_access()
    scenario.publish(devices(2))
    scenario.pod(scenario.claim(gpu=count(2, admin=True))).wait_scheduled()
    scenario.pod(scenario.claim()).wait_scheduled()

    assert counts(only_pool(scenario)) == counted(2, allocated=1)


@behaviour("POOL-13", needs=[POOL_STATUS, REVISED, CONSUMABLE_CAPACITY])
@pytest.mark.parametrize("shares", [0, 2])
def test_shares_are_summed_up(scenario, shares):
    """A shared device counts once, and `shareableSummary` sums up the capacity of shareable devices alone."""
    shareable = {"fields": {"allowMultipleAllocations": True}}
    scenario.publish(
        [
            device("large", capacity={"memory": "8Gi"}, **shareable),
            device("small", capacity={"memory": "2Gi"}, **shareable),
            device("whole", capacity={"memory": "1Gi"}),
        ]
    )
    for _ in range(shares):
        scenario.pod(scenario.claim(gpu=count(1, capacity={"memory": "3Gi"}))).wait_scheduled()

    pool = only_pool(scenario)

    summary, in_use = pool["shareableSummary"], min(shares, 1)
    assert counts(pool) == counted(3, allocated=in_use)
    assert (summary["fullyAvailableDevices"], summary["partiallyAvailableDevices"]) == (2 - in_use, in_use)
    [memory] = summary["capacity"]
    gibibytes = [parse_quantity(memory[name]) / 2**30 for name in ("total", "consumed", "available")]
    assert gibibytes == [10, 3 * shares, 10 - 3 * shares]
