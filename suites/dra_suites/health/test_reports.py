"""What a health report may hold beside the health, and the services that carry it."""

import pytest

from dra_conformance.testing import DEVICE_HEALTH, Role, behaviour, count, devices, gate, since, timeouts
from dra_suites.health.steps import health_of, shown, wait_health
from dra_suites.kubelet.steps import nudging, running_pod
from dra_suites.reconfiguring import own_cluster

MESSAGE_GATE = "ResourceHealthStatusMessage"
MESSAGES = gate(MESSAGE_GATE, Role.API_SERVER, Role.KUBELET)
LONGEST = 1024


def healthy_pod(scenario, **config):
    """The plugin, and a pod that shows its one device as healthy."""
    plugin = scenario.start_driver(devices(1), health=True, **config)
    pod = running_pod(scenario, scenario.claim())
    wait_health(pod, "Healthy")
    return plugin, pod


def wait_report(pod, health, message):
    __tracebackhide__ = True
    pod.wait(
        f"to show its device as {health} with the message {message and message[:40]!r}",
        lambda obj: [(each["health"], each.get("message")) for each in shown(obj)] == [(health, message)],
    )


@behaviour("NEW-01", needs=[DEVICE_HEALTH, MESSAGES])
def test_a_message_appears_changes_and_goes(scenario):
    """The message of a report shows in the pod's status, also when nothing but the message changes."""
    plugin, pod = healthy_pod(scenario)

    for health, message in [
        ("Unhealthy", "too hot: 95 °C"),
        ("Unhealthy", "cooling down"),
        ("Healthy", None),
    ]:
        plugin.set_health({"dev-0": health}, message=message or "")
        wait_report(pod, health, message)


@behaviour("HEALTH-06", needs=[DEVICE_HEALTH, MESSAGES])
def test_a_long_message_is_cut(scenario):
    """A message of 1024 characters shows whole, and a longer one as its first 1021 and three dots."""
    plugin, pod = healthy_pod(scenario)

    for sent, kept in [("a" * LONGEST, "a" * LONGEST), ("b" * (LONGEST + 1), "b" * (LONGEST - 3) + "...")]:
        plugin.set_health({"dev-0": "Unhealthy"}, message=sent)
        wait_report(pod, "Unhealthy", kept)


@behaviour("HEALTH-07", needs=[DEVICE_HEALTH, MESSAGES])
@pytest.mark.parametrize("lead", ["x", ""], ids=["cut_between_characters", "cut_within_a_character"])
def test_a_long_message_in_any_script_does_not_hide_the_health(scenario, lead):
    """A report shows even if its message is too long and has characters of several bytes."""
    plugin, pod = healthy_pod(scenario)

    plugin.set_health({"dev-0": "Unhealthy"}, message=lead + "é" * 2 * LONGEST)

    with scenario.step("the report"):
        wait_health(pod, "Unhealthy", within=2 * timeouts.REFUSAL)
    assert shown(pod.get())[0]["message"].startswith(lead + "é" * 500)


@behaviour("HEALTH-08", needs=[DEVICE_HEALTH, MESSAGES])
@own_cluster(off=[MESSAGE_GATE], kubelet=True)
def test_health_shows_without_its_message_with_the_gate_off(scenario):
    """With messages off, a report that has one shows its health alone."""
    plugin, pod = healthy_pod(scenario)

    plugin.set_health({"dev-0": "Unhealthy"}, message="too hot")

    wait_report(pod, "Unhealthy", None)


@behaviour("HEALTH-09", needs=[DEVICE_HEALTH, since("1.35", Role.KUBELET)])
def test_each_device_has_its_own_timeout(scenario):
    """A device that is no longer reported turns Unknown after its own timeout, and recovers with a report."""
    plugin = scenario.start_driver(devices(2), health=True)
    plugin.set_health({"dev-0": "Unhealthy"}, timeout_seconds=2)
    plugin.set_health({"dev-1": "Healthy"}, timeout_seconds=3600)
    pod = running_pod(scenario, scenario.template(gpu=count(2)))

    def wait_both(*health):
        __tracebackhide__ = True
        with nudging(pod):
            pod.wait(f"to show {' and '.join(health)}", lambda obj: health_of(obj) == list(health))

    wait_both("Healthy", "Unhealthy")

    plugin.set_health({"dev-0": None, "dev-1": None})
    wait_both("Healthy", "Unknown")

    plugin.set_health({"dev-0": "Healthy"})
    wait_both("Healthy", "Healthy")


@behaviour("NEW-02", needs=[DEVICE_HEALTH, since("1.37", Role.KUBELET)])
@pytest.mark.parametrize(
    ("offered", "used"),
    [(("v1",), "v1"), (("v1alpha1",), "v1alpha1"), (("v1alpha1", "v1"), "v1")],
    ids=["v1", "v1alpha1", "both"],
)
def test_health_comes_through_either_service(scenario, offered, used):
    """Health is reported whether the driver offers v1 of the service, v1alpha1 or both; v1 is preferred."""
    plugin, pod = healthy_pod(scenario, health_services=offered)

    plugin.set_health({"dev-0": "Unhealthy"})

    wait_health(pod, "Unhealthy")
    assert {call.service for call in plugin.calls("watch_health")} == {used}
