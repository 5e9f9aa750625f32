"""`check-driver` as a driver's author meets it. `make mutants ARGS=contract` shows that rules can fail."""

import contextlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import Mock

import psutil
import pytest

from dra_api import kinds
from dra_api.client import Client
from dra_conformance.model import timeouts
from tests.paths import ROOT

EXAMPLE = ROOT / "examples/check-driver"
OWN_DRIVER = [sys.executable, "-m", "dra_driver", f"--config={EXAMPLE / 'driver.yaml'}"]
HASTY = "{schemaVersion: 1, limits: {startSeconds: 2}, node: {initCommands: [[echo, made no device]]}}"


def check(folder, *arguments):
    command = [sys.executable, "-m", "dra_conformance", "check-driver", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return done, json.loads((folder / "dra-reports/check-driver-upstream/report.json").read_text())


@pytest.mark.parametrize(
    ("arguments", "config", "message"),
    [
        ([], "", "give the command that starts the driver"),
        (["--", "./absent"], "", "cannot run './absent'"),
        (["--driver=gpu"], "", "--driver needs --backend existing"),
        (["--backend=existing", "--", "sh"], "", "name the installed driver with --driver"),
        (["--", "sh"], "{schemaVersion: 1, limit: {}}", "did you mean limits"),
        (["--", "sh"], "{schemaVersion: 1, sample: {capacity: {memory: lots}}}", "lots"),
        (["--", "sh"], "{schemaVersion: 1, stateFiles: state.json}", "must be an absolute path"),
        (["--", "sh"], "{schemaVersion: 1, hostPaths: [/dev/null]}", "only `hostDevices` grants that"),
        (["--", "sh"], "{schemaVersion: 1, hostPaths: [absent]}", "absent, in `hostPaths`, does not exist"),
        (["--", "sh"], "{schemaVersion: 1, node: {files: {/a/../..: x}}}", "absolute path below /"),
        (["--", "sh"], "{schemaVersion: 1, node: {links: ['a b']}}", "links"),
        (["--manifests=check.yaml", "--", "sh"], "", "the output of `helm template`"),
    ],
)
def test_bad_input_is_one_line(command, tmp_path, arguments, config, message):
    (tmp_path / "check.yaml").write_text(config or "schemaVersion: 1")

    status, _, errors = command("check-driver", "--config=check.yaml", *arguments)

    assert (status, errors.count("\n")) == (2, 1)
    assert message in errors


@pytest.mark.parametrize(
    ("script", "cause"),
    [("exit 3", "the driver exited with status 3"), ("sleep 600", "the driver did not register in")],
)
def test_a_driver_that_does_not_start_ends_the_run_with_its_log(tmp_path, script, cause):
    (tmp_path / "check.yaml").write_text(HASTY)
    script = f"echo no GPU on $NODE_NAME; {script} # {tmp_path}"

    done, report = check(
        tmp_path, "--config=check.yaml", "--kubernetes=1.34", "-n0", "--", "sh", "-c", script
    )

    assert (done.returncode, report["verdict"]["result"]) == (2, "incomplete")
    assert cause in done.stderr
    assert "no GPU on node-first" in done.stderr
    assert "The output of the init command echo ends:\nmade no device" in done.stderr
    assert subprocess.run(["pgrep", "-f", str(tmp_path)], capture_output=True).stdout == b""


@pytest.mark.parametrize(("options", "status"), [([], 0), (["--strict"], 1)])
def test_a_broken_should_is_a_warning_that_says_what_to_change(tmp_path, options, status):
    config = (EXAMPLE / "driver.yaml").read_text() + "services: [v1]\n"
    (tmp_path / "driver.yaml").write_text(config)
    driver = [*OWN_DRIVER[:-1], "--config=driver.yaml"]

    done, report = check(
        tmp_path, "--kubernetes=1.34", "-n0", "-k", "DRV-04 or DRV-45", *options, "--", *driver
    )

    assert done.returncode == status
    assert {each["id"]: each["outcome"] for each in report["behaviours"]} == {
        "DRV-04": "warning",
        "DRV-45": "passed",
    }
    for shown in ("Seen:   it lists only v1", "Source: KEP-4381", "Change: serve both", "offers 4 devices"):
        assert shown in done.stdout


@pytest.mark.slow
def test_a_driver_that_up_runs_is_checked_as_an_installed_one(tmp_path):
    (tmp_path / "two.yaml").write_text("{schemaVersion: 1, name: two}")
    command = [sys.executable, "-m", "dra_conformance", "up", "--flavor=two.yaml"]
    command += ["--driver-command", shlex.join(OWN_DRIVER)]
    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as up:
        try:
            kubeconfig = up.stdout.readline().strip()
            existing = ["--backend=existing", f"--kubeconfig={kubeconfig}", "--yes"]
            done, report = check(tmp_path, *existing, "--driver=gpu.example.com")
            (tmp_path / "typo.yaml").write_text("{schemaVersion: 1, sample: {selectors: ['false']}}")
            typo, _ = check(
                tmp_path,
                *existing,
                "--driver=gpu.example.com",
                "--config=typo.yaml",
                "-k",
                "DRV-12 or DRV-06",
            )
            client = Client.from_kubeconfig(Path(kubeconfig))
            left = [
                each["metadata"]["name"]
                for kind in (kinds.POD, kinds.CLASS)
                for each in client.resource(kind).list()
            ]
            client.close()
        finally:
            up.terminate()
        assert "node-2: kubelet folder " in up.stderr.read()

    passed = [each["id"] for each in report["behaviours"] if each["outcome"] == "passed"]
    assert (done.returncode, passed) == (0, [f"DRV-{n:02}" for n in (6, 7, 8, 12, 23, 41, 63, 64)])
    assert "left out on an existing cluster" in done.stdout
    assert typo.returncode == 1
    assert "the sample claim cannot be allocated, so no pod ran" in typo.stdout
    assert left == ["gpu.example.com"]


@pytest.mark.slow
def test_an_installed_driver_whose_devices_are_all_busy_gets_no_pass(tmp_path):
    (tmp_path / "one.yaml").write_text("{schemaVersion: 1, name: one, kubelets: [{}]}")
    (tmp_path / "driver.yaml").write_text("{version: 1, name: a.test, pools: [{devices: [{name: d}]}]}")
    command = [sys.executable, "-m", "dra_conformance", "up", "--flavor=one.yaml", "--kubernetes=1.34.3"]
    command += ["--driver-command", shlex.join([*OWN_DRIVER[:-1], "--config=driver.yaml"])]
    request = {"name": "all", "exactly": {"deviceClassName": "a.test", "allocationMode": "All"}}
    specs = {
        kinds.CLAIM: {"devices": {"requests": [request]}},
        kinds.POD: {
            "containers": [{"name": "main", "image": "none"}],
            "resourceClaims": [{"name": "all", "resourceClaimName": "holder"}],
        },
    }
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as up:
        try:
            kubeconfig = up.stdout.readline().strip()
            with contextlib.closing(Client.from_kubeconfig(Path(kubeconfig))) as client:
                for kind, spec in specs.items():
                    client.resource(kind, "default").create({"metadata": {"name": "holder"}, "spec": spec})
                pods = client.resource(kinds.POD, "default")
                assert timeouts.poll(lambda: pods.get("holder")["spec"].get("nodeName"), 60)
            existing = ["--backend=existing", f"--kubeconfig={kubeconfig}", "--yes", "--driver=a.test"]
            done, report = check(tmp_path, *existing, "-k", "DRV-12 or DRV-06")
        finally:
            up.terminate()

    assert (report["verdict"]["result"], outcomes(report)["DRV-06"]) == ("incomplete", "passed")
    assert (done.returncode, "or free a device" in done.stdout) == (1, True), done.stdout


@pytest.mark.slow
def test_a_slice_without_devices_is_judged(tmp_path):
    """Kubernetes 1.34 serves its devices as null."""
    (config := tmp_path / "driver.yaml").write_text(
        "{version: 1, name: a.test, pools: [{devices: [{name: d}]}, {name: empty}]}"
    )
    rules = "DRV-06 or DRV-09 or DRV-12"

    done, report = check(
        tmp_path, "--kubernetes=1.34", "-n0", "-k", rules, "--", *OWN_DRIVER[:-1], f"--config={config}"
    )

    assert outcomes(report) == dict.fromkeys(rules.split(" or "), "passed"), done.stdout


def changed_driver(folder, change):
    """The command of this project's driver, after these lines have run in its process."""
    start = "import os, sys\nfrom dra_driver import cli, services\n"
    (folder / "changed.py").write_text(f"{start}{change}\nsys.exit(cli.main())\n")
    return ["--", sys.executable, "changed.py", OWN_DRIVER[-1]]


def outcomes(report):
    return {each["id"]: each["outcome"] for each in report["behaviours"]}


def test_an_exit_fails_even_a_should_and_its_last_words_are_shown_safely(tmp_path):
    driver = changed_driver(
        tmp_path,
        """
def devices_of(*arguments, usual=services.devices_of):
    if len(devices := usual(*arguments)) > 1:
        print(f"::error \\x1b[31mtwo devices with {devices[0].config}", flush=True)
        os._exit(2)
    return devices
services.devices_of = devices_of""",
    )
    (tmp_path / "check.yaml").write_text("{schemaVersion: 1, sample: {config: {licence: made-up-code}}}")

    done, report = check(tmp_path, "--config=check.yaml", "-n0", "-k", "DRV-15 or DRV-36", *driver)

    assert (done.returncode, outcomes(report)) == (1, {"DRV-15": "failed", "DRV-36": "skipped"})
    assert (
        "the driver exited with status 2: ::error two devices with {'licence': '[redacted]'}" in done.stdout
    )
    assert "would let more rules be judged:\n  configs: DRV-36" in done.stdout
    assert "\x1b" not in done.stdout
    assert not [line for line in done.stdout.splitlines() if line.strip().startswith("::")]
    written = [path for path in (tmp_path / "dra-reports").rglob("*") if path.is_file()]
    assert not [path for path in written if b"made-up-code" in path.read_bytes()]


def test_a_driver_that_prepares_nothing_passes_no_rule_that_compares(tmp_path):
    driver = changed_driver(tmp_path, "services.ClaimService._prepare = lambda *_: {}")

    done, report = check(tmp_path, "-n0", "-k", "DRV-26 or DRV-40", *driver)

    assert (done.returncode, set(outcomes(report).values())) == (5, {"skipped"})


@pytest.mark.slow
def test_one_pool_name_for_all_nodes_fails_only_its_own_rule(tmp_path):
    (tmp_path / "driver.yaml").write_text(
        "{version: 1, name: a.test, pools: [{name: one, devices: [{name: d}]}]}"
    )

    done, report = check(
        tmp_path, "-n8", "-k", "DRV-0 or DRV-12 or DRV-45", "--", *OWN_DRIVER[:-1], "--config=driver.yaml"
    )

    assert {rule: seen for rule, seen in outcomes(report).items() if seen != "passed"} == {"DRV-07": "failed"}
    assert "its pool one has that name on every node" in done.stderr


@pytest.mark.slow
def test_binding_conditions_without_a_controller_accuse_nobody(tmp_path):
    (tmp_path / "check.yaml").write_text("{schemaVersion: 1, limits: {startSeconds: 8}}")
    driver = [*OWN_DRIVER[:-1], f"--config={ROOT / 'tests/mutants/nri_driver/driver.yaml'}"]

    done, report = check(tmp_path, "--config=check.yaml", "-n0", "-k", "DRV-12 or DRV-45", "--", *driver)

    assert outcomes(report) == {"DRV-12": "error", "DRV-45": "passed"}
    assert "give its `controller`" in done.stdout


@pytest.mark.parametrize(("devices", "side_by_side"), [("[/dev/null]", False), ("[]", True)])
def test_rules_take_turns_on_real_hardware(command, tmp_path, monkeypatch, devices, side_by_side):
    (tmp_path / "check.yaml").write_text(f"{{schemaVersion: 1, hostDevices: {devices}}}")
    monkeypatch.setattr("dra_conformance.commands.running.judge", judge := Mock(return_value=0))

    command("check-driver", "--config=check.yaml", "--kubernetes=1.34.3", "-kDRV-45", "--", *OWN_DRIVER)

    assert (judge.call_args.args[1].workers > 1) is side_by_side


@pytest.mark.slow
def test_real_hardware_gets_one_driver_and_is_left_unprepared(tmp_path):
    """The device is a pseudo-terminal of the test's own, to which the driver writes what it does."""
    ours, device = os.openpty()
    path = os.ttyname(device)
    driver = changed_driver(
        tmp_path,
        f"""
for name, sign in (("_prepare", b"+"), ("_unprepare", b"-")):
    def call(self, claim, usual=getattr(services.ClaimService, name), sign=sign):
        os.write(os.open({path!r}, os.O_WRONLY | os.O_NOCTTY), sign)
        return usual(self, claim)
    setattr(services.ClaimService, name, call)""",
    )
    (tmp_path / "check.yaml").write_text(f"{{schemaVersion: 1, hostDevices: [{path}]}}")

    _, report = check(tmp_path, "--config=check.yaml", "-k", "DRV-07 or DRV-45", *driver)

    assert outcomes(report) == {"DRV-07": "skipped", "DRV-45": "passed"}
    assert os.read(ours, 100).startswith(b"+-")
    os.close(ours)
    os.close(device)


@pytest.mark.slow
@pytest.mark.parametrize("victim", ["check-driver", "etcd"])
def test_a_kill_in_mid_run_ends_it_and_leaves_no_folder(victim, tmp_path):
    command = [
        sys.executable,
        "-m",
        "dra_conformance",
        "check-driver",
        "-n0",
        "-k",
        "DRV-10",
        "--",
        *OWN_DRIVER,
    ]
    with tempfile.TemporaryDirectory(dir="/tmp", prefix="t") as name:
        temporary = Path(name)
        environment = os.environ | {"TMPDIR": name}
        with subprocess.Popen(
            command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE, text=True
        ) as run:
            assert timeouts.poll(lambda: list(temporary.glob("*/drv-10*/root")), 120)
            started = psutil.Process(run.pid).children(recursive=True)
            (next(each for each in started if each.name() == "etcd") if victim == "etcd" else run).kill()

            assert victim != "etcd" or "etcd was killed" in run.communicate(timeout=60)[1]
        assert timeouts.poll(lambda: not list(temporary.iterdir()), 20), list(temporary.iterdir())
