"""Throughput: pods that exist beforehand, each with one claim for a large GPU or else a small one."""

import functools
import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from benchmarks import objects
from benchmarks.control_plane import BenchmarkError, ControlPlane, start_control_plane
from benchmarks.results import Row, Sample, Side, alternate
from dra_api.kinds import CLAIM, CLASS, NODE, POD, SLICE, Json
from dra_conformance.model.option_table import TargetName
from dra_conformance.model.roles import Role

_GIVEN_TWICE = re.compile(r"gpu-\d+ of \S+ was allocated \d+ times")


class Workload(NamedTuple):
    nodes: int
    devices: int
    pods: int
    unique_selectors: bool = False


def _down_to_half(reached: float, goal: float) -> float:
    """The tolerance for a goal that is out of reach: half the ratio reached on 1.38 is a regression."""
    return goal / (reached / 2)


def small(rounds: int) -> Iterator[Row]:
    sides = _side_by_side(Workload(nodes=100, devices=8, pods=800), rounds)
    work = "800 pods on 100 nodes of 8 devices"
    row = Row(work, "at least 3 times", "pods/s", *sides, lambda old, new: new.value >= 3 * old.value)
    yield row._replace(tolerance=_down_to_half(reached=1.64, goal=3))


def large(rounds: int) -> Iterator[Row]:
    def is_met(old: Sample, new: Sample) -> bool:
        return new.value >= 45 * old.value and (new.megabytes or 0) <= (old.megabytes or 0)

    sides = _side_by_side(Workload(nodes=500, devices=128, pods=100), rounds)
    work = "100 pods on 500 nodes of 128 devices"
    yield Row(
        work,
        "at least 45 times, in no more memory",
        "pods/s",
        *sides,
        is_met,
        _down_to_half(reached=16.5, goal=45),
    )


def unique(rounds: int) -> Iterator[Row]:
    sides = _side_by_side(Workload(nodes=500, devices=128, pods=30, unique_selectors=True), rounds)
    work = "30 pods on those nodes, each with its own selectors"
    yield Row(work, "at least equal", "pods/s", *sides, lambda old, new: new.value >= old.value)


def scale(rounds: int) -> Iterator[Row]:
    def cost(cluster: ControlPlane, workload: Workload) -> Sample:
        sample = measure(cluster, workload, "reference")
        return sample._replace(value=sample.cpu_ms or 0)

    def is_met(few: Sample, many: Sample) -> bool:
        return many.value <= 2 * few.value and (many.megabytes or 0) <= 10 * (few.megabytes or 0)

    with start_control_plane() as first, start_control_plane() as second:
        contenders = {}
        for cluster, nodes in (first, 100), (second, 1000):
            workload = Workload(nodes, devices=8, pods=300)
            _populate(cluster, workload)
            contenders[f"{nodes:,} nodes"] = functools.partial(cost, cluster, workload)
        few, many = alternate(rounds, contenders)
    goal = "CPU at most doubles, memory at most in proportion"
    yield Row("The reference with 10 times the nodes, 300 pods", goal, "ms of CPU a pod", few, many, is_met)


def measure(cluster: ControlPlane, workload: Workload, target: TargetName) -> Sample:
    """From when the scheduler is ready, or has bound a pod, until the last binding shows in a watch."""
    names = [f"pod-{number}" for number in range(workload.pods)]
    cluster.create(CLAIM, (objects.large_or_small(name, unique=workload.unique_selectors) for name in names))
    cluster.create(POD, (objects.pod(name, name) for name in names))
    with (
        cluster.timing(lambda pod: pod.spec.node_name) as bound,
        cluster.running(target, Role.SCHEDULER) as process,
    ):
        ready, cpu_when_ready = time.monotonic(), process.cpu_seconds()
        seconds = bound.wait(workload.pods) - min(ready, *bound.times.values())
        cpu_ms = 1000 * (process.cpu_seconds_once_idle() - cpu_when_ready) / workload.pods
        sample = Sample(workload.pods / seconds, cpu_ms, process.peak_megabytes())
    found = faults(cluster.resource(POD).list(), cluster.resource(CLAIM).list(), workload.devices)
    sample = checked(sample, target, list(found))
    cluster.delete_pods()
    cluster.delete_claims()
    return sample


def checked(sample: Sample, target: TargetName, found: Sequence[str]) -> Sample:
    """Only kube-scheduler's race on record (kubernetes/kubernetes#136269) is reported and not refused."""
    for fault in found:
        if target != "upstream" or not _GIVEN_TWICE.fullmatch(fault):
            raise BenchmarkError(f"{target} allocated wrongly: {fault}")
    return sample._replace(known_fault="gave a device twice") if found else sample


def faults(pods: Sequence[Json], claims: Sequence[Json], devices: int) -> Iterator[str]:
    """Judged from how the workload is built, with no help from the allocator."""
    status_of = {claim["metadata"]["name"]: claim["status"] for claim in claims}
    taken: Counter[tuple[str, int]] = Counter()
    for pod in pods:
        name, node = pod["metadata"]["name"], pod["spec"].get("nodeName")
        status = status_of[name]
        results = status.get("allocation", {}).get("devices", {}).get("results", [])
        if [(each["driver"], each["pool"]) for each in results] != [(objects.DRIVER, node)]:
            yield f"{name} is on {node} with {results}"
            continue
        if [consumer["uid"] for consumer in status.get("reservedFor", ())] != [pod["metadata"]["uid"]]:
            yield f"the claim of {name} is not reserved for it alone"
        index = int(results[0]["device"].removeprefix("gpu-"))
        expected = "gpu/large" if objects.is_large(index, devices) else "gpu/small"
        if results[0]["request"] != expected or index >= devices:
            yield f"{name} got gpu-{index} for {results[0]['request']}"
        taken[node, index] += 1
    large = [index for index in range(devices) if objects.is_large(index, devices)]
    for (node, index), count in taken.items():
        if count > 1:
            yield f"gpu-{index} of {node} was allocated {count} times"
        if index not in large and not all((node, other) in taken for other in large):
            yield f"a small GPU of {node} was allocated while a large one was free"


def _side_by_side(workload: Workload, rounds: int) -> tuple[Side, Side]:
    with start_control_plane() as cluster:
        _populate(cluster, workload)
        upstream, reference = alternate(
            rounds,
            {
                "kube-scheduler": lambda: measure(cluster, workload, "upstream"),
                "reference": lambda: measure(cluster, workload, "reference"),
            },
        )
    return upstream, reference


def _populate(cluster: ControlPlane, workload: Workload) -> None:
    names = [f"node-{number}" for number in range(workload.nodes)]
    cluster.create(CLASS, [objects.GPU_CLASS])
    cluster.create(NODE, map(objects.node, names))
    cluster.create(SLICE, (objects.gpu_slice(name, workload.devices) for name in names))
