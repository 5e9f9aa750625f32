"""A Lease, so that only one instance of a component acts."""

import contextlib
import logging
import math
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from dra_api.client import Client
from dra_api.errors import ApiError, ConflictError, DraError, NotFoundError
from dra_api.kinds import LEASE, Json
from dra_api.resource import Resource

log = logging.getLogger(__name__)

NAMESPACE = "dra-reference"


class Lease:
    """A holder that cannot renew pauses its writes, and goes on if nobody took over meanwhile.

    Expiry is judged by how long the Lease stood unchanged on this machine's clock, so clocks may differ.
    """

    def __init__(self, client: Client, name: str, identity: str, *, seconds: float = 15) -> None:
        self._leases = Resource(client, LEASE, "v1", NAMESPACE)
        self._name = name
        self._identity = identity
        self._seconds = seconds
        self._term = _now()
        """Tells this process from an earlier or later one with the same identity."""
        self._safe_until = 0.0
        self._renewed = threading.Condition()
        self._released = threading.Event()
        self._last_seen = ("", 0.0)

    @property
    def held(self) -> bool:
        return time.monotonic() < self._safe_until

    def wait_held(self) -> None:
        with self._renewed:
            self._renewed.wait_for(lambda: self.held)

    def acquire(self) -> None:
        """Return once the Lease is ours."""
        while True:
            try:
                with contextlib.suppress(ConflictError):
                    if self._try_to_acquire():
                        log.info("holding Lease %s as %s", self._name, self._identity)
                        return
            except DraError as error:
                if isinstance(error, ApiError) and error.status in (401, 403, 404):
                    remedy = "install with `dra-reference manifests | kubectl apply -f -`"
                    raise DraError(
                        f"cannot take Lease {NAMESPACE}/{self._name}: {error}; {remedy}"
                    ) from error
                log.warning("cannot take Lease %s: %s", self._name, error)
            time.sleep(self._seconds / 15)

    def keep(self) -> None:
        """Renew until `release` is called. Raises if another instance takes over."""
        while not self._released.wait(self._seconds / (7 if self.held else 30)):
            try:
                lease = self._read()
                if ours := lease is not None and self._is_ours(lease):
                    self._write(self._leases.replace, lease)
            except DraError as error:
                log.warning("cannot renew Lease %s: %s", self._name, error)
                continue
            if not (ours or self._released.is_set()):
                self._safe_until = 0
                holder = lease and lease["spec"].get("holderIdentity")
                raise DraError(f"lost Lease {NAMESPACE}/{self._name} to {holder or 'a deletion'}")

    def release(self) -> None:
        """Let the next instance start without waiting for expiry."""
        held, self._safe_until = self.held, 0
        self._released.set()
        with contextlib.suppress(DraError):
            if held and (lease := self._read()) and self._is_ours(lease):
                self._leases.replace(lease | {"spec": lease["spec"] | {"holderIdentity": ""}})

    def _try_to_acquire(self) -> bool:
        lease = self._read()
        if lease is None:
            self._write(self._leases.create, {"metadata": {"name": self._name}, "spec": {}})
            return True
        holder = lease["spec"].get("holderIdentity")
        if holder and holder != self._identity and not self._has_expired(lease):
            return False
        lease["spec"]["leaseTransitions"] = lease["spec"].get("leaseTransitions", 0) + 1
        self._write(self._leases.replace, lease)
        return True

    def _has_expired(self, lease: Json) -> bool:
        version, since = self._last_seen
        if version == lease["metadata"]["resourceVersion"]:
            return bool(time.monotonic() - since > lease["spec"].get("leaseDurationSeconds", self._seconds))
        if not version:
            log.info("standing by: %s holds Lease %s", lease["spec"]["holderIdentity"], self._name)
        self._last_seen = lease["metadata"]["resourceVersion"], time.monotonic()
        return False

    def _is_ours(self, lease: Json) -> bool:
        return (lease["spec"].get("holderIdentity"), lease["spec"].get("acquireTime")) == (
            self._identity,
            self._term,
        )

    def _read(self) -> Any:
        try:
            return self._leases.get(self._name)
        except NotFoundError:
            return None

    def _write(self, send: Callable[[Json], Json], lease: Json) -> None:
        started = time.monotonic()
        ours = {
            "holderIdentity": self._identity,
            "leaseDurationSeconds": math.ceil(self._seconds),
            "acquireTime": self._term,
            "renewTime": _now(),
        }
        send(lease | {"spec": lease["spec"] | ours})
        with self._renewed:
            if not self._released.is_set():
                # The last third is left for writes that are under way.
                self._safe_until = started + self._seconds * 2 / 3
                self._renewed.notify_all()


class LeaderClient(Client):
    """Reads at any time, and writes only while the Lease is surely held."""

    lease: Lease

    def before_attempt(self, method: str) -> None:
        if method != "GET":
            self.lease.wait_held()


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
