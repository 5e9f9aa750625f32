"""Taints that only inform."""

from dra_conformance.testing import (
    EVICTION,
    NO_EFFECT,
    NO_SCHEDULE,
    RULE_STATUS,
    STORAGE,
    Role,
    behaviour,
    devices,
    kinds,
    since,
    taint,
)

IN_A_STORED_SLICE = [EVICTION, STORAGE, since("1.35", Role.SCHEDULER, Role.EVICTION)]


def publish_with_effect(scenario, effect):
    """As a newer API server would have stored it: this one may refuse the effect."""
    (slice,) = scenario.publish(devices(1, taints=[taint(NO_SCHEDULE)])).slices

    def change(stored):
        (device,) = stored["spec"]["devices"]
        device.get("basic", device)["taints"][0]["effect"] = effect

    scenario.cluster.edit_stored(kinds.SLICE, slice.name, None, change)
    assert slice.get("spec.devices")[0]["taints"][0]["effect"] == effect


def assert_usable(scenario):
    pod = scenario.pod(scenario.claim())
    pod.wait_scheduled()
    pod.assert_not_evicted()


@behaviour("TAINT-11", needs=IN_A_STORED_SLICE)
def test_none_in_a_slice(scenario):
    """A taint with effect None neither bars allocation nor evicts."""
    publish_with_effect(scenario, NO_EFFECT)

    assert_usable(scenario)


@behaviour("TAINT-11", needs=[RULE_STATUS, since("1.35")])
def test_none_in_a_rule(scenario):
    """A taint with effect None neither bars allocation nor evicts."""
    scenario.publish(devices(1))
    scenario.rule(taint(NO_EFFECT))

    assert_usable(scenario)


@behaviour("TAINT-12", needs=IN_A_STORED_SLICE)
def test_an_unknown_effect(scenario):
    """A stored taint with an effect that is unknown today is treated like None."""
    publish_with_effect(scenario, "FromTheFuture")

    assert_usable(scenario)
