"""The driver's slices."""

import math
import time
from collections import Counter

import pytest

from dra_conformance.testing import behaviour, devices, kinds
from dra_suites.driver_contract.rules import HELPER, KEP, OTHER_DRIVER, must, pools, settled_slices, should

RESTORING = 120
"""The Go helper waits 30 s after a deletion, and trusts its own writes for 60 s."""
TIDYING = 3
"""For a driver that has just started to remove slices that it takes for its own."""
MISSED = 0.01
"""The chance that a driver which does not sort its devices goes unnoticed."""


def versions(slices):
    return {each["metadata"]["name"]: each["metadata"]["resourceVersion"] for each in slices}


def delete_slices(driver):
    for each in driver.slices():
        driver.scenario.api(kinds.SLICE).delete(each["metadata"]["name"])


def listed(slices):
    """By pool, each slice's devices in their order. A slice's name is not promised."""

    def without_times(device):
        return device | {"taints": [each | {"timeAdded": None} for each in device.get("taints", ())]}

    return {
        name: sorted(
            ([without_times(device) for device in spec["devices"]] for spec in specs if spec.get("devices")),
            key=lambda each: each[0]["name"],
        )
        for name, specs in pools(slices).items()
    }


def device_names(slices):
    return {(pool, each["name"]) for pool, lists in listed(slices).items() for one in lists for each in one}


def restarts_to_see_a_shuffle(count):
    """Go walks a small map from a random one of 8 slots, so two devices keep their order 7 times in 8."""
    keeps_order = max(9 - count, 1) / 8
    return 3 if count < 2 else max(3, math.ceil(math.log(MISSED) / math.log(keeps_order)))


@behaviour("DRV-05")
@must(
    f"resource/v1 ResourceSlice; {HELPER} PublishResources",
    "mend the field that the API server names",
    at_start=True,
)
def test_writes_valid_slices(driver):
    """The API server accepts the slices that the driver writes."""
    if not driver.instance.versions:
        pytest.skip("see DRV-01")

    def refusals():
        return driver.node.requests.invalid_writes("resourceslices")

    driver.scenario.wait(
        "a slice", lambda: refusals() or any(s["spec"].get("devices") for s in driver.slices())
    )
    time.sleep(TIDYING)  # It may write more.

    assert not refusals(), f"a slice was refused: {refusals()[0]}"


@behaviour("DRV-06")
@must(
    "resource/v1 ResourcePool.ResourceSliceCount and ResourceSliceSpec.SharedCounters",
    "announce the number of slices that you write, and name each device and counter set once in a pool",
    live=True,
)
def test_pools_become_whole(driver):
    """Each pool ends with the slices that it announces, no name twice, and no missing counter."""
    settled_slices(driver)
    time.sleep(TIDYING)  # The first of several slices looks whole if it announces only itself.

    assert settled_slices(driver)


@behaviour("DRV-07")
@must(
    "resource/v1 ResourceSlice", "name a pool of local devices after its node", live=True, fake_hardware=True
)
def test_nodes_share_no_device(driver):
    """Devices on different nodes never have the same pool and name."""
    driver.add_node()

    specs = [each["spec"] for each in driver.slices() if "nodeName" in each["spec"]]
    places = {
        (s["pool"]["name"], each["name"], s["nodeName"]) for s in specs for each in s.get("devices") or ()
    }
    twice = sorted("/".join(name) for name, times in Counter(p[:2] for p in places).items() if times > 1)
    assert not twice, f"{twice[0]} is published on several nodes"
    settled_slices(driver)


@behaviour("DRV-08")
@should(f"{KEP}, on publishing node resources", "set the Node, with its UID, as the owner", live=True)
def test_local_slices_belong_to_their_node(driver):
    """A slice of local devices is owned by its Node, and those of other nodes and drivers are left alone."""
    local = [each for each in driver.slices() if "nodeName" in each["spec"]]
    if not local:
        pytest.skip("none of its slices names a node")
    uids = {
        each["metadata"]["name"]: each["metadata"]["uid"] for each in driver.scenario.api(kinds.NODE).list()
    }

    for each in local:
        node, owners = each["spec"]["nodeName"], each["metadata"].get("ownerReferences", ())
        owned = any((owner["kind"], owner["uid"]) == ("Node", uids.get(node)) for owner in owners)
        assert owned or node not in uids, f"slice {each['metadata']['name']} is not owned by the Node {node}"


