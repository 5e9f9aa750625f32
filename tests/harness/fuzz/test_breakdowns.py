"""What a search says when a part of its cluster dies, or when it is killed itself."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

from dra_conformance.cli import main
from dra_conformance.fuzz.allocation.runner import AllocationRunner
from dra_conformance.fuzz.history.rounds import Round
from dra_conformance.model.roles import Role

STEP_OF_MODE = {"allocation": (AllocationRunner, "_settle"), "history": (Round, "_settle")}
MODES = ["allocation", pytest.param("history", marks=pytest.mark.slow)]


@pytest.fixture
def search(monkeypatch, tmp_path, capsys):
    """Judges one case for each `harm`, which is done to the cluster in the middle of it, once."""

    def search(mode, *harms):
        owner, name = STEP_OF_MODE[mode]
        step, pending = getattr(owner, name), list(harms)

        def harmed(self, *args, **options):
            if pending:
                pending.pop(0)(getattr(self, "cluster", None) or self._cluster)
            return step(self, *args, **options)

        monkeypatch.setattr(owner, name, harmed)
        arguments = ["--mode", mode, "--kubernetes", "1.34.3", "--cases", str(len(harms)), "--seed", "2"]
        status = main(["fuzz", *arguments, "--report-dir", str(tmp_path)])
        [summary] = tmp_path.glob("fuzz/*.json")
        return status, "".join(capsys.readouterr()), json.loads(summary.read_text())

    return search


@pytest.mark.parametrize("mode", MODES)
def test_a_scheduler_that_dies_once_fails_the_search_and_leaves_its_case_and_log(search, tmp_path, mode):
    status, _, summary = search(mode, lambda cluster: cluster.signal(Role.SCHEDULER, signal.SIGABRT))

    [crash] = [each for each in summary["findings"] if each["symptom"] == "crash"]
    text = (tmp_path / "fuzz" / crash["file"]).read_text()
    assert (status, crash["knownIssue"]) == (1, None)
    assert "SIGABRT" in text
    assert "add-pod" in text or "kind: Pod" in text


def test_a_dead_api_server_is_named_and_is_no_clean_result(search):
    status, said, summary = search(
        "allocation", lambda cluster: cluster.signal(Role.API_SERVER, signal.SIGKILL)
    )

    assert (status, summary["complete"]) == (2, False)
    assert "kube-apiserver was killed" in said
    assert "No findings" not in said


@pytest.mark.slow
def test_a_search_that_breaks_down_after_a_case_does_not_say_that_it_found_nothing(search):
    status, said, summary = search(
        "allocation", lambda _: None, lambda cluster: cluster.signal(Role.API_SERVER, signal.SIGKILL)
    )

    assert (status, summary["cases"]["judged"], summary["complete"]) == (2, 1, False)
    assert "No findings" not in said


@pytest.mark.slow
@pytest.mark.parametrize("mode", STEP_OF_MODE)
def test_a_dead_etcd_is_named(search, mode):
    status, said, summary = search(mode, lambda cluster: os.kill(cluster._group.pid("etcd"), signal.SIGKILL))

    assert (status, summary["complete"]) == (2, False)
    assert "etcd was killed" in said


@pytest.mark.slow
def test_a_full_disk_is_named(search, monkeypatch):
    def fill(cluster):
        usage = shutil.disk_usage(cluster.cluster_dir.folder)
        monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=0))

    status, said, _ = search("history", fill)

    assert status == 2
    assert "is full; free some space, or set TMPDIR" in said


def test_a_search_that_is_killed_leaves_no_earlier_complete_summary(tmp_path):
    summary = tmp_path / "fuzz" / "upstream-1.34.3-seed-1.json"
    summary.parent.mkdir()
    summary.write_text('{"complete": true}')
    arguments = ["fuzz", "--kubernetes", "1.34.3", "--seed", "1", "--report-dir", tmp_path]

    with subprocess.Popen([sys.executable, "-m", "dra_conformance", *arguments]) as process:
        while json.loads(summary.read_text())["complete"] and process.poll() is None:
            time.sleep(0.05)
        process.kill()

    assert process.returncode == -signal.SIGKILL
    assert json.loads(summary.read_text())["complete"] is False
