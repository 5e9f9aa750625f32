"""The CDI specs behind what prepare returns."""

import pytest

from dra_conformance.testing import behaviour
from dra_suites.driver_contract.rules import HELPER, KEP, must, should


def cdi_ids(devices):
    ids = {each for device in devices for each in device.cdi_ids}
    if not ids:
        pytest.skip("the driver returns no CDI devices")
    return ids


@behaviour("DRV-45")
@must(
    f"{KEP}, on NodePrepareResource; the CDI specification",
    "write the spec into $CDI_ROOT before you answer, and return vendor/class=name as it defines it",
)
def test_cdi_devices_resolve_at_once(driver):
    """When prepare returns, each CDI ID has the form vendor/class=name and resolves to exactly one device."""
    devices = driver.prepared(driver.allocated())
    cdi_ids(devices)

    driver.edits(devices)


@behaviour("DRV-46")
@must(
    "the CDI specification 1.1.0", "mend the spec; the CDI library can work out the cdiVersion that it needs"
)
def test_every_spec_can_be_loaded(driver):
    """Each CDI spec that the driver writes is one that a runtime loads."""
    driver.prepared(driver.allocated())

    specs = driver.cdi()

    if not specs.files:
        pytest.skip("the driver writes no CDI spec")
    assert not specs.refused, "; ".join(specs.refused.values())


@behaviour("DRV-47")
@should(
    f"{HELPER} PrepareResourceClaims: runtimes cache specs",
    "put the claim's UID into the CDI names, and delete its spec in unprepare",
)
def test_cdi_names_are_used_once_and_go(driver):
    """A CDI name that prepare has made is not used for another claim, and is gone after unprepare."""
    lasting, used, rounds = driver.cdi().names, set(), []
    for _ in range(3):
        claim = driver.allocated()
        ids = cdi_ids(driver.prepared(claim)) - lasting
        driver.unprepare(claim)
        rounds.append((ids, driver.cdi()))
    # What every claim gets and no unprepare removes is a common spec that was written late.
    lasting |= set.intersection(*(ids & after.names for ids, after in rounds))

    for ids, after in rounds:
        assert not (again := (ids - lasting) & used), f"{min(again)} is used for a second claim"
        assert not (left := after.names - lasting), f"{min(left)} is still defined after unprepare"
        used |= ids
