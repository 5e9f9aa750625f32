"""Tolerations, and when they run out. Taints are back-dated, so that long limits end soon."""

import pytest

from dra_conformance.testing import (
    EVICTION,
    NO_EXECUTE,
    NO_SCHEDULE,
    PRIORITIZED_LIST,
    RULES,
    TAINT_KEY,
    behaviour,
    count,
    devices,
    first_available,
    in_every_version,
    taint,
    timestamp,
    toleration,
)
from dra_suites.eviction.consumers import (
    AFTER_A_CANARY,
    AN_HOUR,
    EVENT_REASON,
    allocated,
    assert_evicted_at,
    bound,
    consumer,
    deadline_of,
    from_slice_and_rule,
    in_seconds,
    no_execute,
    require_ahead,
    taint_first_device,
    wait_until,
)

FOR_EVER = toleration(NO_EXECUTE, TAINT_KEY)


def for_seconds(seconds):
    return toleration(NO_EXECUTE, seconds=seconds)


@behaviour("EVICT-08", needs=[EVICTION])
@in_every_version
def test_scheduled_onto_a_tolerated_taint(scenario):
    """A pod whose claim tolerates a NoExecute taint without a time limit gets the device and keeps it."""
    scenario.publish(devices(1, taints=[no_execute()]))

    pod = scenario.pod(scenario.claim(gpu=count(1, tolerations=[FOR_EVER])))

    pod.wait_scheduled()
    with scenario.step("tolerating"):
        pod.assert_not_evicted()


@behaviour("EVICT-08", needs=[EVICTION, RULES, PRIORITIZED_LIST])
def test_scheduled_by_an_alternative_and_tainted_later(scenario):
    """A pod whose claim tolerates a NoExecute taint without a time limit gets the device and keeps it."""
    scenario.publish(devices(1))
    pod = scenario.pod(
        scenario.claim(gpu=first_available(two=count(2), one=count(1, tolerations=[FOR_EVER])))
    )
    pod.wait_scheduled()

    scenario.rule(no_execute())

    with scenario.step("tolerating"):
        pod.assert_not_evicted()


@behaviour("EVICT-08", needs=[EVICTION])
def test_tolerations_in_the_allocation_count(scenario):
    """A pod whose claim tolerates a NoExecute taint without a time limit gets the device and keeps it."""
    pool = scenario.publish(devices(1, taints=[no_execute()]))

    consumer(scenario, pool, "dev-0", tolerations=[FOR_EVER]).assert_not_evicted()


@behaviour("EVICT-09", needs=[EVICTION])
@pytest.mark.parametrize("key", [TAINT_KEY, None], ids=["one_key", "everything"])
def test_a_toleration_without_an_effect_protects(scenario, key):
    """A matching toleration that names no effect also protects from eviction."""
    pool = scenario.publish(devices(1))
    pod = consumer(scenario, pool, "dev-0", tolerations=[toleration(key=key)])

    pool.set_taints("dev-0", no_execute())

    with scenario.step("tolerating"):
        pod.assert_not_evicted()


@behaviour("EVICT-10", needs=[EVICTION])
def test_the_limit_counts_from_time_added(scenario):
    """With tolerationSeconds, a pod is deleted that long after the taint's timeAdded, and not before."""
    pool = scenario.publish(devices(1))
    pod = consumer(scenario, pool, "dev-0", tolerations=[for_seconds(AN_HOUR)])

    pool.set_taints("dev-0", no_execute(age=AN_HOUR / 2))
    pod.assert_not_evicted()

    pool.set_taints("dev-0", old := no_execute(age=AN_HOUR - in_seconds(2)))
    assert_evicted_at(scenario, pod, deadline_of(old, AN_HOUR))


@behaviour("EVICT-10", needs=[EVICTION])
def test_scheduled_with_a_limit(scenario):
    """With tolerationSeconds, a pod is deleted that long after the taint's timeAdded, and not before."""
    pool = scenario.publish(devices(1))
    pod = scenario.pod(scenario.claim(gpu=count(1, tolerations=[for_seconds(AN_HOUR)])))
    pod.wait_scheduled()

    pool.set_taints("dev-0", no_execute())
    with scenario.step("tolerating"):
        pod.assert_not_evicted()

    pool.set_taints("dev-0", no_execute(age=2 * AN_HOUR))
    pod.wait_evicted()


