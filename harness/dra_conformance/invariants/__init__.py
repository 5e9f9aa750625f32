"""What must hold in every test, whatever it is about. Each checker judges a recorded history alone."""

from dra_conformance.invariants.devices import no_device_is_held_twice, nothing_is_overdrawn
from dra_conformance.invariants.eviction import evictions_are_due
from dra_conformance.invariants.pods import containers_start_prepared, pods_are_reserved_before_bound
from dra_conformance.invariants.record import DriverLog, Record, Start

__all__ = ["DriverLog", "Record", "Start", "violations"]

CHECKERS = (
    no_device_is_held_twice,
    nothing_is_overdrawn,
    pods_are_reserved_before_bound,
    containers_start_prepared,
    evictions_are_due,
)


def violations(record: Record) -> list[str]:
    return list(dict.fromkeys(violation for check in CHECKERS for violation in check(record)))
