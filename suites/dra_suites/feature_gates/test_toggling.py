"""A gate that is turned off or on while objects that use it are stored."""

import pytest

from dra_conformance.testing import (
    BINDING_CONDITIONS,
    CONSUMABLE_CAPACITY,
    DRIVER,
    EVICTION,
    EXTENDED_RESOURCES,
    NO_EXECUTE,
    NO_SCHEDULE,
    PARTITIONABLE_DEVICES,
    PATCHES,
    PRIORITIZED_LIST,
    RULE_STATUS,
    RULES,
    Role,
    behaviour,
    container,
    count,
    device,
    devices,
    first_available,
    kinds,
    needing,
    rejected,
    switchable,
    taint,
    timeouts,
    timestamp,
    toleration,
    where,
)
from dra_suites.reconfiguring import (
    PATCH_GATES,
    PRIORITIZED_GATES,
    TAINT_GATES,
    assert_stayed,
    assert_undisturbed,
    own_cluster,
    tear_down,
    turn_off,
    turn_on,
)

pytestmark = pytest.mark.admission

LISTS_SWITCHABLE = switchable("DRAPrioritizedList")
TAINTS_SWITCHABLE = switchable("DRADeviceTaints")
TWO_OR_ONE = first_available(two=count(2), one=count(1))
BINDS_LATE = {"bindsToNode": True, "bindingConditions": ["Attached"], "bindingFailureConditions": ["Failed"]}


@behaviour("GATE-04", needs=[PRIORITIZED_LIST, LISTS_SWITCHABLE, DRIVER])
@own_cluster(kubelet=True)
def test_what_uses_a_prioritized_list_is_left_intact(scenario):
    """Turning prioritized lists off leaves running pods and stored claims intact."""
    plugin = scenario.start_driver(devices(1))
    claim = scenario.claim(gpu=TWO_OR_ONE)
    pod = scenario.pod(claim)
    pod.wait_running()
    allocation = claim.allocation()

    turn_off(scenario, PRIORITIZED_GATES)

    updated = claim.patch({"metadata": {"labels": {"touched": "yes"}}})
    assert updated["spec"] == claim.created["spec"]
    assert updated["status"]["allocation"] == allocation
    plugin.wait_registered()
    scenario.pod().wait_running()  # The restarted kubelet is at work.
    assert_undisturbed(scenario, pod)
    tear_down(pod, claim, plugin)


@behaviour("GATE-05", needs=[PRIORITIZED_LIST, LISTS_SWITCHABLE])
@own_cluster()
def test_a_stored_prioritized_template_gives_no_claim(scenario):
    """With prioritized lists turned off, a pod with a stored prioritized template gets no claim or node."""
    scenario.publish(devices(2))
    template = scenario.template(gpu=TWO_OR_ONE)

    turn_off(scenario, PRIORITIZED_GATES)
    pod = scenario.pod(template)

    pod.wait_event("FailedResourceClaimCreation")
    scenario.pod(scenario.template()).wait_scheduled()
    assert pod.get("status.resourceClaimStatuses") is None
    assert pod.node is None


@behaviour("GATE-06", needs=[PRIORITIZED_LIST])
@own_cluster(off=PRIORITIZED_GATES)
def test_prioritized_lists_work_once_turned_on(scenario):
    """After prioritized lists are turned on, claims with them are accepted and allocated."""
    scenario.publish(devices(1))
    with rejected("devices.requests[0]"):
        scenario.claim(gpu=TWO_OR_ONE)

    turn_on(scenario, PRIORITIZED_GATES)
    claim = scenario.claim(gpu=TWO_OR_ONE)
    scenario.pod(claim).wait_scheduled()

    assert claim.allocated_requests() == ["gpu/one"]


@behaviour("GATE-08", needs=[EVICTION, TAINTS_SWITCHABLE])
@own_cluster()
def test_stored_taints_stay_and_do_nothing(scenario):
    """After taints are turned off, stored taints and tolerations survive updates, but neither block nor
    evict."""
    pool = scenario.publish([device("in-use", used=True), device("free", used=False)])
    resident = scenario.pod(scenario.claim(gpu=count(1, where(used=True))))
    resident.wait_scheduled()
    tolerant = scenario.claim(gpu=count(1, tolerations=[toleration(NO_SCHEDULE)]))
    scenario.cluster.stop(Role.EVICTION)
    pool.set_taints("in-use", taint(NO_EXECUTE))
    pool.set_taints("free", taint(NO_SCHEDULE))
    tainted = pool.slices[0].get("spec.devices")

    turn_off(scenario, TAINT_GATES)
    scenario.cluster.start(Role.EVICTION)

    pool.set_devices([*tainted, device("added")], in_place=True)
    assert pool.slices[0].get("spec.devices")[:2] == tainted
    assert tolerant.patch({"metadata": {"labels": {"touched": "yes"}}})["spec"] == tolerant.created["spec"]
    scenario.pod(scenario.template(gpu=count(1, where(used=False)))).wait_scheduled()
    assert_stayed(resident)


@behaviour("GATE-09", needs=[EVICTION, RULES, TAINTS_SWITCHABLE])
@own_cluster()
def test_a_stored_rule_counts_again(scenario):
    """A rule that was stored before taints were turned off evicts and blocks again when they are back on."""
    scenario.publish(devices(2))
    rule = scenario.rule(taint(NO_EXECUTE))
    turn_off(scenario, TAINT_GATES)
    resident = scenario.pod(scenario.claim())
    resident.wait_scheduled()
    assert_stayed(resident)

    turn_on(scenario, TAINT_GATES)

    resident.wait_evicted()
    scenario.settle(again=True)
    newcomer = scenario.pod(scenario.claim())
    newcomer.wait_unschedulable()
    rule.delete()
    newcomer.wait_scheduled()


