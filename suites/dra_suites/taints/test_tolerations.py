"""Which requests may have a device that is tainted in its slice."""

import pytest

from dra_conformance.testing import (
    ADMIN_ACCESS,
    NO_EXECUTE,
    NO_SCHEDULE,
    NODE_OBJECTS,
    PRIORITIZED_LIST,
    TAINT_KEY,
    TAINTS,
    behaviour,
    count,
    device,
    devices,
    every,
    first_available,
    in_every_version,
    needing,
    taint,
    timestamp,
    toleration,
    where,
)

BROKEN = taint(NO_SCHEDULE, TAINT_KEY, "fan")
OTHER_KEY = "dra.test/other"


def not_yet_evicting(key=TAINT_KEY):
    """It bars allocation at once. Dating it ahead keeps eviction out of these tests."""
    return taint(NO_EXECUTE, key, added=timestamp(3600))


def admitted(scenario, taints, **tolerations):
    """The names of those lists of tolerations with which a claim gets a device that has these taints."""
    scenario.publish(devices(len(tolerations), taints=taints))
    return scenario.schedulable(**{name: count(1, tolerations=each) for name, each in tolerations.items()})


@behaviour("TAINT-01", needs=[TAINTS])
@in_every_version
def test_no_schedule_keeps_a_pod_pending(scenario):
    """A pod stays pending while its only device has a NoSchedule taint."""
    pool = scenario.publish(devices(1, taints=[BROKEN]))
    pod = scenario.pod(scenario.claim())
    pod.wait_unschedulable()

    pool.set_taints("dev-0")

    pod.wait_scheduled()


@behaviour("TAINT-02", needs=[TAINTS])
def test_no_execute_keeps_a_pod_pending(scenario):
    """A pod stays pending while its only device has a NoExecute taint."""
    pool = scenario.publish(devices(1, taints=[not_yet_evicting()]))
    pod = scenario.pod(scenario.claim())
    pod.wait_unschedulable()

    pool.set_taints("dev-0")

    pod.wait_scheduled()


@behaviour("TAINT-03", needs=[TAINTS])
def test_the_untainted_device_is_taken(scenario):
    """Among tainted and untainted devices, a request without tolerations gets an untainted one."""
    scenario.publish([device("a", taints=[BROKEN]), device("b"), device("c", taints=[not_yet_evicting()])])
    claim = scenario.claim()

    scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices() == ["b"]


@behaviour("TAINT-04", needs=[TAINTS])
@in_every_version
def test_exists_without_a_key_matches_any_key(scenario):
    """Operator Exists with effect NoSchedule and no key tolerates every NoSchedule taint."""
    taints = [BROKEN, taint(NO_SCHEDULE, OTHER_KEY)]

    assert admitted(scenario, taints, any_key=[toleration(NO_SCHEDULE)], none=[]) == {"any_key"}


@behaviour("TAINT-05", needs=[TAINTS])
@in_every_version
def test_the_default_operator_is_equal(scenario):
    """A toleration without an operator matches the taint with exactly its key, value and effect."""
    same = {"key": TAINT_KEY, "value": "fan", "effect": NO_SCHEDULE}

    assert admitted(scenario, [BROKEN], same=[same], other=[same | {"value": "pump"}]) == {"same"}


@behaviour("TAINT-06", needs=[TAINTS])
def test_any_difference_spoils_the_match(scenario):
    """A toleration whose key, value or effect differs from the taint's does not admit the device."""
    assert admitted(
        scenario,
        [BROKEN],
        same=[toleration(NO_SCHEDULE, TAINT_KEY, "fan")],
        other_key=[toleration(NO_SCHEDULE, OTHER_KEY, "fan")],
        other_value=[toleration(NO_SCHEDULE, TAINT_KEY, "pump")],
        empty_value=[toleration(NO_SCHEDULE, TAINT_KEY, "")],
        other_effect=[toleration(NO_EXECUTE, TAINT_KEY, "fan")],
    ) == {"same"}


@behaviour("TAINT-07", needs=[TAINTS])
def test_exists_with_a_key_matches_any_value(scenario):
    """Operator Exists with a key tolerates that key with any value, and no other key."""
    assert admitted(
        scenario,
        [BROKEN, taint(NO_SCHEDULE, TAINT_KEY, "pump")],
        same_key=[toleration(NO_SCHEDULE, TAINT_KEY)],
        other_key=[toleration(NO_SCHEDULE, OTHER_KEY)],
    ) == {"same_key"}


@behaviour("TAINT-08", needs=[TAINTS])
def test_no_effect_matches_both_effects(scenario):
    """At allocation, a toleration without an effect matches NoSchedule and NoExecute."""
    taints = [BROKEN, not_yet_evicting()]

    assert admitted(scenario, taints, any_effect=[toleration(key=TAINT_KEY)], none=[]) == {"any_effect"}


@behaviour("TAINT-09", needs=[TAINTS])
def test_every_taint_must_be_tolerated(scenario):
    """A device with several taints is allocated only to a request that tolerates them all."""
    first, second = toleration(key=TAINT_KEY), toleration(key=OTHER_KEY)
    taints = [BROKEN, taint(NO_SCHEDULE, OTHER_KEY)]

    assert admitted(scenario, taints, first=[first], second=[second], both=[second, first]) == {"both"}


