"""A request computes an attribute for each of its candidates, and constraints compare that."""

import pytest

from dra_conformance.testing import (
    ATTRIBUTES,
    CAPACITY,
    CONSUMABLE_CAPACITY,
    NO_SCHEDULE,
    PARTITIONABLE_DEVICES,
    PRIORITIZED_LIST,
    TAINTS,
    behaviour,
    count,
    device,
    distinct,
    feature,
    first_available,
    matching,
    needing,
    semver,
    taint,
    where,
)
from dra_suites.derived_attributes.deriving import DERIVED, KEY, NUMA, deriving

SOCKET = f"{NUMA} / 2"


@behaviour("NEW-10", needs=[DERIVED])
def test_aligns_drivers_that_name_a_fact_differently(scenario):
    """A GPU and a NIC match by a value that each request derives from its own driver's attributes."""
    nics = scenario.driver_named("nic")
    scenario.publish([device("gpu-0", numa=0), device("gpu-1", numa=1)])
    pool = scenario.publish([device("nic", topology="numa2-pcie0")], driver=nics)
    nic = count(1, of=scenario.device_class(driver=nics))
    claim = scenario.claim(
        gpu=deriving(count(1), f'"numa" + string({NUMA})'),
        nic=deriving(nic, f'{ATTRIBUTES}.topology.split("-")[0]'),
        constraints=[matching(KEY)],
    )
    pod = scenario.pod(claim)
    pod.wait_unschedulable()

    pool.set_devices([device("nic", topology="numa1-pcie0")])

    pod.wait_scheduled()
    assert claim.allocated_devices() == ["gpu-1", "nic"]


@behaviour("DERIVE-01", needs=[DERIVED])
@pytest.mark.parametrize(
    "expression",
    [
        pytest.param(SOCKET, id="int"),
        pytest.param(f"{NUMA} > 1", id="bool"),
        pytest.param(f'{CAPACITY}.memory.isLessThan(quantity("40Gi")) ? "small" : "large"', id="string"),
        pytest.param(f"{ATTRIBUTES}.firmware", id="published_version"),
        pytest.param(f'{NUMA} > 1 ? semver("2.0.0") : semver("1.0.0")', id="computed_version"),
    ],
)
def test_derives_each_type(scenario, expression):
    """An expression may give an int, a bool, a string or a version, from attributes or from capacity."""
    cards = {"odd": (1, "16Gi", "1.0.0"), "a": (2, "40Gi", "2.0.0"), "b": (3, "80Gi", "2.0.0")}
    scenario.publish(
        [
            device(name, numa=numa, capacity={"memory": memory}, firmware=semver(firmware))
            for name, (numa, memory, firmware) in cards.items()
        ]
    )
    with scenario.step("claim"):
        claim = scenario.claim(gpu=deriving(count(2), expression), constraints=[matching(KEY)])

    scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices() == ["a", "b"]


@behaviour("DERIVE-02", needs=[DERIVED, CONSUMABLE_CAPACITY])
def test_distinct_compares_derived_values(scenario):
    """Under distinctAttribute two shares come from devices whose derived values differ."""
    shared = {"capacity": {"bandwidth": "10G"}, "fields": {"allowMultipleAllocations": True}}
    scenario.publish([device(f"numa-{numa}", numa=numa, **shared) for numa in range(3)])
    share = {"capacity": {"bandwidth": "1G"}}
    claim = scenario.claim(
        first=deriving(count(1, where(numa=0), **share), SOCKET),
        second=deriving(count(1, **share), SOCKET),
        constraints=[distinct(KEY)],
    )

    scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices() == ["numa-0", "numa-2"]


@behaviour("DERIVE-03", needs=[DERIVED])
def test_shadows_a_published_attribute_in_its_own_constraints(scenario):
    """A derived attribute hides a published one from constraints, not from selectors or other requests."""
    scenario.publish(
        [device("a", numa=0), device("same", numa=0, nic=True), device("next", numa=1, nic=True)]
    )
    gpu = count(1, f"{NUMA} == 0 && !has({ATTRIBUTES}.nic)")
    claim = scenario.claim(
        gpu=deriving(gpu, f"{NUMA} + 1", f"{scenario.driver}/numa"),
        nic=count(1),
        constraints=[matching("numa")],
    )

    scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices() == ["a", "next"]


