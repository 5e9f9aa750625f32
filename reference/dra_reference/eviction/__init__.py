"""Eviction of pods from devices that are tainted NoExecute (KEP-5055).

`plan_evictions` and `preview_rule` say what would happen, for objects from anywhere. `Controller` does it.
"""

from dra_reference.eviction.controller import Controller
from dra_reference.eviction.deadlines import (
    Cause,
    Eviction,
    Pod,
    Preview,
    plan_evictions,
    preview_rule,
    taint_deadline,
)
from dra_reference.eviction.devices import DeviceId

__all__ = [
    "Cause",
    "Controller",
    "DeviceId",
    "Eviction",
    "Pod",
    "Preview",
    "plan_evictions",
    "preview_rule",
    "taint_deadline",
]
