"""`check-driver` with a driver that dies, pries or floods its log, and on a disk that fills up."""

import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from dra_conformance.model import timeouts
from tests.harness.driver_check.test_sandbox import PANIC

from .test_check_driver import OWN_DRIVER, changed_driver, check, outcomes

pytestmark = pytest.mark.slow


def test_a_driver_that_exits_after_it_has_registered_is_reported_with_its_status(tmp_path):
    (tmp_path / "driver.yaml").write_text("{version: 1, name: a.test}")
    change = """
import threading
def notify(*arguments, usual=services.RegistrationService.NotifyRegistrationStatus):
    threading.Timer(1, os._exit, [7]).start()
    return usual(*arguments)
services.RegistrationService.NotifyRegistrationStatus = notify"""
    driver = [*changed_driver(tmp_path, change)[:-1], "--config=driver.yaml"]

    done, _ = check(tmp_path, "-n0", "-k", "DRV-12", *driver)

    assert "exited with status 7" in done.stdout + done.stderr
    assert done.returncode


def test_a_driver_that_hashes_the_pods_uid_is_judged_on_rolling_updates(tmp_path):
    """The Go helper does that for a driver with a long name."""
    change = """
import hashlib
sys.argv.append("--instance=" + hashlib.sha256(os.environ["POD_UID"].encode()).hexdigest()[:8])"""

    _, report = check(tmp_path, "-n0", "-k", "DRV-53", *changed_driver(tmp_path, change))

    assert outcomes(report) == {"DRV-53": "passed"}


def test_a_driver_sees_nothing_of_the_callers_and_cannot_fill_the_report(tmp_path, monkeypatch):
    monkeypatch.setenv("OF_THE_CALLER", "the value")
    (tmp_path / "notes").write_text("the notes")
    script = 'yes | head -c 30000000; echo "I found:$OF_THE_CALLER:$(cat note?):"; exit 1'

    done, _ = check(tmp_path, "-n0", "-k", "DRV-12", "--", "sh", "-c", script)

    written = sum(each.stat().st_size for each in (tmp_path / "dra-reports").rglob("*"))
    found = [line.strip() for line in done.stderr.splitlines() if line.strip().startswith("I found")]
    assert (found, written < 20_000_000) == (["I found:::"], True)


def test_a_panic_in_a_rule_is_shown_by_its_own_frame_and_its_long_log_is_cut(tmp_path):
    change = f"""
def unprepare(*_):
    print(("y" * 99 + chr(10)) * 120_000 + {PANIC!r} + "::error from the log", flush=True)
    os._exit(2)
services.ClaimService._unprepare = unprepare"""

    done, report = check(tmp_path, "--kubernetes=1.34", "-n0", "-kDRV-27", *changed_driver(tmp_path, change))

    written = sum(each.stat().st_size for each in (tmp_path / "dra-reports").rglob("*"))
    commands = [line for line in done.stdout.splitlines() if line.strip().startswith("::")]
    assert outcomes(report) == {"DRV-27": "failed"}
    assert ("state.go:163" in done.stdout, commands, written < 10_000_000) == (True, [], True)


def test_a_temporary_folder_that_fills_up_is_named(tmp_path):
    """The folder is a small file system that only the command's own mount namespace has."""
    mounted = ["unshare", "-Urm", "sh", "-c", 'mount -t tmpfs -o size=400m none "$TMPDIR" && exec "$@"', "-"]
    command = [*mounted, sys.executable, "-m", "dra_conformance", "check-driver", "-n0", "-k", "DRV-10"]
    with (
        tempfile.TemporaryDirectory(dir="/tmp", prefix="t") as name,
        subprocess.Popen(
            [*command, "--", *OWN_DRIVER],
            cwd=tmp_path,
            env=os.environ | {"TMPDIR": name},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as run,
    ):
        inside = Path(f"/proc/{run.pid}/root{name}")
        assert timeouts.poll(lambda: list(inside.glob("*/drv-10*")), 300)
        with contextlib.suppress(OSError), (inside / "filling").open("wb", buffering=0) as filling:
            for _ in range(400):
                filling.write(bytes(2**20))
        said = run.communicate()[0]

    assert (run.returncode, "set TMPDIR" in said) == (2, True), said
