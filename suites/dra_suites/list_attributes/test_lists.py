"""Lists are sets to a constraint, and a single value counts as a list of one."""

import pytest

from dra_conformance.testing import (
    ATTRIBUTES,
    CONSUMABLE_CAPACITY,
    NO_SCHEDULE,
    PARTITIONABLE_DEVICES,
    PATCHES,
    PRIORITIZED_LIST,
    RULES,
    behaviour,
    count,
    device,
    distinct,
    feature,
    first_available,
    matching,
    taint,
    where,
)

LISTS = feature("list_attributes")


def near(name, *roots, **more):
    return device(name, roots={"ints": list(roots)}, **more)


@behaviour("NEW-06", needs=[LISTS])
def test_matching_devices_all_share_a_value(scenario):
    """matchAttribute holds for devices whose lists have a value that is in them all, not just in pairs."""
    pool = scenario.publish([near("a", 1, 2), near("b", 2, 3), near("c", 3, 1)])
    claim = scenario.claim(gpu=count(3), constraints=[matching("roots")])
    pod = scenario.pod(claim)
    pod.wait_unschedulable()

    pool.set_devices([near("a", 1, 2), near("b", 2, 3), device("c", roots=2)])

    with scenario.step("scheduling"):
        pod.wait_scheduled()
    assert claim.allocated_devices() == ["a", "b", "c"]


@behaviour("LIST-01", needs=[LISTS, CONSUMABLE_CAPACITY])
def test_distinct_devices_share_no_value(scenario):
    """distinctAttribute holds only for devices whose lists have no value in common."""
    scenario.publish([near("middle", 2, 3), near("left", 1, 2), near("right", 3, 4)])
    claim = scenario.claim(first=count(1), second=count(1), constraints=[distinct("roots")])

    with scenario.step("scheduling"):
        scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices() == ["left", "right"]


@behaviour("LIST-02", needs=[LISTS])
def test_includes_reads_lists_and_single_values(scenario):
    """A selector's `includes()` finds a value in a list, and also where the attribute is that one value."""
    scenario.publish([near("other", 1, 3), near("list", 1, 2), device("single", roots=2)])
    claim = scenario.claim(gpu=count(2, f"{ATTRIBUTES}.roots.includes(2)"))

    scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices() == ["list", "single"]


@behaviour("LIST-03", needs=[LISTS])
@pytest.mark.parametrize(
    ("field", "common", "other"),
    [("ints", 1, 2), ("bools", False, True), ("strings", "a", "b"), ("versions", "1.0.0", "1.0.0-rc.1")],
    ids=["ints", "bools", "strings", "versions"],
)
def test_a_list_is_a_set_of_typed_values(scenario, field, common, other):
    """Lists of each type match whatever their order and repeats, but never a list of another type."""
    alike = {"ints": [0]} if field == "bools" else {"strings": [str(common)]}
    strangers = [] if field == "strings" else [device("other-type", key=alike)]
    scenario.publish(
        [
            *strangers,
            device("other-value", key={field: [other]}),
            device("both", key={field: [other, common, other]}),
            device("twice", key={field: [common, common]}),
            device("single", key={field.removesuffix("s"): common}),
        ]
    )
    claim = scenario.claim(gpu=count(3), constraints=[matching("key")])

    with scenario.step("scheduling"):
        scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices() == ["both", "single", "twice"]


@behaviour("LIST-04", needs=[LISTS])
def test_a_device_that_is_given_up_narrows_nothing(scenario):
    """Matching devices are found even if an earlier device shares another of the first one's values."""
    scenario.publish([near("a", 1, 2), near("dead-end", 1), near("b", 2), near("c", 2)])
    claim = scenario.claim(gpu=count(3), constraints=[matching("roots")])

    with scenario.step("scheduling"):
        scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices() == ["a", "b", "c"]


@behaviour("LIST-05", needs=[LISTS, CONSUMABLE_CAPACITY])
def test_every_pair_of_one_request_is_disjoint(scenario):
    """distinctAttribute compares each device of a request with all the others, not just with the last."""
    scenario.publish([near("a", 1, 2), near("b", 3), near("overlaps", 2, 4), near("c", 4, 4)])
    claim = scenario.claim(gpu=count(3), constraints=[distinct("roots")])

    with scenario.step("scheduling"):
        scenario.pod(claim).wait_scheduled()

    with scenario.step("devices"):
        assert claim.allocated_devices() == ["a", "b", "c"], "two of the devices share a value"


