"""Hunts planted faults with the fuzzer's histories, which know nothing of them."""

import contextlib
import time
from concurrent.futures import ProcessPoolExecutor

import msgspec

from dra_conformance.backends import local
from dra_conformance.backends.releases import resolve
from dra_conformance.fuzz.history import campaign, generate
from dra_conformance.fuzz.history.findings import Finding
from dra_conformance.fuzz.history.rounds import Round
from dra_conformance.model import flavors
from dra_conformance.model.cluster import Setup
from tests.mutants.planting import planted, source_copy

MINUTES = 10
SEED = 1
GOAL = 0.9


def hunt_all(faults, jobs):
    with ProcessPoolExecutor(jobs) as pool:
        caught = sum(pool.map(hunt, faults))
    print(f"\n{caught} of {len(faults)} faults were caught; the goal is {GOAL:.0%}")
    return 0 if caught >= GOAL * len(faults) else 1


def hunt(fault):
    """A finding counts if it is no known issue, and the same round does not show it without the fault."""
    began, played = time.monotonic(), 0
    with source_copy() as copy, planted(fault, copy), _cluster() as cluster:
        for batch in generate.rounds(SEED, campaign.themes_of(cluster), campaign.LANES):
            played, suspects = played + len(batch), _unexplained(cluster, batch)
            seconds = time.monotonic() - began
            if suspects and (symptoms := suspects - _without_a_fault(batch)):
                print(f"{min(symptoms):<28}{played:>4} histories {seconds:>4.0f} s  {fault.name}", flush=True)
                return True
            if seconds > 60 * MINUTES:
                break
    print(f"{'SURVIVED':<28}{played:>4} histories {seconds:>4.0f} s  {fault.name}", flush=True)
    return False


def _without_a_fault(batch):
    with source_copy(), _cluster() as cluster:
        return _unexplained(cluster, batch)


def _unexplained(cluster, batch):
    results = zip(batch, Round(cluster).play(batch), strict=True)
    findings = (Finding(cluster.description, history, result, 1, 1) for history, result in results if result)
    return {each.symptom for each in findings if not each.issue}


@contextlib.contextmanager
def _cluster():
    flavor = msgspec.structs.replace(flavors.load("all-on"), kubelets=(flavors.Override(),), promises=())
    with local.start(resolve(Setup(flavor, target="reference", kubernetes="1.37"))) as cluster:
        yield cluster
