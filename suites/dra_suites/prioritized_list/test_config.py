"""What of a prioritized request reaches the driver and the container."""

import pytest

from dra_conformance.testing import (
    DRIVER,
    PRIORITIZED_LIST,
    behaviour,
    config,
    container,
    count,
    devices,
    first_available,
    in_every_version,
    where,
)

NEW, OLD = where(model="new"), where(model="old")


def parameters_for(claim, request):
    """Of every configuration in the allocation that covers the request. One that lists none covers all."""
    names = {request, request.partition("/")[0]}
    return [
        each["opaque"]["parameters"]
        for each in claim.get("status.allocation.devices.config", ())
        if not each.get("requests") or names.intersection(each["requests"])
    ]


@behaviour("PRIO-07", needs=[PRIORITIZED_LIST, DRIVER])
@in_every_version
def test_config_for_the_parent_reaches_the_winner(scenario):
    """Configuration for the parent request reaches the driver whichever alternative wins."""
    scenario.start_driver(devices(1, model="old"))
    claim = scenario.claim(
        gpu=first_available(new=count(1, NEW), old=count(1, OLD)), config=[config({"mode": "fast"}, "gpu")]
    )

    [got] = scenario.pod(claim).devices()

    assert (got.request, got.config) == ("gpu/old", {"mode": "fast"})


@behaviour("PRIO-08", needs=[PRIORITIZED_LIST])
@in_every_version
def test_config_for_an_alternative_counts_only_if_it_wins(scenario):
    """Configuration for an alternative is in the allocation only when that alternative wins."""
    scenario.publish(devices(1, model="old"))
    claim = scenario.claim(
        gpu=first_available(new=count(1, NEW), old=count(1, OLD), any=count(1)),
        config=[config({"for": name}, f"gpu/{name}") for name in ("new", "old", "any")],
    )

    scenario.pod(claim).wait_scheduled()

    recorded = claim.get("status.allocation.devices.config", ())
    assert [each["opaque"]["parameters"] for each in recorded] == [{"for": "old"}]
    assert parameters_for(claim, "gpu/old") == [{"for": "old"}]


@behaviour("PRIO-09", needs=[PRIORITIZED_LIST])
def test_class_config_comes_from_the_winner(scenario):
    """Class configuration comes from the class of the winning alternative, and from no losing one."""
    scenario.publish(devices(1, model="old"))
    new = scenario.device_class(NEW, config=[config({"class": "new"})])
    old = scenario.device_class(OLD, config=[config({"class": "old"})])
    claim = scenario.claim(gpu=first_available(new=count(1, of=new), old=count(1, of=old)))

    scenario.pod(claim).wait_scheduled()

    assert parameters_for(claim, "gpu/old") == [{"class": "old"}]


@behaviour("PRIO-09", needs=[PRIORITIZED_LIST])
@pytest.mark.parametrize("listed", [True, False], ids=["alternatives", "plain_requests"])
def test_class_config_covers_only_its_own_requests(scenario, listed):
    """Class configuration covers only the requests that use that class."""
    scenario.publish(devices(1, "new", model="new") + devices(1, "old", model="old"))
    new = count(1, of=scenario.device_class(NEW, config=[config({"class": "new"})]))
    old = count(1, of=scenario.device_class(OLD, config=[config({"class": "old"})]))
    claim = scenario.claim(a=first_available(only=new) if listed else new, b=old)

    scenario.pod(claim).wait_scheduled()

    covered = [parameters_for(claim, request) for request in claim.allocated_requests()]
    with scenario.step("config"):
        assert covered == [[{"class": "new"}], [{"class": "old"}]], "a class's config covers other requests"


@behaviour("PRIO-10", needs=[PRIORITIZED_LIST, DRIVER])
def test_a_container_gets_only_the_request_it_names(scenario):
    """A container that names the parent request gets the winner's devices, and its sibling gets none."""
    nics = scenario.driver_named("nic")
    plugins = [scenario.add_driver(devices(2, "gpu")), scenario.add_driver(devices(1, "nic"), name=nics)]
    for plugin in plugins:
        plugin.start(wait=False)
    for plugin in plugins:
        plugin.wait_registered()
    claim = scenario.claim(
        gpu=first_available(three=count(3), two=count(2)),
        nic=count(1, of=scenario.device_class(driver=nics)),
        config=[config({"mode": "pair"}, "gpu/two")],
    )

    pod = scenario.pod(
        claim,
        containers={"compute": container(claim.request("gpu")), "network": container(claim.request("nic"))},
    )

    pair = {"mode": "pair"}
    assert [(each.device, each.config) for each in pod.devices("compute")] == [
        ("gpu-0", pair),
        ("gpu-1", pair),
    ]
    assert [(each.device, each.config) for each in pod.devices("network")] == [("nic-0", {})]
