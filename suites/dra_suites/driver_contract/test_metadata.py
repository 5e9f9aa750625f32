"""Device metadata: the file in which a container reads which devices each of its requests has got."""

from pathlib import PurePosixPath

import pytest

from dra_conformance.testing import behaviour
from dra_suites.driver_contract.rules import must, names_in, should

KEP = "KEP-5304"
FOLDER = PurePosixPath("/var/run/kubernetes.io/dra-device-attributes")
GROUP = "metadata.resource.k8s.io"


def mounts_of(driver, devices, request=None):
    """By their paths below FOLDER, in a container that names this request or the whole claim."""
    given = (each for each in devices if request is None or not each.requests or request in each.requests)
    ids, specs = [id for each in given for id in each.cdi_ids], driver.cdi()
    assert specs.names.issuperset(ids), specs.why_unresolvable(ids)
    paths = ((PurePosixPath(each.container_path), each) for each in specs.resolve(ids).mounts)
    return {str(path.relative_to(FOLDER)): each for path, each in paths if path.is_relative_to(FOLDER)}


def serves_metadata(driver):
    """Returns the mounts of a sample claim."""
    claim = driver.allocated()
    if not (mounts := mounts_of(driver, driver.prepared(claim))):
        pytest.skip("the driver serves no device metadata")
    return claim, mounts


@behaviour("DRV-59")
@must(KEP, "mount one read-only file for each request at the standard path, and describe the claim in it")
@pytest.mark.parametrize("pod_claim", ["", "own-name"], ids=["named", "template"])
def test_each_request_has_its_file(driver, pod_claim):
    """Each request's metadata is a read-only file at the standard path, with its claim and its devices."""
    driver.unprepare(serves_metadata(driver)[0])
    claim = driver.allocated(pod_claim=pod_claim)
    place = f"resourceclaimtemplates/{pod_claim}" if pod_claim else f"resourceclaims/{claim.ref.name}"

    mounts = mounts_of(driver, driver.prepare(claim))

    path = f"{place}/r0/{driver.name}-metadata.json"
    assert list(mounts) == [path], f"it mounts {', '.join(mounts) or 'nothing'} in the place of {path}"
    assert "ro" in mounts[path].options, "the file is mounted writable"
    for found in driver.json_objects(mounts[path].host_path):
        kind = found.get("apiVersion", "").partition("/")[0], found.get("kind")
        assert kind == (GROUP, "DeviceMetadata"), f"the file holds a {kind}"
        named = {field: found.get("metadata", {}).get(field) for field in claim.ref._fields}
        assert named == claim.ref._asdict(), f"the file describes the claim {named}"
        listed = {
            (request.get("name"), each.get("driver"), each.get("pool"), each.get("name"))
            for request in found.get("requests", ())
            for each in request.get("devices") or ()
        }
        due = {("r0", driver.name, *each) for each in names_in(driver.unit)}
        assert listed == due, f"the file lists {listed or 'no device'}, and the claim has {due}"


@behaviour("DRV-60")
@must(KEP, "give each request's file a CDI device of its own, and return it with that request's devices")
def test_a_container_sees_only_its_requests_file(driver):
    """A container that names one request gets the metadata of that request and of no other."""
    units = driver.units(2)
    driver.unprepare(serves_metadata(driver)[0])

    devices = driver.prepared_if_supported(driver.allocated(*units), "a claim with two requests")

    for request in ("r0", "r1"):
        seen = sorted(PurePosixPath(path).parent.name for path in mounts_of(driver, devices, request))
        assert seen == [request], f"a container that names {request} gets the files of {seen}"


@behaviour("DRV-61")
@must(KEP, "delete the claim's metadata files and their CDI specs in unprepare")
def test_unprepare_removes_the_files(driver):
    """Unprepare removes a claim's metadata files and the CDI specs that mount them."""
    claim, mounts = serves_metadata(driver)
    files = {each.host_path for each in mounts.values()}

    driver.unprepare(claim)

    left = [each for each in files if driver.node.root.on_host(each).exists()]
    assert not left, f"{left[0]} is still there"
    specs = driver.cdi()
    left = [name for name in specs.names if any(m.host_path in files for m in specs.resolve([name]).mounts)]
    assert not left, f"the CDI device {left[0]} still mounts a file that is gone"


@behaviour("DRV-62")
@should(
    f"{KEP}: readers of Kubernetes 1.37 and later expect v1beta1",
    "write v1beta1 first, and older versions after it; the Go helper can from v0.37",
)
def test_metadata_begins_with_v1beta1(driver):
    """A metadata file holds version v1beta1 of the format, before any alpha version."""
    [mount, *_] = serves_metadata(driver)[1].values()

    versions = [each.get("apiVersion", "").partition("/")[2] for each in driver.json_objects(mount.host_path)]

    assert "v1beta1" in versions and "alpha" not in versions[0], f"the file holds {', '.join(versions)}"
