"""The devices in use on one counter set all have a group in common, or none of them names any."""

import pytest

from dra_conformance.testing import (
    ADMIN_ACCESS,
    CONSUMABLE_CAPACITY,
    NO_SCHEDULE,
    NODE_OBJECTS,
    PER_DEVICE,
    PRIORITIZED_LIST,
    TAINTS,
    Role,
    behaviour,
    count,
    first_available,
    taint,
)
from dra_suites.compatibility_groups.partitions import (
    CARD,
    GROUPS,
    asking,
    draw,
    drawing,
    holding,
    named,
    partition,
)
from dra_suites.reconfiguring import own_cluster, turn_on

GATES = ("DRADeviceCompatibilityGroups",)


def assert_waits_for(holder, pod):
    __tracebackhide__ = True
    pod.wait_unschedulable()
    holder.delete()
    pod.wait_scheduled()


@behaviour("NEW-11", needs=GROUPS)
def test_another_group_waits_until_the_card_is_free(scenario):
    """While a partition is in use, others of its group are allocated and those of another group wait."""
    scenario.publish(
        [partition("mig-0", "mig"), partition("mig-1", "mig"), partition("vgpu", "vgpu")], counters=CARD
    )
    first, second = holding(scenario, "mig-0"), holding(scenario, "mig-1")
    first.delete()

    assert_waits_for(second, asking(scenario, "vgpu"))


@behaviour("COMPAT-01", needs=GROUPS)
@pytest.mark.parametrize("counts", [[2], [1, 1]], ids=["one_claim", "two_claims"])
def test_one_pod_gets_devices_of_one_group(scenario, counts):
    """The devices of one pod come from the group that has enough, even if another group is listed first."""
    scenario.publish(
        [partition("mig", "mig"), partition("vgpu-0", "vgpu"), partition("vgpu-1", "vgpu")], counters=CARD
    )
    claims = [scenario.claim(gpu=count(number)) for number in counts]

    scenario.pod(*claims).wait_scheduled()

    assert sorted(name for claim in claims for name in claim.allocated_devices()) == ["vgpu-0", "vgpu-1"]


@behaviour("COMPAT-02", needs=GROUPS)
def test_one_group_must_hold_them_all(scenario):
    """Three devices that share a group in each pair, but none among all three, are not in use together."""
    scenario.publish([partition(name, *name) for name in ("ab", "bc", "ca")], counters=CARD)
    first = holding(scenario, "ab")
    holding(scenario, "bc")

    assert_waits_for(first, asking(scenario, "ca"))


@behaviour("COMPAT-03", needs=GROUPS)
@pytest.mark.parametrize(("held", "wanted"), [("unset", "mig"), ("mig", "unset")])
def test_no_group_excludes_any_group(scenario, held, wanted):
    """A device that names no group is never in use beside one that names some."""
    scenario.publish([partition("unset"), partition("mig", "mig")], counters=CARD)

    assert_waits_for(holding(scenario, held), asking(scenario, wanted))


@behaviour("COMPAT-03", needs=GROUPS)
def test_devices_without_groups_go_together(scenario):
    """Devices whose groups are unset or empty are allocated together."""
    empty = drawing("empty", draw() | {"compatibilityGroups": []})
    scenario.publish([partition("mig", "mig"), partition("unset"), empty], counters=CARD)
    claim = scenario.claim(gpu=count(2))

    scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices() == ["empty", "unset"]


@behaviour("COMPAT-04", needs=GROUPS)
def test_groups_bind_only_their_own_counter_set(scenario):
    """Devices on different counter sets are not compared, even if the sets of two pools have one name."""
    cards = CARD | {"second": {"slots": 1}}
    scenario.publish(
        [partition("mig", "mig"), drawing("other-set", draw("vgpu", on="second"))], counters=cards
    )
    scenario.publish([partition("other-pool", "vgpu")], counters=CARD)
    claim = scenario.claim(gpu=count(3))

    scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices() == ["mig", "other-pool", "other-set"]


@behaviour("COMPAT-05", needs=GROUPS)
def test_a_device_must_suit_each_of_its_counter_sets(scenario):
    """A device that draws on two counter sets has groups for each, and must be compatible on both."""

    def linked(name, on_card, on_link):
        return drawing(name, draw(*on_card), draw(*on_link, on="link"))

    listed = [linked("first", "ab", "x"), linked("half", "a", "y"), linked("swapped", "x", "b")]
    scenario.publish([*listed, linked("second", "b", "x")], counters=CARD | {"link": {"slots": 8}})
    claim = scenario.claim(gpu=count(2))

    scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices() == ["first", "second"]


