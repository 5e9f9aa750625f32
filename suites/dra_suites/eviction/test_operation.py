"""The eviction controller as an operator sees it: metrics, rights, outages and load."""

import time

import pytest

from dra_conformance.testing import (
    EVICTION,
    METRICS,
    NO_EXECUTE,
    NODE_OBJECTS,
    REFERENCE,
    RULES,
    UPSTREAM,
    Role,
    behaviour,
    devices,
    kinds,
    needing,
    timeouts,
    toleration,
)
from dra_suites.eviction.consumers import NO_SCHEDULER, bind, consumer, deadline_of, no_execute, wait_until

ACCESS_REVIEW = kinds.Kind("SubjectAccessReview", "subjectaccessreviews", "authorization.k8s.io")


@behaviour("EVICT-34", needs=[EVICTION, METRICS])
@pytest.mark.exclusive
def test_evictions_are_counted(scenario):
    """Each eviction raises the controller's deletion counter and its latency histogram."""

    def count_of(name):
        return scenario.metric(Role.EVICTION, f"device_taint_eviction_controller_pod_{name}")

    before = {name: count_of(name) for name in ("deletions_total", "deletion_duration_seconds_count")}
    pool = scenario.publish(devices(2, taints=[no_execute()]))

    for pod in [consumer(scenario, pool, "dev-0"), consumer(scenario, pool, "dev-1")]:
        pod.wait_evicted()

    for name, earlier in before.items():
        scenario.wait(
            f"{name} to rise by 2", lambda name=name, earlier=earlier: count_of(name) >= earlier + 2
        )
    assert {name: count_of(name) - earlier for name, earlier in before.items()} == dict.fromkeys(before, 2)


@behaviour("AUTHZ-03", needs=[EVICTION, RULES])
@pytest.mark.parametrize(
    "account",
    [
        pytest.param("kube-system:device-taint-eviction-controller", id="built_in", marks=needing(UPSTREAM)),
        pytest.param("dra-reference:dra-reference", id="reference", marks=needing(REFERENCE)),
    ],
)
def test_the_shipped_roles_suffice(scenario, account):
    """The roles that come with the eviction controller let it mark and delete pods."""

    def may(verb, subresource=""):
        action = {
            "verb": verb,
            "resource": "pods",
            "subresource": subresource,
            "namespace": scenario.namespace,
        }
        review = {"spec": {"user": f"system:serviceaccount:{account}", "resourceAttributes": action}}
        return scenario.api(ACCESS_REVIEW).create(review)["status"]["allowed"]

    assert may("patch", "status")
    assert may("delete")
    assert not may("create")

    pod = consumer(scenario, scenario.publish(devices(1)), "dev-0")
    scenario.rule(no_execute())
    pod.wait_evicted()


@behaviour("EVICT-35", needs=[EVICTION])
@pytest.mark.slow
@pytest.mark.disruptive(kubelets=())
@pytest.mark.parametrize("role", [Role.EVICTION, Role.API_SERVER], ids=["controller", "api_server"])
def test_an_eviction_outlasts_an_outage(scenario, role):
    """An eviction that falls due while the controller or the API server is down is carried out afterwards."""
    pool = scenario.publish(devices(1))
    # The finalizer keeps the evicted pod in sight of a watch that has to reconnect.
    finalizer = {"finalizers": ["dra.test/hold"]}
    pod = consumer(
        scenario, pool, "dev-0", tolerations=[toleration(NO_EXECUTE, seconds=8)], metadata=finalizer
    )
    pool.set_taints("dev-0", added := no_execute(age=0))
    pod.assert_not_evicted()

    scenario.cluster.kill(role)
    wait_until(scenario, deadline_of(added, 8) + 2)
    scenario.cluster.start(role)

    pod.wait_evicted()


@behaviour("EVICT-27", needs=[EVICTION, NODE_OBJECTS])
@pytest.mark.slow
@pytest.mark.exclusive
@pytest.mark.parametrize("source", ["slices", pytest.param("rule", marks=needing(RULES))])
def test_a_thousand_pods(scenario, source):
    """When the devices of 1000 pods are tainted, all of them are marked for deletion within 30 s."""
    pools, pods = [scenario.publish(devices(10)) for _ in range(10)], []
    for pool in pools:
        for index in range(10):
            claim = scenario.claim()
            # Bound last, or the claim controller would race to reserve, and put off its retries for minutes.
            sharers = [scenario.pod(claim, schedulerName=NO_SCHEDULER, settle=False) for _ in range(10)]
            claim.allocate(pool, f"dev-{index}")
            claim.reserve(*sharers)
            pods += sharers
    for pod in pods:
        bind(scenario, pod)
    scenario.settle_eviction()
    start = time.time()

    if source == "rule":
        scenario.rule(no_execute())
    else:
        for pool in pools:
            pool.set_devices(devices(10, taints=[no_execute()]))

    assert max(pod.wait_evicted() for pod in pods) - start <= 30 * timeouts.patience()
