"""Events of custom resources, shown with the reference's example plugin."""

import pytest

from dra_conformance.testing import AUDIT_LOG, METRICS, REFERENCE, Role, Scheduling, behaviour, kinds

pytestmark = pytest.mark.disruptive(kubelets=())

WINDOW = kinds.Kind("MaintenanceWindow", "maintenancewindows", "example.dra-conformance.dev", ("v1alpha1",))


@pytest.fixture
def enable_plugin(scenario):
    """The plugin's kind is served and may be watched from the start."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": WINDOW.group,
        "scope": "Cluster",
        "names": {"kind": WINDOW.name, "plural": WINDOW.plural},
        "versions": [{"name": "v1alpha1", "served": True, "storage": True, "schema": schema}],
    }
    rule = {"apiGroups": [WINDOW.group], "resources": [WINDOW.plural], "verbs": ["list", "watch"]}
    role = scenario.create(kinds.CLUSTER_ROLE, {"rules": [rule]})
    account = {"kind": "ServiceAccount", "name": "dra-reference", "namespace": "dra-reference"}
    binding = {"roleRef": {"kind": "ClusterRole", "name": role.name}, "subjects": [account]}
    scenario.create(kinds.CLUSTER_ROLE_BINDING, binding)
    scenario.create(kinds.CRD, {"metadata": {"name": str(WINDOW)}, "spec": spec})

    def is_served():
        scenario.cluster.client.forget_discovery()
        return scenario.cluster.client.served_versions(WINDOW)

    scenario.wait(f"{WINDOW} to be served", is_served)
    scheduling = Scheduling(reference_plugins=("maintenance-window",))
    return lambda: scenario.cluster.reconfigure(Role.SCHEDULER, scheduling=scheduling)


@behaviour("QUEUE-15", needs=[REFERENCE, METRICS])
def test_a_custom_resource_retries_only_the_pods_that_its_plugin_rejected(scenario, enable_plugin):
    """A change of a custom resource retries only the pods rejected by the plugin that declared it."""

    def refusals():
        return scenario.metric(Role.SCHEDULER, "scheduler_schedule_attempts_total", result="unschedulable")

    window = scenario.create(WINDOW, {"spec": {"nodeName": scenario.node}})
    enable_plugin()
    # If both were retried, the one with the earlier refusal would be first.
    scenario.pod(scenario.claim()).wait_unschedulable("cannot allocate")
    blocked = scenario.pod()
    blocked.wait_unschedulable("maintenance")
    before = refusals()

    window.delete()

    blocked.wait_scheduled()
    assert refusals() == before


@behaviour("QUEUE-16", needs=[REFERENCE, AUDIT_LOG])
def test_a_custom_resource_is_watched_only_for_an_enabled_plugin(scenario, enable_plugin):
    """The scheduler opens a watch on a custom resource only when an enabled plugin declares it."""
    scenario.cluster.start(Role.SCHEDULER)
    without = scenario.cluster.watched(Role.SCHEDULER)

    enable_plugin()

    assert scenario.cluster.watched(Role.SCHEDULER) - without == {str(WINDOW)}
