"""/healthz, /readyz and /metrics, over TCP or a unix socket."""

import socket
import socketserver
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib.metadata import version
from pathlib import Path

from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Gauge,
    ProcessCollector,
    generate_latest,
)

from dra_api.errors import InputError
from dra_reference.gates import KNOWN, Gates


def new_registry(gates: Gates) -> CollectorRegistry:
    """With the metrics that describe the process."""
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    build = Gauge(
        "dra_reference_build_info", "Always 1; the label is the version.", ["version"], registry=registry
    )
    build.labels(version("dra-conformance")).set(1)
    enabled = Gauge(
        "kubernetes_feature_enabled", "1 for a feature gate that is on.", ["name"], registry=registry
    )
    for name in KNOWN:
        enabled.labels(name).set(name in gates)
    return registry


def serve(address: str, registry: CollectorRegistry, is_ready: Callable[[], bool]) -> socketserver.BaseServer:
    """Answer in the background. `address` is `unix:PATH` or `HOST:PORT`."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            match self.path.partition("?")[0]:
                case "/metrics":
                    self._answer(HTTPStatus.OK, generate_latest(registry), CONTENT_TYPE_LATEST)
                case "/readyz" if not is_ready():
                    self._answer(HTTPStatus.SERVICE_UNAVAILABLE, b"waiting for the Lease or for caches\n")
                case "/healthz" | "/readyz":
                    self._answer(HTTPStatus.OK, b"ok\n")
                case _:
                    self._answer(HTTPStatus.NOT_FOUND, b"try /healthz, /readyz or /metrics\n")

        def _answer(self, status: HTTPStatus, body: bytes, content_type: str = "text/plain") -> None:
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            """Probes would fill the log."""

    try:
        server = _listen(address, Handler)
    except OSError as error:
        raise InputError(f"cannot listen on {address}: {error.strerror or error}; change --listen") from error
    threading.Thread(target=server.serve_forever, name="serving", daemon=True).start()
    return server


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True


class _Ipv6Server(_Server):
    address_family = socket.AF_INET6


class _UnixServer(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True

    def __exit__(self, *exception: object) -> None:
        self.server_close()
        Path(str(self.server_address)).unlink(missing_ok=True)


def _listen(address: str, handler: type[BaseHTTPRequestHandler]) -> socketserver.BaseServer:
    if address.startswith("unix:") and (path := address.removeprefix("unix:")):
        _remove_if_abandoned(Path(path))
        return _UnixServer(path, handler)
    host, colon, port = address.rpartition(":")
    if not (colon and port.isdecimal() and int(port) < 2**16):
        raise InputError(f"cannot listen on {address!r}; write HOST:PORT or unix:PATH")
    return (_Ipv6Server if ":" in host else _Server)((host.strip("[]"), int(port)), handler)


def _remove_if_abandoned(path: Path) -> None:
    """A killed process leaves its socket behind."""
    if path.is_socket():
        with socket.socket(socket.AF_UNIX) as probe:
            if probe.connect_ex(str(path)) != 0:
                path.unlink()
