"""What the harness does with a running simulated runtime."""

from pathlib import Path

import grpc

from dra_api.errors import DraError
from dra_conformance.backends.local.runtime.records import ContainerEvent, read_records
from dra_protos import cri_pb2 as cri
from dra_protos.cri_pb2_grpc import RuntimeServiceStub

__all__ = ["ContainerEvent", "exit_container", "read_records"]

_CALL_SECONDS = 30


def exit_container(socket: Path, pod_uid: str, container: str | None = None, code: int = 0) -> None:
    """End one running container of a pod, or all of them, as if its process had exited."""
    wanted = cri.ListContainersRequest()
    wanted.filter.state.state = cri.CONTAINER_RUNNING
    wanted.filter.label_selector["io.kubernetes.pod.uid"] = pod_uid
    if container:
        wanted.filter.label_selector["io.kubernetes.container.name"] = container
    with grpc.insecure_channel(f"unix:{socket}") as channel:
        runtime = RuntimeServiceStub(channel)
        try:
            running = runtime.ListContainers(wanted, timeout=_CALL_SECONDS).containers
            for each in running:
                command = cri.ExecRequest(container_id=each.id, cmd=["exit", str(code)])
                runtime.ExecSync(command, timeout=_CALL_SECONDS)
        except grpc.RpcError as error:
            raise DraError(f"the runtime at {socket} failed: {error.details()}") from error
    if not running:
        raise DraError(f"pod {pod_uid} has no running container {container or ''}".rstrip())
