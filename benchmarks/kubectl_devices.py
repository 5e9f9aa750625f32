"""Times `kubectl-devices` on its examples, and on JSON dumps of clusters with 128 devices a node.

    python benchmarks/kubectl_devices.py [NODES]...      500 and 5000 unless told

In a dump, one claim and its pod hold 8 devices of each node, one claim is pending for every 10 nodes, and
there is a rule and a patch. Every device has a serial number of its own. Each answer is checked.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DRIVER = "gpu.example.com"
DEVICES = 128
EXAMPLES = Path(__file__).parents[1] / "examples" / "kubectl-devices"
OURS = "reference.dra-conformance.dev/v1alpha1"


def manifest(kind, name, spec, api_version="resource.k8s.io/v1", **metadata):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **metadata}, "spec": spec}


def device(node, index):
    large = index >= DEVICES * 3 // 4
    attributes = {"model": {"string": "h100" if large else "l4"}, "serial": {"string": f"{node}-{index}"}}
    return {
        "name": f"gpu-{index}",
        "attributes": attributes | {"numa": {"int": index % 2}},
        "capacity": {"memory": {"value": "80Gi" if large else "24Gi"}},
    }


def claim(name, large):
    def alternative(name, model, count):
        selectors = [{"cel": {"expression": f"device.attributes['{DRIVER}'].model == '{model}'"}}]
        return {"name": name, "deviceClassName": "gpu", "count": count, "selectors": selectors}

    request = {
        "name": "gpu",
        "firstAvailable": [alternative("large", "h100", large), alternative("small", "l4", 8)],
    }
    return manifest("ResourceClaim", name, {"devices": {"requests": [request]}}, namespace="default")


def objects(nodes):
    yield manifest(
        "DeviceClass", "gpu", {"selectors": [{"cel": {"expression": f"device.driver == '{DRIVER}'"}}]}
    )
    taint = {"key": "maintenance", "effect": "None"}
    yield manifest("DeviceTaintRule", "drain", {"deviceSelector": {"pool": "node-0"}, "taint": taint}, OURS)
    patch = {"filter": {"pool": "node-1"}, "attributes": {"example.com/tier": {"string": "batch"}}}
    yield manifest("ResourceSlicePatch", "tier", {"devices": patch}, OURS)
    for number in range(nodes):
        node = f"node-{number}"
        pool = {"name": node, "generation": 1, "resourceSliceCount": 1}
        devices = [device(node, index) for index in range(DEVICES)]
        yield manifest(
            "ResourceSlice", node, {"driver": DRIVER, "nodeName": node, "pool": pool, "devices": devices}
        )
        yield manifest("Node", node, {}, "v1")
        yield manifest("Pod", node, {"nodeName": node, "containers": []}, "v1", namespace="default", uid=node)
        held = [
            {"request": "gpu/large", "driver": DRIVER, "pool": node, "device": d["name"]}
            for d in devices[-8:]
        ]
        consumer = {"resource": "pods", "name": node, "uid": node}
        yield claim(node, 8) | {
            "status": {"allocation": {"devices": {"results": held}}, "reservedFor": [consumer]}
        }
        if number % 10 == 0:
            yield claim(f"pending-{number}", large=22 + number // 10 % 5)


def write_dump(path, nodes):
    """Indented as kubectl does it, one object at a time."""
    with path.open("w") as file:
        file.write('{"apiVersion": "v1", "items": [\n')
        for number, each in enumerate(objects(nodes)):
            file.write((",\n" if number else "") + json.dumps(each, indent=4))
        file.write('], "kind": "List"}\n')


def measure(label, command, source, folder):
    """Prints time and memory, and returns the answer."""
    arguments = [sys.executable, "-m", "dra_reference.kubectl", command, "-f", str(source), "-o", "json"]
    with (folder / "answer.json").open("w+b") as answer:
        start = time.monotonic()
        process = subprocess.Popen(arguments, stdout=answer)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        wall, cpu = time.monotonic() - start, usage.ru_utime + usage.ru_stime
        peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        print(f"{label:22} {command:9} {wall:6.2f} s  {cpu:6.2f} s CPU  {peak:5.0f} MB", flush=True)
        assert process.returncode == 0
        answer.seek(0)
        if command == "list":  # Parsing this would swell the process that the next one is forked from.
            return sum(b'"heldBy"' in line for line in answer)
        return json.load(answer)


def main(sizes):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for command in ("list", "describe", "explain"):
            measure("examples", command, EXAMPLES, folder)
        for nodes in sizes:
            write_dump(dump := folder / "dump.json", nodes)
            label = f"{nodes} nodes, {dump.stat().st_size / 1e6:.0f} MB"
            assert measure(label, "list", dump, folder) == nodes * DEVICES
            (rule,) = measure(label, "describe", dump, folder)["rules"]
            assert [each["name"] for each in rule["evictions"]] == ["node-0"]
            for each in measure(label, "explain", dump, folder)["claims"]:
                large = 22 + int(each["name"].removeprefix("pending-")) // 10 % 5
                assert len(each["results"]) == (large if large <= 24 else 8)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [500, 5000])
