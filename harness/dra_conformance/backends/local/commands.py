"""The command line of each control-plane process."""

import hashlib
import json
import sys
from pathlib import Path
from typing import NamedTuple

from dra_api.kinds import Json
from dra_conformance import flavors
from dra_conformance.backends.base import Role, SetupError, Target, component_name
from dra_conformance.backends.local import audit
from dra_conformance.backends.local.site import Site

API_SERVER = "kube-apiserver"
CLIENT_QPS = 1000

# Without the node lifecycle controller and pod GC, a Node needs no kubelet and a bound pod needs no Node.
_CONTROLLERS = (
    "daemonset-controller",
    "disruption-controller",
    "garbage-collector-controller",
    "namespace-controller",
    "resourceclaim-controller",
    "resourcequota-controller",
    "serviceaccount-controller",
)


class Launch(NamedTuple):
    """How to start a process. It needs a restart exactly when this changes."""

    command: list[str]
    wanted: flavors.Wanted
    ready_path: str = "/readyz"


def etcd(site: Site) -> list[str]:
    """To be run in the site's folder, where it makes its sockets."""
    clients, peers = f"unix://{site.etcd_socket.name}", "unix://etcd-peers:0"
    return [
        str(site.tool("etcd")),
        "--data-dir=etcd-data",
        f"--listen-client-urls={clients}",
        f"--advertise-client-urls={clients}",
        f"--listen-peer-urls={peers}",
        f"--initial-advertise-peer-urls={peers}",
        f"--initial-cluster=default={peers}",
        "--unsafe-no-fsync",
        "--heartbeat-interval=50",
        "--election-timeout=250",
        "--logger=zap",
        "--log-level=error",
    ]


def control_plane(site: Site, target: Target) -> dict[str, Launch]:
    """By component name, the API server first."""
    launches = {API_SERVER: _api_server(site), "kube-controller-manager": _controller_manager(site, target)}
    if target == "upstream":
        return launches | {"kube-scheduler": _scheduler(site)}
    roles = (Role.SCHEDULER, Role.EVICTION)
    return launches | {component_name(role, target): reference(site, role) for role in roles}


def write_config(folder: Path, stem: str, config: Json) -> Path:
    """The name depends on the content, so a changed file means a changed command line."""
    text = json.dumps(config, indent=2)
    path = folder / f"{stem}-{hashlib.sha256(text.encode()).hexdigest()[:8]}.json"
    if not path.exists():
        path.write_text(text)
    return path


def _api_server(site: Site) -> Launch:
    binary, wanted = site.binary(API_SERVER, site.flavor.api_server)
    pki = site.pki
    command = [
        str(binary),
        *_serving(site, API_SERVER, wanted),
        f"--runtime-config={flavors.runtime_config(site.flavor, wanted)}",
        f"--etcd-servers=unix://{site.etcd_socket}",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--service-cluster-ip-range=10.96.0.0/24",
        "--anonymous-auth=false",
        "--authorization-mode=Node,RBAC",
        "--enable-admission-plugins=NodeRestriction",
        # No controller would lift a not-ready taint, and simulated containers have no use for a token.
        "--disable-admission-plugins=TaintNodesByCondition,ServiceAccount",
        "--allow-privileged=true",
        "--service-account-issuer=https://kubernetes.default.svc",
        f"--service-account-key-file={pki.service_account_key}",
        f"--service-account-signing-key-file={pki.service_account_key}",
        f"--kubelet-certificate-authority={pki.authority.certificate}",
        f"--kubelet-client-certificate={pki.kubelet_client.certificate}",
        f"--kubelet-client-key={pki.kubelet_client.key}",
        "--kubelet-preferred-address-types=InternalIP",
        "--enable-priority-and-fairness=false",
        "--delete-collection-workers=8",
        "--max-requests-inflight=0",
        "--max-mutating-requests-inflight=0",
        "--shutdown-send-retry-after=true",  # Or open watches would hold up a stop for a minute.
        f"--audit-policy-file={write_config(site.folder, 'audit-policy', audit.POLICY)}",
        f"--audit-log-path={site.audit_log}",
    ]
    if flavors.api_used_by(wanted.version) in flavors.served_apis(site.flavor, wanted.behaves_as):
        return Launch(command, wanted)
    # Its own node authorizer may watch slices through that version, and then never syncs.
    return Launch(command, wanted, "/readyz?exclude=informer-sync")


