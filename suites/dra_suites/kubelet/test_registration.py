import pytest

from dra_conformance.testing import DRIVER, OWN_KUBELET, Role, behaviour, devices, needing, since
from dra_suites.kubelet.steps import claims_in, nudging, restart_kubelet, running_pod, start_two_drivers


@behaviour("NODE-01", needs=[DRIVER])
@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_driver_is_registered_at_each_start(scenario, ending):
    """The kubelet finds a driver's socket and confirms its registration, and again after it restarts."""
    plugin = scenario.start_driver()
    assert [call.method for call in plugin.calls(outcome="ok")][-2:] == ["get_info", "notify_registration"]

    getattr(plugin, ending)()
    mark = plugin.mark()
    plugin.start(wait=False)

    plugin.wait_call("notify_registration", after=mark)


@behaviour("NODE-02", needs=[OWN_KUBELET])
@pytest.mark.slow
def test_a_running_driver_is_registered_by_a_restarted_kubelet(scenario):
    """After a kubelet restart, a driver that kept running is registered again and serves pods."""
    plugin = scenario.start_driver(devices(1))

    restart_kubelet(scenario, plugin)

    claim = scenario.claim()
    assert claims_in(scenario.pod(claim)) == {claim.uid}


@behaviour("NODE-17", needs=[DRIVER])
def test_each_of_two_drivers_gets_its_own_calls(scenario):
    """A pod with claims of two v1beta1 drivers has each claim prepared and unprepared by its own driver."""
    plugins, claims = start_two_drivers(scenario, services=("v1beta1",))

    pod = scenario.pod(*claims)
    assert claims_in(pod) == {claim.uid for claim in claims}
    pod.delete()

    for plugin, claim in zip(plugins, claims, strict=True):
        plugin.wait_call("unprepare")
        calls = {(c.method, c.service, each.uid) for c in plugin.calls() for each in c.claims}
        assert calls == {("prepare", "v1beta1", claim.uid), ("unprepare", "v1beta1", claim.uid)}


@behaviour("NODE-18", needs=[DRIVER])
@pytest.mark.parametrize(
    "services",
    [pytest.param(("v1",), marks=needing(since("1.34", Role.KUBELET))), ("v1", "v1beta1")],
    ids="_and_".join,
)
def test_a_driver_with_the_v1_service_serves_pods(scenario, services):
    """A driver that offers the v1 gRPC service, alone or beside v1beta1, prepares and unprepares claims."""
    plugin = scenario.start_driver(devices(1), services=services)
    claim = scenario.claim()

    pod = scenario.pod(claim)
    assert claims_in(pod) == {claim.uid}
    pod.delete()

    assert plugin.wait_call("unprepare", claim=claim.uid).service in services


@behaviour("NODE-27", needs=[DRIVER])
@pytest.mark.parametrize("socket", ["listens_late", "shared"])
def test_the_service_socket_may_come_late_or_be_shared(scenario, socket):
    """A driver's service may start to listen after the registration, or share the registration's socket."""
    plugin = scenario.add_driver(devices(1), shared_socket=socket == "shared")
    plugin.start(service=socket == "shared")
    if socket == "listens_late":
        plugin.start_service()

    claim = scenario.claim()
    pod = scenario.pod(claim)

    with nudging(pod):
        assert claims_in(pod) == {claim.uid}


@behaviour("NODE-28", needs=[DRIVER])
def test_the_kubelet_reconnects_to_a_restarted_service(scenario):
    """When the service restarts without a new registration, the kubelet reconnects and unprepares."""
    plugin = scenario.start_driver(devices(1))
    claim = scenario.claim()
    pod = running_pod(scenario, claim)
    mark = plugin.mark()

    plugin.stop_service()
    plugin.start_service()
    pod.delete()

    with nudging(pod):
        plugin.wait_call("unprepare", claim=claim.uid)
    assert plugin.calls("get_info", after=mark) == []


@behaviour("NODE-29", needs=[DRIVER])
def test_calls_share_one_connection(scenario):
    """The prepare and unprepare calls for successive pods all arrive over one connection."""
    plugin = scenario.start_driver(devices(2))

    for _ in range(2):
        claim = scenario.claim()
        running_pod(scenario, claim).delete()
        plugin.wait_call("unprepare", claim=claim.uid)

    calls = plugin.calls("prepare") + plugin.calls("unprepare")
    assert len({connection for call in calls for connection in call.connections}) == 1
