"""A node with few CPUs, devices that take some, and a way to see how many are left."""

from dra_conformance.testing import ApiError, container, devices, feature, kinds, parse_quantity

GATE = "DRANodeAllocatableResources"
NODE_ALLOCATABLE = feature("node_allocatable")
STATUS = "status.nodeAllocatableResourceClaimStatuses"


def node_with(scenario, cpus):
    node = scenario.add_node()
    node.patch({"status": {"allocatable": {"cpu": str(cpus)}}}, "status")
    declare_support(scenario, node)
    return node


def declare_support(scenario, node):
    """The API server may refuse a slice with such devices until its cache has the declaration."""
    node.patch({"status": {"declaredFeatures": [GATE]}}, "status")
    scenario.wait(f"a slice for {node.name} to be admitted", lambda: is_admitted(scenario, node))


def is_admitted(scenario, node):
    spec = scenario.slice_spec(devices(1, fields=cores(1)), nodeName=node.name)
    try:
        scenario.create(kinds.SLICE, {"spec": spec}, dryRun="All")
    except ApiError as error:
        assert error.status == 403, error
        return False
    return True


def taking(**parts):
    """The `fields` of a device, with a `mapping` or an `overhead` for CPUs."""
    return {"nodeAllocatableResources": {"cpu": parts}}


def cores(number):
    """The `fields` of a device that is so many CPUs."""
    return taking(mapping={"deviceMultiplier": str(number)})


def plain_pod(scenario, cpus):
    return scenario.pod(containers={"main": container(limits={"cpu": cpus})})


def assert_left(scenario, cpus):
    """A pod that asks for a thousandth more is refused, and one that asks for just so many is not."""
    __tracebackhide__ = True
    plain_pod(scenario, f"{cpus * 1000 + 1}m").wait_unschedulable()
    plain_pod(scenario, cpus).wait_scheduled()


def amounts(entries):
    """The `mapping` or `overhead` of a pod's status, as numbers by resource and field."""
    return {
        (each["name"], field): parse_quantity(amount)
        for each in entries
        for field, amount in each.items()
        if field != "name"
    }
