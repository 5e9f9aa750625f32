"""Claims with many requests, devices or configurations."""

import pytest

from dra_conformance.testing import CONSUMABLE_CAPACITY, behaviour, config, count, device, devices, distinct

MOST_REQUESTS = 32


@behaviour("ALLOC-42")
def test_a_config_for_many_requests_is_recorded_once(scenario):
    """An allocation lists each of a claim's configs once, however many requests it is for."""
    scenario.publish(devices(MOST_REQUESTS))
    names = [f"r{number}" for number in range(MOST_REQUESTS)]
    # The smaller claim shows a repeat that the larger one could not even store.
    for requests in (names[:2], names[2:]):
        configs = [config({"number": number}, *requests) for number in range(3)]
        claim = scenario.claim(**{name: count(1) for name in requests}, config=configs)
        pod = scenario.pod(claim)

        with scenario.step("config"):
            pod.wait_scheduled()
            recorded = claim.get("status.allocation.devices.config")
            assert [each["opaque"]["parameters"]["number"] for each in recorded] == [0, 1, 2], (
                "configs repeat"
            )


@behaviour("ALLOC-43", needs=[CONSUMABLE_CAPACITY])
@pytest.mark.parametrize("counts", [(3,), (2, 1)], ids=["one_request", "two_requests"])
def test_distinct_attribute_holds_within_a_request(scenario, counts):
    """distinctAttribute holds between any two devices that it covers, also those of one request."""
    offered = {"a": 1, "b": 2, "c": 1, "d": 3}
    scenario.publish([device(name, numa=numa) for name, numa in offered.items()])
    requests = {f"r{index}": count(number) for index, number in enumerate(counts)}
    claim = scenario.claim(**requests, constraints=[distinct("numa")])

    scenario.pod(claim).wait_scheduled()

    with scenario.step("devices"):
        assert sorted(offered[name] for name in claim.allocated_devices()) == [1, 2, 3], "a value repeats"