@behaviour("TAINT-10", needs=[TAINTS])
def test_one_key_with_both_effects(scenario):
    """One key may stand on a device with both effects, and tolerating one does not cover the other."""
    schedule, execute = toleration(NO_SCHEDULE, TAINT_KEY), toleration(NO_EXECUTE, TAINT_KEY)
    taints = [taint(NO_SCHEDULE), not_yet_evicting()]

    assert admitted(scenario, taints, schedule=[schedule], execute=[execute], both=[schedule, execute]) == {
        "both"
    }


@behaviour("TAINT-20", needs=[TAINTS])
def test_taints_change_within_a_generation(scenario):
    """Taints that are edited in one slice count at once, with no new generation of the pool."""
    pool = scenario.publish([device("a", id="a")], [device("b", id="b", taints=[BROKEN])])
    scenario.settle()

    pool.set_taints("a", BROKEN)
    pool.set_taints("b")

    assert scenario.schedulable(a=count(1, where(id="a")), b=count(1, where(id="b"))) == {"b"}


@behaviour("TAINT-21", needs=[TAINTS, PRIORITIZED_LIST])
@in_every_version
def test_each_alternative_has_its_own_tolerations(scenario):
    """An alternative whose devices are tainted is passed over unless it tolerates the taint itself."""
    scenario.publish(devices(2, taints=[BROKEN]))
    claim = scenario.claim(
        gpu=first_available(
            too_many=count(3, tolerations=[toleration()]),
            strict=count(2),
            tolerant=count(1, tolerations=[toleration()]),
        )
    )

    scenario.pod(claim).wait_scheduled()

    assert claim.allocated_requests() == ["gpu/tolerant"]


@behaviour("TAINT-22", needs=[TAINTS])
def test_all_fails_on_one_tainted_device(scenario):
    """A request for all devices is not met while one of them has a taint that it does not tolerate."""
    pool = scenario.publish([device("a"), device("b", taints=[BROKEN])])
    claim = scenario.claim(gpu=every())
    pod = scenario.pod(claim)
    pod.wait_unschedulable()

    pool.set_taints("b")

    pod.wait_scheduled()
    assert claim.allocated_devices() == ["a", "b"]


@behaviour("TAINT-23", needs=[TAINTS, ADMIN_ACCESS])
def test_admin_access_needs_a_toleration_too(scenario):
    """A request with admin access gets a tainted device only if it tolerates the taint."""
    scenario.allow_admin_access()
    scenario.publish(devices(2, taints=[BROKEN]))

    assert scenario.schedulable(
        strict=count(1, admin=True), tolerant=count(1, admin=True, tolerations=[toleration()])
    ) == {"tolerant"}


@behaviour("TAINT-24", needs=[TAINTS])
def test_a_pods_tolerations_do_not_cover_devices(scenario):
    """Tolerations of a pod do not cover device taints, nor those of a claim node taints."""
    scenario.publish(devices(2, taints=[BROKEN]))

    in_the_pod = scenario.pod(scenario.claim(), tolerations=[toleration()])
    in_the_claim = scenario.pod(scenario.claim(gpu=count(1, tolerations=[toleration()])))

    in_the_pod.wait_unschedulable()
    in_the_claim.wait_scheduled()


@behaviour("TAINT-24", needs=[TAINTS, NODE_OBJECTS])
def test_a_claims_tolerations_do_not_cover_nodes(scenario):
    """Tolerations of a pod do not cover device taints, nor those of a claim node taints."""
    scenario.add_node({"taints": [BROKEN]})
    scenario.publish(devices(2))

    in_the_claim = scenario.pod(scenario.claim(gpu=count(1, tolerations=[toleration()])))
    in_the_pod = scenario.pod(scenario.claim(), tolerations=[toleration()])

    in_the_claim.wait_unschedulable()
    in_the_pod.wait_scheduled()


TOLERATIONS = [toleration(NO_SCHEDULE, TAINT_KEY, "fan"), toleration(NO_EXECUTE, seconds=60)]


@behaviour("TAINT-25", needs=[TAINTS])
@in_every_version
@pytest.mark.parametrize(
    "demand",
    [
        pytest.param(count(2, tolerations=TOLERATIONS), id="request"),
        pytest.param(
            first_available(
                three=count(3, tolerations=[toleration()]), two=count(2, tolerations=TOLERATIONS)
            ),
            id="alternative",
            marks=needing(PRIORITIZED_LIST),
        ),
    ],
)
def test_tolerations_are_copied_into_the_allocation(scenario, demand):
    """Each allocation result holds the tolerations of the request or alternative that it answers."""
    scenario.publish(devices(2))
    claim = scenario.claim(gpu=demand)

    scenario.pod(claim).wait_scheduled()

    copies = [result.get("tolerations") for result in claim.results()]
    with scenario.step("tolerating"):
        assert copies != [None, None], "the allocation holds no tolerations"
    assert copies == [TOLERATIONS, TOLERATIONS]
