"""The informers that feed a merged view."""

import time
from typing import Any, Self

from dra_api.client import Client
from dra_api.informer import Informer
from dra_api.kinds import CLASS, PATCH, SLICE
from dra_api.types import DeviceClass, DeviceTaintRule, ResourceSlice, ResourceSlicePatch
from dra_reference.events import Recorder
from dra_reference.gates import Gates
from dra_reference.tracker.filters import FilterFault
from dra_reference.tracker.sources import kind_of_rule, may_select_by_class, patch_resources, rule_resources
from dra_reference.tracker.view import MergedView

FAULT_REASON = "CELRuntimeError"


class Tracker(MergedView):
    """Stands in for an informer of ResourceSlices.

    With the gates for rules and patches off it watches slices alone and hands them on unchanged. With a gate
    on and its API not served, the constructor raises NotServedError.
    """

    def __init__(
        self,
        client: Client,
        gates: Gates,
        recorder: Recorder,
        *,
        classes: Informer[DeviceClass] | None = None,
    ) -> None:
        """`classes` saves a second watch. Its owner starts and stops it."""
        super().__init__(on_fault=self._report)
        self._recorder = recorder
        self._informers: list[Informer[Any]] = []
        self._borrowed: list[Informer[Any]] = []
        self._versions = {}

        sources = rule_resources(client, gates) + patch_resources(client, gates)
        for resource in sources:
            self._versions[resource.kind] = resource.version
            type: Any = ResourceSlicePatch if resource.kind == PATCH else DeviceTaintRule
            self._own(Informer(resource, type)).add_handler(self.on_override)
        if any(map(may_select_by_class, sources)):
            if classes is None:
                classes = self._own(Informer(client.resource(CLASS), DeviceClass))
            else:
                self._borrowed.append(classes)
            classes.add_handler(self.on_class)
        self._own(Informer(client.resource(SLICE), ResourceSlice)).add_handler(self.on_slice)

    def start(self) -> Self:
        for informer in self._informers:
            informer.start()
        return self

    def wait_synced(self, seconds: float) -> None:
        """Until this returns, a slice may still lack a taint or a patch."""
        deadline = time.monotonic() + seconds
        for informer in self._informers + self._borrowed:
            informer.wait_synced(max(0, deadline - time.monotonic()))

    def stop(self) -> None:
        for informer in self._informers:
            informer.stop()

    def _own(self, informer: Informer[Any]) -> Informer[Any]:
        self._informers.append(informer)
        return informer

    def _report(self, fault: FilterFault) -> None:
        kind = kind_of_rule(fault.override) if isinstance(fault.override, DeviceTaintRule) else PATCH
        self._recorder.record(
            kind,
            fault.override.metadata,
            FAULT_REASON,
            f"Skipping device {fault.device}, and any other on which a selector fails: {fault.error}",
            type="Warning",
            version=self._versions.get(kind),
        )
