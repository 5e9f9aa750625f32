"""The kubelet files claims by name. After a forced deletion, a new claim can take a name still on file."""

import pytest

from dra_conformance.testing import DRIVER, OWN_KUBELET, behaviour, count, devices, timeouts
from dra_suites.kubelet.steps import (
    claims_in,
    finishing_pod,
    has_started,
    nudging,
    provoking,
    running_pod,
    start_two_drivers,
    wait_tried,
)


def force_out(plugin, pod, claim):
    """The pod and its claim are gone from the API, while the kubelet still waits for the driver."""
    plugin.hold("unprepare")
    # Gently first, so that the held call is the pod's own clean-up. The kubelet also sweeps up after pods
    # that are gone, and if that call came first, the pod's own could come after the name is in use again.
    pod.delete()
    plugin.wait_call("unprepare", outcome="held")
    pod.delete(force=True)
    claim.delete()
    claim.wait_gone()


def replace_both(scenario, plugin, old_pod, old_claim, pod_name):
    """Returns the new pod, running, and its claim."""
    force_out(plugin, old_pod, old_claim)
    claim = scenario.claim(old_claim.name)
    pod = scenario.pod(claim, name=pod_name)

    wait_tried(scenario, pod)
    with scenario.step("old claim"):
        assert not has_started(pod), "the pod started before the old claim was unprepared"
    plugin.resume()

    def unprepared():
        return plugin.calls("unprepare", claim=claim.uid)

    with nudging(pod):
        scenario.wait(
            f"{pod!r} to start", lambda: has_started(pod) or unprepared(), within=timeouts.POD_START
        )
    with scenario.step("new claim"):
        assert not unprepared(), "the new claim was unprepared while its pod needed it"
    assert claims_in(pod) == {claim.uid}
    assert plugin.prepared() == (claim.uid,)
    return pod, claim


@behaviour("NODE-15", needs=[DRIVER])
def test_a_recreated_claim_waits_for_the_old_one(scenario):
    """A claim made again under the name of one still being unprepared is prepared anew, after that ends."""
    plugin = scenario.start_driver(devices(1))
    claim = scenario.claim("reused")
    pod = running_pod(scenario, claim, name="same")

    # In turn, not as two cases: side by side on one kubelet they would now and then set up NODE-39.
    for pod_name in ("same", "other"):
        pod, claim = replace_both(scenario, plugin, pod, claim, pod_name)


@behaviour("NODE-39", needs=[OWN_KUBELET])
@pytest.mark.slow
def test_a_late_clean_up_spares_a_recreated_claim(scenario):
    """Cleaning up after a force-deleted pod spares a new claim of the same name, however late it comes."""
    plugins, claims = start_two_drivers(scenario)
    pods = [running_pod(scenario, claim) for claim in claims]
    for each in zip(plugins, pods, claims, strict=True):
        force_out(*each)

    # Once a minute the kubelet lists such pods and calls their drivers again, one after the other.
    def called_again():
        return [plugin for plugin in plugins if plugin.calls("unprepare", outcome="held")[1:]]

    with provoking("a late clean-up"):
        slow = scenario.wait("a second call", called_again, within=timeouts.KUBELET_RETRY)[0]
    prompt, old = next(each for each in zip(plugins, claims, strict=True) if each[0] is not slow)
    prompt.resume()
    of_prompt = count(1, of=scenario.device_class(driver=prompt.driver))
    new = scenario.claim(old.name, any=of_prompt)
    pod = scenario.pod(new)
    with nudging(pod):
        pod.wait_running()

    slow.resume()

    finishing_pod(scenario, scenario.claim(any=of_prompt)).wait_phase("Succeeded")  # A canary.
    unprepared = prompt.calls("unprepare", claim=new.uid)
    with scenario.step("new claim"):
        assert not unprepared, "the new claim was unprepared under its running pod"
