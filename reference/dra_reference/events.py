"""Kubernetes Events, written in the background so that no decision waits for one."""

import contextlib
import logging
import queue
import threading
import time
from collections import OrderedDict
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from dra_api.client import Client
from dra_api.errors import DraError, NotFoundError
from dra_api.kinds import EVENT, Kind
from dra_api.resource import Resource
from dra_api.types import Metadata

log = logging.getLogger(__name__)

_BACKLOG = 10_000
_LONGEST_DELAY_SECONDS = 5
_REMEMBERED = 1024
_LONGEST_MESSAGE = 1024
_LONGEST_NAME_PREFIX = 230


class _Event(NamedTuple):
    api_version: str
    kind: str
    namespace: str
    name: str
    uid: str
    type: str
    reason: str
    message: str


class Recorder:
    """Events are best effort, as in Kubernetes. A repeated one raises the count of the first."""

    def __init__(self, client: Client, component: str) -> None:
        self._events = Resource(client, EVENT, "v1")
        self._component = component
        self._backlog: queue.Queue[tuple[_Event, float] | None] = queue.Queue(_BACKLOG)
        self._calm = threading.Event()
        self._calm.set()
        self._written: OrderedDict[_Event, tuple[str, int]] = OrderedDict()
        self._thread = threading.Thread(target=self._run, name="events", daemon=True)
        self._thread.start()

    def record(
        self,
        kind: Kind,
        about: Metadata,
        reason: str,
        message: str,
        *,
        type: Literal["Normal", "Warning"] = "Normal",
        version: str | None = None,
    ) -> None:
        """Returns at once. `version` is that of the object, where it is not the kind's preferred one."""
        api_version = kind.api_version(version or kind.versions[0])
        message = message[:_LONGEST_MESSAGE]
        event = _Event(api_version, kind.name, about.namespace, about.name, about.uid, type, reason, message)
        try:
            self._backlog.put_nowait((event, time.monotonic() + _LONGEST_DELAY_SECONDS))
        except queue.Full:
            log.debug("dropping event %s about %s: too many are waiting", reason, about.key)

    def give_way(self, on: bool) -> None:
        """While on, each event waits a few seconds, so that a burst of more urgent writes goes first."""
        if on == self._calm.is_set():
            self._calm.clear() if on else self._calm.set()

    def close(self, seconds: float = 1) -> None:
        """Write what is waiting, for at most that long."""
        self.give_way(False)
        with contextlib.suppress(queue.Full):
            self._backlog.put_nowait(None)
        self._thread.join(seconds)

    def _run(self) -> None:
        while waiting := self._backlog.get():
            event, latest = waiting
            self._calm.wait(latest - time.monotonic())
            try:
                self._write(event)
            except DraError as error:
                log.debug("dropping event %s about %s: %s", event.reason, event.name, error)

    def _write(self, event: _Event) -> None:
        events = self._events.within(event.namespace or "default")
        now = timestamp()
        name, count = self._written.pop(event, ("", 0))
        if count:
            try:
                events.patch(name, {"count": count + 1, "lastTimestamp": now})
            except NotFoundError:  # Events expire.
                count = 0
        if not count:
            name = f"{event.name[:_LONGEST_NAME_PREFIX].rstrip('.-')}.{time.time_ns():x}"
            events.create(
                {
                    "metadata": {"name": name},
                    "involvedObject": {
                        "apiVersion": event.api_version,
                        "kind": event.kind,
                        "namespace": event.namespace,
                        "name": event.name,
                        "uid": event.uid,
                    },
                    "type": event.type,
                    "reason": event.reason,
                    "message": event.message,
                    "source": {"component": self._component},
                    "reportingComponent": self._component,
                    "firstTimestamp": now,
                    "lastTimestamp": now,
                    "count": 1,
                }
            )
        self._written[event] = name, count + 1
        if len(self._written) > _REMEMBERED:
            self._written.popitem(last=False)


def timestamp() -> str:
    """The time, as API objects spell it."""
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
