"""The EvictionInProgress condition. Its wording is not promised, so only the numbers in it are read."""

import re
import subprocess
import time

from dra_conformance.testing import (
    NO_EFFECT,
    NO_EXECUTE,
    NO_SCHEDULE,
    REFERENCE,
    RULE_STATUS,
    behaviour,
    condition,
    devices,
    kubectl,
    taint,
    timeouts,
    toleration,
)
from dra_suites.eviction.consumers import AN_HOUR, EVENT_REASON, allocated, bound, consumer, no_execute

IN_PROGRESS = "EvictionInProgress"
TO_NO_EXECUTE = {"spec": {"taint": {"effect": NO_EXECUTE}}}
PATIENT = [toleration(NO_EXECUTE, seconds=AN_HOUR)]


def numbers(condition):
    return {int(each) for each in re.findall(r"\d+", condition.get("message", ""))}


def wait_numbers(rule, status, *expected):
    def reached(stored):
        found = condition(stored, IN_PROGRESS)
        return found.get("status") == status and numbers(found) >= set(expected)

    rule.wait(f"to have {IN_PROGRESS}={status} with the numbers {expected}", reached)


def consumers(scenario, number, **arguments):
    """So many pods that share one device."""
    claim = allocated(scenario, scenario.publish(devices(1)), "dev-0", **arguments)
    return [bound(scenario, claim) for _ in range(number)]


@behaviour("EVICT-28", needs=[RULE_STATUS])
def test_none_previews(scenario):
    """A rule with effect None evicts nothing, and counts the devices, pods and namespaces it would hit."""
    pool = scenario.publish(devices(7))
    shared = allocated(scenario, pool, "dev-0", "dev-1", "dev-2")
    pods = [bound(scenario, shared), bound(scenario, shared)]
    consumer(scenario, pool, "dev-3", "dev-4", tolerations=[toleration(NO_EXECUTE)])
    scenario.settle_eviction()

    preview = scenario.rule(taint(NO_EFFECT)).wait_condition(IN_PROGRESS, "False")

    published, in_use, evicted, namespaces = 7, 5, 2, 1
    assert numbers(preview) >= {published, in_use, evicted, namespaces}
    scenario.assert_not_evicted(*pods)


@behaviour("EVICT-29", needs=[RULE_STATUS])
def test_the_preview_follows_the_spec_and_not_the_pods(scenario):
    """The preview of a None rule is made once for each change of its spec, and not when pods come or go."""
    claim = allocated(scenario, scenario.publish(devices(1)), "dev-0")
    bound(scenario, claim), bound(scenario, claim)
    scenario.settle_eviction()
    rule = scenario.rule(taint(NO_EFFECT))
    first = rule.wait_condition(IN_PROGRESS, "False")
    assert 2 in numbers(first)

    bound(scenario, claim)
    scenario.settle_eviction()
    assert condition(rule.get(), IN_PROGRESS) == first

    rule.patch({"spec": {"taint": {"value": "again"}}})
    second = rule.wait_condition(IN_PROGRESS, "False")
    assert second["observedGeneration"] > first["observedGeneration"]
    assert 3 in numbers(second)


@behaviour("EVICT-30", needs=[RULE_STATUS])
def test_from_none_to_no_execute(scenario):
    """Editing a rule from None to NoExecute evicts the pods that it previewed."""
    pods = consumers(scenario, 2)
    scenario.settle_eviction()
    rule = scenario.rule(taint(NO_EFFECT))
    wait_numbers(rule, "False", 2)

    rule.patch(TO_NO_EXECUTE)

    for pod in pods:
        pod.wait_evicted()


@behaviour("EVICT-31", needs=[RULE_STATUS])
def test_true_while_pods_wait(scenario):
    """While pods await eviction the condition is True and counts them, but is not rewritten for each."""
    claim = allocated(scenario, scenario.publish(devices(1)), "dev-0", tolerations=PATIENT)
    bound(scenario, claim), bound(scenario, claim)
    rule = scenario.rule(no_execute())
    wait_numbers(rule, "True", 2, 1)
    start = time.time()

    for _ in range(10):
        bound(scenario, claim)

    wait_numbers(rule, "True", 12, 1)
    updates = [change for change in rule.changes() if change.time > start]
    assert len(updates) <= 2 + 2 * (time.time() - start)


