"""The fake driver publishes the fields that came after 1.34."""

import pytest

from dra_conformance.testing import (
    DRIVER,
    PoolConfig,
    Role,
    behaviour,
    device,
    devices,
    gate,
    in_every_version,
    needing,
    off,
    since,
)

pytestmark = pytest.mark.self_check

CARD = ({"name": "card", "counters": {"units": {"value": "4"}}},)
USE = {"counterSet": "card", "counters": {"units": {"value": "1"}}}
FRACTIONS = {"default": "500m", "validRange": {"min": "250m", "max": "1", "step": "250m"}}
SHAREABLE = {"allowMultipleAllocations": True}
OVERHEAD = {"nodeAllocatableResources": {"memory": {"overhead": {"perPod": "1Gi"}}}}

POOLS = {
    "DRAListTypeAttributes": PoolConfig(devices=tuple(devices(65, lanes={"ints": [1, 2]}))),
    "DRADeviceCompatibilityGroups": PoolConfig(
        counter_sets=CARD,
        devices=(device("a", fields={"consumesCounters": [USE | {"compatibilityGroups": ["mig"]}]}),),
    ),
    "DRANodeAllocatableResources": PoolConfig(devices=(device("a", fields=OVERHEAD),)),
    "DRAFractionalCapacityRange": PoolConfig(
        devices=(
            device("a", capacity={"cores": {"value": "2", "requestPolicy": FRACTIONS}}, fields=SHAREABLE),
        )
    ),
    "DRAOptionalNodeOperations": PoolConfig(devices=(device("a"),), skip_node_operations=("*",)),
    "DRAPartitionableDevicesType": PoolConfig(
        counter_sets=CARD,
        devices=(device("a", fields={"consumesCounters": [USE]}, **{"dra.test/size": "Quarter"}),),
        partition_type_attribute="dra.test/size",
    ),
}
# With the other two gates off, the API server refuses the slice.
DROPPED = [name for name in POOLS if name not in ("DRAListTypeAttributes", "DRAFractionalCapacityRange")]


def publish(scenario, pool):
    plugin = scenario.add_driver(pools=(pool,))
    plugin.start(wait=False)
    return plugin


def case(name, need):
    renamed = [since("1.37", Role.API_SERVER)] if name == "DRANodeAllocatableResources" else []
    return pytest.param(name, marks=needing(need(name, Role.API_SERVER), *renamed))


@behaviour("SLICE-08", needs=[DRIVER])
@in_every_version
@pytest.mark.parametrize("name", [case(name, gate) for name in POOLS])
def test_newer_fields_are_stored_as_configured(scenario, name):
    """The driver publishes the fields of each newer feature through every version, within its limits."""
    pool = POOLS[name]

    plugin = publish(scenario, pool)

    specs = [each["spec"] for each in scenario.slices()]
    assert tuple(each for spec in specs for each in spec.get("devices") or ()) == pool.devices
    for spec in filter(lambda spec: spec.get("devices"), specs):
        assert tuple(spec.get("skipNodeOperations", ())) == pool.skip_node_operations
        assert spec.get("partitionTypeAttribute", "") == pool.partition_type_attribute
    assert plugin.sync().writes == len(specs)


@behaviour("SLICE-09", needs=[DRIVER, gate("DRAPartitionableDevices", Role.API_SERVER)])
@pytest.mark.parametrize("name", [case(name, off) for name in DROPPED])
def test_dropped_newer_fields_are_reported_with_their_gate(scenario, name):
    """When the server drops the field of a newer feature, the publisher names that feature's gate."""
    plugin = publish(scenario, POOLS[name])

    assert {each.gates for each in plugin.publisher().dropped} == {(name,)}