@behaviour("DRV-08")
@should(f"{KEP}, on publishing node resources", "list your slices by both spec.driver and spec.nodeName")
def test_leaves_other_slices_alone(driver):
    """A slice of local devices is owned by its Node, and those of other nodes and drivers are left alone."""
    scenario = driver.scenario
    driver.stop()
    planted = {
        "another node": scenario.publish(devices(1), on=f"{scenario.name}-away", pool=scenario.name).slices[
            0
        ],
        "another driver": scenario.publish(devices(1), driver=OTHER_DRIVER).slices[0],
    }

    driver.start()
    driver.wait_ready()
    time.sleep(TIDYING)

    for whose, each in planted.items():
        assert each.exists(), f"it has deleted a slice of {whose}"
        assert each.get("spec") == each.created["spec"], f"it has changed a slice of {whose}"


@behaviour("DRV-09")
@should(f"{KEP}, on publishing node resources", "watch your slices, and write them again", waits=True)
def test_restores_a_deleted_slice(driver):
    """A slice that someone deletes comes back."""
    before = device_names(settled_slices(driver))

    delete_slices(driver)

    driver.scenario.wait(
        "its slices to come back",
        lambda: device_names(driver.slices()) == before,
        within=RESTORING,
        last_seen=lambda: f"{len(device_names(driver.slices()))} of {len(before)} devices",
    )
    settled_slices(driver)


@behaviour("DRV-10")
@should(
    f"{HELPER} PublishResources: the order steers allocation",
    "sort the devices; a Go map has no order",
    waits=True,
)
def test_publishes_the_same_after_a_restart(driver):
    """A restart gives the same devices in the same order, and an idle driver changes nothing."""
    first = listed(settled_slices(driver))
    largest = max(sum(map(len, lists)) for lists in first.values())

    for _ in range(restarts_to_see_a_shuffle(largest)):
        driver.stop(kill=True)
        delete_slices(driver)  # Else it might leave them as they are, or not have got to them yet.
        driver.start()
        driver.wait_ready()
        assert listed(settled_slices(driver)) == first, "the devices or their order differ after a restart"


@behaviour("DRV-10")
@should("every write wakes the scheduler", "write a slice only if it differs from the stored one", waits=True)
def test_writes_nothing_while_idle(driver):
    """A restart gives the same devices in the same order, and an idle driver changes nothing."""
    settled_slices(driver)
    time.sleep(TIDYING)
    before = versions(driver.slices())

    time.sleep(driver.config.limits.idle_seconds)

    assert versions(driver.slices()) == before, "its slices have changed although nothing has happened"


@behaviour("DRV-11")
@must(
    "resource/v1 ResourcePool.Generation",
    "raise the generation, and write it into every slice of the pool",
    field="otherDevices",
)
def test_a_change_takes_a_new_generation(driver):
    """When more than one slice of a pool changes, all of its slices end on one new generation."""
    before = settled_slices(driver)
    driver.stop(kill=True)

    driver.start(driver.config.other_devices)

    driver.scenario.wait("other devices", lambda: listed(driver.slices()) != listed(before))
    time.sleep(TIDYING)
    after, old_specs = settled_slices(driver), {each["metadata"]["uid"]: each["spec"] for each in before}
    judged = False
    for name, old in pools(before).items():
        own = [each for each in after if each["spec"]["pool"]["name"] == name]
        contents = [spec | {"pool": None} for spec in old]
        if sum(each["spec"] | {"pool": None} not in contents for each in own) > 1:
            judged, generations = True, {each["spec"]["pool"]["generation"] for each in own}
            assert len(generations) == 1, f"pool {name} has the generations {sorted(generations)}"
            kept_any = any(each["metadata"]["uid"] in old_specs for each in own)
            assert not (kept_any and old[0]["pool"]["generation"] in generations), (
                f"pool {name} keeps its generation"
            )
    if not judged:
        pytest.skip("otherDevices changes no more than one slice of a pool")
