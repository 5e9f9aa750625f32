"""Merged slices, kept up to date one event at a time. No I/O: tests call the handlers directly."""

import logging
import threading
from collections.abc import Callable, Iterable

from dra_api.informer import Handler, latest
from dra_api.types import DeviceClass, ResourceSlice
from dra_reference.tracker.diff import diff_slices
from dra_reference.tracker.filters import FilterFault, Override, Selection, filter_of
from dra_reference.tracker.merging import merge_slice, select_in_slice

log = logging.getLogger(__name__)


class MergedView:
    """The `on_` methods are informer handlers. The result does not depend on how the kinds interleave.

    It remembers which devices each rule and patch selected. A changed one is evaluated alone, against the
    slices that its names allow; a removed one costs no evaluation at all.
    """

    def __init__(self, on_fault: Callable[[FilterFault], object] = lambda fault: None) -> None:
        """`on_fault` is told of the first device on which each evaluation fails."""
        self._on_fault = on_fault
        self._lock = threading.RLock()
        self._handlers: list[Handler[ResourceSlice]] = []
        self._published: dict[str, ResourceSlice] = {}
        self._merged: dict[str, ResourceSlice] = {}
        self._slices_of_pool: dict[str, set[str]] = {}
        self._classes: dict[str, DeviceClass] = {}
        # Overrides go by UID, because rules of the two groups and patches may all share a name.
        self._overrides: dict[str, Override] = {}
        self._selections: dict[str, dict[str, Selection]] = {}  # By slice, then by override.
        self._touched: dict[str, set[str]] = {}  # The reverse: by override, its slices.

    def add_handler(self, handler: Handler[ResourceSlice]) -> None:
        """The handler is first told of every slice that is known already. Calls never overlap."""
        with self._lock:
            self._handlers.append(handler)
            for slice in self._merged.values():
                handler(None, slice)

    def get(self, key: str) -> ResourceSlice | None:
        return self._merged.get(key)

    def list(self) -> list[ResourceSlice]:
        return list(self._merged.copy().values())

    def on_slice(self, old: ResourceSlice | None, new: ResourceSlice | None) -> None:
        name = latest(old, new).metadata.name
        with self._lock:
            self._forget_slice(name)
            if new is not None:
                self._published[name] = new
                self._slices_of_pool.setdefault(new.spec.pool.name, set()).add(name)
                for uid in self._overrides:
                    self._evaluate(uid, (name,))
            self._publish(name)

    def on_override(self, old: Override | None, new: Override | None) -> None:
        """The handler for rules and for patches."""
        uid = latest(old, new).metadata.uid
        with self._lock:
            known = self._overrides.pop(uid, None)
            if new is None:
                changed = self._forget_selections(uid)
            else:
                self._overrides[uid] = new
                if known is not None and known.spec == new.spec:
                    return
                same_devices = known is not None and filter_of(known) == filter_of(new)
                changed = self._touched.get(uid, set()) if same_devices else self._reevaluate(uid)
            for name in sorted(changed):
                self._publish(name)

    def on_class(self, old: DeviceClass | None, new: DeviceClass | None) -> None:
        class_name = latest(old, new).metadata.name
        with self._lock:
            known = self._classes.pop(class_name, None)
            if new is not None:
                self._classes[class_name] = new
                if known is not None and known.spec.selectors == new.spec.selectors:
                    return
            changed: set[str] = set()
            for uid, override in self._overrides.items():
                criteria = filter_of(override)
                if criteria is not None and criteria.device_class_name == class_name:
                    changed |= self._reevaluate(uid)
            for name in sorted(changed):
                self._publish(name)

    def _reevaluate(self, uid: str) -> set[str]:
        """Returns the slices that the override touched before or touches now."""
        before = self._forget_selections(uid)
        criteria = filter_of(self._overrides[uid])
        if criteria is not None:
            pool = criteria.pool
            self._evaluate(uid, self._published if pool is None else self._slices_of_pool.get(pool, ()))
        return before | self._touched.get(uid, set())

    def _evaluate(self, uid: str, slice_names: Iterable[str]) -> None:
        first_fault = None
        for name in slice_names:
            selection = select_in_slice(self._overrides[uid], self._published[name], self._classes)
            if selection.devices:
                self._selections.setdefault(name, {})[uid] = Selection(selection.devices)
                self._touched.setdefault(uid, set()).add(name)
            if selection.faults and first_fault is None:
                first_fault = selection.faults[0]
        if first_fault is not None:
            self._on_fault(first_fault)

    def _forget_selections(self, uid: str) -> set[str]:
        touched = self._touched.pop(uid, set())
        for name in touched:
            del self._selections[name][uid]
        return touched

    def _forget_slice(self, name: str) -> None:
        for uid in self._selections.pop(name, ()):
            self._touched[uid].remove(name)
        if (slice := self._published.pop(name, None)) is not None:
            siblings = self._slices_of_pool[slice.spec.pool.name]
            siblings.remove(name)
            if not siblings:
                del self._slices_of_pool[slice.spec.pool.name]

    def _publish(self, name: str) -> None:
        old, new = self._merged.get(name), self._published.get(name)
        if new is not None and (selections := self._selections.get(name)):
            new = merge_slice(new, [(self._overrides[uid], each) for uid, each in selections.items()]).merged
        if new == old:
            return
        if new is None:
            del self._merged[name]
        else:
            self._merged[name] = new
        if log.isEnabledFor(logging.DEBUG):
            _log_change(name, old, new, self._published.get(name))
        for handler in self._handlers:
            try:
                handler(old, new)
            except Exception:  # One faulty handler must not leave the other slices half merged.
                log.exception("a handler of merged slices failed")


def _log_change(
    name: str, old: ResourceSlice | None, new: ResourceSlice | None, published: ResourceSlice | None
) -> None:
    if new is None:
        log.debug("slice %s removed", name)
        return
    # For a new slice, what the administrator changed is more telling than a list of all its devices.
    lines = diff_slices(old or published, new)
    log.debug("slice %s %s%s", name, "changed" if old else "added", "".join(f"\n  {each}" for each in lines))
