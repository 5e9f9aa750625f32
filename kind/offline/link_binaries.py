"""link_binaries.py FOLDER VERSION: gets all that the clusters run, and links it into a folder."""

import sys
from pathlib import Path

from dra_api.errors import DraError
from dra_conformance.host import binaries

PROGRAMS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubeadm", "kubectl", "kubelet")
TOOLS = ("etcd", "kind")


def main(folder: str, version: str) -> None:
    for program in (*PROGRAMS, *TOOLS):
        Path(folder, program).symlink_to(binaries.find(program, version))


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except DraError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
