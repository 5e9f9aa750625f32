"""A shareable device, and claims for a part of it."""

from dra_conformance.testing import ApiError, count, device, parse_quantity


def shareable(name, memory="8Gi", **policy):
    capacity = {"value": memory, **({"requestPolicy": policy} if policy else {})}
    return device(name, capacity={"memory": capacity}, fields={"allowMultipleAllocations": True})


def asking(scenario, memory):
    return scenario.claim(gpu=count(1, capacity=memory and {"memory": memory}))


def charge(claim):
    [result] = claim.results()
    [consumed] = result["consumedCapacity"].values()
    return parse_quantity(consumed)


def assert_never_granted(scenario, memory, *, while_granting):
    """The API server or the scheduler refuses the amount, and a sound request for the same device is met."""
    try:
        claim = asking(scenario, memory)
    except ApiError as error:
        assert error.status == 422, error
    else:
        pod = scenario.pod(claim)
        with scenario.step("refusal"):
            pod.wait_unschedulable(error=True)
    scenario.pod(asking(scenario, while_granting)).wait_scheduled()
