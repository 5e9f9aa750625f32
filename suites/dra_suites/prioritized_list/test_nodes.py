"""Prioritized lists across nodes."""

from dra_conformance.testing import (
    ALL_NODES,
    NODE_OBJECTS,
    PRIORITIZED_LIST,
    REFERENCE,
    behaviour,
    count,
    device,
    devices,
    first_available,
    since,
    where,
)

SCORING = since("1.35")


def ranked(prefix, number=8):
    """Alternatives for devices of rank 0, 1 and so on."""
    return first_available(**{f"rank_{n}": count(1, where(kind=prefix, rank=n)) for n in range(number)})


@behaviour("PRIO-30", needs=[PRIORITIZED_LIST, SCORING, NODE_OBJECTS])
def test_prefers_the_node_with_the_best_alternative(scenario):
    """When each of eight nodes meets another alternative, the pod goes to the one that meets the first."""
    by_rank = dict(zip([5, 2, 7, 0, 3, 6, 1, 4], scenario.nodes(8), strict=True))
    for rank, node in by_rank.items():
        scenario.publish(devices(1, kind="gpu", rank=rank), on=node)

    first = scenario.pod(scenario.claim(gpu=ranked("gpu"))).wait_scheduled()
    second = scenario.pod(scenario.claim(gpu=ranked("gpu"))).wait_scheduled()

    assert [first, second] == [by_rank[0], by_rank[1]]


@behaviour("PRIO-31", needs=[PRIORITIZED_LIST, SCORING, NODE_OBJECTS])
def test_ranks_add_up_over_claims(scenario):
    """With two prioritized claims the best sum of ranks wins, even on a node that is first for neither."""
    nodes = scenario.nodes(3)
    for node, (gpu, nic) in zip(nodes, [(0, 7), (1, 1), (7, 0)], strict=True):
        scenario.publish([device("gpu", kind="gpu", rank=gpu), device("nic", kind="nic", rank=nic)], on=node)

    pod = scenario.pod(scenario.claim(gpu=ranked("gpu")), scenario.claim(nic=ranked("nic")))

    assert pod.wait_scheduled() == nodes[1]


@behaviour("PRIO-32", needs=[PRIORITIZED_LIST, REFERENCE, NODE_OBJECTS])
def test_scores_are_stretched_over_the_whole_range(scenario):
    """The worst node that fits scores 0 and the best 100, so that one rank outweighs a node preference."""
    preferred, best = scenario.nodes(2)
    scenario.publish(devices(1, kind="gpu", rank=1), on=preferred)
    scenario.publish(devices(1, kind="gpu", rank=0), on=best)
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [preferred]}]}
    liking = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "preference": term}]}

    pod = scenario.pod(scenario.claim(gpu=ranked("gpu")), affinity={"nodeAffinity": liking})

    assert pod.wait_scheduled() == best


@behaviour("PRIO-33", needs=[PRIORITIZED_LIST])
def test_a_later_pod_keeps_the_earlier_choice(scenario):
    """A pod that shares an allocated claim keeps its alternative, and goes where those devices are."""
    first_node, better_node = scenario.nodes(2)
    scenario.publish(devices(1, kind="gpu", rank=1), on=first_node)
    claim = scenario.claim(gpu=ranked("gpu", 2))
    scenario.pod(claim).wait_scheduled()
    scenario.publish(devices(1, kind="gpu", rank=0), on=better_node)

    assert scenario.pod(claim).wait_scheduled() == first_node
    assert claim.allocated_requests() == ["gpu/rank-1"]


@behaviour("PRIO-34", needs=[PRIORITIZED_LIST])
def test_mixes_allocated_and_unallocated_claims(scenario):
    """A pod with one allocated claim and one that is not is scheduled when several nodes fit."""
    for node in scenario.nodes(2):
        scenario.publish(devices(1, kind="gpu", rank=1), on=node)
    scenario.publish(devices(1, kind="nic", rank=0), on=ALL_NODES)
    shared = scenario.claim(nic=ranked("nic", 2))
    scenario.pod(shared).wait_scheduled()
    own = scenario.claim(gpu=ranked("gpu", 2))

    with scenario.step("second pod"):
        scenario.pod(shared, own).wait_scheduled()

    assert own.allocated_requests() == ["gpu/rank-1"]
    assert len(shared.consumers()) == 2