@behaviour("COMPAT-06", needs=GROUPS)
def test_counters_still_count(scenario):
    """Devices of one group must fit their counters, and one that does not fit decides no group."""
    sizes = {"mig-0": 5, "mig-1": 5, "vgpu-0": 4, "vgpu-1": 4}
    listed = [drawing(name, draw(name[:-2], slots=slots)) for name, slots in sizes.items()]
    scenario.publish([drawing("huge", draw("other", slots=9)), *listed], counters=CARD)
    claim = scenario.claim(gpu=count(2))

    scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices() == ["vgpu-0", "vgpu-1"]


@behaviour("COMPAT-07", needs=[*GROUPS, PRIORITIZED_LIST])
@pytest.mark.parametrize("user", ["earlier_pod", "later_request"])
def test_falls_back_to_a_compatible_alternative(scenario, user):
    """An alternative gives way to the next if its device is incompatible with another that is needed."""
    scenario.publish(
        [partition("mig", "mig"), partition("vgpu-0", "vgpu"), partition("vgpu-1", "vgpu")], counters=CARD
    )
    requests = {"gpu": first_available(mig=named("mig"), vgpu=named("vgpu-0"))}
    if user == "earlier_pod":
        holding(scenario, "vgpu-1")
    else:
        requests["other"] = named("vgpu-1")
    claim = scenario.claim(**requests)

    scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices("gpu") == ["vgpu-0"]


@behaviour("COMPAT-08", needs=[*GROUPS, TAINTS])
def test_a_tainted_device_decides_no_group(scenario):
    """A device that is passed over for its taint does not keep another group from being used."""
    scenario.publish(
        [partition("mig", "mig", taints=[taint(NO_SCHEDULE)]), partition("vgpu", "vgpu")], counters=CARD
    )
    claim = scenario.claim()

    scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices() == ["vgpu"]


@behaviour("COMPAT-09", needs=[*GROUPS, CONSUMABLE_CAPACITY])
@pytest.mark.parametrize("capacity", [{"memory": "1Gi"}, None], ids=["with_capacity", "without_capacity"])
def test_any_share_holds_the_group(scenario, capacity):
    """A shareable partition serves several claims, and holds its group until the last has gone."""
    shared = {"fields": {"allowMultipleAllocations": True}, "capacity": capacity and {"memory": "8Gi"}}
    scenario.publish([partition("mig", "mig", **shared), partition("vgpu", "vgpu")], counters=CARD)
    claim = scenario.claim(gpu=named("mig", capacity=capacity))
    first = scenario.pod(claim)
    first.wait_scheduled()
    second = holding(scenario, "mig", capacity=capacity)
    first.delete()
    claim.wait_deallocated()
    scenario.settle(again=True)

    assert_waits_for(second, asking(scenario, "vgpu"))


@behaviour("COMPAT-10", needs=[*GROUPS, ADMIN_ACCESS])
def test_admin_access_holds_no_group(scenario):
    """Admin access to a partition does not keep another group from ordinary claims."""
    scenario.allow_admin_access()
    scenario.publish([partition("mig", "mig"), partition("vgpu", "vgpu")], counters=CARD)
    holding(scenario, "mig", admin=True)

    asking(scenario, "vgpu").wait_scheduled()


@behaviour("COMPAT-11", needs=[*GROUPS, NODE_OBJECTS])
def test_a_group_holds_across_nodes(scenario):
    """A device in use on one node keeps an incompatible one on the same counter set from another node."""
    nodes = dict(zip(("mig", "vgpu"), scenario.nodes(2), strict=True))
    slices = ([partition(name, name, fields={"nodeName": node})] for name, node in nodes.items())
    scenario.publish(*slices, on=PER_DEVICE, counters=CARD)

    assert_waits_for(holding(scenario, "mig"), asking(scenario, "vgpu"))


@behaviour("COMPAT-12", needs=GROUPS)
def test_pods_that_come_together_settle_on_one_group(scenario):
    """Of pods that become schedulable at one moment, only those of one group are bound."""
    names = [f"{group}-{n}" for n in range(3) for group in ("mig", "vgpu")]
    claims = {name: scenario.claim(gpu=named(name)) for name in names}
    pods = {name: scenario.pod(claim) for name, claim in claims.items()}
    for pod in pods.values():
        pod.wait_unschedulable()

    scenario.publish([partition(name, name[:-2]) for name in names], counters=CARD)

    def allocated():
        return [name for name, claim in claims.items() if claim.allocation()]

    scenario.wait("three claims to be allocated", lambda: len(allocated()) >= 3, last_seen=allocated)
    scenario.settle(again=True)
    assert allocated() in (names[::2], names[1::2])


@behaviour("COMPAT-13", needs=GROUPS)
@own_cluster(Role.SCHEDULER, off=GATES)
def test_a_scheduler_with_the_gate_off_leaves_groups_alone(scenario):
    """A scheduler with compatibility groups off allocates no device that names one, and does once on."""
    scenario.publish([partition("mig", "mig")], counters=CARD)
    pod = asking(scenario, "mig")
    pod.wait_unschedulable()

    turn_on(scenario, GATES, Role.SCHEDULER)

    pod.wait_scheduled()
