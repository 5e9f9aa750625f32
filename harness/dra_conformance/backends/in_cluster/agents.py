"""Installs the agent's DaemonSet and connects to its pods."""

import time
from collections.abc import Callable
from typing import TypeVar

from dra_api.client import Client
from dra_api.kinds import EVENT, POD, Json
from dra_conformance.backends.in_cluster.exec_stream import ExecStream
from dra_conformance.model import timeouts
from dra_conformance.model.cluster import SetupError
from dra_driver.control import AgentClient
from dra_driver.deploy.manifests import APP, APP_LABEL, RELAY_COMMAND, Deployment
from dra_driver.rpc import DisconnectedError

T = TypeVar("T")

_POLL_SECONDS = 0.25
_IMAGE_PROBLEMS = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName")


def poll(check: Callable[[], T | None], seconds: float) -> T | None:
    """The first true result, or None when time is up."""
    deadline = time.monotonic() + seconds * timeouts.patience()
    while not (result := check()) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    return result or None


def install(client: Client, deployment: Deployment) -> None:
    """Returns once the agent has answered on each of the deployment's nodes."""
    for manifest in deployment.manifests():
        client.apply(manifest)
    if not poll(lambda: _rolled_out(client, deployment), timeouts.AGENT_START):
        warnings = [event["message"] for event in _warnings(client, deployment.name)]
        raise SetupError(
            f"the driver's pods did not start: {warnings[-1] if warnings else 'no event says why'}"
        )
    for pod in agent_pods(client, deployment.name).values():
        connect(client, pod).close()


def agent_pods(client: Client, namespace: str) -> dict[str, Json]:
    """Those that are ready, by node."""
    pods = client.resource(POD, namespace).list(labelSelector=f"{APP_LABEL}={APP}")
    return {pod["spec"]["nodeName"]: pod for pod in pods if _container(pod).get("ready")}


def connect(client: Client, pod: Json) -> AgentClient:
    stream = ExecStream(client, pod["metadata"]["namespace"], pod["metadata"]["name"], RELAY_COMMAND)
    try:
        return AgentClient(stream)
    except DisconnectedError as error:
        cause = " ".join(stream.errors.split()) or error
        raise SetupError(
            f"the driver's agent on {pod['spec']['nodeName']} does not answer: {cause}"
        ) from error


def _rolled_out(client: Client, deployment: Deployment) -> bool:
    containers = [_container(pod) for pod in client.resource(POD, deployment.name).list()]
    for container in containers:
        waiting = container.get("state", {}).get("waiting", {})
        if waiting.get("reason") in _IMAGE_PROBLEMS:
            raise SetupError(
                f"the nodes cannot get the image {deployment.image}; push it where they can pull it, "
                f"or pass another --driver-image ({waiting.get('message', waiting['reason'])})"
            )
        if ended := container.get("lastState", {}).get("terminated"):
            last_line = ended.get("message", "").strip().rpartition("\n")[2]
            raise SetupError(
                f"the driver's agent exited with status {ended['exitCode']}: {last_line}; "
                f"was {deployment.image} made by `dra-driver image`?"
            )
    if not containers:
        for event in _warnings(client, deployment.name):
            raise SetupError(f"the cluster refuses the driver's pods: {event['message']}")
    return sum(bool(container.get("ready")) for container in containers) == len(deployment.nodes)


def _container(pod: Json) -> Json:
    return next(iter(pod["status"].get("containerStatuses") or ()), {})


def _warnings(client: Client, namespace: str) -> list[Json]:
    return client.resource(EVENT, namespace).list(fieldSelector="type=Warning")
