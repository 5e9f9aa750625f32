"""Whole runs through --backend existing."""

import json
import subprocess
import sys

from dra_api import kinds


def test_a_kept_run_without_a_driver_is_incomplete_and_says_what_it_assumed(host, tmp_path):
    options = ["--backend=existing", "--yes", "--keep", f"--kubeconfig={host.description.kubeconfig}"]
    options += ["--require=kubelet", "-k", "NODE-0 or PRIO-02", "-m", "slow or not slow", "-n0"]

    done = subprocess.run(
        [sys.executable, "-m", "dra_conformance", "run", *options],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )

    report = json.loads((tmp_path / "dra-reports/all-on-upstream/report.json").read_text())
    assert done.returncode == 3
    assert "the driver has no image; pass --driver-image  (NODE-0" in done.stdout.partition("Required")[2]
    assert done.stdout.splitlines()[-1].endswith("not judged at all: kubelet")
    assert "all-on" not in done.stdout
    assert (report["run"]["server"], report["run"]["context"]) == (host.client.host, "dra-conformance")
    assert set(report["run"]["gates"]["kube-apiserver"].values()) == {"read"}
    assert set(report["run"]["gates"]["kube-scheduler"].values()) == {"assumed"}
    for kind in (kinds.POD, kinds.CLAIM, kinds.SLICE, kinds.CLASS):
        labels = [each["metadata"].get("labels", {}) for each in host.client.resource(kind).list()]
        assert any(each.get("dra-conformance.dev/scenario", "").startswith("prio-02") for each in labels), (
            kind
        )
