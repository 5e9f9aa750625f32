"""What is deployed with the driver: its rights, and its controller."""

import pytest

from dra_conformance.testing import behaviour
from dra_suites.driver_contract.rules import must, should


@behaviour("DRV-66")
@should(
    "practice: a refused request is work that is silently left undone",
    "add the right to the chart's role; without --manifests, to `rules` in the config",
    pods=True,
)
def test_has_the_rights_that_it_uses(driver):
    """From its start to the end of a pod, the API server refuses the driver no request."""
    claim = driver.sample_claim()
    try:
        driver.finish(driver.running(claim), claim)
    finally:  # A missing right may be why the pod does not run.
        refused = driver.node.requests.forbidden()
        assert not refused, refused[0]


@behaviour("DRV-67")
@must(
    "resource/v1 Device.BindingConditions; KEP-5007",
    "have your controller set each binding condition to True in the claim's status.devices",
    pods=True,
    live=True,
)
def test_binding_conditions_are_met(driver):
    """The binding conditions of an allocated device are met, so that its pod is bound."""
    claim = driver.sample_claim()
    if not any(
        device.get("bindingConditions") for e in driver.slices() for device in e["spec"].get("devices") or ()
    ):
        pytest.skip("the driver publishes no binding conditions")
    pod = driver.schedule(claim)
    if not any(each.get("bindingConditions") for each in claim.results()):
        pytest.skip("the sample's device has no binding conditions")

    driver.wait_for_conditions(claim)

    pod.wait_scheduled()
