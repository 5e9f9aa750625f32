"""Every limit on waiting, in seconds. A test that passes never waits for one to run out."""

import collections
import contextlib
import math
import os
import statistics
from collections.abc import Callable
from typing import TypeVar

import tenacity

from dra_api.errors import InputError

T = TypeVar("T")
_VARIABLE = "DRA_CONFORMANCE_PATIENCE"
# The limits are made for a default run, which has four workers for each core.
_USUAL_LOAD_PER_CORE = 4
_USUAL_ANSWER_SECONDS = 0.15
_MOST_STRETCH = 3.5
_FEWEST_ANSWERS = 5
_answers = collections.deque[float](maxlen=25)

REACTION = 30.0
"""For a component to act on a change. kube-scheduler backs off for up to 10 s."""
POD_START = 60.0
"""For a kubelet to start or stop a pod."""
AGENT_START = 180.0
"""For nodes to pull the driver's image and start its agent."""
NAMESPACE_REMOVAL = 120.0
"""For the next of a run's deleted namespaces to go."""
KUBELET_RETRY = 150.0
"""For a kubelet to try a failed pod again unprompted, which it does after 60 to 90 s."""
KUBELET_RECONCILE = 90.0
"""For a kubelet to unprepare claims that no active pod uses, which it looks for every 60 s."""
SLICE_WIPE = 90.0
"""For a kubelet to delete the slices of a driver that has gone, which it does after 30 s."""
REFUSAL = 4.0
"""For the scheduler to take back a refusal although nothing has changed since the pod was made."""
CLEAN_UP = 8.0
"""For a kubelet to unprepare what a finished test left. Running out fails nothing."""


def poll(found: Callable[[], T], seconds: float, check: Callable[[], object] = lambda: None) -> T | None:
    """The first true result of `found`, or None after the limit. `check` may raise to end the wait."""
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_not_result(bool),
        stop=lambda state: (state.seconds_since_start or 0) > seconds * patience(),
        wait=tenacity.wait_exponential(0.02, max=0.2),
        after=lambda _: check(),  # type: ignore[arg-type]
        retry_error_callback=lambda _: None,
    )
    return retrying(found)


def patience() -> float:
    """The factor on every limit. It follows `slowness`, so ask again while waiting."""
    text = os.environ.get(_VARIABLE, "1")
    with contextlib.suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text) * min(slowness(), _MOST_STRETCH)
    raise InputError(f"{_VARIABLE} is {text!r}; set it to a positive number, such as 2")


def note_answer(seconds: float) -> None:
    """How long the API server took for one request."""
    _answers.append(seconds)


def slowness() -> float:
    """How many times slower than usual the cluster answers, or this machine gets round to a process."""
    answers = list(_answers)
    latency = statistics.median(answers) if len(answers) >= _FEWEST_ANSWERS else 0
    load = os.getloadavg()[0] / (os.cpu_count() or 1)
    return max(1, latency / _USUAL_ANSWER_SECONDS, load / _USUAL_LOAD_PER_CORE)


def is_too_slow() -> bool:
    """Then a limit that runs out says nothing about the subject."""
    return slowness() >= _MOST_STRETCH
