import pytest

from dra_conformance.testing import DRIVER, behaviour, count, devices, timeouts
from dra_suites.kubelet.steps import (
    PREPARE_FAILED,
    claims_in,
    finishing_pod,
    has_started,
    nudged_and_not,
    nudging,
    running_pod,
    start_two_drivers,
    wait_tried,
)

both_kinds_of_error = pytest.mark.parametrize("in_response", [False, True], ids=["call_fails", "claim_fails"])


@behaviour("NODE-03", needs=[DRIVER])
@nudged_and_not
@both_kinds_of_error
def test_a_pod_starts_once_prepare_succeeds(scenario, in_response, retrying):
    """While prepare fails the pod does not start, and it does once a retried call succeeds."""
    plugin = scenario.start_driver(devices(1))
    plugin.fail("prepare", "the device is warming up", in_response=in_response)

    pod = scenario.pod(scenario.claim())
    pod.wait_event(PREPARE_FAILED, "the device is warming up")
    assert not has_started(pod)

    plugin.resume()
    with retrying(pod):
        pod.wait_running(within=timeouts.KUBELET_RETRY)


@pytest.mark.slow
@behaviour("NODE-04", needs=[DRIVER])
def test_a_pod_does_not_start_after_prepare_timed_out(scenario):
    """The kubelet gives up on a prepare call that hangs, and the pod does not start until one succeeds."""
    plugin = scenario.start_driver(devices(1))
    plugin.hold("prepare")

    pod = scenario.pod(scenario.claim())
    plugin.wait_call("prepare", outcome="cancelled", seconds=timeouts.KUBELET_RETRY)
    pod.wait_event(PREPARE_FAILED)
    assert not has_started(pod)

    plugin.resume()
    with nudging(pod):
        pod.wait_running()


@behaviour("NODE-05", needs=[DRIVER])
@nudged_and_not
@both_kinds_of_error
def test_a_pod_succeeds_once_unprepare_does(scenario, in_response, retrying):
    """A failed unprepare for a finished pod is retried, and only after it succeeds is the pod Succeeded."""
    plugin = scenario.start_driver(devices(1))
    plugin.fail("unprepare", in_response=in_response)

    pod = finishing_pod(scenario, scenario.claim())
    first = plugin.wait_call("unprepare", outcome="failed")
    with retrying(pod):
        plugin.wait_call("unprepare", outcome="failed", after=first.id)
        assert pod.get("status.phase") != "Succeeded"

        plugin.resume()
        pod.wait_phase("Succeeded", within=timeouts.KUBELET_RETRY)
    assert plugin.prepared() == ()


@behaviour("NODE-19", needs=[DRIVER])
@pytest.mark.parametrize("method", ["prepare", "unprepare"])
def test_a_pod_completes_once_the_second_driver_recovers(scenario, method):
    """If one of two drivers fails prepare or unprepare for a while, the pod completes once it recovers."""
    (sound, failing), claims = start_two_drivers(scenario)
    failing.fail(method)

    pod = finishing_pod(scenario, *claims)
    failing.wait_call(method, outcome="failed")
    assert pod.get("status.phase") != "Succeeded"

    failing.resume()
    with nudging(pod):
        pod.wait_phase("Succeeded")
    assert claims_in(pod) == {claim.uid for claim in claims}
    assert sound.prepared() == failing.prepared() == ()


@behaviour("NODE-32", needs=[DRIVER])
@pytest.mark.parametrize("other_claim", [False, True], ids=["alone", "after_a_claim_of_a_running_driver"])
def test_a_pod_whose_driver_never_registered_can_be_deleted(scenario, other_claim):
    """The deletion of a pod completes although the driver of one of its claims has never registered."""
    running = scenario.start_driver(devices(2))
    absent = scenario.add_driver(name=scenario.driver_named("nic"))
    scenario.publish(devices(1), driver=absent.driver)
    claims = [scenario.claim()] if other_claim else []
    pod = scenario.pod(*claims, scenario.claim(nic=count(1, of=scenario.device_class(driver=absent.driver))))
    canary = running_pod(scenario, scenario.claim())
    wait_tried(scenario, pod)

    try:
        pod.delete()
        canary.delete()
        canary.wait_gone()
        with scenario.step("deletion"):
            pod.wait_gone(within=timeouts.REFUSAL)
        assert running.prepared() == ()
    finally:
        if pod.exists():  # Or this kubelet would look for the driver for ever.
            absent.start()
            with nudging(pod):
                pod.wait_gone()