@behaviour("DERIVE-04", needs=[DERIVED, feature("list_attributes")])
@pytest.mark.parametrize(
    "expression",
    [
        pytest.param(f"{ATTRIBUTES}.near", id="published"),
        pytest.param(f"[int({NUMA}), {NUMA} + 1]", id="from_single_values"),
        pytest.param(f"{ATTRIBUTES}.near.map(numa, numa * 2)", id="mapped"),
        pytest.param(f"{ATTRIBUTES}.near.map(numa, string(numa))", id="mapped_to_strings"),
    ],
)
def test_derives_a_list(scenario, expression):
    """An expression may give a list, which matches whatever shares a value with it."""
    places = {"far": 7, "a": 1, "b": 2}
    scenario.publish([device(name, numa=n, near={"ints": [n, n + 1]}) for name, n in places.items()])
    with scenario.step("claim"):
        claim = scenario.claim(gpu=deriving(count(2), expression), constraints=[matching(KEY)])

    scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices() == ["a", "b"]


@behaviour("DERIVE-05", needs=[DERIVED])
@pytest.mark.parametrize(
    "expression",
    [NUMA, f"has({NUMA}) ? {NUMA} : dyn(0.5)"],
    ids=["missing_attribute", "wrong_type"],
)
def test_a_failing_expression_stops_the_allocation(scenario, expression):
    """An expression that fails on one node's candidate keeps the pod pending, whatever others have."""
    good, bad = scenario.nodes(2)
    scenario.publish([device("a", numa=0)], on=good)
    lacking = scenario.publish([device("b")], on=bad)
    pod = scenario.pod(scenario.claim(gpu=deriving(count(1), expression), constraints=[matching(KEY)]))

    pod.wait_unschedulable(KEY, error=True)

    lacking.delete()
    assert pod.wait_scheduled() == good


@behaviour("DERIVE-06", needs=[DERIVED])
def test_selectors_come_first(scenario):
    """Nothing is derived from a device that the selectors of the class or the request turn down."""
    scenario.publish([device("other-class"), device("unselected", gpu=True), device("a", gpu=True, numa=0)])
    gpu = count(1, f"has({NUMA})", of=scenario.device_class(where(gpu=True)))
    claim = scenario.claim(gpu=deriving(gpu, NUMA), constraints=[matching(KEY)])

    scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices() == ["a"]


@behaviour("DERIVE-07", needs=[DERIVED, PRIORITIZED_LIST])
@pytest.mark.parametrize(
    "scope", [(), ("nic", "gpu"), ("nic", "gpu/same", "gpu/socket")], ids=["all", "parent", "alternatives"]
)
def test_each_alternative_derives_its_own_value(scenario, scope):
    """Alternatives may derive one name in different ways, and the first whose value matches is chosen."""
    scenario.publish([device("nic", nic=True, numa=1), device("far", numa=0), device("near", numa=3)])
    claim = scenario.claim(
        nic=deriving(count(1, where(nic=True)), NUMA),
        gpu=first_available(same=deriving(count(1), NUMA), socket=deriving(count(1), SOCKET)),
        constraints=[matching(KEY, *scope)],
    )

    scenario.pod(claim).wait_scheduled()

    assert claim.allocated_requests() == ["gpu/socket", "nic"]
    assert claim.allocated_devices("gpu") == ["near"]


@behaviour("DERIVE-08", needs=[DERIVED])
@pytest.mark.parametrize(
    "obstacle",
    [
        pytest.param("taint", marks=needing(TAINTS)),
        pytest.param("counter", marks=needing(PARTITIONABLE_DEVICES)),
    ],
)
def test_a_match_does_not_excuse_taints_or_counters(scenario, obstacle):
    """A device whose derived value matches is still passed over for its taint or its counters."""
    if obstacle == "taint":
        blocked, counters = {"taints": [taint(NO_SCHEDULE)]}, None
    else:
        blocked, counters = {"consumes": {"card": {"slots": 2}}}, {"card": {"slots": 1}}
    listed = [
        device("alone", numa=0),
        device("blocked", numa=1, **blocked),
        device("a", numa=2),
        device("b", numa=3),
    ]
    scenario.publish(listed, counters=counters)
    claim = scenario.claim(gpu=deriving(count(2), SOCKET), constraints=[matching(KEY)])

    scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices() == ["a", "b"]


@behaviour("DERIVE-09", needs=[DERIVED])
def test_several_attributes_all_count(scenario):
    """A request may derive several attributes, and a template hands them all on to its claims."""
    scenario.publish([device(f"numa-{n}", numa=n) for n in (0, 1, 2)], [device("numa-2-too", numa=2)])
    gpu = deriving(deriving(count(2), SOCKET), f"{NUMA} % 2", "derived/side")
    pod = scenario.pod(scenario.template(gpu=gpu, constraints=[matching(KEY), matching("derived/side")]))

    pod.wait_scheduled()

    assert pod.claim().allocated_devices() == ["numa-2", "numa-2-too"]
