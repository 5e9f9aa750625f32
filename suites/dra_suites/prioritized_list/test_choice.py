"""Which alternative a prioritized request gets on one node."""

import pytest

from dra_conformance.testing import (
    PRIORITIZED_LIST,
    behaviour,
    count,
    device,
    devices,
    every,
    first_available,
    in_every_version,
    in_versions,
    kinds,
    matching,
    since,
    where,
)

NEW, OLD = where(model="new"), where(model="old")


@behaviour("PRIO-01", needs=[PRIORITIZED_LIST])
@in_every_version
def test_takes_the_first_alternative_when_all_fit(scenario):
    """When every alternative could be met, the first is chosen."""
    scenario.publish(devices(1, "old", model="old") + devices(1, "new", model="new"))
    claim = scenario.claim(gpu=first_available(new=count(1, NEW), old=count(1, OLD)))

    scenario.pod(claim).wait_scheduled()

    assert claim.allocated_requests() == ["gpu/new"]
    assert claim.allocated_devices() == ["new-0"]


@behaviour("PRIO-02", needs=[PRIORITIZED_LIST])
@in_every_version
def test_falls_back_to_the_first_alternative_that_fits(scenario):
    """With two devices, a list that asks for three, two or one gets two."""
    scenario.publish(devices(2))
    claim = scenario.claim(gpu=first_available(three=count(3), two=count(2), one=count(1)))

    scenario.pod(claim).wait_scheduled()

    assert claim.allocated_requests() == ["gpu/two", "gpu/two"]


@behaviour("PRIO-03", needs=[PRIORITIZED_LIST])
def test_results_name_parent_and_alternative(scenario):
    """A result names a chosen alternative as parent/alternative, and a plain request by its bare name."""
    scenario.publish(devices(2))
    claim = scenario.claim(plain=count(1), listed=first_available(only=count(1)))

    scenario.pod(claim).wait_scheduled()

    assert claim.allocated_requests() == ["listed/only", "plain"]


@behaviour("PRIO-04", needs=[PRIORITIZED_LIST])
def test_stays_pending_when_no_alternative_fits(scenario):
    """While no alternative can be met, the pod is refused and its claim stays unallocated."""
    pool = scenario.publish(devices(1))
    claim = scenario.claim(gpu=first_available(three=count(3), two=count(2)))
    pod = scenario.pod(claim)

    pod.wait_unschedulable()
    assert claim.allocation() is None

    pool.replace_slice(devices(2))
    pod.wait_scheduled()
    assert claim.allocated_requests() == ["gpu/two", "gpu/two"]


@behaviour("PRIO-05", needs=[PRIORITIZED_LIST])
@in_every_version
def test_each_alternative_has_its_own_class_and_selectors(scenario):
    """The devices that are allocated meet the class and the selectors of the chosen alternative."""
    scenario.publish(
        [
            device("new-small", model="new", big=False),
            device("old-small", model="old", big=False),
            device("other-big", model="other", big=True),
            device("old-big", model="old", big=True),
        ]
    )
    new, old, big = scenario.device_class(NEW), scenario.device_class(OLD), where(big=True)
    claim = scenario.claim(gpu=first_available(new=count(1, big, of=new), old=count(1, big, of=old)))

    scenario.pod(claim).wait_scheduled()

    assert claim.allocated_requests() == ["gpu/old"]
    assert claim.allocated_devices() == ["old-big"]


@behaviour("PRIO-06", needs=[PRIORITIZED_LIST])
def test_falls_back_when_the_preferred_devices_are_taken(scenario):
    """A claim falls back when other claims hold the devices that it prefers."""
    scenario.publish(devices(1, "new", model="new") + devices(1, "old", model="old"))
    scenario.pod(scenario.claim(gpu=count(1, NEW))).wait_scheduled()
    claim = scenario.claim(gpu=first_available(new=count(1, NEW), old=count(1, OLD)))

    scenario.pod(claim).wait_scheduled()

    assert claim.allocated_requests() == ["gpu/old"]