@behaviour("LIST-06", needs=[LISTS])
@pytest.mark.parametrize(
    "condition",
    [
        pytest.param('d.names.includes("nvlink")', id="includes_string"),
        pytest.param('d.firmware.includes(semver("2.1.0"))', id="includes_version"),
        pytest.param("d.flags.includes(true)", id="includes_bool"),
        pytest.param("3 in d.roots && size(d.roots) == 2 && d.roots[0] == 4", id="in_size_index"),
        pytest.param("d.roots.all(root, root > 2)", id="all"),
        pytest.param('d.firmware.exists(each, each.isGreaterThan(semver("2.0.0")))', id="exists_version"),
        pytest.param('d.names.exists(name, name.endsWith("link"))', id="exists_suffix"),
        pytest.param('d.names.exists(name, name.matches("^nv.*k$"))', id="exists_pattern"),
    ],
)
def test_selectors_read_lists_of_each_type(scenario, condition):
    """To a selector a list attribute is a CEL list, whose elements have the functions of their type."""

    def card(name, roots, names, firmware, flags):
        lists = {"names": {"strings": names}, "firmware": {"versions": firmware}, "flags": {"bools": flags}}
        return near(name, *roots, **lists)

    scenario.publish(
        [
            card("wrong", [1, 4], ["pcie", "nvlink2"], ["1.0.0", "2.0.0"], [False]),
            card("right", [4, 3], ["pcie", "nvlink"], ["1.0.0", "2.1.0"], [False, True]),
        ]
    )

    with scenario.step("selector"):
        claim = scenario.claim(gpu=count(1, condition.replace("d.", f"{ATTRIBUTES}.")))
    scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices() == ["right"]


@behaviour("LIST-07", needs=[LISTS])
def test_a_list_meets_another_drivers_single_value(scenario):
    """A CPU next to several PCIe roots matches another driver's GPU that names just one of them."""
    root, cpus = "resource.kubernetes.io/pcieRoot", scenario.driver_named("cpu")
    sockets = {"far": ["pci0000:00", "pci0000:20"], "near": ["pci0000:40", "pci0000:60"]}
    scenario.publish(
        [device(name, **{root: {"strings": each}}) for name, each in sockets.items()], driver=cpus
    )
    scenario.publish([device("gpu", **{root: "pci0000:60"})])
    cpu = count(1, of=scenario.device_class(driver=cpus))
    claim = scenario.claim(cpu=cpu, gpu=count(1), constraints=[matching(root)])

    with scenario.step("scheduling"):
        scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices() == ["gpu", "near"]


@behaviour("LIST-08", needs=[LISTS, PRIORITIZED_LIST])
def test_an_alternative_that_fails_narrows_nothing(scenario):
    """A later alternative may match by a value that the devices of a failed one did not have."""
    scenario.publish(
        [near("cpu", 1, 2, kind="cpu"), near("big-0", 1, kind="big"), near("big-1", 3, kind="big")],
        [near("small", 2, kind="small")],
    )
    gpu = first_available(big=count(2, where(kind="big")), small=count(1, where(kind="small")))
    claim = scenario.claim(cpu=count(1, where(kind="cpu")), gpu=gpu, constraints=[matching("roots")])

    with scenario.step("scheduling"):
        scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices() == ["cpu", "small"]


@behaviour("LIST-09", needs=[LISTS, RULES])
def test_lists_outlast_a_taint_rule(scenario):
    """A rule keeps a claim from the device that it taints, and the slice's other lists still match."""
    scenario.publish([near("a", 1, 2), near("tainted", 1), near("apart", 3), near("b", 2)])
    scenario.rule(taint(NO_SCHEDULE), device="tainted")
    claim = scenario.claim(gpu=count(2), constraints=[matching("roots")])

    with scenario.step("scheduling"):
        scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices() == ["a", "b"]


@behaviour("LIST-10", needs=[LISTS, PARTITIONABLE_DEVICES])
def test_matching_partitions_also_fit_their_counter(scenario):
    """Partitions whose lists match are allocated only if their counters suffice too."""
    sizes = {"a": ((1, 2), 2), "too-large": ((1,), 3), "apart": ((3,), 1), "b": ((2,), 2)}
    scenario.publish(
        [near(name, *roots, consumes={"card": {"slots": size}}) for name, (roots, size) in sizes.items()],
        counters={"card": {"slots": 4}},
    )
    claim = scenario.claim(gpu=count(2), constraints=[matching("roots")])

    with scenario.step("scheduling"):
        scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices() == ["a", "b"]


@behaviour("LIST-11", needs=[LISTS, CONSUMABLE_CAPACITY])
def test_distinct_shares_come_from_disjoint_devices(scenario):
    """Under distinctAttribute two shares come neither from one device nor from two whose lists overlap."""
    shared = {"capacity": {"bandwidth": "10G"}, "fields": {"allowMultipleAllocations": True}}
    scenario.publish([near("wide", 1, 2, **shared), near("left", 1, **shared), near("right", 2, **shared)])
    share = count(1, capacity={"bandwidth": "1G"})
    claim = scenario.claim(first=share, second=share, constraints=[distinct("roots")])

    with scenario.step("scheduling"):
        scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices() == ["left", "right"]


@behaviour("LIST-12", needs=[LISTS, PATCHES])
def test_a_patch_sets_a_list(scenario):
    """A patch may put a list in the place of a published value, and constraints then compare the list."""
    scenario.publish([device("a", roots=1), device("b", roots=2)])
    pod = scenario.pod(scenario.claim(gpu=count(2), constraints=[matching("roots")]))
    pod.wait_unschedulable()

    scenario.slice_patch(attributes={"roots": {"ints": [1, 2]}}, device="a")

    pod.wait_scheduled()
