"""How many more partitions of each type fit."""

from dra_conformance.testing import (
    DRIVER,
    PARTITIONABLE_DEVICES,
    ApiError,
    PoolConfig,
    Role,
    behaviour,
    count,
    device,
    gate,
    in_every_version,
    kinds,
    off,
    rejected,
    where,
)
from dra_suites.pool_status.steps import POOL_STATUS, only_pool

GATE = "DRAPartitionableDevicesType"
FIELD = "partitionTypeAttribute"
NEEDS = [POOL_STATUS, PARTITIONABLE_DEVICES, gate(GATE, Role.API_SERVER, Role.CONTROLLERS)]
COUNTERS = {"card": {"units": 4}}


def partition(name, units, **attributes):
    return device(name, consumes={"card": {"units": units}}, **attributes)


FULL = [partition("full", 4, size="Full")]
HALVES = [partition(f"half-{index}", 2, size="Half") for index in range(3)]


def group_by(resource_slice, attribute):
    driver = resource_slice.created["spec"]["driver"]
    resource_slice.patch({"spec": {FIELD: f"{driver}/{attribute}"}})


def summary(pool):
    """The total and the allocatable devices, by the attribute's last part and its value."""
    return {
        (each["attribute"].rpartition("/")[2], each["type"]): (each["total"], each["allocatable"])
        for each in pool.get("partitionSummary", ())
    }


def try_slice(scenario, devices, attribute):
    spec = scenario.slice_spec(devices, allNodes=True, partitionTypeAttribute=attribute)
    return scenario.create(kinds.SLICE, {"spec": spec}, dryRun="All").created["spec"]


@behaviour("POOL-14", needs=NEEDS)
def test_partitions_are_counted_against_what_the_counters_have_left(scenario):
    """For each type of partition the answer says how many there are, and how many more the counters allow."""
    pool = scenario.publish([*FULL, *HALVES, device("plain")], counters=COUNTERS)
    group_by(pool.slices[0], "size")
    assert summary(only_pool(scenario)) == {("size", "Full"): (1, 1), ("size", "Half"): (3, 2)}

    scenario.claim().allocate(pool, "half-0")

    assert summary(only_pool(scenario)) == {("size", "Full"): (1, 0), ("size", "Half"): (3, 1)}


@behaviour("POOL-14", needs=[*NEEDS, DRIVER])
def test_a_running_pod_uses_up_the_partitions_of_a_driver(scenario):
    """For each type of partition the answer says how many there are, and how many more the counters allow."""
    pool = PoolConfig(
        devices=(*FULL, *HALVES),
        counter_sets=({"name": "card", "counters": {"units": {"value": "4"}}},),
        partition_type_attribute=f"{scenario.driver}/size",
        devices_per_slice=2,
    )
    scenario.start_driver(pools=(pool,))

    scenario.pod(scenario.claim(gpu=count(1, where(size="Full")))).wait_running()

    assert summary(only_pool(scenario)) == {("size", "Full"): (1, 0), ("size", "Half"): (3, 0)}


@behaviour("POOL-15", needs=NEEDS)
def test_a_request_names_the_attribute_where_a_slice_does_not(scenario):
    """A request's default attribute groups the devices of each slice that names none of its own."""
    pool = scenario.publish([partition("full", 4, size="Full", shape="Square")], counters=COUNTERS)
    default = {"defaultPartitionTypeAttribute": f"{scenario.driver}/size"}
    assert summary(only_pool(scenario)) == {}
    assert summary(only_pool(scenario, **default)) == {("size", "Full"): (1, 1)}

    group_by(pool.slices[0], "shape")

    assert summary(only_pool(scenario, **default)) == {("shape", "Square"): (1, 1)}


@behaviour("POOL-15", needs=NEEDS)
def test_the_default_applies_beside_a_slice_with_its_own_attribute(scenario):
    """A request's default attribute groups the devices of each slice that names none of its own."""
    pool = scenario.publish(FULL, HALVES, counters=COUNTERS)
    group_by(pool.slices[0], "size")

    found = summary(only_pool(scenario, defaultPartitionTypeAttribute=f"{scenario.driver}/size"))

    assert found.pop(("size", "Full")) == (1, 1)
    with scenario.step("the other slice"):
        assert found == {("size", "Half"): (3, 2)}, "the slice without an attribute is left out"


@behaviour("POOL-16", needs=NEEDS)
def test_a_type_with_two_costs_is_reported(scenario):
    """A pool whose partitions of one type differ in cost gets a `validationError` and no summary."""
    pool = scenario.publish(HALVES, [partition("odd", 3, size="Half")], counters=COUNTERS)
    for each in pool.slices[:2]:
        group_by(each, "size")

    found = only_pool(scenario)

    assert found["validationError"]
    assert summary(found) == {}


@behaviour("POOL-17", needs=[gate(GATE, Role.API_SERVER)])
@in_every_version
def test_every_partition_must_have_a_type(scenario):
    """`partitionTypeAttribute` must be fully qualified, and a string on each partition of the slice."""
    size = f"{scenario.driver}/size"
    assert try_slice(scenario, [*FULL, device("plain")], size)[FIELD] == size

    with rejected(FIELD):
        try_slice(scenario, FULL, "size")
    for odd in (partition("odd", 1), partition("odd", 1, size=1)):
        with rejected("devices[1]"):
            try_slice(scenario, [*FULL, odd], size)


@behaviour("POOL-18", needs=[off(GATE, Role.API_SERVER), gate("DRAPartitionableDevices", Role.API_SERVER)])
def test_no_type_is_stored_with_the_gate_off(scenario):
    """With its gate off, a slice is not stored with a `partitionTypeAttribute`."""
    try:
        stored = try_slice(scenario, FULL, f"{scenario.driver}/size")
    except ApiError as error:  # The API docs say that it is forbidden, the KEP that it is dropped.
        assert FIELD in error.message
    else:
        assert FIELD not in stored
