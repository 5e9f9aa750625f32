"""The driver's process, with claims allocated in the scheduler's place and calls made in the kubelet's."""

import time
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import pytest

from dra_api import kinds
from dra_api.kinds import Json
from dra_conformance.backends.local.runtime.cdi import UnresolvableError
from dra_conformance.driver_check import allocations
from dra_conformance.driver_check.allocations import Allocated, Unit
from dra_conformance.driver_check.container_edits import ContainerEdits
from dra_conformance.driver_check.direct_pod import DirectPod
from dra_conformance.driver_check.driver import given
from dra_conformance.driver_check.driver_process import DriverProcess
from dra_conformance.driver_check.errors import DriverRefusedError, HangError
from dra_conformance.driver_check.kubelet_client import Answer, Device, Instance, Method, Ref
from dra_conformance.model import timeouts

_RETRY_SECONDS = 3
"""A kubelet would try again, and a driver that reads claims from a cache may need it to."""
_MOST_RESULTS = 32


class CalledDriver(DriverProcess):
    # Claims

    @cached_property
    def _units(self) -> list[Unit]:
        return []

    @cached_property
    def _class_config(self) -> list[Json]:
        """What the sample's class adds to an allocation."""
        if not (name := self.check.device_class):
            return []
        spec = self.scenario.api(kinds.CLASS).get(name)["spec"]
        return [each | {"source": "FromClass", "requests": []} for each in spec.get("config", ())]

    def units(self, number: int, *, at_least: int | None = None) -> list[Unit]:
        """What so many sample claims could hold at once, each on other devices. The scheduler picks them."""
        count, at_least, refusal = self.config.sample.count, at_least or number, ""
        number = 1 if count == "All" else min(number, _MOST_RESULTS // count)
        while len(self._units) < number:
            claim = self.sample_claim(self.request(number))
            self.scenario.settle(again=True)
            pod = self.scenario.pod(claim)
            if refusal := self._refusal(pod, (claim,)):
                number //= 2
            else:
                results = claim.results()
                size = len(results) // number
                self._units[:] = [results[start : start + size] for start in range(0, len(results), size)]
            pod.delete(force=True)
            claim.wait_deallocated()
        if not self._units:
            raise self._not_allocated(refusal)
        if len(self._units) < at_least:
            pytest.skip("the driver has no two devices that sample claims can hold apart")
        return self._units[:number]

    @cached_property
    def unit(self) -> Unit:
        return self.units(1)[0]

    def share(self) -> Unit | None:
        """Of a shareable device, if it has one; best the sample's."""
        listed = [
            (each["spec"], device) for each in self.slices() for device in each["spec"].get("devices") or ()
        ]
        listed.sort(key=lambda pair: pair[1]["name"] != self.unit[0]["device"])
        return next(filter(None, (allocations.share_of(*each) for each in listed)), None)

    def allocated(
        self,
        *units: Unit,
        named: Mapping[str, Unit] | None = None,
        config: Sequence[Json] = (),
        pods: int = 1,
        pod_claim: str = "",
    ) -> Allocated:
        """A claim whose requests r0, r1 and so on have these units; by default one with the sample's.

        With `pod_claim` it looks as if it was made from a template, which its pod knows by that name.
        """
        named = named or {f"r{index}": unit for index, unit in enumerate(units or [self.unit])}
        if not any(each["opaque"]["driver"] == self.name for each in config):
            usual = self.config.sample.config
            config = [*self._class_config, *config, *([] if usual is None else [self.opaque(usual)])]
        return allocations.allocate(self.scenario, named, config, pods, pod_claim)

    def opaque(self, parameters: Json, *requests: str, source: str = "FromClaim", driver: str = "") -> Json:
        opaque = {"driver": driver or self.name, "parameters": parameters}
        return {"source": source, "requests": list(requests), "opaque": opaque}

    # Calls

    def call(
        self, method: Method, *claims: Allocated | Ref, by: Instance | None = None, version: str = ""
    ) -> Answer:
        __tracebackhide__ = True
        refs = [each.ref if isinstance(each, Allocated) else each for each in claims]
        return (by or self.instance).call(method, refs, version)

    def prepare(
        self, claim: Allocated, *, by: Instance | None = None, seconds: float = _RETRY_SECONDS
    ) -> frozenset[Device]:
        """It must succeed, if not at the first try."""
        __tracebackhide__ = True
        return self._succeed("prepare", claim.ref, by, seconds)

    def unprepare(
        self, claim: Allocated | Ref, *, by: Instance | None = None, seconds: float = _RETRY_SECONDS
    ) -> None:
        __tracebackhide__ = True
        self._succeed("unprepare", claim.ref if isinstance(claim, Allocated) else claim, by, seconds)

    def prepared(self, claim: Allocated, what: str = "the sample claim") -> frozenset[Device]:
        """As `prepare`, where that only sets the rule up."""
        with given(f"the driver does not prepare {what}"):
            try:
                return self.prepare(claim)
            except HangError as error:  # Each further rule would wait as long.
                self._cluster.give_up(self.node.explained(str(error), self.instance.process))

    def prepared_if_supported(self, claim: Allocated, what: str) -> frozenset[Device]:
        """For a kind of claim that a driver is free to refuse. Only such an answer skips the rule."""
        __tracebackhide__ = True
        try:
            return self.prepare(claim)
        except DriverRefusedError as error:
            self.call("unprepare", claim)
            self.prepared(self.allocated())  # One that refuses everything has not refused this kind.
            pytest.skip(f"the driver does not support {what}\n{error}")

    # What containers get

    def pod(
        self, claim: Allocated | None = None, devices: Iterable[Device] = (), number: int = 0
    ) -> DirectPod:
        """One of the claim's consumers, made in the runtime. With no claim, a pod that has none."""
        __tracebackhide__ = True
        name, uid = claim.consumers[number] if claim else ("plain", "")
        return DirectPod(self.node, self.scenario.namespace, name, uid, cdi_ids_of(devices))

    def edits(
        self,
        claim: Allocated | None,
        devices: Iterable[Device],
        *,
        comparable: bool = False,
        of_the_pod: bool = True,
    ) -> ContainerEdits:
        """What a container of the claim's pod would get now. `comparable` drops the claim's own names."""
        __tracebackhide__ = True
        own_names = claim.own_names if claim and comparable else ()
        if self.uses_nri:
            with self.pod(claim, devices) as pod:
                return pod.edits(own_names, of_the_pod=of_the_pod)
        try:
            return ContainerEdits.of(self.cdi().resolve(cdi_ids_of(devices)), own_names=own_names)
        except UnresolvableError as error:
            raise AssertionError(str(error)) from None

    def links(self, claim: Allocated | None, devices: Iterable[Device]) -> set[str]:
        """Those of the node that the claim's pod would get now."""
        return {
            each.partition(" = ")[0] for each in self.edits(claim, devices).edits if each.startswith("link ")
        }

    def visible_edits(self, claim: Allocated, devices: Iterable[Device]) -> ContainerEdits:
        """As `edits`. If a container without the claim gets the same, there is nothing to compare."""
        with given("a pod with a prepared claim does not start, which DRV-12 judges"):
            edits = self.edits(claim, devices)
            if edits == self.edits(None, ()):
                pytest.skip("a prepared claim changes nothing in a container, so there is nothing to compare")
        return edits

    def edits_by_request(
        self, named: Mapping[str, Unit], config: Sequence[Json] = (), *, given: str = "", optional: str = ""
    ) -> dict[str, ContainerEdits]:
        """What each request of such a claim gives a container, whatever the claim's name.

        A refusal is a failure, unless the claim is described as `given` for the rule or as `optional`.
        """
        __tracebackhide__ = True

        def once() -> dict[str, ContainerEdits]:
            __tracebackhide__ = True
            claim = self.allocated(named=named, config=config)
            if optional:
                devices = self.prepared_if_supported(claim, optional)
            else:
                devices = self.prepared(claim, given) if given else self.prepare(claim)
            held = {name: {(each["pool"], each["device"]) for each in unit} for name, unit in named.items()}
            found = {
                name: self.edits(
                    claim, (e for e in devices if e[:2] in own), comparable=True, of_the_pod=len(named) == 1
                )
                for name, own in held.items()
            }
            self.unprepare(claim)
            return found

        first, second = once(), once()
        return {name: first[name].steady(second[name]) for name in named}

    def close(self) -> None:
        try:
            if self.config.host_devices and self._nodes:
                self._release_hardware()
        finally:
            super().close()

    def _release_hardware(self) -> None:
        """Real devices outlast the node, so every claim that the rule may have prepared is unprepared."""
        if self._has_kubelet:
            self.kubelet.stop(kill=True)
        listed = (each["metadata"] for each in self.scenario.api(kinds.CLAIM).list())
        claims = {
            Ref(each["namespace"], each["name"], each["uid"]) for each in listed
        } | self.node.asked_to_prepare
        try:
            if not any(each.process.status is None for each in self.node.instances):
                self.node.forget_exits()
                self.start()
            for claim in claims:
                self.unprepare(claim)
        except AssertionError as error:
            self._cluster.give_up(f"a real device may still be prepared, so no further rule is run: {error}")

    def _succeed(self, method: Method, claim: Ref, by: Instance | None, seconds: float) -> frozenset[Device]:
        __tracebackhide__ = True
        deadline = time.monotonic() + seconds * timeouts.patience()
        while error := (answer := self.call(method, claim, by=by)).error_for(claim):
            self.check_alive()
            if time.monotonic() >= deadline:
                raise DriverRefusedError(f"{method} of {claim.name} fails: {error}")
            time.sleep(1)
        return answer.entries[claim.uid].devices


def cdi_ids_of(devices: Iterable[Device]) -> list[str]:
    return [id for each in sorted(devices) for id in each.cdi_ids]
