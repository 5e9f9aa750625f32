"""Which devices a selector picks."""

import pytest

from dra_conformance.testing import (
    ATTRIBUTES,
    CAPACITY,
    behaviour,
    count,
    device,
    devices,
    every,
    in_every_version,
    semver,
    where,
)


def catalogue(domain):
    def model(name, cores, fast, version, memory):
        attributes = {"model": name, "cores": cores, "fast": fast, "firmware": semver(version)}
        return device(
            name, capacity={f"{domain}memory": memory}, **{domain + key: v for key, v in attributes.items()}
        )

    return [
        model("small", 2, False, "1.9.0", "900Mi"),
        model("medium", 8, True, "1.10.0", "1Gi"),
        model("large", 32, True, "2.0.0-rc.1", "2G"),
    ]


PICKS = {
    f'{ATTRIBUTES}.model == "medium"': ["medium"],
    f"{ATTRIBUTES}.cores >= 8": ["large", "medium"],
    f"!{ATTRIBUTES}.fast": ["small"],
    f'{ATTRIBUTES}.firmware.isGreaterThan(semver("1.9.5"))': ["large", "medium"],
    f'{ATTRIBUTES}.firmware.isLessThan(semver("2.0.0"))': ["large", "medium", "small"],
    f'{CAPACITY}.memory.compareTo(quantity("1024Mi")) == 0': ["medium"],
    f'{CAPACITY}.memory.isLessThan(quantity("1G"))': ["small"],
    f'!has(device.attributes["other.dra.test"].model) && {ATTRIBUTES}.cores < 8': ["small"],
}


def picked_by(scenario, expression):
    """Frees the devices again."""
    claim = scenario.claim(gpu=every(expression))
    pod = scenario.pod(claim)
    pod.wait_scheduled()
    picked = claim.allocated_devices()
    pod.delete()
    claim.delete()
    claim.wait_gone()
    return picked


@behaviour("ALLOC-11")
@pytest.mark.parametrize("qualified", [False, True], ids=["bare_names", "names_with_domain"])
def test_selects_by_every_type_of_attribute(scenario, qualified):
    """Selectors on strings, numbers, booleans, versions and capacities pick exactly the right devices."""
    scenario.publish(catalogue(f"{scenario.driver}/" if qualified else ""))

    assert {expression: picked_by(scenario, expression) for expression in PICKS} == PICKS


@behaviour("ALLOC-18")
@pytest.mark.parametrize(
    "call",
    ['matches("^me.*m$")', 'contains("diu")', 'startsWith("me")'],
    ids=["matches", "contains", "starts"],
)
def test_string_functions_fit_the_cost_limit(scenario, call):
    """A selector may call string functions on an attribute."""
    scenario.publish(catalogue(""))

    with scenario.step("selector"):
        assert picked_by(scenario, f'device.attributes["{scenario.driver}"].model.{call}') == ["medium"]


@behaviour("ALLOC-12")
@in_every_version
def test_all_selectors_must_hold(scenario):
    """A device must meet all selectors of the class and all of the request."""
    conditions = ["a", "b", "c", "d"]
    near_misses = [
        device(f"not-{miss}", **{each: each != miss for each in conditions}) for miss in conditions
    ]
    scenario.publish([*near_misses, device("right", **dict.fromkeys(conditions, True))])
    picky = scenario.device_class(where(a=True), where(b=True))
    claim = scenario.claim(gpu=every(where(c=True), where(d=True), of=picky))

    scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices() == ["right"]


@behaviour("ALLOC-04")
def test_a_failing_selector_stops_the_allocation(scenario):
    """A selector that fails on one node's device keeps the pod pending, even though another node matches."""
    good, bad = scenario.nodes(2)
    scenario.publish(devices(1, healthy=True), on=good)
    lacking = scenario.publish(devices(1), on=bad)
    pod = scenario.pod(scenario.claim(gpu=count(1, f"{ATTRIBUTES}.healthy")))

    pod.wait_unschedulable("healthy", error=True)

    lacking.set_devices(devices(1, healthy=False))
    assert pod.wait_scheduled() == good
