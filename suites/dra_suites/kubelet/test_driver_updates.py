"""Drivers come and go. The kubelet deletes the slices of those that stay away."""

import pytest

from dra_conformance.testing import ALL_NODES, DRIVER, OWN_KUBELET, Role, behaviour, devices, since, timeouts
from dra_suites.kubelet.steps import claims_in, nudging, restart_kubelet

ROLLING_UPDATES = since("1.33", Role.KUBELET)
CONNECTION_MONITORING = since("1.34", Role.KUBELET)


def assert_serves(scenario, plugin):
    __tracebackhide__ = True
    claim = scenario.claim()
    pod = scenario.pod(claim)
    with nudging(pod):
        assert claims_in(pod) == {claim.uid}
    assert plugin.calls("prepare", claim=claim.uid, outcome="ok")


def wait_wiped(pool):
    __tracebackhide__ = True
    pool.slices[0].wait_gone(within=timeouts.SLICE_WIPE)


@behaviour("NODE-21", needs=[DRIVER, ROLLING_UPDATES])
def test_a_new_instance_takes_over(scenario):
    """When a second instance of a driver starts and the first stops, pods start and the slices stay."""
    old = scenario.start_driver(devices(1), instance="old")
    slices = scenario.slices()
    new = scenario.start_driver(devices(1), instance="new")

    old.stop()

    assert_serves(scenario, new)
    assert scenario.slices() == slices


@behaviour("NODE-22", needs=[DRIVER, ROLLING_UPDATES])
def test_the_old_instance_takes_over_again(scenario):
    """When the second instance of a driver stops, the kubelet goes back to the first and the slices stay."""
    old = scenario.start_driver(devices(1), instance="old")
    slices = scenario.slices()
    new = scenario.start_driver(devices(1), instance="new")

    new.stop()

    assert_serves(scenario, old)
    assert scenario.slices() == slices


@pytest.mark.slow
@behaviour("NODE-23", needs=[DRIVER, ROLLING_UPDATES])
@pytest.mark.parametrize("update", ["with_a_gap", "overlapping"])
def test_a_replaced_driver_keeps_its_slices(scenario, update):
    """A driver that is replaced within the grace period of 30 seconds keeps its slices and serves pods."""
    old, new = scenario.start_driver(instance="old"), scenario.add_driver(instance="new")
    pool = scenario.publish(devices(1))
    canary = scenario.add_driver(name=scenario.driver_named("gone"))
    canary_pool = scenario.publish(devices(1), driver=canary.driver)

    if update == "overlapping":
        new.start()
    old.stop()
    canary.start()  # By the time the kubelet has seen this socket come, it has seen the other go.
    if update == "with_a_gap":
        new.start()
    canary.stop()

    wait_wiped(canary_pool)
    assert pool.slices[0].exists()
    assert_serves(scenario, new)


@pytest.mark.slow
@behaviour("NODE-24", needs=[DRIVER])
def test_slices_of_a_driver_that_left_are_deleted(scenario):
    """After a driver unregisters for good, the kubelet deletes its slices for that node and no others."""
    here, elsewhere = scenario.nodes(2)
    plugin, neighbour = scenario.start_driver(), scenario.start_driver(name=scenario.driver_named("nic"))
    others = [
        scenario.publish(devices(1), on=elsewhere),
        scenario.publish(devices(1), driver=neighbour.driver),
    ]
    own = scenario.publish(devices(1), on=here)

    plugin.stop()

    wait_wiped(own)
    assert [pool.slices[0].exists() for pool in others] == [True, True]


@behaviour("NODE-25", needs=[OWN_KUBELET])
@pytest.mark.slow
def test_a_starting_kubelet_deletes_the_slices_of_its_node(scenario):
    """On start-up the kubelet deletes the slices of its own node and leaves all others."""
    here, elsewhere = scenario.nodes(2)
    others = [scenario.publish(devices(1), on=place) for place in (elsewhere, ALL_NODES)]
    own = scenario.publish(devices(1), on=here)

    restart_kubelet(scenario)

    wait_wiped(own)
    assert [pool.slices[0].exists() for pool in others] == [True, True]


@pytest.mark.slow
@behaviour("NODE-26", needs=[DRIVER, CONNECTION_MONITORING])
@pytest.mark.parametrize("service", ["stops", "never_listens"])
def test_slices_of_a_driver_without_its_service_are_deleted(scenario, service):
    """When a driver stays registered but its service stops or never listens, its slices are deleted."""
    pool, plugin = scenario.publish(devices(1)), scenario.add_driver()

    plugin.start(service=service == "stops")
    plugin.stop_service()

    wait_wiped(pool)


@pytest.mark.slow
@behaviour("NODE-36", needs=[DRIVER, CONNECTION_MONITORING])
@pytest.mark.parametrize("shared_socket", [False, True], ids=["two_sockets", "one_socket"])
def test_slices_of_a_killed_driver_are_deleted(scenario, shared_socket):
    """When a driver is killed and leaves its sockets behind, the kubelet deletes its slices."""
    pool, plugin = scenario.publish(devices(1)), scenario.start_driver(shared_socket=shared_socket)

    plugin.kill()

    with scenario.step("wiping"):
        wait_wiped(pool)
