"""Devices that share counters, and devices that each name their nodes."""

import pytest

from dra_conformance.testing import (
    NODE_OBJECTS,
    PARTITIONABLE_DEVICES,
    PER_DEVICE,
    behaviour,
    count,
    device,
    every,
    in_every_version,
    labelled,
    timeouts,
    where,
)

CARD = {"card": {"memory": "6Gi"}}


def partition(name, memory, **attributes):
    return device(name, consumes={"card": {"memory": memory}}, **attributes)


@behaviour("PART-01", needs=[PARTITIONABLE_DEVICES])
@in_every_version
def test_partitions_share_a_counter(scenario):
    """Of two devices that each need 4Gi of a 6Gi counter, only one is allocated at a time."""
    scenario.publish([partition("a", "4Gi"), partition("b", "4Gi")], counters=CARD)
    first = scenario.pod(scenario.claim())
    first.wait_scheduled()
    second = scenario.pod(scenario.claim())

    second.wait_unschedulable()

    first.delete()
    second.wait_scheduled()


@behaviour("PART-04", needs=[PARTITIONABLE_DEVICES])
def test_one_claim_gets_partitions_that_fit_together(scenario):
    """The devices of one claim together stay within their counter, and may use all of it."""
    scenario.publish(
        [partition("five", "5Gi"), partition("four", "4Gi"), partition("two", "2Gi")], counters=CARD
    )
    claim = scenario.claim(gpu=count(2))

    scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices() == ["four", "two"]


@behaviour("PART-02", needs=[PARTITIONABLE_DEVICES])
def test_each_device_names_its_node(scenario):
    """With per-device node selection, a pod lands on the node that its device names."""
    nodes = scenario.nodes(2)
    located = [device(f"dev-{n}", index=n, fields={"nodeName": node}) for n, node in enumerate(nodes)]
    scenario.publish(located, on=PER_DEVICE)

    pods = [scenario.pod(scenario.claim(gpu=count(1, where(index=n)))) for n in (1, 0)]

    assert [pod.wait_scheduled() for pod in pods] == [nodes[1], nodes[0]]


@behaviour("PART-03", needs=[PARTITIONABLE_DEVICES, NODE_OBJECTS])
def test_one_device_spans_several_nodes(scenario):
    """Four pods that avoid each other and share one four-node device land on exactly those nodes."""
    nodes = [scenario.add_node(**{scenario.name: part}).name for part in "babaaa"]
    scenario.publish([device("mesh", fields=labelled(**{scenario.name: "a"}))], on=PER_DEVICE)
    claim = scenario.claim()
    apart = {"labelSelector": {"matchLabels": {"job": "mesh"}}, "topologyKey": "kubernetes.io/hostname"}
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}}

    pods = [scenario.pod(claim, metadata={"labels": {"job": "mesh"}}, affinity=affinity) for _ in range(4)]

    assert {pod.wait_scheduled(within=2 * timeouts.REACTION) for pod in pods} == {nodes[1], *nodes[3:]}


@behaviour("PART-05", needs=[PARTITIONABLE_DEVICES])
@pytest.mark.disruptive(kubelets=())
def test_all_takes_partitions_that_fit_together(scenario):
    """A request for all devices gets the partitions that match if their counters suffice, else none."""
    pool = scenario.publish([partition("a", "4Gi"), partition("b", "4Gi")], counters=CARD)
    claim = scenario.claim(gpu=every())
    pod = scenario.pod(claim)

    with scenario.step("refusal"):
        pod.wait_unschedulable()

    pool.set_devices([partition("a", "4Gi"), partition("b", "2Gi")])
    pod.wait_scheduled()
    assert claim.allocated_devices() == ["a", "b"]


@behaviour("PART-06", needs=[PARTITIONABLE_DEVICES])
def test_drivers_with_one_pool_name_have_their_own_counters(scenario):
    """Two drivers' pools may have the same name and counter sets, and neither draws on the other's."""
    other = scenario.driver_named("nic")
    for driver in (scenario.driver, other):
        scenario.publish([partition("whole", "6Gi")], counters=CARD, driver=driver, pool="pool")
    claim = scenario.claim(gpu=count(1), nic=count(1, of=scenario.device_class(driver=other)))
    pod = scenario.pod(claim)

    with scenario.step("scheduling"):
        pod.wait_scheduled()

    assert {result["driver"] for result in claim.results()} == {scenario.driver, other}


@behaviour("PART-07", needs=[PARTITIONABLE_DEVICES])
def test_a_held_partition_keeps_its_counters_when_it_is_unlisted(scenario):
    """A held partition keeps an overlapping one from being allocated, even once its slice has dropped it."""
    whole, half = partition("whole", "6Gi", size="whole"), partition("half", "3Gi", size="half")
    pool = scenario.publish([whole, half], counters=CARD)
    holder = scenario.pod(scenario.claim(gpu=count(1, where(size="whole"))))
    holder.wait_scheduled()

    pool.set_devices([half])
    second = scenario.pod(scenario.claim())

    with scenario.step("refusal"):
        second.wait_unschedulable()
    holder.delete()
    second.wait_scheduled()
