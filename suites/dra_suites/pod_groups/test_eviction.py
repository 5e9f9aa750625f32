"""A claim lists the group and not its pods, so the eviction controller has to find them."""

import pytest

from dra_conformance.testing import (
    EVICTION,
    NO_EXECUTE,
    RULES,
    behaviour,
    count,
    device,
    devices,
    needing,
    taint,
    toleration,
    where,
)
from dra_suites.pod_groups.groups import POD_GROUPS, bound_members, pod_group


@behaviour("GROUP-13", needs=[POD_GROUPS, EVICTION])
@pytest.mark.parametrize(
    ("source", "tainted_by"),
    [("claim", "driver"), ("template", "driver"), pytest.param("claim", "rule", marks=needing(RULES))],
)
def test_a_taint_evicts_the_pods_of_a_group(scenario, source, tainted_by):
    """A NoExecute taint on a group's device evicts every pod that uses it through the group."""
    pool = scenario.publish(devices(1))
    shared = getattr(scenario, source)()
    pods = bound_members(scenario, pod_group(scenario, shared), shared)

    if tainted_by == "rule":
        scenario.rule(taint(NO_EXECUTE))
    else:
        pool.set_taints("dev-0", taint(NO_EXECUTE))

    with scenario.step("eviction"):
        for pod in pods:
            pod.wait_evicted()


@behaviour("GROUP-14", needs=[POD_GROUPS, EVICTION])
def test_the_rest_of_a_group_stays(scenario):
    """A pod of the group stays if it does not list the tainted claim, or if its claim tolerates the taint."""
    pool = scenario.publish([device(name, role=name) for name in ("strict", "tolerant")])
    strict = scenario.claim(gpu=count(1, where(role="strict")))
    tolerant = scenario.claim(gpu=count(1, where(role="tolerant"), tolerations=[toleration(NO_EXECUTE)]))
    group = pod_group(scenario, strict, tolerant)
    [doomed], [tolerating], [bystander] = (
        bound_members(scenario, group, *claims, number=1) for claims in ([strict], [tolerant], [])
    )

    for name in ("tolerant", "strict"):
        pool.set_taints(name, taint(NO_EXECUTE))

    with scenario.step("eviction"):
        doomed.wait_evicted()
    scenario.assert_not_evicted(tolerating, bystander)