@behaviour("PRIO-12", needs=[PRIORITIZED_LIST])
@in_every_version
def test_a_constraint_on_the_parent_binds_every_alternative(scenario):
    """A constraint that lists the parent request holds for whichever alternative is chosen."""
    scenario.publish(
        [
            device("nic", model="nic", numa=1),
            device("new-far", model="new", numa=0),
            device("old-far", model="old", numa=0),
            device("old-near", model="old", numa=1),
        ]
    )
    claim = scenario.claim(
        nic=count(1, where(model="nic")),
        gpu=first_available(new=count(1, NEW), old=count(1, OLD)),
        constraints=[matching("numa", "nic", "gpu")],
    )

    scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices("gpu") == ["old-near"]


@behaviour("PRIO-13", needs=[PRIORITIZED_LIST])
def test_a_constraint_on_one_alternative_binds_only_that(scenario):
    """An alternative that fails its own constraint gives way to the next, which is free of it."""
    scenario.publish(
        [
            device("nic", model="nic", numa=1),
            device("new-far", model="new", numa=0),
            device("old-far", model="old", numa=0),
        ]
    )
    claim = scenario.claim(
        nic=count(1, where(model="nic")),
        gpu=first_available(new=count(1, NEW), old=count(1, OLD)),
        constraints=[matching("numa", "nic", "gpu/new")],
    )

    scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices("gpu") == ["old-far"]


@behaviour("PRIO-14", needs=[PRIORITIZED_LIST])
@pytest.mark.parametrize("rival", ["request", "claim"])
def test_backtracks_for_a_later_request(scenario, rival):
    """A first choice that would leave nothing for a later request or claim of the pod is given up."""
    scenario.publish(devices(1, "new", model="new") + devices(1, "old", model="old"))
    flexible, strict = first_available(new=count(1, NEW), old=count(1, OLD)), count(1, NEW)
    if rival == "request":
        claims = [scenario.claim(flexible=flexible, strict=strict)]
    else:
        claims = [scenario.claim(flexible=flexible), scenario.claim(strict=strict)]

    scenario.pod(*claims).wait_scheduled()

    assert [name for claim in claims for name in claim.allocated_requests()] == ["flexible/old", "strict"]


@behaviour("PRIO-15", needs=[PRIORITIZED_LIST])
def test_earlier_requests_choose_first(scenario):
    """Each of several prioritized requests gets one alternative, and the earlier request chooses first."""
    scenario.publish(devices(2, "old", model="old") + devices(1, "new", model="new"))
    either = first_available(new=count(1, NEW), old=count(1, OLD))
    claim = scenario.claim(first=either, second=either)

    scenario.pod(claim).wait_scheduled()

    assert claim.allocated_requests() == ["first/new", "second/old"]


@behaviour("PRIO-16", needs=[PRIORITIZED_LIST])
def test_all_of_nothing_gives_way(scenario):
    """An alternative that asks for all devices gives way to the next when it matches none."""
    scenario.publish(devices(1, model="old"))
    claim = scenario.claim(gpu=first_available(all=every(NEW), one=count(1)))

    scenario.pod(claim).wait_scheduled()

    assert claim.allocated_requests() == ["gpu/one"]


@behaviour("PRIO-16", needs=[PRIORITIZED_LIST])
@pytest.mark.parametrize(("taken", "free"), [(0, 1), (1, 0)], ids=["first_taken", "last_taken"])
def test_all_with_one_taken_gives_way(scenario, taken, free):
    """An alternative that asks for all devices gives way when one is taken, and keeps none of the others."""
    scenario.publish([device("dev-0", index=0), device("dev-1", index=1)])
    scenario.pod(scenario.claim(gpu=count(1, where(index=taken)))).wait_scheduled()
    claim = scenario.claim(gpu=first_available(all=every(), one=count(1)))

    with scenario.step("fallback"):
        scenario.pod(claim).wait_scheduled()

    assert claim.allocated_requests() == ["gpu/one"]
    assert claim.allocated_devices() == [f"dev-{free}"]


