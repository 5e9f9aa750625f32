"""What the tests of optional node operations share."""

from dra_conformance.testing import feature

GATE = "DRAOptionalNodeOperations"
"""Also the name under which a node declares that its kubelet can skip calls."""
OPTIONAL_OPERATIONS = feature("optional_operations")

FIELD = "skipNodeOperations"
PREPARE, UNPREPARE, EVERYTHING = "NodePrepareResources", "NodeUnprepareResources", "*"


def set_skipped(resource_slice, *operations):
    resource_slice.patch({"spec": {FIELD: list(operations)}})


def publish_skipping(scenario, devices, **arguments):
    """A pool with no driver behind it, whose devices need no call at all."""
    pool = scenario.publish(devices, **arguments)
    set_skipped(pool.slices[0], EVERYTHING)
    return pool


def declare_support(node):
    node.patch({"status": {"declaredFeatures": [GATE]}}, "status")


def able_node(scenario):
    """The scheduler has seen that it declares support, since it has seen a label that came later."""
    node, label = scenario.add_node(), {"dra.test/declared": scenario.name}
    declare_support(node)
    node.patch({"metadata": {"labels": label}})
    scenario.pod(nodeSelector=label, settle=False).wait_scheduled()
    return node


def skipped(claim):
    """By device."""
    return {result["device"]: set(result.get(FIELD, ())) for result in claim.results()}
