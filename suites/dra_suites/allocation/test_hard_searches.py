"""Searches that can run long. They may hold up the scheduler, so each has a cluster of its own."""

import time

import pytest

from dra_conformance.testing import (
    ATTRIBUTES,
    PRIORITIZED_LIST,
    UPSTREAM,
    Role,
    Scheduling,
    behaviour,
    count,
    device,
    devices,
    first_available,
    gate,
    timeouts,
    where,
)

TIME_LIMIT = gate("DRASchedulerFilterTimeout", Role.SCHEDULER)
DEFAULT_LIMIT = 10
TWENTY = list(range(20))
COSTLY = f"{TWENTY}.all(a, {TWENTY}.all(b, {TWENTY}.all(c, a + b + c + {ATTRIBUTES}.index >= 0)))"
"""True of every device, after 8,000 steps."""


def with_filter_timeout(seconds):
    return pytest.mark.disruptive(kubelets=(), scheduling=Scheduling(filter_timeout_seconds=seconds))


def hopeless(size):
    """Two requests that both need the same devices, and one more than there are."""
    return {"a": count(size // 2), "b": count(size - size // 2 + 1)}


@behaviour("ALLOC-07", needs=[TIME_LIMIT, UPSTREAM])
@with_filter_timeout(1)
def test_a_long_search_is_cut_off(scenario):
    """A search that outlasts filterTimeout is reported as that, and the pod is scheduled once it fits."""
    pool = scenario.publish(devices(24))
    pod = scenario.pod(scenario.claim(**hopeless(24)))

    pod.wait_unschedulable("timed out", error=True)

    pool.replace_slice(devices(25))
    pod.wait_scheduled()


@behaviour("ALLOC-08", needs=[TIME_LIMIT])
@pytest.mark.slow
@with_filter_timeout(0)
def test_without_a_limit_a_search_runs_to_its_end(scenario):
    """With filterTimeout 0 a hopeless search outlasts the default limit, and ends with a plain refusal."""
    # Schedulers and machines differ widely in speed, so the search grows until it is long enough.
    for size in (2**power for power in range(12)):
        offered = [device(f"dev-{n}", index=n, fits=False) for n in range(size)]
        pool = scenario.publish(*(offered[n : n + 128] for n in range(0, size, 128)))
        pod = scenario.pod(scenario.claim(gpu=count(1, *[COSTLY] * 31, where(fits=True))))
        start = time.monotonic()

        assert "timed out" not in pod.wait_unschedulable(within=6 * DEFAULT_LIMIT)

        if time.monotonic() - start > 1.2 * DEFAULT_LIMIT:
            break
        pod.delete()
        pool.delete()
    else:
        pytest.skip("no search outlasted the default limit")

    pool.delete()
    scenario.publish(devices(1, index=0, fits=True))
    pod.wait_scheduled(within=6 * DEFAULT_LIMIT)


def assert_falls_back_promptly(scenario, size):
    scenario.publish(devices(size, size=size))
    these = where(size=size)
    claim = scenario.claim(gpu=first_available(many=count(size + 1, these), one=count(1, these)))

    scenario.pod(claim).wait_scheduled(within=5)

    assert claim.allocated_requests() == ["gpu/one"]


@behaviour("ALLOC-17", needs=[PRIORITIZED_LIST])
@pytest.mark.disruptive(kubelets=())
@pytest.mark.parametrize("size", [pytest.param(11, marks=pytest.mark.slow), 31], ids="{}_devices".format)
def test_one_too_many_falls_back_promptly(scenario, size):
    """A list that asks for one device more than the node has, else for one, gets that one promptly."""
    assert_falls_back_promptly(scenario, 3)  # Shows that a stall below is due to the size.

    with scenario.step("large node"):
        assert_falls_back_promptly(scenario, size)


@behaviour("ALLOC-45", needs=[TIME_LIMIT])
@with_filter_timeout(1)
def test_a_search_that_timed_out_is_tried_again(scenario):
    """A timeout is no answer, so the pod gets another attempt although nothing in the cluster changes."""
    scenario.publish([device(f"dev-{n}", index=n, fits=False) for n in range(128)])
    costly = (f"{COSTLY} && {n} >= 0" for n in range(31))  # Each differs, so no answer can be reused.
    pod = scenario.pod(scenario.claim(gpu=count(1, *costly, where(fits=True))))
    pod.wait_unschedulable("timed out", error=True)

    def tried_again():
        timed_out = (event for event in pod.events() if "timed out" in event["message"])
        repeats = sum(event.get("series", event).get("count", 1) for event in timed_out) > 1
        return repeats or "timed out" not in pod.wait_unschedulable(error=True)

    with scenario.step("retry"):
        scenario.wait("a second attempt", tried_again, within=timeouts.REACTION / 2)
