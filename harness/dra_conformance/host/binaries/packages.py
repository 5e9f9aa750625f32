"""What is fetched as one piece."""

import platform as host
from typing import NamedTuple

KUBERNETES = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubeadm", "kubectl", "kubelet")
PROGRAMS = {"etcd": ("etcd", "etcdctl"), "kind": ("kind",), "kubernetes": KUBERNETES}
PROJECTS = {program: project for project, programs in PROGRAMS.items() for program in programs}


class Package(NamedTuple):
    """The programs of one project in one version."""

    project: str
    version: str
    platform: str
    """As conda names it, such as `linux-aarch64`."""

    @property
    def system(self) -> str:
        """As Go names it."""
        return self.platform.partition("-")[0].replace("osx", "darwin")

    @property
    def architecture(self) -> str:
        """As Go names it."""
        machine = self.platform.partition("-")[2]
        return {"64": "amd64", "aarch64": "arm64"}.get(machine, machine)

    def __str__(self) -> str:
        return f"{self.project.replace('kubernetes', 'Kubernetes')} {self.version}"


def this_platform() -> str:
    system = {"Darwin": "osx"}.get(host.system(), host.system().lower())
    return f"{system}-{'64' if host.machine() in ('x86_64', 'AMD64') else host.machine()}"