def _controller_manager(site: Site, target: Target) -> Launch:
    name = "kube-controller-manager"
    binary, wanted = site.binary(name, site.flavor.controller_manager)
    evicts = target == "upstream" and "DRADeviceTaints" in wanted.effective_gates
    controllers = (*_CONTROLLERS, "device-taint-eviction-controller") if evicts else _CONTROLLERS
    command = [
        str(binary),
        *_serving(site, name, wanted),
        "--authorization-always-allow-paths=",
        f"--kubeconfig={site.kubeconfig(name)}",
        f"--controllers={','.join(controllers)}",
        "--use-service-account-credentials",
        "--leader-elect=false",
        f"--kube-api-qps={CLIENT_QPS}",
        f"--kube-api-burst={2 * CLIENT_QPS}",
    ]
    return Launch(command, wanted, "/healthz")


def _scheduler(site: Site) -> Launch:
    name = "kube-scheduler"
    binary, wanted = site.binary(name, site.flavor.scheduler)
    profile: Json = {"schedulerName": "default-scheduler"}
    if arguments := _plugin_arguments(site.flavor.scheduling, wanted):
        profile["pluginConfig"] = [{"name": "DynamicResources", "args": arguments}]
    config = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {
            "kubeconfig": str(site.kubeconfig(name)),
            "qps": CLIENT_QPS,
            "burst": 2 * CLIENT_QPS,
        },
        "leaderElection": {"leaderElect": False},
        "podInitialBackoffSeconds": 1,
        "podMaxBackoffSeconds": 1,
        "profiles": [profile],
    }
    command = [
        str(binary),
        *_serving(site, name, wanted),
        "--authorization-always-allow-paths=",
        f"--config={write_config(site.folder, name, config)}",
    ]
    return Launch(command, wanted)


def _plugin_arguments(scheduling: flavors.Scheduling, wanted: flavors.Wanted) -> Json:
    arguments = {}
    for name, seconds, since in (
        ("filterTimeout", scheduling.filter_timeout_seconds, 34),
        ("bindingTimeout", scheduling.binding_timeout_seconds, 35),
    ):
        if seconds is not None:
            if wanted.version.minor < since:
                raise SetupError(f"kube-scheduler {wanted.kubernetes} has no {name}; it came with 1.{since}")
            arguments[name] = f"{seconds:f}s"
    return arguments


def reference(site: Site, role: Role) -> Launch:
    name, flavor = component_name(role, "reference"), site.flavor
    override = flavor.scheduler if role is Role.SCHEDULER else flavor.controller_manager
    replaced = site.wanted(component_name(role, "upstream"), override)
    wanted = flavors.wanted_of_reference(flavor, override, replaced)
    command = [
        *(sys.executable, "-Pm", "dra_reference"),
        f"--only={role}",
        f"--kubeconfig={site.kubeconfig('dra-reference')}",
        f"--feature-gates={wanted.gates_flag}",
        f"--listen=unix:{site.addresses[name]}",
        f"--identity={name}",
    ]
    if role is Role.SCHEDULER:
        timeouts = {
            "filter": flavor.scheduling.filter_timeout_seconds,
            "binding": flavor.scheduling.binding_timeout_seconds,
        }
        command += [
            f"--{phase}-timeout={seconds}" for phase, seconds in timeouts.items() if seconds is not None
        ]
        command += [f"--plugin={plugin}" for plugin in flavor.scheduling.reference_plugins]
    return Launch(command, wanted)


def _serving(site: Site, name: str, wanted: flavors.Wanted) -> list[str]:
    return [
        "--bind-address=127.0.0.1",
        f"--secure-port={site.addresses[name]}",
        f"--tls-cert-file={site.pki.serving.certificate}",
        f"--tls-private-key-file={site.pki.serving.key}",
        f"--client-ca-file={site.pki.authority.certificate}",
        f"--feature-gates={wanted.gates_flag}",
        *([f"--emulated-version={wanted.emulated.release}"] if wanted.emulated else []),
    ]
