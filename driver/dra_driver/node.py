"""The node that a driver runs on."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from dra_api.client import Client
from dra_api.errors import InputError
from dra_driver.cdi import PreparedDevice


@dataclass(frozen=True)
class Node:
    name: str
    client: Client
    kubelet_dir: Path
    """The kubelet's --root-dir, under the path by which the kubelet knows it."""
    cdi_dir: Path
    guard: Callable[[str, Sequence[PreparedDevice]], AbstractContextManager[None]] = lambda *_: nullcontext()
    """Surrounds the preparing of a claim's devices, given its namespace, and may refuse them."""

    def registration_socket(self, driver: str, instance: str) -> Path:
        return self._socket("plugins_registry", driver, instance)

    def service_socket(self, driver: str, instance: str) -> Path:
        return self._socket("plugins", driver, instance)

    def device_plugin_socket(self, driver: str, instance: str) -> Path:
        return self._socket("device-plugins", driver, instance)

    def make_directories(self) -> None:
        for directory in (self.kubelet_dir / "plugins_registry", self.kubelet_dir / "plugins", self.cdi_dir):
            try:
                directory.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise InputError(
                    f"cannot make {directory}: {error.strerror}; check --kubelet-dir and --cdi-dir"
                ) from error

    def _socket(self, folder: str, driver: str, instance: str) -> Path:
        return self.kubelet_dir / folder / (f"{driver}_{instance}.sock" if instance else f"{driver}.sock")
