import pytest

from dra_conformance.testing import DEVICE_HEALTH, behaviour, container, count, devices, timeouts
from dra_suites.health.steps import health_of, wait_any_health, wait_health
from dra_suites.kubelet.steps import nudging, running_pod


@behaviour("HEALTH-01", needs=[DEVICE_HEALTH])
def test_reports_show_in_the_container_status(scenario):
    """Each health report of a driver shows in the status of every container that has the device."""
    plugin = scenario.start_driver(devices(1), health=True)
    pod = running_pod(scenario, scenario.claim())
    wait_any_health(scenario, pod)
    wait_health(pod, "Healthy")

    for health in ("Unhealthy", "Healthy"):
        plugin.set_health({"dev-0": health})
        wait_health(pod, health)


@behaviour("HEALTH-01", needs=[DEVICE_HEALTH])
def test_a_report_reaches_all_pods_with_the_device_and_no_other(scenario):
    """Each health report of a driver shows in the status of every container that has the device."""
    plugin = scenario.start_driver(devices(2), health=True)
    shared = scenario.claim()
    *sharing, other = [running_pod(scenario, claim) for claim in (shared, shared, scenario.claim())]
    wait_any_health(scenario, other)

    plugin.set_health(dict.fromkeys(shared.allocated_devices(), "Unhealthy"))

    for pod in sharing:
        wait_health(pod, "Unhealthy")
    wait_health(other, "Healthy")


@behaviour("HEALTH-02", needs=[DEVICE_HEALTH])
def test_health_is_unknown_while_the_driver_is_away(scenario):
    """When the driver stops, health turns Unknown; after it returns, reports and prepare calls work again."""
    plugin = scenario.start_driver(devices(2), health=True)
    pod = running_pod(scenario, scenario.claim())
    wait_any_health(scenario, pod)
    wait_health(pod, "Healthy")

    plugin.stop()
    with nudging(pod):
        wait_health(pod, "Unknown", within=timeouts.KUBELET_RETRY)

    plugin.set_health({"dev-0": "Unhealthy", "dev-1": "Unhealthy"})
    plugin.start()
    wait_health(pod, "Unhealthy")
    wait_health(running_pod(scenario, scenario.claim()), "Unhealthy")


@behaviour("HEALTH-03", needs=[DEVICE_HEALTH])
def test_health_and_prepare_share_a_connection(scenario):
    """The health stream and the prepare calls use one connection."""
    plugin = scenario.start_driver(devices(1), health=True)
    stream = plugin.wait_call("watch_health")

    scenario.pod(scenario.claim())

    assert len({*stream.connections, *plugin.wait_call("prepare").connections}) == 1


@behaviour("HEALTH-04", needs=[DEVICE_HEALTH])
def test_a_container_shows_only_the_request_that_it_names(scenario):
    """A container that names one request of a claim shows the health of that request's devices alone."""
    plugin = scenario.start_driver(devices(2), health=True)
    claim = scenario.claim(mine=count(1), other=count(1))
    pod = running_pod(scenario, claim, containers={"main": container(claim.request("mine"))})
    wait_any_health(scenario, pod)

    plugin.set_health(dict.fromkeys(claim.allocated_devices("mine"), "Unhealthy"))

    pod.wait("to show an unhealthy device", lambda obj: "Unhealthy" in health_of(obj))
    with scenario.step("one request"):
        assert health_of(pod.get()) == ["Unhealthy"], "the container shows a device that it does not have"


@behaviour("HEALTH-05", needs=[DEVICE_HEALTH])
@pytest.mark.parametrize("claim", ["generated", "aliased"])
def test_health_shows_whatever_the_pod_calls_its_claim(scenario, claim):
    """Health also shows for a claim made from a template, and for one that the pod lists under an alias."""
    scenario.start_driver(devices(3), health=True)
    if claim == "generated":
        source = {"resourceClaimTemplateName": scenario.template().name}
    else:
        source = {"resourceClaimName": scenario.claim().name}
    pod = running_pod(scenario, "alias", resourceClaims=[{"name": "alias", **source}])

    # With a claim of each sort, as 1.34 finds only the one and 1.35 only the other.
    canary = scenario.pod(scenario.claim(), scenario.template())
    canary.wait(
        "to show a healthy device", lambda obj: "Healthy" in health_of(obj), within=timeouts.POD_START
    )

    with scenario.step("alias"):
        wait_health(pod, "Healthy", within=timeouts.REFUSAL)
