import pytest

from dra_conformance.testing import (
    AUDIT_LOG,
    NO_SCHEDULE,
    RULES,
    Role,
    behaviour,
    count,
    devices,
    habit,
    kinds,
    needing,
    off,
    taint,
)

DRA_KINDS = {str(kinds.CLAIM), str(kinds.SLICE), str(kinds.CLASS)}
RULE_KINDS = {str(kinds.RULE), str(kinds.REFERENCE_RULE)}


def watched(scenario):
    """By a scheduler that has shown itself to be at work."""
    scenario.pod().wait_scheduled()
    seen = scenario.cluster.watched(Role.SCHEDULER)
    assert str(kinds.POD) in seen
    return seen


@behaviour("QUEUE-13", needs=[AUDIT_LOG, habit("configuration")])
def test_dra_kinds_are_watched_with_the_gate_on(scenario):
    """The scheduler watches claims, slices and classes exactly when DynamicResourceAllocation is on."""
    assert watched(scenario) >= DRA_KINDS


@behaviour("QUEUE-13", needs=[AUDIT_LOG, off("DynamicResourceAllocation", Role.SCHEDULER)], without_dra=True)
def test_dra_kinds_are_not_watched_with_the_gate_off(scenario):
    """The scheduler watches claims, slices and classes exactly when DynamicResourceAllocation is on."""
    assert not watched(scenario) & DRA_KINDS


@behaviour("QUEUE-14", needs=[AUDIT_LOG, RULES, habit("configuration")])
def test_rules_are_watched_with_the_gate_on(scenario):
    """The scheduler watches DeviceTaintRules exactly when their gate is on; without it they do nothing."""
    assert str(scenario.rule_kind) in watched(scenario)


@behaviour("QUEUE-14", needs=[AUDIT_LOG])
@pytest.mark.parametrize(
    "gate",
    [
        pytest.param(name, marks=needing(off(name, Role.SCHEDULER)))
        for name in ("DRADeviceTaints", "DRADeviceTaintRules")
    ],
)
def test_rules_are_not_watched_with_a_gate_off(scenario, gate):
    """The scheduler watches DeviceTaintRules exactly when their gate is on; without it they do nothing."""
    if scenario.cluster.client.served_versions(scenario.rule_kind):
        scenario.rule(taint(NO_SCHEDULE))
    scenario.publish(devices(1))

    scenario.pod(scenario.claim()).wait_scheduled()

    assert not watched(scenario) & RULE_KINDS, f"although {gate} is off"


@behaviour("QUEUE-17", needs=[RULES])
@pytest.mark.disruptive(kubelets=())
def test_a_restarted_scheduler_first_reads_rules_and_allocations(scenario):
    """A restarted scheduler allocates nothing before it has seen the existing rules and allocations."""
    scenario.cluster.kill(Role.SCHEDULER)
    pool = scenario.publish(devices(3))
    # These make the lists of rules and claims the slowest to arrive.
    for number in range(120):
        scenario.rule(taint(NO_SCHEDULE), device=f"absent-{number}")
        scenario.claim()
    scenario.rule(taint(NO_SCHEDULE), device="dev-0")
    scenario.claim("taken").allocate(pool, "dev-1")
    claims = [scenario.claim(f"a-{number}", gpu=count(1)) for number in range(3)]
    pods = [scenario.pod(claim, settle=False) for claim in claims]

    scenario.cluster.start(Role.SCHEDULER)

    for pod in pods:
        pod.wait_verdict()
    scenario.wait("a pod to be scheduled", lambda: any(pod.node for pod in pods))
    with scenario.step("first allocation"):
        assert [device for claim in claims for device in claim.allocated_devices()] == ["dev-2"]
