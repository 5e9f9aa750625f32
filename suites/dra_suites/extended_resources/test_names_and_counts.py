"""Which class stands behind a name, and how many devices a pod then takes."""

import pytest

from dra_conformance.testing import (
    BINDING_CONDITIONS,
    DRIVER,
    EXTENDED_RESOURCES,
    NO_SCHEDULE,
    TAINTS,
    Role,
    behaviour,
    container,
    count,
    device,
    devices,
    dig,
    gate,
    kinds,
    since,
    taint,
    timestamp,
    where,
)
from dra_suites.extended_resources.asking import asking, claim_of, devices_of, implicit_name, offer
from dra_suites.reconfiguring import assert_undisturbed, own_cluster, roll_back, upgrade


@behaviour("EXT-03", needs=[EXTENDED_RESOURCES, since("1.35", Role.API_SERVER, Role.SCHEDULER)])
@pytest.mark.parametrize("explicit", [0, 2], ids=["alone", "beside-the-explicit-one"])
def test_every_class_has_an_implicit_name(scenario, explicit):
    """deviceclass.resource.kubernetes.io/<class> asks for a class's devices, alone or beside its own name."""
    scenario.publish(devices(3, "new", model="new") + devices(3, "old", model="old"))
    resource = f"{scenario.driver}/gpu"
    new = scenario.device_class(where(model="new"), extendedResourceName=resource if explicit else None)

    pod = asking(scenario, {implicit_name(new): 1} | ({resource: explicit} if explicit else {}))

    pod.wait_scheduled()
    assert [name.partition("-")[0] for name in devices_of(scenario, pod)] == ["new"] * (1 + explicit)


@behaviour(
    "EXT-04",
    needs=[
        EXTENDED_RESOURCES,
        gate("DRAExtendedResource", Role.CONTROLLERS),
        since("1.35", Role.SCHEDULER, Role.CONTROLLERS),
    ],
)
@pytest.mark.parametrize("way", ["explicit", "implicit", "claim"])
def test_a_quota_counts_devices_under_every_name(scenario, way):
    """However a pod asks for devices, a quota counts them once under the class's explicit name, its implicit
    name and its name for claims. An init container's are those of a later container."""
    scenario.publish(devices(3))
    explicit = f"{scenario.driver}/gpu"
    gpus = scenario.device_class(extendedResourceName=explicit)
    names = [
        f"requests.{explicit}",
        f"requests.{implicit_name(gpus)}",
        f"{gpus}.deviceclass.resource.k8s.io/devices",
    ]
    if way == "claim":
        pod = scenario.pod(scenario.claim(gpu=count(2, of=gpus)))
    else:
        resource = explicit if way == "explicit" else implicit_name(gpus)
        pod = asking(scenario, {resource: 2}, init_containers={"first": container(limits={resource: 1})})
    pod.wait_scheduled()
    counted = []

    def a_new_quota_counts_two():
        """The controller does not count again when a claim or a class gets into its cache."""
        quota = scenario.create(kinds.QUOTA, {"spec": {"hard": dict.fromkeys(names, "10")}})
        counted.append(quota.wait("to have a usage", lambda obj: dig(obj, "status.used")))
        return counted[-1] == dict.fromkeys(names, "2")

    scenario.wait("a quota to count two devices", a_new_quota_counts_two, last_seen=lambda: counted[-1])


@behaviour("EXT-12", needs=[EXTENDED_RESOURCES, since("1.35")])
def test_the_newest_class_serves_a_name(scenario):
    """Of two classes with one extended resource name the later one serves it, or of two from the same
    second the first by name. When that is deleted, the other does."""
    scenario.publish(devices(2, "a", model="a") + devices(2, "b", model="b"))
    resource = f"{scenario.driver}/gpu"
    # Whether or not a second passes between them, the rule picks a.
    _, winner = (
        scenario.device_class(
            where(model=model), name=f"{scenario.name}-{model}", extendedResourceName=resource
        )
        for model in "ba"
    )
    first = asking(scenario, {resource: 1})
    first.wait_scheduled()
    assert devices_of(scenario, first)[0].startswith("a")

    winner.delete()

    second = asking(scenario, {resource: 1})
    with scenario.step("after the deletion"):
        second.wait_scheduled()
    assert devices_of(scenario, second)[0].startswith("b")


@behaviour("EXT-13", needs=[EXTENDED_RESOURCES, TAINTS])
def test_a_tainted_device_serves_no_extended_resource(scenario):
    """A pod that asks for an extended resource waits while the only device is tainted."""
    pool = scenario.publish(devices(1, taints=[taint(NO_SCHEDULE)]))
    pod = asking(scenario, {offer(scenario): 1})

    pod.wait_unschedulable()

    pool.set_taints("dev-0")
    pod.wait_scheduled()


@behaviour("EXT-14", needs=[EXTENDED_RESOURCES, BINDING_CONDITIONS, since("1.35")])
def test_an_extended_resource_waits_for_binding_conditions(scenario):
    """A pod whose extended resource is a device with binding conditions is bound once they are met."""
    conditions = {"bindingConditions": ["Attached"], "bindingFailureConditions": ["Failed"]}
    pool = scenario.publish([device("late", fields=conditions)])
    pod = asking(scenario, {offer(scenario): 1})
    claim = claim_of(scenario, pod)
    assert pod.node is None

    attached = {
        "type": "Attached",
        "status": "True",
        "reason": "Done",
        "message": "",
        "lastTransitionTime": timestamp(),
    }
    entry = {"driver": pool.driver, "pool": pool.name, "device": "late", "conditions": [attached]}
    claim.patch({"status": {"devices": [entry]}}, "status")

    pod.wait_scheduled()
    assert claim_of(scenario, pod).uid == claim.uid


@behaviour("SKEW-08", needs=[EXTENDED_RESOURCES, DRIVER, since("1.36", Role.API_SERVER)])
@own_cluster(minors_behind=1, kubelet=True)
def test_extended_resources_outlast_an_upgrade_and_a_rollback(scenario):
    """Pods with explicit and implicit extended resources keep running across an upgrade, new ones run, and
    after a rollback the claims of all go with their pods."""
    plugin = scenario.start_driver(devices(4))
    explicit = f"{scenario.driver}/gpu"
    resources = [explicit, implicit_name(scenario.device_class(extendedResourceName=explicit))]
    pods = [asking(scenario, {resource: 1}) for resource in resources]
    assert [len(pod.devices()) for pod in pods] == [1, 1]

    upgrade(scenario)

    plugin.wait_registered()
    pods += [asking(scenario, {resource: 1}) for resource in resources]
    assert len({each.device for pod in pods for each in pod.devices()}) == 4

    roll_back(scenario)

    plugin.wait_registered()
    for pod in pods:
        assert_undisturbed(scenario, pod)
        claim = claim_of(scenario, pod)
        pod.delete()
        plugin.wait_call("unprepare", claim=claim.uid)
        claim.wait_gone()
