"""How pods and containers come by the devices of a claim."""

import re

import pytest

from dra_conformance.testing import (
    DRIVER,
    behaviour,
    config,
    container,
    count,
    devices,
    dig,
    in_every_version,
)


def names(given):
    return [each.device for each in given]


def start_sharing(scenario, claim, **arguments):
    """Three pods, the first ahead of the others. Prepare calls that overlap are the subject of NODE-33."""
    first = scenario.pod(claim, **arguments)
    first.wait_running()
    return [first, scenario.pod(claim, **arguments), scenario.pod(claim, **arguments)]


@behaviour("CLAIM-01", needs=[DRIVER])
def test_a_template_gives_the_pod_a_claim_of_its_own(scenario):
    """A pod that names a template gets a claim that it owns, and starts with the device."""
    scenario.start_driver(devices(1))
    template = scenario.template()

    pod = scenario.pod(template)

    assert names(pod.devices()) == ["dev-0"]
    claim = pod.claim()
    assert claim.get("spec") == template.get("spec.spec")
    assert [owner["uid"] for owner in claim.get("metadata.ownerReferences")] == [pod.uid]


@behaviour("CLAIM-02", needs=[DRIVER])
@in_every_version
def test_a_named_claim_is_allocated_for_the_pod(scenario):
    """A claim that a pod names is allocated and reserved for it, and the pod starts with the device."""
    scenario.start_driver(devices(2))
    claim = scenario.claim()

    pod = scenario.pod(claim)

    (given,) = pod.devices()
    assert claim.allocated_devices() == [given.device]
    assert claim.consumers() == [pod.name]


@behaviour("CLAIM-03", needs=[DRIVER])
def test_containers_share_a_generated_claim(scenario):
    """Each container that lists a generated claim sees its device, and any other sees none."""
    scenario.start_driver(devices(1))
    template = scenario.template()
    containers = {"first": container(template), "second": container(template), "bystander": container()}

    pod = scenario.pod(template, containers=containers)

    seen = {name: names(pod.devices(name)) for name in containers}
    assert seen == {"first": ["dev-0"], "second": ["dev-0"], "bystander": []}


@behaviour("CLAIM-04", needs=[DRIVER])
def test_pods_share_a_claim(scenario):
    """Several pods that name one claim all run at the same time on its one device."""
    scenario.start_driver(devices(3))
    claim = scenario.claim()

    pods = start_sharing(scenario, claim)

    for pod in pods:
        pod.wait_running()
    (allocated,) = claim.allocated_devices()
    assert [names(pod.devices()) for pod in pods] == [[allocated]] * 3
    assert claim.consumers() == [pod.name for pod in pods]


@behaviour("CLAIM-05", needs=[DRIVER])
def test_containers_of_several_pods_share_a_claim(scenario):
    """When several pods of several containers name one claim, every container sees the device."""
    scenario.start_driver(devices(1))
    claim = scenario.claim()
    containers = {"first": container(claim), "second": container(claim)}

    pods = start_sharing(scenario, claim, containers=containers)

    assert [names(pod.devices(name)) for pod in pods for name in containers] == [["dev-0"]] * 6


@behaviour("CLAIM-06", needs=[DRIVER])
@pytest.mark.parametrize("source", ["template", "claim"])
def test_an_init_container_sees_the_device(scenario, source):
    """An init container sees the device of a generated or a named claim, even as its only user."""
    scenario.start_driver(devices(1))
    used = scenario.template() if source == "template" else scenario.claim()

    pod = scenario.pod(
        used, init_containers={"init": container(used, exit_code=0)}, containers={"main": container()}
    )

    assert names(pod.devices("init")) == ["dev-0"]
    assert pod.devices("main") == []


@behaviour("CLAIM-07", needs=[DRIVER])
def test_config_reaches_the_driver_with_its_source(scenario):
    """Opaque configuration of the class and of the claim both reach the driver, marked by source."""
    scenario.start_driver(devices(1))
    device_class = scenario.device_class(config=[config({"clock": "low", "ecc": True})])
    claim = scenario.claim(gpu=count(1, of=device_class), config=[config({"clock": "high"})])

    (given,) = scenario.pod(claim).devices()

    assert given.class_config == ({"clock": "low", "ecc": True},)
    assert given.claim_config == ({"clock": "high"},)


@behaviour("CLAIM-12", needs=[DRIVER])
def test_a_pod_starts_without_a_claim_that_is_not_needed(scenario):
    """A pod whose template is missing starts once its status lists that entry with no claim name."""
    entry = {"name": "gpu", "resourceClaimTemplateName": "missing"}
    pod = scenario.pod(containers={"main": container("gpu")}, resourceClaims=[entry])
    pod.wait_event("FailedResourceClaimCreation")
    assert pod.node is None

    pod.patch({"status": {"resourceClaimStatuses": [{"name": "gpu"}]}}, "status")

    assert pod.devices() == []
    assert pod.get("status.resourceClaimStatuses") == [{"name": "gpu"}]


@behaviour("CLAIM-13")
def test_long_names_give_a_valid_claim_name(scenario):
    """With a pod name and an entry name of 63 characters each, the pod gets its claim and a node."""
    scenario.publish(devices(1))
    template = scenario.template("t" * 63)

    pod = scenario.pod(template, name="p" * 63)

    pod.wait_scheduled()
    claim = pod.claim()
    assert re.fullmatch(r"[a-z0-9-]{1,63}", claim.name)
    assert (
        dig(claim.created, "metadata.annotations")["resource.kubernetes.io/pod-claim-name"] == template.name
    )
    assert claim.allocated_devices() == ["dev-0"]
