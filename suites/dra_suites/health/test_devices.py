"""Whose health a container shows, for each way of getting a device."""

from dra_conformance.testing import (
    CONSUMABLE_CAPACITY,
    DEVICE_HEALTH,
    PRIORITIZED_LIST,
    PoolConfig,
    Role,
    behaviour,
    container,
    count,
    devices,
    first_available,
    since,
)
from dra_suites.health.steps import health_of, wait_health
from dra_suites.kubelet.steps import running_pod

# The claims come from templates, as 1.35 shows no health for others; 1.34 shows none for these.
NEEDS = [DEVICE_HEALTH, since("1.35", Role.KUBELET)]


@behaviour("HEALTH-10", needs=NEEDS)
def test_devices_of_one_name_in_two_pools_are_told_apart(scenario):
    """A report is about the device of one pool, and not about its namesake in another."""
    pools = tuple(PoolConfig(name=name, devices=tuple(devices(1))) for name in ("left", "right"))
    plugin = scenario.start_driver(pools=pools, health=True)
    pod = running_pod(scenario, scenario.template(gpu=count(2)))
    pod.wait("to show two healthy devices", lambda obj: health_of(obj) == ["Healthy", "Healthy"])

    plugin.set_health({"dev-0": "Unhealthy"}, "left")

    pod.wait("to show one unhealthy device", lambda obj: health_of(obj) == ["Healthy", "Unhealthy"])


@behaviour("HEALTH-11", needs=[*NEEDS, PRIORITIZED_LIST])
def test_health_shows_for_the_alternative_that_was_taken(scenario):
    """A container that names a request with alternatives shows the health of the device that it got."""
    plugin = scenario.start_driver(devices(1), health=True)
    template = scenario.template(gpu=first_available(two=count(2), one=count(1)))
    pod = running_pod(scenario, template, containers={"main": container(template.request("gpu"))})
    wait_health(pod, "Healthy")

    plugin.set_health({"dev-0": "Unhealthy"})

    wait_health(pod, "Unhealthy")


@behaviour("HEALTH-12", needs=[*NEEDS, CONSUMABLE_CAPACITY])
def test_a_report_reaches_every_share(scenario):
    """A report on a shareable device shows in each pod that has a share of it."""
    plugin = scenario.start_driver(devices(1, fields={"allowMultipleAllocations": True}), health=True)
    template = scenario.template()
    pods = [scenario.pod(template) for _ in range(2)]
    for pod in pods:
        pod.wait_running()
        wait_health(pod, "Healthy")

    plugin.set_health({"dev-0": "Unhealthy"})

    for pod in pods:
        wait_health(pod, "Unhealthy")
