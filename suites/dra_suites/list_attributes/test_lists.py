"""Lists are sets to a constraint, and a single value counts as a list of one."""

from dra_conformance.testing import (
    ATTRIBUTES,
    CONSUMABLE_CAPACITY,
    behaviour,
    count,
    device,
    distinct,
    feature,
    matching,
)

LISTS = feature("list_attributes")


def near(name, *roots):
    return device(name, roots={"ints": list(roots)})


@behaviour("NEW-06", needs=[LISTS])
def test_matching_devices_all_share_a_value(scenario):
    """matchAttribute holds for devices whose lists have a value that is in them all, not just in pairs."""
    pool = scenario.publish([near("a", 1, 2), near("b", 2, 3), near("c", 3, 1)])
    claim = scenario.claim(gpu=count(3), constraints=[matching("roots")])
    pod = scenario.pod(claim)
    pod.wait_unschedulable()

    pool.set_devices([near("a", 1, 2), near("b", 2, 3), device("c", roots=2)])

    pod.wait_scheduled()
    assert claim.allocated_devices() == ["a", "b", "c"]


@behaviour("LIST-01", needs=[LISTS, CONSUMABLE_CAPACITY])
def test_distinct_devices_share_no_value(scenario):
    """distinctAttribute holds only for devices whose lists have no value in common."""
    scenario.publish([near("middle", 2, 3), near("left", 1, 2), near("right", 3, 4)])
    claim = scenario.claim(first=count(1), second=count(1), constraints=[distinct("roots")])

    scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices() == ["left", "right"]


@behaviour("LIST-02", needs=[LISTS])
def test_includes_reads_lists_and_single_values(scenario):
    """A selector's `includes()` finds a value in a list, and also where the attribute is that one value."""
    scenario.publish([near("other", 1, 3), near("list", 1, 2), device("single", roots=2)])
    claim = scenario.claim(gpu=count(2, f"{ATTRIBUTES}.roots.includes(2)"))

    scenario.pod(claim).wait_scheduled()

    assert claim.allocated_devices() == ["list", "single"]
