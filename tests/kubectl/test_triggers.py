"""`bugs -f` names each bug that has a trigger for its own reproducers, but on no release that has the fix."""

import faulthandler
import os
import re
import subprocess
import sys

import pytest

import dra_bugs
from dra_conformance.fuzz.api.case import read_case
from tests.paths import ROOT

from .objects import asking, claim, gpu_class, gpus, held, partitions, pod, rule, template, with_request

RECORDS = dra_bugs.load_shipped()
TRIGGERED = [each for each in RECORDS if each.trigger]
IN_THE_SUITE = [each for each in TRIGGERED if each.behaviours and not each.values]
OTHERS = [each for each in TRIGGERED if each not in IN_THE_SUITE]

COMMENTED_OUT = re.compile(r"^# ---\n(# (?!Then:).*\n)+", re.M)
SERVED = gpu_class(extendedResourceName="example.com/gpu")
LIMIT = {"limits": {"example.com/gpu": 1}}
GROUP = {"schedulingGroup": {"podGroupName": "g"}}


def container(name, resources, **fields):
    return {"name": name, "image": "none", "resources": resources, **fields}


def counted_from_capacity():
    counters, listed = partitions("a", half=1)
    use = listed["spec"]["devices"][0]["consumesCounters"][0]
    use["counters"]["mem"] = {"valueFrom": {"capacityName": "mem"}}
    return counters, listed


OBJECTS = {
    "into the group's shared claim": [SERVED, claim(), pod(claims="c", **GROUP, **asking(**LIMIT))],
    "allocations swapped": [claim(), template(), pod(claims="c", templates="t", **GROUP)],
    "before its allocation": [SERVED, claim(), pod(claims="c", **GROUP, **asking(**LIMIT))],
    "finds no cycle state": [template(), pod(templates="t", **GROUP)],
    "no health for devices that it got through": [SERVED, pod(**asking(**LIMIT))],
    "has only one of its requests": [
        with_request(claim(), "nic", deviceClassName="nic"),
        pod(claims="c", **asking(claims=[{"name": "claim0", "request": "nic"}])),
    ],
    "all of a pod's extended resources": [SERVED, pod(containers=[container(each, LIMIT) for each in "ab"])],
    "a sidecar shows no health": [
        claim(),
        pod(
            claims="c",
            initContainers=[container("s", {"claims": [{"name": "claim0"}]}, restartPolicy="Always")],
        ),
    ],
    "an init container gets devices": [
        SERVED,
        pod(initContainers=[container("i", LIMIT)], **asking(**LIMIT)),
    ],
    "through valueFrom": [gpu_class(), *counted_from_capacity(), claim()],
    "prepared twice": [claim(), template(), *(pod(each, claims="c", templates="t") for each in "pq")],
    "a later NoExecute rule": [
        gpu_class(),
        gpus("a"),
        held("c", "a", "gpu-0"),
        rule("earlier", "NoSchedule", pool="a"),
        rule("later", pool="a"),
    ],
}
"""For the bugs that only a crossing or an experiment has shown, by words of their summary."""


def objects_of(bug):
    """Those above, or those of the fuzzer's finding."""
    if given := [objects for words, objects in OBJECTS.items() if words in bug.summary]:
        return given[0]
    name = bug.id.replace("/kubernetes#", "-")
    (case,) = read_case(ROOT / "examples" / "findings" / f"{name}.yaml").cases
    return case.created().values()


def wrong_releases(devices, bug, files="", objects=()):
    """Of those that have the bug and those that have its fix, the ones for which `bugs` is mistaken."""

    def is_named(release):
        found = devices(f"bugs --kubernetes {release} -o json {files}", *objects).json["bugs"]
        return (bug.id, bug.summary) in [(each["id"], each["summary"]) for each in found]

    missed = [each for each in bug.seen_on[-1:] or [f"{bug.since}.0"] if not is_named(each)]
    return missed + [each for each in bug.fixed_in + bug.first_passed if is_named(each)]


def test_every_bug_has_a_symptom_in_one_of_its_records():
    described = [(each.id, each.summary) for each in RECORDS if each.symptom]
    assert sorted(described) == sorted({(each.id, each.summary) for each in RECORDS})
    assert [each.id for each in TRIGGERED if not each.symptom] == []


@pytest.mark.parametrize("bug", OTHERS, ids=lambda each: each.id)
def test_a_bug_without_a_test_of_its_own_is_named_for_its_objects(devices, bug):
    assert wrong_releases(devices, bug, objects=objects_of(bug)) == []


@pytest.fixture
def reproducers(tmp_path):
    """Each file, with its behaviour and case. The second run takes only the cases that the first skipped."""
    faulthandler.cancel_dump_traceback_later()  # Two runs can take longer than `make test` gives a test.
    (folder := tmp_path / "reproducers").mkdir(exist_ok=True)
    command = [sys.executable, "-m", "pytest", "suites", "-p", "tests.kubectl.keep_reproducers", "-n3"]
    command += ["-m", "not crossings", "--dra-allow-crashes", f"--dra-report-dir={tmp_path}"]
    for release in ("1.37.3", "1.38.0-rc.0"):
        environment = os.environ | {"REPRODUCERS": str(folder)}
        subprocess.run([*command, f"--dra-kubernetes={release}"], cwd=ROOT, env=environment, check=False)
    for path in folder.iterdir():  # A rule that would taint every device is commented out.
        path.write_text(COMMENTED_OUT.sub(lambda found: re.sub("(?m)^# ", "", found[0]), path.read_text()))
    return {path: path.stem.split(".", 1) for path in folder.iterdir()}


@pytest.mark.slow
def test_a_bug_is_named_for_all_its_own_reproducers(devices, reproducers):
    untried, wrong = [], []
    for bug in IN_THE_SUITE:
        own = [path for path, case in reproducers.items() if bug.covers(*case)]
        untried += [] if own else [bug.id]
        wrong += [
            (bug.id, path.name, each) for path in own for each in wrong_releases(devices, bug, f"-f {path}")
        ]
    assert (untried, wrong) == ([], [])
