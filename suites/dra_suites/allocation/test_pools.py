"""Pools: where they reach, and when they count."""

import pytest

from dra_conformance.testing import (
    NODE_OBJECTS,
    Role,
    behaviour,
    count,
    device,
    devices,
    every,
    gate,
    habit,
    kinds,
    labelled,
    needing,
    since,
    where,
)


def publish_invalid_pool(scenario, node):
    """Two of its slices have a device of the same name."""
    return scenario.publish(devices(1), devices(1), on=node)


@behaviour("ALLOC-05", needs=[since("1.35"), NODE_OBJECTS])
def test_an_invalid_pool_does_not_block_other_nodes(scenario):
    """A pool with a duplicate device name does not keep a pod from a valid pool on another node."""
    bad, good = scenario.nodes(2)
    publish_invalid_pool(scenario, bad)
    scenario.publish(devices(1), on=good)

    assert scenario.pod(scenario.claim()).wait_scheduled() == good


@behaviour("ALLOC-06", needs=[since("1.35"), NODE_OBJECTS, habit("wording")])
def test_an_invalid_pool_is_not_used(scenario):
    """While only an invalid pool could serve a claim, the pod stays pending and is told of the pool."""
    pool = publish_invalid_pool(scenario, scenario.node)
    pod = scenario.pod(scenario.claim())

    pod.wait_unschedulable("invalid")

    pool.set_devices([device("unique")])
    pod.wait_scheduled()


@behaviour("ALLOC-10", needs=[since("1.35")])
@pytest.mark.whole_nodes
def test_an_incomplete_pool_is_not_used(scenario):
    """No device is allocated from a pool that has fewer slices than it announces."""
    scenario.publish(devices(1, "first"), pool="pool", announced=2)
    pod = scenario.pod(scenario.claim())

    pod.wait_unschedulable()

    scenario.publish(devices(1, "second"), pool="pool", announced=2)
    pod.wait_scheduled()


@behaviour("ALLOC-20")
@pytest.mark.whole_nodes
def test_all_waits_for_the_whole_pool(scenario):
    """A request for all devices waits until the pool has every slice that it announces, even an empty one."""
    scenario.publish(devices(1, "first"), pool="pool", announced=3)
    claim = scenario.claim(gpu=every())
    pod = scenario.pod(claim)

    pod.wait_unschedulable(error=True)  # kube-scheduler calls an incomplete pool an error.

    scenario.publish(devices(1, "second"), pool="pool", announced=3)
    scenario.publish([], pool="pool", announced=3)
    pod.wait_scheduled()
    assert claim.allocated_devices() == ["first-0", "second-0"]


@behaviour("ALLOC-14", needs=[NODE_OBJECTS])
def test_a_network_device_is_used_from_any_selected_node(scenario):
    """A network device is used from any node that its slice selects, and the allocation has that selector."""
    far, *near = (scenario.add_node(**{scenario.name: rack}).name for rack in "baa")
    reach = labelled(**{scenario.name: "a"})
    scenario.publish(devices(1), on=reach)
    claim = scenario.claim()

    def pod_on(node):
        return scenario.pod(claim, nodeSelector={"kubernetes.io/hostname": node})

    assert [pod_on(node).wait_scheduled() for node in near] == near
    assert claim.get("status.allocation.nodeSelector") == reach["nodeSelector"]
    pod_on(far).wait_unschedulable()


@behaviour("ALLOC-14")
def test_a_network_device_is_used_from_the_nodes_that_it_names(scenario):
    """A network device is used from any node that its slice selects, and the allocation has that selector."""
    label, nodes = "kubernetes.io/hostname", scenario.nodes(2)
    hosts = [scenario.api(kinds.NODE).get(node)["metadata"]["labels"][label] for node in nodes]
    both = {"nodeSelectorTerms": [{"matchExpressions": [{"key": label, "operator": "In", "values": hosts}]}]}
    scenario.publish([device("wide", wide=True)], on={"nodeSelector": both})
    scenario.publish([device("narrow", wide=False)], on=labelled(**{label: hosts[0]}))
    wide, narrow = (scenario.claim(gpu=count(1, where(wide=each))) for each in (True, False))

    assert [scenario.pod(wide, nodeSelector={label: host}).wait_scheduled() for host in hosts] == nodes
    assert wide.get("status.allocation.nodeSelector") == both
    scenario.pod(narrow, nodeSelector={label: hosts[1]}).wait_unschedulable()
    assert scenario.pod(narrow).wait_scheduled() == nodes[0]


@behaviour("ALLOC-15")
def test_only_the_newest_generation_counts(scenario):
    """Only the slices of a pool's newest generation are allocated from, in whichever order they came."""
    for generation in (1, 3, 2):
        scenario.publish([device(f"of-{generation}")], pool="pool", generation=generation)
    claim = scenario.claim(gpu=every())

    scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices() == ["of-3"]


@behaviour("ALLOC-44")
@pytest.mark.whole_nodes
@pytest.mark.parametrize(
    "flaw", ["incomplete", pytest.param("invalid", marks=needing(since("1.35"), NODE_OBJECTS))]
)
def test_all_is_not_blocked_by_another_nodes_pool(scenario, flaw):
    """A pool that is incomplete or invalid keeps a request for all devices off its own node only."""
    bad, good = scenario.nodes(2)
    if flaw == "invalid":
        publish_invalid_pool(scenario, bad)
    else:
        scenario.publish(devices(1), on=bad, announced=2)
    scenario.publish(devices(2), on=good)
    pod = scenario.pod(scenario.claim(gpu=every()))

    with scenario.step("scheduling"):
        assert pod.wait_scheduled() == good


# Upstream's stable allocator does not sort, and this gate rules it out.
@behaviour("NEW-03", needs=[since("1.36"), gate("DRAConsumableCapacity", Role.SCHEDULER)])
@pytest.mark.parametrize("named", ["pools", "slices"])
def test_names_set_the_order_of_preference(scenario, named):
    """The scheduler tries pools, and the slices of a pool, in the order of their names."""
    letters = "fcaedb"
    for letter in letters:
        if named == "pools":
            scenario.publish([device(letter)], pool=letter)
        else:
            pool = {"name": "pool", "generation": 1, "resourceSliceCount": len(letters)}
            spec = scenario.slice_spec([device(letter)], pool=pool)
            scenario.create(kinds.SLICE, {"metadata": {"name": f"{scenario.name}-{letter}"}, "spec": spec})
    claim = scenario.claim(gpu=count(3))

    scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices() == ["a", "b", "c"]
