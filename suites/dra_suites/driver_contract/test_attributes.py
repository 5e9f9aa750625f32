"""The names and values in the driver's slices that others rely on."""

import re

import pytest

from dra_conformance.testing import behaviour, kinds
from dra_suites.driver_contract.rules import must, settled_slices, should

STANDARD = "resource.kubernetes.io/"
PATTERNS = {
    "pcieRoot": r"pci[0-9a-f]{4,}:[0-9a-f]{2}",
    "pciBusID": r"[0-9a-f]{4,}:[0-9a-f]{2}:[01][0-9a-f]\.[0-7]",
}
LONG_AGO = "2020-01-01T00:00:00Z"


def published(driver):
    return [device for each in settled_slices(driver) for device in each["spec"].get("devices") or ()]


def is_standard(name, value):
    [(field, given)] = value.items()
    each = given if isinstance(given, list) else [given]
    if name == "numaNode":
        return field in ("int", "ints") and min(each) >= 0
    return field in ("string", "strings") and all(re.fullmatch(PATTERNS[name], text) for text in each)


@behaviour("DRV-63")
@must(
    "k8s.io/dynamic-resource-allocation/deviceattribute; KEP-6072",
    "write pcieRoot like pci0000:00, pciBusID like 0000:3b:00.0, and numaNode as integers, or not at all",
    live=True,
)
def test_standard_attributes_have_the_standard_form(driver):
    """pcieRoot, pciBusID and numaNode under resource.kubernetes.io have the form that other drivers use."""
    found = [
        (device["name"], name, device["attributes"][STANDARD + name])
        for device in published(driver)
        for name in (*PATTERNS, "numaNode")
        if STANDARD + name in device.get("attributes", {})
    ]
    if not found:
        pytest.skip("the driver publishes no standard attribute")

    for device, name, value in found:
        assert is_standard(name, value), f"{device} has {STANDARD}{name}: {value}"


@behaviour("DRV-64")
@should(
    "CHANGELOG-1.38 (kubernetes#142218): the Go helper now refuses such names",
    "write `memory` for `DRIVER/memory`; a name without a domain belongs to the driver's",
    live=True,
)
def test_names_do_not_repeat_the_drivers_domain(driver):
    """The names of attributes and capacities do not repeat the driver's own name as their domain."""
    names = {
        name
        for each in published(driver)
        for field in ("attributes", "capacity")
        for name in each.get(field, ())
    }
    if not names:
        pytest.skip("the driver publishes no attribute and no capacity")

    repeating = sorted(name for name in names if name.startswith(f"{driver.name}/"))

    assert not repeating, f"it publishes {', '.join(repeating[:3])}" + " and more" * (len(repeating) > 3)


@behaviour("DRV-65")
@should(
    "resource/v1 DeviceTaint.TimeAdded; CHANGELOG-1.38 (kubernetes#141107)",
    "when you update a slice, copy timeAdded from each stored taint that has not changed",
    field="otherDevices",
)
def test_an_update_keeps_the_time_of_a_taint(driver):
    """When the driver updates a slice, each taint that did not change keeps its timeAdded."""

    def times(slices):
        return {
            (
                each["metadata"]["uid"],
                device["name"],
                taint["key"],
                taint.get("value"),
                taint["effect"],
            ): taint.get("timeAdded")
            for each in slices
            for device in each["spec"].get("devices") or ()
            for taint in device.get("taints", ())
        }

    if not times(slices := settled_slices(driver)):
        pytest.skip("the driver publishes no taint")
    driver.stop(kill=True)
    for each in slices:  # Times are whole seconds, so a new one must not be mistaken for the old.
        for taint in (
            taint for device in each["spec"].get("devices") or () for taint in device.get("taints", ())
        ):
            taint["timeAdded"] = LONG_AGO
        driver.scenario.api(kinds.SLICE).patch(each["metadata"]["name"], {"spec": each["spec"]})
    before = driver.slices()

    driver.start(driver.config.other_devices)

    driver.scenario.wait("other devices", lambda: driver.slices() != before)
    kept = {key: time for key, time in times(settled_slices(driver)).items() if key in times(before)}
    if not kept:
        pytest.skip("otherDevices leaves no taint as it was in a slice that is updated")
    for (_, device, key, *_), time in kept.items():
        assert time == LONG_AGO, (
            f"the taint {key} of {device} has a new timeAdded, which restarts its tolerations"
        )
