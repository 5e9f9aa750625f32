"""Does for the pods of nodes without a kubelet what shows in the API: they start, end and go.

No verdict rests on this. The suites use real kubelets alone.
"""

import contextlib
import logging
import threading
import time
from collections.abc import Collection, Iterator
from datetime import UTC, datetime

from dra_api import kinds
from dra_api.client import Client
from dra_api.errors import ConflictError, DraError, NotFoundError
from dra_api.informer import Informer, latest
from dra_api.kinds import Json
from dra_conformance.backends.local.runtime.endings import ending_of

log = logging.getLogger(__name__)
_TICK_SECONDS = 0.1
_RESTART_SECONDS = 10
_ENDED = ("Succeeded", "Failed")


@contextlib.contextmanager
def simulating(client: Client, nodes: Collection[str]) -> Iterator[None]:
    informer: Informer[Json] = Informer(client.resource(kinds.POD), dict, fieldSelector="spec.nodeName!=")
    simulated, stopped = set(nodes), threading.Event()
    due: dict[str, float] = {}

    def note(old: Json | None, new: Json | None) -> None:
        pod = latest(old, new)
        if pod["spec"]["nodeName"] in simulated:
            due[f"{pod['metadata']['namespace']}/{pod['metadata']['name']}"] = 0

    def work() -> None:
        while not stopped.wait(_TICK_SECONDS):
            for key in [key for key, when in due.copy().items() if when <= time.time()]:
                del due[key]
                if (pod := informer.get(key)) and (again := _advance(client, pod)):
                    due.setdefault(key, again)

    informer.add_handler(note)
    informer.start()
    threading.Thread(target=work, name="simulated nodes", daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
        informer.stop()


def _advance(client: Client, pod: Json) -> float | None:
    """Returns when to look at it again, if it does not change before."""
    metadata = pod["metadata"]
    pods, (status, again) = client.resource(kinds.POD, metadata["namespace"]), next_status(pod, time.time())
    try:
        if status:
            unchanged = {"resourceVersion": metadata["resourceVersion"]}
            pods.patch(
                metadata["name"], {"metadata": unchanged, "status": status}, "status", type="strategic"
            )
        elif metadata.get("deletionGracePeriodSeconds"):
            pods.delete(metadata["name"], uid=metadata["uid"], grace_seconds=0)
    except (ConflictError, NotFoundError):
        return None  # The watch is about to tell of that.
    except DraError as error:
        log.warning("pod %s: %s", metadata["name"], error)
        return time.time() + 1
    return again


def next_status(pod: Json, now: float) -> tuple[Json | None, float | None]:
    """The status to write, if any, and the time at which a container next ends or restarts."""
    spec, old = pod["spec"], pod["status"]
    if old.get("phase") in _ENDED:
        return None, None
    before = {each["name"]: each for each in old.get("containerStatuses", ())}
    leaving = "deletionTimestamp" in pod["metadata"]
    policy = "Never" if leaving else spec.get("restartPolicy", "Always")
    steps = [_next_state(each, before.get(each["name"]), policy, leaving, now) for each in spec["containers"]]
    containers, times = [status for status, _ in steps], [when for _, when in steps if when]
    codes = [each["state"].get("terminated", {}).get("exitCode") for each in containers]
    phase = "Running" if None in codes or times else _ENDED[any(codes)]
    if phase == old.get("phase") and containers == list(before.values()):
        return None, min(times, default=None)
    ready = {"status": str(all(each["ready"] for each in containers)), "lastTransitionTime": _stamp(now)}
    status = {
        "phase": phase,
        "startTime": old.get("startTime") or _stamp(now),
        "conditions": [{"type": "Initialized", "status": "True"}]
        + [{"type": name} | ready for name in ("ContainersReady", "Ready")],
        "containerStatuses": containers,
        "initContainerStatuses": old.get("initContainerStatuses")
        or [_status(each, _terminated(0, _stamp(now), now), 0) for each in spec.get("initContainers", ())],
    }
    return status, min(times, default=None)


def _next_state(
    container: Json, old: Json | None, policy: str, leaving: bool, now: float
) -> tuple[Json, float | None]:
    running = {"running": {"startedAt": _stamp(now)}}
    state, restarts = (old["state"], old["restartCount"]) if old else (running, 0)
    if ended := state.get("terminated"):
        if policy == "Never" or (policy == "OnFailure" and not ended["exitCode"]):
            return _status(container, state, restarts), None
        if now < (again := _seconds(ended["finishedAt"]) + _RESTART_SECONDS):
            return _status(container, state, restarts), again
        state, restarts = running, restarts + 1
    started = state["running"]["startedAt"]
    if leaving:
        return _status(container, _terminated(0, started, now), restarts), None
    ending = ending_of({each["name"]: each.get("value", "") for each in container.get("env", ())})
    if ending is None or now < _seconds(started) + ending.seconds:
        return _status(container, state, restarts), ending and _seconds(started) + ending.seconds
    over = _status(container, _terminated(ending.code, started, now), restarts)
    return _next_state(container, over, policy, leaving, now)


def _status(container: Json, state: Json, restarts: int) -> Json:
    identity = {"name": container["name"], "image": container["image"], "imageID": "", "lastState": {}}
    return identity | {
        "state": state,
        "restartCount": restarts,
        "ready": "running" in state,
        "started": "running" in state,
    }


def _terminated(code: int, started: str, now: float) -> Json:
    reason = "Error" if code else "Completed"
    return {
        "terminated": {"exitCode": code, "reason": reason, "startedAt": started, "finishedAt": _stamp(now)}
    }


def _stamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _seconds(stamp: str) -> float:
    return datetime.fromisoformat(stamp).timestamp()
