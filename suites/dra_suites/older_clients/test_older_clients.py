"""Each case follows from NEWER_FIELDS, so a field that is added there is tried at every stage."""

import contextlib

import pytest

from dra_conformance.testing import (
    DEVICE_HEALTH,
    DRIVER,
    NEWER_FIELDS,
    ApiError,
    NotFoundError,
    Role,
    Row,
    before,
    behaviour,
    kinds,
    needing,
    needs_of,
    since,
    timeouts,
)
from dra_suites.crossings.node_world import NodeWorld
from dra_suites.crossings.scheduling_world import SchedulingWorld

STAGES = ("pending", "bound", "running", "terminating")
KEEP = "dra.test/keep"
_CONFLICT, _INVALID = 409, 422


def case(field, *stage, on_kubelet=False):
    needs = [since(field.since, Role.API_SERVER), *needs_of(field.values, on_kubelet=on_kubelet)]
    needs += [before(field.until)] if field.until else []
    needs += [DEVICE_HEALTH] if field.first_stage == "running" else []
    return pytest.param(field, *stage, id="-".join([field.name, *stage]), marks=needing(*needs))


def write_without(scenario, field, name, subresource, **query):
    """What the object had of the field before and after. A write that is refused changes nothing."""
    api = scenario.api(field.kind)

    def written():
        old = api.get(name)
        try:
            new = api.replace(field.dropped_from(old), subresource, **query)
        except ApiError as error:
            if error.status == _CONFLICT:
                return None
            if error.status != _INVALID:
                raise
            new = old
        return field.values_in(old), field.values_in(new)

    return scenario.wait("a write that meets no conflict", written)


@behaviour("OLD-01")
@pytest.mark.parametrize("field", [case(each) for each in NEWER_FIELDS if each.first_stage != "running"])
def test_the_field_is_kept(scenario, field):
    """An update of a pod or claim, or of its status, that leaves out a newer field is refused or keeps it."""
    lost, seen = [], []

    def write_at(stage):
        name = pod.name if field.kind == kinds.POD else world.workload.claim_name(pod.get())
        for subresource in ("", "status"):
            old, new = write_without(scenario, field, name, subresource, dryRun="All")
            seen.extend(old)
            if new != old:
                lost.append(f"{subresource or 'the object'} of a {stage} pod")

    with scenario.setting_up():
        world = SchedulingWorld(scenario, Row.of(field.values))
        world.workload.start()
        pod = world.pods[0]
        world.wait_refused("the pods", world.pods)
        write_at("pending")
        world.remove_holder()
        world.wait_bound("the pods", world.pods)
        world.find_claims()
        write_at("bound")
        # A real kubelet ends the pod at once, and its claim would then go.
        claims, claim = scenario.api(kinds.CLAIM), world.claims[0]["metadata"]["name"]
        claims.update(claim, lambda obj: obj["metadata"]["finalizers"].append(KEEP))
        pod.patch({"metadata": {"finalizers": [KEEP]}})
        pod.delete()
        claims.delete(claim)
        write_at("terminating")
        if field.kind == kinds.POD:  # Its claim is released now.
            pod.patch({"status": {"phase": "Succeeded"}}, "status")
            write_at("finished")
        claims.update(claim, lambda obj: obj["metadata"]["finalizers"].remove(KEEP))
        assert seen, f"no object ever had {field.path}"

    assert not lost, f"the field was lost by writes to: {', '.join(lost)}"


@behaviour("OLD-02", needs=[DRIVER])
@pytest.mark.parametrize(
    ("field", "stage"),
    [
        case(field, stage, on_kubelet=True)
        for field in NEWER_FIELDS
        if field.kind == kinds.POD and field.is_status
        for stage in STAGES[STAGES.index(field.first_stage) :]
        # Nobody needs the health of a pod that is ending.
        if (field.first_stage, stage) != ("running", "terminating")
    ],
)
def test_the_pod_lives_on(scenario, field, stage):
    """After a status update that leaves out a newer field, a pod still gets its devices and has the field,
    and its claim is unprepared and released when it is deleted."""
    with scenario.setting_up():
        world = NodeWorld(scenario, Row.of(field.values))
    plugin = world.plugin

    def has_field(pod):
        return field.values_in(pod.get())

    def write_if(now):
        if stage == now:
            pod.wait(f"to have {field.path}", field.values_in)
            write_without(scenario, field, pod.name, "status")
        if stage == now != "terminating":
            with scenario.step("the field"):
                world.wait_for_pods("the field to be back", has_field, [pod], within=timeouts.REACTION / 2)

    if stage == "bound":
        plugin.fail("prepare")  # Keeps the pod from starting before the write.
    world.workload.start(schedulingGates=[{"name": "dra.test/wait"}])
    [pod] = world.pods
    write_if("pending")
    pod.patch({"spec": {"schedulingGates": None}})
    world.wait_bound("the pod", world.pods)
    world.find_claims()
    write_if("bound")
    plugin.resume()
    with scenario.step("starting"):
        world.wait_running()
        world.check_devices(pod)
    write_if("running")

    if stage == "terminating":
        plugin.fail("unprepare")
        pod.delete()
        plugin.wait_call("unprepare", outcome="failed")
        write_if("terminating")
        with scenario.setting_up():  # Once it runs a later pod, the kubelet has seen the write.
            scenario.pod(node=world.node).wait_running()
        plugin.resume()
    with contextlib.suppress(NotFoundError):
        pod.delete()
    # Nothing promises how soon: a kubelet that has lost a claim's name may leave it to its periodic pass.
    limit = timeouts.KUBELET_RECONCILE if stage == "terminating" else timeouts.REACTION / 2
    with scenario.step("ending"):
        world.wait_for_pods("the pod to go", world.is_gone, [pod], within=limit)
        world.wait_unprepared()
        world.wait_released()
