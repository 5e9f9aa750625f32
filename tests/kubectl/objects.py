"""Manifests that go with the examples' class `gpu` and driver."""

DRIVER = "gpu.example.com"
OURS = "reference.dra-conformance.dev/v1alpha1"


def manifest(kind, name, spec, api_version="resource.k8s.io/v1", **metadata):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **metadata}, "spec": spec}


def cel(expression):
    return [{"cel": {"expression": expression}}]


def model(name):
    return cel(f"device.attributes['{DRIVER}'].model == '{name}'")


def claim(name="c", *, namespace=None, **fields):
    requests = [{"name": "gpu", "exactly": {"deviceClassName": "gpu", **fields}}]
    where = {"namespace": namespace} if namespace else {}
    return manifest("ResourceClaim", name, {"devices": {"requests": requests}}, **where)


def template(name="t", **fields):
    return manifest("ResourceClaimTemplate", name, {"spec": claim(**fields)["spec"]})


def pod(name="p", *, claims=(), templates=(), **spec):
    entries = [{"name": f"claim{n}", "resourceClaimName": each} for n, each in enumerate(claims)]
    entries += [{"name": f"own{n}", "resourceClaimTemplateName": each} for n, each in enumerate(templates)]
    containers = [{"name": "main", "image": "none"}]
    return manifest("Pod", name, {"containers": containers, "resourceClaims": entries, **spec}, "v1")


def node(name, *, labels=None, **spec):
    return manifest("Node", name, spec, "v1", labels=labels or {})


def rule(name="r", effect="NoExecute", *, time_added=None, **selector):
    taint = {"key": "maintenance", "effect": effect} | ({"timeAdded": time_added} if time_added else {})
    return manifest("DeviceTaintRule", name, {"deviceSelector": selector, "taint": taint}, OURS)


def patch(name, priority=0, filter=None, **attributes):
    attributes = {f"{DRIVER}/{key}": value for key, value in attributes.items()}
    devices = {"priority": priority, "attributes": attributes} | ({"filter": filter} if filter else {})
    return manifest("ResourceSlicePatch", name, {"devices": devices}, OURS)


def resource_slice(name, devices, slices=1, **place):
    pool = {"name": name, "generation": 1, "resourceSliceCount": slices}
    return manifest("ResourceSlice", name, {"driver": DRIVER, "pool": pool, "devices": devices, **place})
