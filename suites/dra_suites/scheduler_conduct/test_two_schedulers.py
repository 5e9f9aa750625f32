"""Two schedulers on one pool. The test plays the other one, as nothing keeps two real ones from racing."""

from dra_conformance.testing import behaviour, devices

OTHER = "another-scheduler"


def placed_by_the_other(scenario, claim, pool):
    claim.allocate(pool, "dev-0")
    pod = scenario.pod(claim, node=pool.node, schedulerName=OTHER)
    claim.reserve(pod)
    return pod


@behaviour("SCHED-08")
def test_a_device_that_another_scheduler_gave_out_is_taken(scenario):
    """A device that another scheduler has allocated goes to no other claim until that pod is gone."""
    pool = scenario.publish(devices(1))
    foreign = placed_by_the_other(scenario, scenario.claim(), pool)
    pod = scenario.pod(scenario.claim())

    pod.wait_unschedulable()

    foreign.delete()
    pod.wait_scheduled()


@behaviour("SCHED-09")
def test_a_claim_that_another_scheduler_allocated_is_shared(scenario):
    """A pod joins the claim of another scheduler's pod on that node, and takes nothing from it."""
    elsewhere, node = scenario.nodes(2)
    scenario.publish(devices(2), on=elsewhere)
    claim = scenario.claim()
    foreign = placed_by_the_other(scenario, claim, scenario.publish(devices(2), on=node))
    allocation = claim.allocation()

    pod = scenario.pod(claim)

    assert pod.wait_scheduled() == node
    assert claim.consumers() == [foreign.name, pod.name]
    assert claim.allocation() == allocation


@behaviour("SCHED-10")
def test_the_pending_pod_of_another_scheduler_is_left_alone(scenario):
    """Nothing is allocated or set aside for a pod that waits for another scheduler."""
    scenario.publish(devices(1))
    claim = scenario.claim()
    foreign = scenario.pod(claim, schedulerName=OTHER)

    scenario.pod(scenario.claim()).wait_scheduled()

    assert (foreign.node, claim.allocation()) == (None, None)