@behaviour("EVICT-11", needs=[EVICTION])
def test_no_time_at_all(scenario):
    """With tolerationSeconds of zero or less, a pod is deleted at once."""
    pool = scenario.publish(devices(2, taints=[no_execute(age=0)]))

    zero = consumer(scenario, pool, "dev-0", tolerations=[for_seconds(0)])
    negative = consumer(scenario, pool, "dev-1", tolerations=[for_seconds(-AN_HOUR)])

    scenario.settle_eviction()
    zero.wait_evicted(within=AFTER_A_CANARY)
    negative.wait_evicted(within=AFTER_A_CANARY)


@behaviour("EVICT-12", needs=[EVICTION])
def test_a_limit_on_no_schedule_is_ignored(scenario):
    """tolerationSeconds means nothing for NoSchedule, and never leads to eviction."""
    pool = scenario.publish(devices(1))
    pod = consumer(scenario, pool, "dev-0", tolerations=[toleration(NO_SCHEDULE, seconds=1)])

    pool.set_taints("dev-0", taint(NO_SCHEDULE, added=timestamp(-AN_HOUR)))

    pod.assert_not_evicted()


@behaviour("EVICT-13", needs=[EVICTION])
def test_several_tolerations_of_one_taint(scenario):
    """Of several tolerations that match a taint, one without a limit wins, and otherwise the shortest."""
    pool = scenario.publish(devices(2, taints=[no_execute(age=AN_HOUR)]))
    over, lasting = for_seconds(60), for_seconds(2 * AN_HOUR)

    limited = consumer(scenario, pool, "dev-0", tolerations=[lasting, over, lasting])
    unlimited = consumer(scenario, pool, "dev-1", tolerations=[over, FOR_EVER, over])

    limited.wait_evicted()
    unlimited.assert_not_evicted()


@behaviour("EVICT-14", needs=[EVICTION])
def test_the_earliest_deadline_wins(scenario):
    """Among the taints of all of a pod's devices and claims, the earliest deadline applies."""
    young = no_execute(key="young")
    pool = scenario.publish(devices(5, taints=[young]))
    groups = (["dev-0"], ["dev-1", "dev-2", "dev-3"], ["dev-4"])
    claims = [allocated(scenario, pool, *names, tolerations=[for_seconds(AN_HOUR)]) for names in groups]
    pod = bound(scenario, *claims)
    pod.assert_not_evicted()

    pool.set_taints("dev-2", young, no_execute(age=2 * AN_HOUR), no_execute(key="also-young"))

    pod.wait_evicted()


def live_on(scenario):
    """The controller sees the taint, and then a change that has nothing to do with it."""
    scenario.settle_eviction()
    scenario.device_class()
    scenario.settle_eviction()


@behaviour("EVICT-15", needs=[EVICTION])
@from_slice_and_rule
def test_removing_the_taint_cancels(scenario, source):
    """Removing a taint or rule before the deadline cancels the eviction, and an event says so."""
    pool = scenario.publish(devices(1))
    pod = consumer(scenario, pool, "dev-0", tolerations=[for_seconds(AN_HOUR)])
    untaint = taint_first_device(scenario, pool, source, no_execute())
    live_on(scenario)

    untaint()

    pod.assert_not_evicted()
    with scenario.step("cancellation"):
        assert "cancel" in pod.wait_event(EVENT_REASON, within=AFTER_A_CANARY)["message"].lower()


@behaviour("EVICT-15", needs=[EVICTION])
@pytest.mark.slow
@from_slice_and_rule
def test_the_old_deadline_passes(scenario, source):
    """Removing a taint or rule before the deadline cancels the eviction, and an event says so."""
    long_enough = in_seconds(20)  # For the two canaries.
    pool = scenario.publish(devices(1))
    pod = consumer(scenario, pool, "dev-0", tolerations=[for_seconds(long_enough)])
    untaint = taint_first_device(scenario, pool, source, added := no_execute(age=0))
    live_on(scenario)

    untaint()

    deadline = deadline_of(added, long_enough)
    require_ahead(deadline, "the taint was removed")
    pod.assert_not_evicted(settle=False)
    wait_until(scenario, deadline)
    with scenario.step("old deadline"):
        pod.assert_not_evicted()


@behaviour("EVICT-16", needs=[EVICTION])
def test_a_taint_from_the_future(scenario):
    """A taint whose timeAdded lies ahead evicts only at that time."""
    pool = scenario.publish(devices(1))
    pod = consumer(scenario, pool, "dev-0")

    pool.set_taints("dev-0", no_execute(age=-AN_HOUR))
    pod.assert_not_evicted()

    pool.set_taints("dev-0", ahead := no_execute(age=-in_seconds(2)))
    assert_evicted_at(scenario, pod, deadline_of(ahead))
