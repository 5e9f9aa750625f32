"""The command line of each control-plane process."""

from dra_conformance.backends.local import audit
from dra_conformance.host.launch import CLIENT_QPS, Launch, serving, write_config
from dra_conformance.host.site import Site
from dra_conformance.model import flavors
from dra_conformance.model.cluster import Role
from dra_conformance.targets import Target

API_SERVER = "kube-apiserver"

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
_WORKLOAD_CONTROLLERS = (
    "cronjob-controller",
    "deployment-controller",
    "job-controller",
    "pod-garbage-collector-controller",
    "replicaset-controller",
    "statefulset-controller",
    "ttl-after-finished-controller",
)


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
    return launches | target.launches(site)


def _api_server(site: Site) -> Launch:
    binary, wanted = site.binary(API_SERVER, site.flavor.api_server)
    pki = site.pki
    command = [
        str(binary),
        *serving(site, API_SERVER, wanted),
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
    evicts = Role.EVICTION not in target.replaces and "DRADeviceTaints" in wanted.effective_gates
    controllers = [*_CONTROLLERS, *["device-taint-eviction-controller"] * evicts]
    controllers += _WORKLOAD_CONTROLLERS * site.runs_workloads
    if wanted.effective_gates.get("GenericWorkload") and wanted.version.minor >= 36:
        controllers.append("podgroup-protection-controller")  # Lifts the finalizer that every PodGroup gets.
    if wanted.effective_gates.get("DRAResourcePoolStatus"):
        controllers.append("resourcepoolstatusrequest-controller")
    command = [
        str(binary),
        *serving(site, name, wanted),
        "--authorization-always-allow-paths=",
        f"--kubeconfig={site.kubeconfig(name)}",
        f"--controllers={','.join(controllers)}",
        "--use-service-account-credentials",
        "--leader-elect=false",
        f"--kube-api-qps={CLIENT_QPS}",
        f"--kube-api-burst={2 * CLIENT_QPS}",
    ]
    return Launch(command, wanted, "/healthz")