@behaviour("EVICT-32", needs=[RULE_STATUS])
def test_false_with_a_tally_at_the_end(scenario):
    """After the last eviction the condition is False and says how many pods were evicted."""
    pods = consumers(scenario, 3)

    rule = scenario.rule(no_execute())

    for pod in pods:
        pod.wait_evicted()
    wait_numbers(rule, "False", 3)


@behaviour("EVICT-33", needs=[RULE_STATUS])
def test_false_with_nothing_to_evict(scenario):
    """A NoSchedule rule, and a NoExecute rule that hits no pod, get the condition False."""
    consumer(scenario, scenario.publish(devices(2)), "dev-0")

    rules = [scenario.rule(taint(NO_SCHEDULE)), scenario.rule(no_execute(), device="dev-1")]

    for rule in rules:
        rule.wait_condition(IN_PROGRESS, "False")


@behaviour("EVICT-36", needs=[RULE_STATUS])
def test_overlapping_rules(scenario):
    """With several rules on one device each pod is deleted once, and each rule has its own condition."""
    pool = scenario.publish(devices(3))
    wide, narrow = scenario.rule(no_execute(key="wide")), scenario.rule(no_execute(), device="dev-0")
    scenario.settle_eviction()

    pods = [consumer(scenario, pool, f"dev-{index}") for index in range(3)]

    wait_numbers(wide, "False", 3)
    wait_numbers(narrow, "False", 1)
    for pod in pods:
        pod.wait_event(EVENT_REASON)
        assert [event.get("count", 1) for event in pod.events() if event["reason"] == EVENT_REASON] == [1]


@behaviour("EVICT-37", needs=[RULE_STATUS])
def test_back_to_true(scenario):
    """The condition returns from False to True when a pod turns up that must be evicted."""
    rule = scenario.rule(no_execute())
    rule.wait_condition(IN_PROGRESS, "False")

    consumers(scenario, 1, tolerations=PATIENT)

    rule.wait_condition(IN_PROGRESS, "True")


@behaviour("EVICT-38", needs=[RULE_STATUS])
def test_kubectl_wait(scenario, tmp_path):
    """`kubectl wait --for=condition=EvictionInProgress=false` returns once the rule's pods are deleted."""
    cluster = scenario.cluster.description
    command = [kubectl(scenario.cluster), f"--kubeconfig={cluster.kubeconfig}"]
    command += [f"--context={cluster.context or ''}", f"--cache-dir={tmp_path}"]
    # The pods outlast kubectl's start, so it would show if the False of the preview ended the wait.
    pods = consumers(scenario, 2, tolerations=[toleration(NO_EXECUTE, seconds=4)])
    rule = scenario.rule(taint(NO_EFFECT))
    rule.wait_condition(IN_PROGRESS, "False")
    rule.patch(TO_NO_EXECUTE)

    limit = timeouts.REACTION * timeouts.patience()
    wait = ["wait", f"--for=condition={IN_PROGRESS}=false", f"--timeout={limit}s", f"{rule.kind}/{rule.name}"]
    result = subprocess.run([*command, *wait], capture_output=True, text=True)

    assert result.returncode == 0, result.stderr
    for pod in pods:
        assert not pod.exists() or pod.get("metadata.deletionTimestamp")


@behaviour("EVICT-40", needs=[RULE_STATUS, REFERENCE])
def test_false_is_held_back(scenario):
    """A rule that has just got effect NoExecute does not report False for 5 s, so that schedulers see it."""
    edited = scenario.rule(taint(NO_EFFECT))
    edited.wait_condition(IN_PROGRESS, "False")
    start = time.time()

    edited.patch(TO_NO_EXECUTE)
    created = scenario.rule(no_execute())

    for rule in (edited, created):
        done = rule.wait_condition(IN_PROGRESS, "False")
        seen = scenario.wait(
            "the watch to show it",
            lambda rule=rule, done=done: [
                c for c in rule.changes() if condition(c.state, IN_PROGRESS) == done
            ],
        )
        assert seen[0].time - start >= 5
