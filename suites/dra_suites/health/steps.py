"""Reading the health of devices from a pod."""

from dra_conformance.testing import dig, timeouts


def shown(pod):
    """The entry of each device that the pod's one container shows."""
    statuses = dig(pod, "status.containerStatuses", [{}])[0].get("allocatedResourcesStatus", ())
    return [each for status in statuses for each in status.get("resources", ())]


def health_of(pod):
    return sorted(each["health"] for each in shown(pod))


def wait_health(pod, health, *, within=timeouts.REACTION):
    __tracebackhide__ = True
    pod.wait(f"to show its device as {health}", lambda obj: health_of(obj) == [health], within=within)


def wait_any_health(scenario, pod):
    """A kubelet that cannot find the pod's claim shows none at all."""
    __tracebackhide__ = True
    with scenario.step("any health"):
        pod.wait("to show any health", health_of)
