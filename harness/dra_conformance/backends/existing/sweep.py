"""Finds and removes what runs have made, by their label and by nothing else."""

import contextlib
from collections.abc import Iterable
from typing import NamedTuple

from dra_api import kinds
from dra_api.client import Client
from dra_api.errors import ApiError, ConflictError, DraError, NotFoundError
from dra_api.kinds import Json, Kind
from dra_conformance import timeouts
from dra_conformance.backends.base import RUN_LABEL
from dra_conformance.backends.in_cluster import agents
from dra_conformance.backends.in_cluster.cluster import agent_namespace

# Namespaces first: everything else that a run makes is inside them.
_KINDS = (
    *(kinds.NAMESPACE, kinds.RULE, kinds.REFERENCE_RULE, kinds.PATCH, kinds.CLASS, kinds.SLICE),
    *(kinds.CLUSTER_ROLE_BINDING, kinds.CLUSTER_ROLE, kinds.ADMISSION_POLICY_BINDING, kinds.ADMISSION_POLICY),
)
_FORBIDDEN = 403


class Leftover(NamedTuple):
    run_id: str
    kind: Kind
    name: str


def find(client: Client, run_id: str | None = None) -> list[Leftover]:
    """Of one run, or of all. A kind that the user may not list is one that their runs did not make."""
    selector = f"{RUN_LABEL}={run_id}" if run_id else RUN_LABEL
    found = []
    for kind in filter(client.served_versions, _KINDS):
        try:
            for each in client.resource(kind).list(labelSelector=selector):
                found.append(Leftover(each["metadata"]["labels"][RUN_LABEL], kind, each["metadata"]["name"]))
        except ApiError as error:
            if error.status != _FORBIDDEN or kind is kinds.NAMESPACE:
                raise
    return found


def sweep(client: Client, run_id: str) -> list[Leftover]:
    """Returns what would not go."""
    namespaces = [each.name for each in find(client, run_id) if each.kind is kinds.NAMESPACE]
    of_agents = [name for name in namespaces if name == agent_namespace(run_id)]
    of_tests = [name for name in namespaces if name not in of_agents]

    # A kubelet lets go of a pod only once the driver has unprepared it, so the agents go last.
    for namespace in of_agents:
        _let_plugins_answer(client, namespace)
    _remove_namespaces(client, of_tests, timeouts.POD_START if of_agents else 0)
    _remove_namespaces(client, of_agents, timeouts.POD_START)

    for each in find(client, run_id):
        if each.kind is not kinds.NAMESPACE:
            with contextlib.suppress(NotFoundError):
                client.resource(each.kind).delete(each.name)
    agents.poll(lambda: not find(client, run_id), timeouts.NAMESPACE_REMOVAL)
    return find(client, run_id)


def _let_plugins_answer(client: Client, namespace: str) -> None:
    """A run may have ended while a test had a plugin stopped, failing or holding calls."""
    for pod in agents.agent_pods(client, namespace).values():
        with contextlib.suppress(DraError), agents.connect(client, pod) as agent:
            for plugin in agent.plugins():
                plugin.resume()
                if plugin.state().pid is None:
                    plugin.start(wait=False)


def _remove_namespaces(client: Client, namespaces: list[str], patience_seconds: float) -> None:
    """Kubelets get some time to end the pods in good order."""

    def holding(kind: Kind) -> list[str]:
        return [name for name in namespaces if client.resource(kind, name).list(limit="1")]

    for name in namespaces:
        with contextlib.suppress(NotFoundError, ConflictError):
            client.resource(kinds.NAMESPACE).delete(name)
    for name in holding(kinds.POD):
        pods = client.resource(kinds.POD, name)
        _drop_finalizers(client, kinds.POD, pods.list())
        pods.delete_collection()
    if not agents.poll(lambda: not holding(kinds.POD), patience_seconds):
        for name in holding(kinds.POD):
            client.resource(kinds.POD, name).delete_collection(grace_seconds=0)
    for name in namespaces:  # Nobody releases a claim that a test has reserved by hand.
        _drop_finalizers(client, kinds.CLAIM, client.resource(kinds.CLAIM, name).list())


def _drop_finalizers(client: Client, kind: Kind, objects: Iterable[Json]) -> None:
    for metadata in (each["metadata"] for each in objects if each["metadata"].get("finalizers")):
        with contextlib.suppress(NotFoundError):
            client.resource(kind, metadata["namespace"]).patch(
                metadata["name"], {"metadata": {"finalizers": None}}
            )
