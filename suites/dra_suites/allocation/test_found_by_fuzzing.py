"""Where two features meet. Each test is a finding of `dra-conformance fuzz`, held against the API docs."""

import pytest

from dra_conformance.testing import (
    ADMIN_ACCESS,
    CONSUMABLE_CAPACITY,
    NO_SCHEDULE,
    PARTITIONABLE_DEVICES,
    PRIORITIZED_LIST,
    TAINTS,
    behaviour,
    count,
    device,
    devices,
    distinct,
    every,
    first_available,
    matching,
    needing,
    taint,
    where,
)

SHAREABLE = {"allowMultipleAllocations": True}
ONE_SLOT = {"card": {"slots": 1}}


def hold(scenario, demand):
    """A scheduled pod that has what `demand` asks for."""
    pod = scenario.pod(scenario.claim(gpu=demand))
    pod.wait_scheduled()
    return pod


@behaviour("ALLOC-30")
@pytest.mark.whole_nodes
def test_all_takes_the_nodes_part_of_a_wider_pool(scenario):
    """A complete pool with a slice on each of two nodes serves a request for all devices on either."""
    on_node = {node: f"dev-{index}" for index, node in enumerate(scenario.nodes(2))}
    for node, name in on_node.items():
        scenario.publish([device(name)], on=node, pool="rack", announced=2)
    claim = scenario.claim(gpu=every())

    with scenario.step("scheduling"):
        node = scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices() == [on_node[node]]


@behaviour("ALLOC-31")
@pytest.mark.whole_nodes
def test_a_newer_generation_on_another_node_retires_the_older(scenario):
    """A slice is not allocated from once its pool has a newer generation, even on another node."""
    before, after = scenario.nodes(2)
    scenario.publish([device("old", model="old")], on=before, pool="moving", generation=1)
    newer = scenario.publish([device("new", model="new")], on=after, pool="moving", generation=2)
    pod = scenario.pod(scenario.claim(gpu=count(1, where(model="old"))))

    with scenario.step("refusal"):
        pod.wait_unschedulable()

    newer.delete()
    assert pod.wait_scheduled() == before


@behaviour("ALLOC-32", needs=[PRIORITIZED_LIST])
def test_falls_back_when_all_devices_would_break_a_constraint(scenario):
    """An alternative that asks for all devices gives way to the next if they break a constraint."""
    scenario.publish([device("left", numa=0), device("right", numa=1)])
    claim = scenario.claim(gpu=first_available(all=every(), one=count(1)), constraints=[matching("numa")])

    with scenario.step("fallback"):
        scenario.pod(claim).wait_scheduled()

    assert claim.allocated_requests() == ["gpu/one"]


@behaviour("ALLOC-33", needs=[ADMIN_ACCESS])
def test_admin_access_to_two_devices_gets_two(scenario):
    """An admin-access request for two devices gets two different ones."""
    scenario.allow_admin_access()
    scenario.publish(devices(2))
    claim = scenario.claim(gpu=count(2, admin=True))

    scenario.pod(claim).wait_scheduled()

    with scenario.step("devices"):
        assert sorted(claim.allocated_devices()) == ["dev-0", "dev-1"], "one device stands in for two"


@behaviour("ALLOC-34", needs=[ADMIN_ACCESS, PARTITIONABLE_DEVICES])
def test_admin_access_needs_no_free_counters(scenario):
    """Admin access is given to a partition whose ordinary user has drawn the last counter."""
    scenario.allow_admin_access()
    scenario.publish([device("part", consumes=ONE_SLOT)], counters=ONE_SLOT)
    hold(scenario, count(1))
    claim = scenario.claim(gpu=count(1, admin=True))

    with scenario.step("admin pod"):
        scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices() == ["part"]


@behaviour("ALLOC-35", needs=[PARTITIONABLE_DEVICES])
@pytest.mark.parametrize("obstacle", [pytest.param("taint", marks=needing(TAINTS)), "constraint"])
def test_a_device_that_is_passed_over_draws_no_counters(scenario, obstacle):
    """A partition that a taint or a constraint rules out leaves its counters to the next one."""
    unfit = {"taints": [taint(NO_SCHEDULE)], "numa": 0} if obstacle == "taint" else {}
    partitions = [device("unfit", consumes=ONE_SLOT, **unfit), device("fit", consumes=ONE_SLOT, numa=0)]
    scenario.publish(partitions, counters=ONE_SLOT)
    claim = scenario.claim(constraints=[matching("numa")] if obstacle == "constraint" else [])

    with scenario.step("scheduling"):
        scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices() == ["fit"]


