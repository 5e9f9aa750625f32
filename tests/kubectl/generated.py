"""Seeded clusters and workloads. All names begin with a prefix, so that many cases share a real cluster."""

from .objects import cel, manifest, pod_template

MODELS = ("h100", "l4")


def driver(prefix):
    return f"{prefix}.example.com"


def cluster(chance, prefix, nodes, held=False):
    """Nodes with whole, shareable or partitioned devices, and perhaps claims that hold some."""
    spec = {
        "selectors": cel(f"device.driver == '{driver(prefix)}'"),
        "extendedResourceName": f"example.com/{prefix}",
    }
    objects = [manifest("DeviceClass", prefix, spec)]
    for number in range(nodes):
        name = f"{prefix}-n{number}"
        labels = {"case": prefix, "zone": chance.choice("ab"), "kubernetes.io/hostname": name}
        taints = [{"key": "reserved", "effect": "NoSchedule"}] if chance.random() < 0.1 else []
        allocatable = {"pods": "110", "cpu": str(chance.choice([2, 8, 8])), "memory": "8Gi"}
        status = {"allocatable": allocatable, "capacity": allocatable}
        objects.append(manifest("Node", name, {"taints": taints}, "v1", labels=labels) | {"status": status})
        parts = _slices(chance, name)
        pool = {"name": name, "generation": 1, "resourceSliceCount": len(parts)}
        place = {"driver": driver(prefix), "nodeName": name, "pool": pool}
        objects += [manifest("ResourceSlice", f"{name}-{n}", place | part) for n, part in enumerate(parts)]
        if held and chance.random() < 0.6:
            result = {"request": "r", "driver": driver(prefix), "pool": name}
            result["device"] = chance.choice(parts[0]["devices"])["name"]
            allocation = {"devices": {"results": [result]}}
            objects.append(manifest("ResourceClaim", name, {}) | {"status": {"allocation": allocation}})
    return objects


def _slices(chance, node):
    style, model = chance.choice(["whole", "whole", "shared", "parts"]), chance.choice(MODELS)
    devices = []
    for index in range(chance.choice([2, 4, 4])):
        attributes = {
            "model": {"string": model},
            "numa": {"int": index % 2},
            "id": {"string": f"{node}-{index}"},
        }
        device = {"name": f"d{index}", "attributes": attributes, "capacity": {"mem": {"value": "8Gi"}}}
        if style == "shared":
            device["allowMultipleAllocations"] = True
        elif style == "parts":
            device["consumesCounters"] = [{"counterSet": "card", "counters": {"cores": {"value": "1"}}}]
        if chance.random() < 0.1:
            device["taints"] = [{"key": "faulty", "effect": "NoSchedule"}]
        devices.append(device)
    counters = {"sharedCounters": [{"name": "card", "counters": {"cores": {"value": "3"}}}]}
    return [{"devices": devices}, *([counters] if style == "parts" else [])]


def demand(chance, prefix):
    """The spec of a claim."""

    def ask():
        asked = {"deviceClassName": prefix, "count": chance.choice([1, 1, 1, 2, 3])}
        tests = [
            f"model == '{chance.choice(MODELS)}'",
            "numa < 1",
            f"id != '{prefix}-n0-1'",
            f"id == '{prefix}-n1-0'",
        ]
        if chance.random() < 0.5:
            asked["selectors"] = cel(f"device.attributes['{driver(prefix)}'].{chance.choice(tests)}")
        if chance.random() < 0.25:
            asked["capacity"] = {"requests": {"mem": chance.choice(["3Gi", "4Gi", "9Gi"])}}
        if chance.random() < 0.2:
            asked["tolerations"] = [{"key": "faulty", "operator": "Exists"}]
        return asked

    request = {"exactly": ask()}
    if chance.random() < 0.2:
        request = {"firstAvailable": [{"name": name, **ask()} for name in ("best", "next")]}
    constraints = [{"matchAttribute": f"{driver(prefix)}/numa"}] if chance.random() < 0.25 else []
    return {"devices": {"requests": [{"name": "r", **request}], "constraints": constraints}}


def workload(chance, prefix):
    """The workload comes last, after its claim or template."""
    source = chance.choice(["template"] * 4 + ["claim", "extended"])
    objects, limits = [], {"cpu": 1} if chance.random() < 0.3 else {}
    fields = {"nodeSelector": {"case": prefix} | ({"zone": "a"} if chance.random() < 0.2 else {})}
    if source == "template":
        objects.append(manifest("ResourceClaimTemplate", prefix, {"spec": demand(chance, prefix)}))
        fields["templates"] = [prefix]
    elif source == "claim":  # On which node it lands is open, so nothing else may depend on that.
        objects.append(manifest("ResourceClaim", prefix, demand(chance, prefix)))
        fields["claims"], limits = [prefix], {}
    else:
        limits[f"example.com/{prefix}"] = chance.choice([1, 2])
    if source != "claim" and chance.random() < 0.15:
        term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": prefix}}}
        fields["affinity"] = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    if chance.random() < 0.2:
        fields["tolerations"] = [{"key": "reserved", "operator": "Exists"}]
    containers = [{"name": "main", "image": "none", "resources": {"limits": limits}}]
    template = pod_template({"app": prefix}, containers=containers, **fields)

    count, selector = chance.randint(1, 6), {"selector": {"matchLabels": {"app": prefix}}}
    kind = chance.choice(
        ["Deployment", "ReplicaSet", "StatefulSet", "Job"] + ["DaemonSet"] * (source != "claim")
    )
    if kind == "Job":
        template["spec"]["restartPolicy"] = "Never"
        return [*objects, manifest(kind, prefix, {"parallelism": count, "template": template}, "batch/v1")]
    spec = selector | {"template": template} | ({} if kind == "DaemonSet" else {"replicas": count})
    spec |= {"podManagementPolicy": "Parallel"} if kind == "StatefulSet" else {}
    return [*objects, manifest(kind, prefix, spec, "apps/v1")]
