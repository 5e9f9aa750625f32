"""Pods that hold devices, set up in the scheduler's place.

That tests the eviction controller by itself: the schedulers of 1.33 and 1.34 leave tolerations out of the
allocation, which is where the controller reads them.
"""

import math
import time
from datetime import datetime

import pytest

from dra_conformance.testing import (
    NO_EXECUTE,
    RULES,
    TAINT_KEY,
    count,
    kinds,
    needing,
    taint,
    timeouts,
    timestamp,
)

EVENT_REASON = "DeviceTaintManagerEviction"
AN_HOUR = 3600
NO_SCHEDULER = "dra-conformance-absent"
AFTER_A_CANARY = 3
"""Seconds to wait for something that the controller had to do before it evicted a canary."""
_TIMER_SLACK_SECONDS = 0.25

from_slice_and_rule = pytest.mark.parametrize("source", ["slice", pytest.param("rule", marks=needing(RULES))])


def no_execute(*, age=60, key=TAINT_KEY):
    """Added so many seconds ago. By default it is due even on a cluster whose clock is behind."""
    return taint(NO_EXECUTE, key, added=timestamp(-age))


def allocated(scenario, pool, *devices, tolerations=()):
    """A claim that holds these devices."""
    claim = scenario.claim(gpu=count(len(devices), tolerations=tolerations))
    claim.allocate(pool, *devices)
    return claim


def bound(scenario, *claims, **arguments):
    """A pod that is on a node, and for which these claims are reserved.

    It is bound first, so a real kubelet may find it unreserved and put off starting it.
    """
    pod = scenario.pod(*claims, node=scenario.node, **arguments)
    for claim in claims:
        claim.reserve(pod)
    return pod


def unbound(scenario, claim):
    """A pod for which the claim is reserved, but whose scheduler has not got round to binding it."""
    pod = scenario.pod(claim, schedulerName=NO_SCHEDULER, settle=False)
    claim.reserve(pod)
    return pod


def bind(scenario, pod):
    pods = scenario.api(kinds.POD)
    binding = {"metadata": {"name": pod.name}, "target": {"name": scenario.node}}
    pods.client.request("POST", pods.path(pod.name, "binding"), binding)


def consumer(scenario, pool, *devices, tolerations=(), **arguments):
    """A bound pod with a claim of its own for these devices."""
    return bound(scenario, allocated(scenario, pool, *devices, tolerations=tolerations), **arguments)


def taint_first_device(scenario, pool, source, taint):
    """In its `slice` or by a `rule`. Returns what takes the taint away again."""
    if source == "rule":
        return scenario.rule(taint, pool=pool, device="dev-0").delete
    pool.set_taints("dev-0", taint)
    return lambda: pool.set_taints("dev-0")


def deadline_of(taint, tolerated=0):
    return datetime.fromisoformat(taint["timeAdded"]).timestamp() + tolerated


def in_seconds(seconds):
    """A margin on the clock, which grows for a slow cluster."""
    return math.ceil(seconds * timeouts.patience())


def assert_evicted_at(scenario, pod, deadline):
    """Not before it, and no later than a canary that is made once it has passed."""
    __tracebackhide__ = True
    wait_until(scenario, deadline)
    scenario.settle_eviction()
    early = deadline - pod.wait_evicted(within=AFTER_A_CANARY)
    if early > _TIMER_SLACK_SECONDS:
        raise AssertionError(f"{pod!r} was evicted {early:.1f} s before its deadline")


def require_ahead(deadline, event):
    """A set-up that was too slow proves nothing, either way."""
    if (late := time.time() - deadline) >= 0:
        raise RuntimeError(f"{event} {late:.1f} s after the deadline; raise DRA_CONFORMANCE_PATIENCE")


def wait_until(scenario, deadline):
    scenario.wait("the deadline to pass", lambda: time.time() > deadline)
