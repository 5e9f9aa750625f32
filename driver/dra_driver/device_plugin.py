"""A device plugin of the older API, for tests of how it and DRA serve one extended resource."""

import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

import grpc

from dra_api.errors import DraError
from dra_driver.listener import Listener
from dra_protos import device_plugin_pb2 as api
from dra_protos import device_plugin_pb2_grpc as stubs

VARIABLE = "DEVICE_PLUGIN_DEVICES"
_REGISTER_SECONDS = 30


class DevicePlugin(stubs.DevicePluginServicer):
    """Registers once; it does not follow a restart of the kubelet."""

    def __init__(self, socket: Path, resource: str, devices: Sequence[str]) -> None:
        self._devices = [api.Device(id=device, health="Healthy") for device in devices]
        self._listener = Listener(
            socket, lambda server: stubs.add_DevicePluginServicer_to_server(self, server)
        )
        request = api.RegisterRequest(version="v1beta1", endpoint=socket.name, resource_name=resource)
        with grpc.insecure_channel(f"unix:{socket.with_name('kubelet.sock')}") as channel:
            try:
                stubs.RegistrationStub(channel).Register(request, timeout=_REGISTER_SECONDS)
            except grpc.RpcError as error:
                self.close()
                raise DraError(
                    f"the kubelet did not take device plugin {resource}: {error.details()}"
                ) from error

    def close(self) -> None:
        self._listener.close()

    def GetDevicePluginOptions(self, request: api.Empty, context: grpc.ServicerContext) -> api.Empty:
        return api.Empty()

    def ListAndWatch(self, request: api.Empty, context: grpc.ServicerContext) -> Iterator[api.DeviceList]:
        ended = threading.Event()
        if context.add_callback(ended.set):
            yield api.DeviceList(devices=self._devices)
            ended.wait()

    def Allocate(self, request: api.AllocateRequest, context: grpc.ServicerContext) -> api.AllocateResponse:
        return api.AllocateResponse(
            containers=[
                api.ContainerResponse(envs={VARIABLE: ",".join(sorted(container.device_ids))})
                for container in request.containers
            ]
        )
