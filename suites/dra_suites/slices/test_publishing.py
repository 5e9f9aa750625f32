import pytest

from dra_conformance.testing import (
    DRIVER,
    NO_SCHEDULE,
    InputError,
    Need,
    PoolConfig,
    Role,
    behaviour,
    device,
    devices,
    in_every_version,
    kinds,
    needing,
    off,
    taint,
)

pytestmark = pytest.mark.self_check

V1_NOT_SERVED = Need(
    "v1 not served",
    lambda cluster: "resource.k8s.io/v1 is served" if cluster.client.serves(kinds.SLICE, "v1") else None,
    marker="api_versions",
)

TAINTED = PoolConfig(name="tainted", devices=(device("a", taints=[taint(NO_SCHEDULE)]),))
PARTITIONED = PoolConfig(
    name="partitioned",
    counter_sets=({"name": "gpu", "counters": {"memory": {"value": "8192Mi"}}},),
    devices=(device("a", consumes={"gpu": {"memory": "4096Mi"}}),),
)
BOUND_LATE = PoolConfig(
    name="bound-late",
    devices=(
        device("a", fields={"bindingConditions": ["Attached"], "bindingFailureConditions": ["Broken"]}),
    ),
)
SHAREABLE = PoolConfig(name="shareable", devices=(device("a", fields={"allowMultipleAllocations": True}),))


def publish(scenario, *pools, on=None):
    """These tests are not about the kubelet, so they do not wait for it."""
    plugin = scenario.add_driver(pools=pools, on=on)
    plugin.start(wait=False)
    return plugin


def one_to_a_slice(number):
    return PoolConfig(devices=tuple(devices(number)), devices_per_slice=1)


def complete_pool(scenario):
    """The devices of the driver's one pool, if its slices are all there and of one generation."""
    specs = [each["spec"] for each in scenario.slices()]
    pools = {(spec["pool"]["generation"], spec["pool"]["resourceSliceCount"]) for spec in specs}
    if [count for _, count in pools] != [len(specs)]:
        return None
    return [each for spec in specs for each in spec.get("devices") or ()]


@behaviour("SLICE-01", needs=[DRIVER])
def test_each_node_gets_one_slice_that_it_owns(scenario):
    """A node-local driver keeps one slice for each node, in a pool named after the node, which owns it."""
    nodes = scenario.nodes(2)
    plugins = [scenario.start_driver(devices(2), on=node) for node in nodes]

    slices = scenario.slices()

    assert sorted(each["spec"]["nodeName"] for each in slices) == sorted(nodes)
    for each in slices:
        node = scenario.api(kinds.NODE).get(each["spec"]["nodeName"])["metadata"]
        owners = each["metadata"].get("ownerReferences", ())
        assert [(o["kind"], o["uid"], o.get("controller")) for o in owners] == [("Node", node["uid"], True)]
        assert (each["spec"]["pool"]["name"], each["spec"]["pool"]["resourceSliceCount"]) == (node["name"], 1)
    assert [plugin.sync().writes for plugin in plugins] == [1, 1]


@behaviour("SLICE-02", needs=[DRIVER])
@pytest.mark.parametrize(
    ("slices", "attributes"),
    [pytest.param(3, 1, id="small_devices"), pytest.param(10, 32, id="largest", marks=pytest.mark.slow)],
)
def test_a_large_pool_is_accepted_in_full_slices(scenario, slices, attributes):
    """A pool too large for one slice is stored as slices of 128 devices, however large each device is."""
    offered = devices(128 * slices, **{f"a{index:031}": "v" * 64 for index in range(attributes)})

    publish(scenario, PoolConfig(devices=tuple(offered)))

    assert len(scenario.slices()) == slices
    assert complete_pool(scenario) == offered


