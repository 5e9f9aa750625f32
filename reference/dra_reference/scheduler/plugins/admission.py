"""Plugins that look at the pod alone."""

from collections.abc import Iterable, Iterator, Mapping

from dra_reference.gates import DRA, POD_GROUPS, WORKLOADS
from dra_reference.scheduler.framework import Plugin, Unfit, Wait
from dra_reference.scheduler.objects import LabelSelector, Node, Pod, PodSpec


class SchedulingGates(Plugin):
    name = "scheduling-gates"

    def check(self, pod: Pod, nodes: Mapping[str, Node]) -> Wait | None:
        gates = [gate.name for gate in pod.spec.scheduling_gates]
        return Wait(f"it has scheduling gates: {', '.join(gates)}") if gates else None


class Unsupported(Plugin):
    """Ignoring a requirement would put a pod where it cannot run, so the pod is told why it stays."""

    name = "unsupported"

    def check(self, pod: Pod, nodes: Mapping[str, Node]) -> Unfit | None:
        gates = self.settings.gates
        if pod.spec.resource_claims and DRA not in gates:
            return Unfit(f"the pod has resource claims, but feature gate {DRA} is disabled in the scheduler")
        if pod.group_key and WORKLOADS not in gates and POD_GROUPS not in gates:
            return Unfit(f"the pod is in a PodGroup, but feature gate {WORKLOADS} is off in the scheduler")
        return refusal(unimplemented(pod.spec))


def refusal(features: Iterable[str]) -> Unfit | None:
    if missing := " or ".join(features):
        return Unfit(f"dra-reference does not implement {missing}; give this pod to kube-scheduler")
    return None


def unimplemented(spec: PodSpec) -> Iterator[str]:
    if any(volume.persistent_volume_claim or volume.ephemeral for volume in spec.volumes):
        yield "persistent volumes"
    if any(
        port.host_port for container in spec.containers + spec.init_containers for port in container.ports
    ):
        yield "host ports"
    if any(each.when_unsatisfiable == "DoNotSchedule" for each in spec.topology_spread_constraints):
        yield "topology spread constraints with DoNotSchedule"
    if spec.workload_ref:
        yield "workloadRef"
    terms = spec.affinity.pod_affinity.required + spec.affinity.pod_anti_affinity.required
    if any(term.namespace_selector not in (None, LabelSelector()) for term in terms):
        yield "pod affinity that selects namespaces by label"
