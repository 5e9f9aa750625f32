"""How strict a rule is, who says so, and what to change if it is broken."""

import functools
import uuid
from collections import Counter, defaultdict

import pytest

# Each takes the source and the remedy, and then the other fields of `Rule` in driver_check/plugin.py.
must = functools.partial(pytest.mark.contract, True)
should = functools.partial(pytest.mark.contract, False)

KEP = "KEP-4381"
HELPER = "k8s.io/dynamic-resource-allocation/kubeletplugin"
WATCHER = "the README of the kubelet's pluginwatcher"
NRI = "the README of containerd/nri"
OTHER_DRIVER = "other.dra.test"


def made_up(claim, **changes):
    """The claim's name under a UID that no claim has."""
    return claim.ref._replace(uid=str(uuid.uuid4()), **changes)


def changed(unit, **fields):
    return [result | fields for result in unit]


def names_in(*units):
    return {(result["pool"], result["device"]) for unit in units for result in unit}


def returned(devices):
    return {(device.pool, device.name) for device in devices}


def returned_some(devices):
    """A driver is free to return no devices, but then a rule about them has seen nothing."""
    if not devices:
        pytest.skip("the driver returns no devices, so there is nothing to compare")
    return returned(devices)


def skip_unless_it_got_something(driver, pod):
    started = driver.containers(pod)[-1]
    if not (started.cdi_devices or started.settings):
        pytest.skip("a prepared claim changes nothing in a container, so there is nothing to compare")


def assert_same(what, edits, expected):
    __tracebackhide__ = True
    difference = edits.difference(expected)
    if difference:
        raise AssertionError(f"{what}, the container {difference}")


def assert_free(driver, unit, **arguments):
    """Another claim can have these devices."""
    __tracebackhide__ = True
    claim = driver.allocated(unit)
    driver.prepare(claim, **arguments)
    driver.unprepare(claim, **arguments)


def pools(slices):
    """The specs of each pool's newest generation, by the pool's name."""
    found = defaultdict(list)
    for each in slices:
        found[each["spec"]["pool"]["name"]].append(each["spec"])
    newest = {name: max(spec["pool"]["generation"] for spec in specs) for name, specs in found.items()}
    return {
        name: [s for s in specs if s["pool"]["generation"] == newest[name]] for name, specs in found.items()
    }


def flaws(slices):
    for name, specs in pools(slices).items():
        announced = {spec["pool"]["resourceSliceCount"] for spec in specs}
        if announced != {len(specs)}:
            yield f"pool {name} has {len(specs)} slices and announces {sorted(announced)}"
        listed = {
            field: [each for spec in specs for each in spec.get(field) or ()]
            for field in ("devices", "sharedCounters")
        }
        for entries in listed.values():
            counts = Counter(each["name"] for each in entries)
            yield from (
                f"pool {name} lists {each} {times} times" for each, times in counts.items() if times > 1
            )
        counters = {
            (each["name"], counter) for each in listed["sharedCounters"] for counter in each["counters"]
        }
        for device in listed["devices"]:
            drawn = {
                (each["counterSet"], c)
                for each in device.get("consumesCounters", ())
                for c in each["counters"]
            }
            yield from (
                f"{device['name']} draws on {'/'.join(each)}, which is missing" for each in drawn - counters
            )


def settled_slices(driver, within=None):
    """Once there are some, and every pool is whole."""
    __tracebackhide__ = True

    def settled():
        slices = driver.slices()
        return not any(flaws(slices)) and slices

    def last_seen():
        return "; ".join(flaws(driver.slices())) or "no slice"

    within = within or driver.config.limits.start_seconds
    return driver.scenario.wait("complete pools", settled, within=within, last_seen=last_seen)