@behaviour("SLICE-03", needs=[DRIVER])
def test_defaults_and_dropped_fields_cause_no_further_writes(scenario):
    """Once its slices are stored the publisher writes no more, whatever the server defaulted or dropped."""
    plugin = publish(scenario, TAINTED, PARTITIONED, BOUND_LATE, SHAREABLE)
    stored = scenario.slices()

    assert [plugin.sync().writes for _ in range(3)] == [len(stored)] * 3
    assert scenario.slices() == stored


@behaviour("SLICE-04", needs=[DRIVER])
@pytest.mark.parametrize(
    ("gate", "pool"),
    [
        pytest.param(gate, pool, id=gate, marks=needing(off(gate, Role.API_SERVER)))
        for gate, pool in {
            "DRADeviceTaints": TAINTED,
            "DRAPartitionableDevices": PARTITIONED,
            "DRADeviceBindingConditions": BOUND_LATE,
            "DRAConsumableCapacity": SHAREABLE,
        }.items()
    ],
)
def test_dropped_fields_are_reported_with_their_gate(scenario, gate, pool):
    """When the server drops gated fields, the publisher reports the pool, the slices and the gate."""
    plugin = publish(scenario, one_to_a_slice(1), pool)

    dropped = plugin.publisher().dropped

    affected = [each for each in scenario.slices() if each["spec"]["pool"]["name"] == pool.name]
    assert {(each.pool, each.gates) for each in dropped} == {(pool.name, (gate,))}
    assert sorted(each.slice for each in dropped) == [each["metadata"]["name"] for each in affected]


@behaviour("SLICE-05", needs=[DRIVER])
@pytest.mark.exclusive  # A slice that grows while a class is added can crash upstream's tracker.
def test_an_invalid_slice_is_reported_and_surplus_slices_go(scenario):
    """Switching to one invalid slice deletes the surplus slices and reports why the server refused it."""
    plugin = publish(scenario, one_to_a_slice(3))

    with pytest.raises(InputError, match=r"422 .*spec\.devices\[0\]\.name"):
        plugin.set_pools([PoolConfig(devices=(device("Not a label"),))])

    assert len(scenario.slices()) == 1
    plugin.set_pools([one_to_a_slice(2)])
    assert complete_pool(scenario) == devices(2)


@behaviour("SLICE-06", needs=[DRIVER])
@pytest.mark.parametrize("damage", ["deleted", "edited"])
@pytest.mark.exclusive  # A slice that grows while a class is added can crash upstream's tracker.
def test_damaged_slices_are_restored(scenario, damage):
    """Slices that someone else deletes or edits are restored, also twice in a row."""
    publish(scenario, one_to_a_slice(2))

    for _ in range(2):
        victim = scenario.adopt(kinds.SLICE, scenario.slices()[0])
        if damage == "deleted":
            victim.delete()
        else:
            victim.update(lambda obj: obj["spec"].update(devices=[device("intruder")]))

        scenario.wait(
            "the pool to be restored",
            lambda: complete_pool(scenario) == devices(2),
            last_seen=lambda: [each["spec"] for each in scenario.slices()],
        )


@behaviour("SLICE-07", needs=[DRIVER])
@in_every_version
def test_slices_are_published_through_any_version(scenario, api_version):
    """A driver can publish all its slices through any version that is served, and without v1 finds one."""
    offered = devices(3, model="new", capacity={"memory": "8Gi"})

    plugin = publish(scenario, PoolConfig(devices=tuple(offered), devices_per_slice=1))

    assert plugin.publisher().api_version == api_version
    assert complete_pool(scenario) == offered


@behaviour("SLICE-07", needs=[DRIVER, V1_NOT_SERVED])
def test_publisher_falls_back_to_a_beta_version(scenario):
    """A driver can publish all its slices through any version that is served, and without v1 finds one."""
    plugin = publish(scenario, one_to_a_slice(3))

    assert plugin.publisher().api_version in ("v1beta2", "v1beta1")
    assert complete_pool(scenario) == devices(3)