@behaviour("GATE-10", needs=[RULES, TAINTS_SWITCHABLE])
@own_cluster()
def test_rules_can_be_cleaned_up(scenario):
    """With taints turned off and the API version still served, existing rules can be listed and deleted."""
    rule = scenario.rule(taint(NO_EXECUTE))

    turn_off(scenario, TAINT_GATES)

    rules = scenario.api(rule.kind)
    assert [each["metadata"]["uid"] for each in rules.list()] == [rule.uid]
    rule.delete()
    assert rules.list() == []


@behaviour("GATE-11", needs=[RULE_STATUS])
@own_cluster(off=["DRADeviceTaintRules"])
def test_slice_taints_work_without_rules(scenario):
    """With only the gate for rules off, a slice's taints still evict, while rules are ignored and get no
    status."""
    rule = scenario.rule(taint(NO_EXECUTE, added=timestamp(-3600)))
    pool = scenario.publish(devices(1))
    pod = scenario.pod(scenario.claim())

    pod.wait_scheduled()
    pod.assert_not_evicted()

    pool.set_taints("dev-0", taint(NO_EXECUTE))
    pod.wait_evicted()
    assert not rule.get("status.conditions")


@behaviour("GATE-16", needs=[EXTENDED_RESOURCES, DRIVER, switchable("DRAExtendedResource")])
@own_cluster(kubelet=True)
@pytest.mark.parametrize(
    "roles",
    [
        pytest.param((Role.API_SERVER, Role.SCHEDULER, Role.CONTROLLERS), id="control-plane"),
        # With its own gate off, a kubelet unprepares the claim only in the sweep that it makes each minute.
        pytest.param((), id="everywhere", marks=pytest.mark.slow),
    ],
)
def test_extended_resources_off_and_on_again(scenario, roles):
    """While extended resources are off, running pods keep their claims, a deleted pod's claim goes and a
    new pod waits; once they are back on, it runs."""
    resource = "dra.test/gpu"
    wants_one = {"main": container(limits={resource: 1})}
    plugin = scenario.start_driver(devices(3))
    scenario.device_class(extendedResourceName=resource)
    staying, leaving = scenario.pod(containers=wants_one), scenario.pod(containers=wants_one)
    staying.wait_running()
    leaving.wait_running()
    kept, released = (extended_claim(scenario, pod) for pod in (staying, leaving))

    turn_off(scenario, ["DRAExtendedResource"], *roles)

    waiting = scenario.pod(containers=wants_one)
    waiting.wait_unschedulable()
    plugin.wait_registered()
    leaving.delete()
    leaving.wait_gone(within=timeouts.KUBELET_RETRY)
    released.wait_gone()
    assert kept.get("status.allocation")
    assert_undisturbed(scenario, staying)

    turn_on(scenario, ["DRAExtendedResource"], *roles)

    assert len(waiting.devices()) == 1
    assert_undisturbed(scenario, staying)


def stored_with(feature, gate, published, **arguments):
    return pytest.param(gate, published, arguments, id=gate, marks=needing(feature, switchable(gate)))


@behaviour("GATE-18")
@own_cluster()
@pytest.mark.parametrize(
    ("gate", "published", "arguments"),
    [
        stored_with(
            PARTITIONABLE_DEVICES,
            "DRAPartitionableDevices",
            device("half", consumes={"gpu": {"cores": 1}}),
            counters={"gpu": {"cores": 2}},
        ),
        stored_with(
            CONSUMABLE_CAPACITY,
            "DRAConsumableCapacity",
            device("shared", fields={"allowMultipleAllocations": True}),
        ),
        stored_with(BINDING_CONDITIONS, "DRADeviceBindingConditions", device("late", fields=BINDS_LATE)),
    ],
)
def test_stored_slices_keep_their_fields(scenario, gate, published, arguments):
    """After a gate is turned off, a slice that uses its fields keeps them when it is updated, and a new
    slice loses them."""
    pool = scenario.publish([published], **arguments)

    turn_off(scenario, [gate])

    for each in pool.slices:
        updated = each.patch({"spec": {"pool": {"generation": 2}}})
        assert updated["spec"] | {"pool": None} == each.created["spec"] | {"pool": None}
    new = scenario.publish([published], **arguments)
    assert new.slices[0].get("spec.devices") == [{"name": published["name"]}]


@behaviour("PATCH-16", needs=[PATCHES])
@own_cluster()
def test_patches_off_and_on_again(scenario):
    """While their gate is off, patches can be cleaned up and scheduling ignores them; back on, they count
    again."""
    scenario.publish(devices(2, model="old"))
    kept = scenario.slice_patch(attributes={"model": "new"})
    obsolete = scenario.slice_patch(attributes={"retired": True})

    turn_off(scenario, PATCH_GATES)

    obsolete.delete()
    assert [each["metadata"]["uid"] for each in scenario.api(kinds.PATCH).list()] == [kept.uid]
    scenario.pod(scenario.claim(gpu=count(1, where(model="old")))).wait_scheduled()
    pod = scenario.pod(scenario.claim(gpu=count(1, where(model="new"))))
    pod.wait_unschedulable()

    turn_on(scenario, PATCH_GATES)

    pod.wait_scheduled()


def extended_claim(scenario, pod):
    name = pod.get("status.extendedResourceClaimStatus.resourceClaimName")
    return scenario.adopt(kinds.CLAIM, scenario.api(kinds.CLAIM).get(name))