@behaviour("PRIO-17", needs=[PRIORITIZED_LIST])
@pytest.mark.parametrize(
    "first",
    [every(NEW), count(1, NEW), count(4)],
    ids=["after_all_of_none", "after_one_of_none", "after_too_many_of_any"],
)
def test_a_later_all_uses_its_own_selectors(scenario, first):
    """An alternative in second place that asks for all devices gets those that its own selectors match."""
    scenario.publish(devices(2, "old", model="old") + devices(1, "other", model="other"))
    claim = scenario.claim(gpu=first_available(first=first, old=every(OLD)))

    with scenario.step("fallback"):
        scenario.pod(claim).wait_scheduled()

        assert claim.allocated_devices() == ["old-0", "old-1"]


@behaviour("PRIO-19", needs=[PRIORITIZED_LIST])
def test_every_alternative_needs_its_class(scenario):
    """A missing class keeps the pod pending, even if only an alternative that is not needed names it."""
    scenario.publish(devices(1))
    missing = f"{scenario.name}-missing"
    claim = scenario.claim(gpu=first_available(present=count(1), absent=count(1, of=missing)))
    pod = scenario.pod(claim)

    pod.wait_unschedulable(missing)

    scenario.device_class(name=missing)
    pod.wait_scheduled()
    assert claim.allocated_requests() == ["gpu/present"]


def falls_back_in_the_served_shape(scenario, version):
    scenario.publish(devices(1))
    claim = scenario.claim(gpu=first_available(two=count(2), one=count(1)))

    scenario.pod(claim).wait_scheduled()

    served = scenario.api(kinds.CLAIM).unconverted().get(claim.name)
    assert served["apiVersion"] == f"resource.k8s.io/{version}"
    assert [each["name"] for each in served["spec"]["devices"]["requests"][0]["firstAvailable"]] == [
        "two",
        "one",
    ]
    assert [each["request"] for each in served["status"]["allocation"]["devices"]["results"]] == ["gpu/one"]


@behaviour("PRIO-20", needs=[PRIORITIZED_LIST])
@in_versions("v1beta1")
def test_falls_back_in_v1beta1(scenario):
    """A list written through v1beta1 falls back, and its v1beta1 status shows the choice."""
    falls_back_in_the_served_shape(scenario, "v1beta1")


@behaviour("PRIO-21", needs=[PRIORITIZED_LIST])
@in_versions("v1beta2")
def test_falls_back_in_v1beta2(scenario):
    """A list written through v1beta2 falls back, and its v1beta2 status shows the choice."""
    falls_back_in_the_served_shape(scenario, "v1beta2")


@behaviour("PRIO-35", needs=[PRIORITIZED_LIST])
@in_every_version
def test_claims_from_one_template_choose_for_themselves(scenario):
    """Two pods with one prioritized template may end up with different alternatives."""
    scenario.publish(devices(1, "new", model="new") + devices(1, "old", model="old"))
    template = scenario.template(gpu=first_available(new=count(1, NEW), old=count(1, OLD)))
    pods = [scenario.pod(template), scenario.pod(template)]

    for pod in pods:
        pod.wait_scheduled()

    assert sorted(pod.claim().allocated_requests() for pod in pods) == [["gpu/new"], ["gpu/old"]]


@behaviour("PRIO-18", needs=[PRIORITIZED_LIST, since("1.34")])
@pytest.mark.parametrize("greedy", [count(31), every()], ids=["count", "all"])
def test_an_alternative_past_the_limit_of_results_gives_way(scenario, greedy):
    """An alternative that would take the claim past 32 devices gives way to a smaller one."""
    scenario.publish(devices(2, "nic", model="nic") + devices(40, model="new"))
    claim = scenario.claim(nic=count(2, where(model="nic")), gpu=first_available(greedy=greedy, one=count(1)))

    scenario.pod(claim).wait_scheduled()

    assert claim.allocated_requests() == ["gpu/one", "nic", "nic"]
