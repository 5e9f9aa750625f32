"""What the driver says about its devices, in a claim's status and on the health stream."""

import time

import pytest

from dra_conformance.testing import DEVICE_STATUS, behaviour
from dra_suites.driver_contract.rules import OTHER_DRIVER, changed, must, settled_slices, should

STATUS = "resourceclaims/status"
WRITING = 2
"""For a driver that writes the status after it has answered."""
FIRST_REPORT = 10
DEFAULT_TIMEOUT = 30


def skip_unless_it_writes_a_status(driver):
    time.sleep(WRITING)
    if not driver.node.requests.has_written(STATUS):
        pytest.skip("the driver writes no device status")
    if driver.node.requests.forbidden_writes(STATUS):
        pytest.skip("the driver lacks the right to write a device status; see DRV-66")


def published(driver):
    specs = [each["spec"] for each in settled_slices(driver)]
    return {(spec["pool"]["name"], each["name"]) for spec in specs for each in spec.get("devices") or ()}


def reports(driver, seconds):
    """Each as the timeouts of its devices."""
    try:
        for report in driver.instance.health(seconds):
            yield {
                (each.device.pool_name, each.device.device_name): max(each.health_check_timeout_seconds, 0)
                or DEFAULT_TIMEOUT
                for each in report
            }
    except NotImplementedError:
        pytest.skip("the driver does not report health")


@behaviour("DRV-48", needs=[DEVICE_STATUS])
@must(
    "resource/v1 AllocatedDeviceStatus; KEP-4817; KEP-5075",
    "copy driver, pool, device and shareID from the result into the status",
)
def test_a_status_matches_its_result(driver):
    """Each device status that the driver writes matches a result of the allocation, with its share ID."""
    for unit in filter(None, (driver.unit, driver.share())):
        claim = driver.allocated(unit)
        driver.edits(claim, driver.prepared(claim))  # An NRI plugin may write it when the pod starts.
        skip_unless_it_writes_a_status(driver)
        driver.unprepare(claim)

    refusals = driver.node.requests.invalid_writes(STATUS)
    assert not refusals, f"a status was refused: {refusals[0]}"


@behaviour("DRV-49", needs=[DEVICE_STATUS])
@must(
    "resource/v1 ResourceClaimStatus.Devices; KEP-4817",
    "replace only your own entries, or use server-side apply",
)
def test_leaves_other_drivers_status_alone(driver):
    """The driver leaves other drivers' entries in a claim's device status alone."""
    requests, plain = driver.node.requests, driver.allocated()
    driver.edits(plain, driver.prepared(plain))
    driver.unprepare(plain)
    skip_unless_it_writes_a_status(driver)
    if requests.invalid_writes(STATUS):
        pytest.skip("even the status of a plain claim is refused; see DRV-48")
    theirs = {"driver": OTHER_DRIVER, "pool": "theirs", "device": "nic"}
    claim = driver.allocated([theirs], driver.unit)
    [entry] = claim.handle.patch({"status": {"devices": changed([theirs], data={"up": True})}}, "status")[
        "status"
    ]["devices"]

    driver.edits(claim, driver.prepared(claim, "a claim with another driver's device, which DRV-40 judges"))

    time.sleep(WRITING)
    assert entry in claim.handle.get("status.devices", ()), (
        "prepare has removed or changed the other driver's entry"
    )
    driver.unprepare(claim)
    time.sleep(WRITING)
    assert entry in claim.handle.get("status.devices", ()), (
        "unprepare has removed or changed the other driver's entry"
    )
    # Under a role that names the driver, the API server protects the entry by refusing the whole write.
    refusals = requests.invalid_writes(STATUS) + requests.forbidden_writes(STATUS)
    assert not refusals, f"its status is refused only beside another driver's entry: {refusals[0]}"


@behaviour("DRV-50")
@must("dra-health DeviceIdentifier; KEP-4680", "report health under the pool and device names of your slices")
def test_health_names_published_devices(driver):
    """Health reports name devices by the pool and device names that the driver has published."""
    first = next(filter(None, reports(driver, FIRST_REPORT)), None)
    if not first:
        pytest.skip("the driver reports no device's health; see DRV-51")

    strangers = first.keys() - published(driver)

    assert not strangers, f"it reports on {'/'.join(min(strangers))}, which it does not publish"


@behaviour("DRV-51")
@should(
    "dra-health NodeWatchResourcesResponse; KEP-4680",
    "send all devices when a stream opens, and again well within each device's timeout",
    waits=True,
)
def test_health_is_kept_fresh(driver):
    """A new health stream soon covers every device, and repeats each before its timeout runs out."""
    next(reports(driver, FIRST_REPORT), None)  # The second stream is the one that counts.
    due = dict.fromkeys(published(driver), time.monotonic() + FIRST_REPORT)

    def assert_none_is_late():
        late = [name for name, deadline in due.items() if time.monotonic() > deadline]
        assert not late, f"the health of {'/'.join(late[0])} was not reported in time"

    end = time.monotonic() + max(driver.config.limits.idle_seconds, FIRST_REPORT + 1)
    for report in reports(driver, end - time.monotonic()):
        assert_none_is_late()
        due |= {name: time.monotonic() + timeout for name, timeout in report.items() if name in due}
    assert time.monotonic() > end - 1, "the driver has ended the stream"
    assert_none_is_late()
