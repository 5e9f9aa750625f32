"""The files from which a kubelet learns its machine's CPUs and memory, for a machine that is not there."""

import re
from pathlib import Path

from dra_conformance.model.cluster import Hardware


def pretend(hardware: Hardware, folder: Path) -> None:
    """`namespaces.confined` mounts what this leaves in `folder`."""
    cpus = folder / "system/cpu"
    for number in range(hardware.cpus):
        topology = cpus / f"cpu{number}/topology"
        topology.mkdir(parents=True, exist_ok=True)
        (topology / "core_id").write_text(f"{number}\n")
        (topology / "physical_package_id").write_text("0\n")
    (cpus / "online").write_text(f"0-{hardware.cpus - 1}\n")
    total = f"MemTotal: {hardware.memory_bytes // 1024} kB"
    (folder / "meminfo").write_text(re.sub("MemTotal:.*", total, Path("/proc/meminfo").read_text()))