@behaviour("ALLOC-36", needs=[CONSUMABLE_CAPACITY])
def test_distinct_attribute_tells_devices_apart_by_value(scenario):
    """A distinctAttribute constraint does not give two requests devices with the same value."""
    scenario.publish([*devices(2, "left", numa=0), device("right", numa=1)])
    claim = scenario.claim(first=count(1), second=count(1), constraints=[distinct("numa")])

    scenario.pod(claim).wait_scheduled()

    with scenario.step("devices"):
        assert "right" in claim.allocated_devices(), "both devices have one value"


@behaviour("ALLOC-37", needs=[CONSUMABLE_CAPACITY, PARTITIONABLE_DEVICES])
def test_a_shared_partition_draws_its_counters_once(scenario):
    """Two requests share a shareable partition whose counters would not suffice twice."""
    scenario.publish([device("part", consumes=ONE_SLOT, fields=SHAREABLE)], counters=ONE_SLOT)
    claim = scenario.claim(first=count(1), second=count(1))

    with scenario.step("scheduling"):
        scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices() == ["part", "part"]


@behaviour("ALLOC-38", needs=[CONSUMABLE_CAPACITY, PARTITIONABLE_DEVICES])
def test_a_shared_partition_keeps_its_counters(scenario):
    """While a shareable partition is allocated, one that needs the same counter is not."""
    shared = device("shared", consumes=ONE_SLOT, fields=SHAREABLE, model="shared")
    scenario.publish([shared, device("whole", consumes=ONE_SLOT, model="whole")], counters=ONE_SLOT)
    holder = hold(scenario, count(1, where(model="shared")))
    pod = scenario.pod(scenario.claim(gpu=count(1, where(model="whole"))))

    with scenario.step("refusal"):
        pod.wait_unschedulable()

    holder.delete()
    pod.wait_scheduled()


@behaviour("ALLOC-39", needs=[CONSUMABLE_CAPACITY])
@pytest.mark.parametrize("qualified_in", ["slice", "request"])
def test_a_capacity_has_one_name_with_or_without_the_domain(scenario, qualified_in):
    """A capacity request is met whether or not it, or the slice, writes the driver's domain."""
    names = {"slice": "memory", "request": "memory", qualified_in: f"{scenario.driver}/memory"}
    scenario.publish([device("big", capacity={names["slice"]: "8Gi"})])
    claim = scenario.claim(gpu=count(1, capacity={names["request"]: "4Gi"}))

    with scenario.step("scheduling"):
        scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices() == ["big"]


@behaviour("ALLOC-40", needs=[CONSUMABLE_CAPACITY])
def test_all_waits_for_a_shareable_device_that_is_full(scenario):
    """A request for all devices with some capacity waits while one that is large enough is full."""
    pair = [
        device(name, role=name, capacity={"memory": "8Gi"}, fields=SHAREABLE) for name in ("free", "full")
    ]
    scenario.publish(pair)
    holder = hold(scenario, count(1, where(role="full"), capacity={"memory": "8Gi"}))
    claim = scenario.claim(gpu=every(capacity={"memory": "1Gi"}))
    pod = scenario.pod(claim)

    with scenario.step("refusal"):
        pod.wait_unschedulable()

    holder.delete()
    pod.wait_scheduled()
    assert sorted(claim.allocated_devices()) == ["free", "full"]


@behaviour("ALLOC-41", needs=[CONSUMABLE_CAPACITY, ADMIN_ACCESS])
def test_admin_access_needs_no_free_capacity(scenario):
    """Admin access is given to a shareable device whose capacity ordinary claims have used up."""
    scenario.allow_admin_access()
    scenario.publish([device("full", capacity={"memory": "8Gi"}, fields=SHAREABLE)])
    hold(scenario, count(1))
    claim = scenario.claim(gpu=count(1, admin=True))

    with scenario.step("admin pod"):
        scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices() == ["full"]
