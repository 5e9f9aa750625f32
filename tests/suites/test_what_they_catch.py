"""Behaviours against stand-ins for a Kubernetes that is broken in a way that no release on hand is."""

import contextlib
from functools import partial
from unittest.mock import MagicMock, Mock

import pytest

from dra_api import kinds
from dra_api.errors import ApiError
from dra_api.releases import Version
from dra_conformance.checks.failures import unproven
from dra_conformance.model import timeouts
from dra_conformance.scenario.scenario import Scenario
from dra_suites.node_allocatable import cpus
from dra_suites.pod_groups import test_reserving as reserving
from dra_suites.pool_status import test_requests as requests


def failing(message):
    return pytest.raises(AssertionError, match=message) if message else contextlib.nullcontext()


@pytest.mark.parametrize(("after_pods", "message"), [(2, ""), (1, "unprepared under a running pod")])
def test_group_07_fails_a_kubelet_that_unprepares_before_the_last_pod(monkeypatch, after_pods, message):
    scenario, deleted = MagicMock(), []
    pods = [Mock(devices=lambda: [Mock(device="d")], delete=partial(deleted.append, n)) for n in range(2)]
    monkeypatch.setattr(reserving, "bound_members", lambda *_: pods)
    scenario.claim().allocated_devices.return_value = ["d"]
    scenario.start_driver().calls = lambda _: ["unprepare"] * (len(deleted) >= after_pods)

    with failing(message):
        reserving.test_the_pods_of_a_group_run_on_its_device(scenario, "claim")

    assert len(deleted) == after_pods


def pool_status_server(*, with_version, obeys_gate):
    scenario, gates = MagicMock(), {}

    def is_served():
        return with_version and not (obeys_gate and gates.get("DRAResourcePoolStatus") is False)

    scenario.cluster.reconfigure = lambda **changes: gates.update(changes["gates"])
    scenario.cluster.client.served_versions = lambda _: ("v1alpha3",) * is_served()
    scenario.cluster.client.get_json = lambda _: {
        "resources": [{"name": kinds.POOL_STATUS.plural}] * is_served()
    }
    return scenario


@pytest.mark.parametrize(("obeys_gate", "message"), [(True, ""), (False, "still served")])
def test_pool_07_fails_a_server_that_ignores_the_gate(obeys_gate, message):
    scenario = pool_status_server(with_version=True, obeys_gate=obeys_gate)

    with failing(message):
        requests.test_requests_are_not_served_with_the_gate_off(scenario)

    assert bool(scenario.cluster.client.served_versions(kinds.POOL_STATUS)) is not obeys_gate


def test_pool_07_is_skipped_where_the_version_is_off_whatever_the_gate():
    marks = requests.test_requests_are_not_served_with_the_gate_off.pytestmark
    (needs,) = (each.args[1] for each in marks if each.name == "behaviour")
    cluster = pool_status_server(with_version=False, obeys_gate=False).cluster

    assert requests.POOL_STATUS in needs
    assert requests.POOL_STATUS.unmet(cluster) == f"{kinds.POOL_STATUS} is not served"


def test_a_slice_that_the_set_up_cannot_get_admitted_is_soon_an_error_with_the_refusal():
    def wait(awaited, found, within=timeouts.REACTION, last_seen=lambda: "nothing"):
        if not found():
            raise AssertionError(f"waited {within:g} s for {awaited}; last seen: {last_seen()}")

    scenario = Mock(wait=wait, setting_up=lambda: Scenario.setting_up(scenario))
    scenario.cluster.version = Version(1, 38)
    scenario.create.side_effect = ApiError(403, "Forbidden", "the node has not declared it")

    with pytest.raises(AssertionError) as caught:
        cpus.node_with(scenario, 4)

    assert "the node has not declared it" in str(caught.value)
    assert str(unproven(caught.value)).startswith("the test could not be set up: waited 5 s")
