"""Puts a verdict into words: why not, and what would help."""

import difflib
from collections.abc import Iterator

from dra_reference.allocator import Funnel, Reason, Refusal, Stage
from dra_reference.kubectl.placing import Verdict
from dra_reference.kubectl.state import State
from dra_reference.kubectl.text import counted, some
from dra_reference.taints import format_taint

_MOST_REASONS = 5
_REMEDIES = {
    Reason.FEATURE_DISABLED: "turn the feature gate on, or do without the feature",
    Reason.SELECTOR_ERROR: "mend the selector; test for an attribute with has() before reading it",
    Reason.INCOMPLETE_POOL: "wait for the driver to publish the whole pool, or add the missing slices",
    Reason.INVALID_POOL: "have the driver mend the pool",
    Reason.TOO_MANY_RESULTS: "ask for fewer devices, or spread them over several claims",
    Reason.CONSTRAINT: "drop a constraint, or limit it to fewer requests",
    Reason.COUNTERS: "ask for fewer or smaller partitions or shares",
    Reason.CONFLICT: "ask for fewer devices in all, or free some",
    Reason.TIMEOUT: "use fewer constraints, or narrower selectors",
}


def reasons(verdict: Verdict) -> Iterator[str]:
    for objection, nodes in verdict.objections.items():
        yield f"{objection.removeprefix('node(s) ')} ({counted(nodes, 'node')})" if nodes else objection
    # A timeout comes first, because it is why there is no answer.
    commonest = sorted(
        verdict.refusals.items(), key=lambda each: (each[0].reason != Reason.TIMEOUT, -len(each[1]))
    )
    for refusal, names in commonest[:_MOST_REASONS]:
        yield f"on {some(names)}: {refusal}" if any(names) else str(refusal)
    if others := sum(len(names) for _, names in commonest[_MOST_REASONS:]):
        yield f"other reasons on {counted(others, 'node')}"


def remedies(state: State, verdict: Verdict) -> list[str]:
    """For what no single alternative is to blame for."""
    told = [Reason.CONSTRAINT] if any(each.fell[Stage.CONSTRAINT] for each in verdict.funnels) else []
    untold = (refusal for refusal in verdict.refusals if refusal.reason not in told)
    found = [remedy for refusal in untold if (remedy := _remedy(state, refusal))]
    if any(verdict.objections.values()) and not state.objects.nodes:
        found.append(
            "add the Node objects to the input: without them, nodes have no labels but their hostname"
        )
    return list(dict.fromkeys(found))


def _remedy(state: State, refusal: Refusal) -> str | None:
    if refusal.reason is not Reason.MISSING_CLASS:
        return _REMEDIES.get(refusal.reason)
    known = list(state.inventory.classes)
    if not known:
        return "create the DeviceClass" + ("" if state.live else ", or add it to the input")
    closest = difflib.get_close_matches(refusal.message, known, n=3, cutoff=0)
    return f"create the DeviceClass, or name one that exists, such as {some(closest)}"


def helps(state: State, funnel: Funnel) -> Iterator[str]:
    """What would give one alternative more devices, beginning with the stage nearest to success."""
    fell, need = funnel.fell, funnel.need
    if funnel.left >= (need or 1) and (need or not any(fell[stage] for stage in _AFTER_SELECTION)):
        return
    if need and funnel.left:
        yield f"ask for {funnel.left} instead of {need}"
    if fell[Stage.NODE] and (need or not funnel.left):
        devices = counted(fell[Stage.NODE], "suitable device")
        if funnel.node:
            yield f"split the request over several pods: {funnel.node} cannot reach {devices}"
        elif state.objects.nodes:
            yield f"make a node usable that reaches some of the {devices}"
        else:
            yield f"add the Node objects to the input: no usable node is known to reach the {devices}"
    if fell[Stage.CONSTRAINT]:
        yield f"relax {' or '.join(funnel.constraints)}"
    if fell[Stage.COUNTERS]:
        yield f"free other partitions: the counters of {counted(fell[Stage.COUNTERS], 'device')} are used up"
    if fell[Stage.IN_USE]:
        holders = (holder for device in funnel.busy for holder in state.holders.get(device, ()))
        claims = (holder.claim.metadata.key for holder in holders if not holder.result.admin_access)
        yield f"free a device held by {some(claims)}"
    for taint in dict.fromkeys(map(format_taint, funnel.taints)):
        rules = [r.metadata.name for r in state.objects.rules if format_taint(r.spec.taint) == taint]
        yield f"tolerate {taint}" + (f", or delete rule {some(rules)}" if rules else "")
    if funnel.left + sum(fell[stage] for stage in (*_AFTER_SELECTION, Stage.NODE)) < (need or 1):
        yield from _too_few_exist(funnel)


_AFTER_SELECTION = (Stage.TAINT, Stage.IN_USE, Stage.COUNTERS, Stage.CONSTRAINT)


def _too_few_exist(funnel: Funnel) -> Iterator[str]:
    fell = funnel.fell
    if fell[Stage.SELECTOR]:
        yield f"loosen its selectors or capacity, which rule out {counted(fell[Stage.SELECTOR], 'device')}"
    elif fell[Stage.CLASS]:
        yield f"use another class: {funnel.device_class} leaves out {counted(fell[Stage.CLASS], 'device')}"
    if fell[Stage.POOL]:
        flaws = some(flaw.message for flaw in funnel.flaws)
        yield f"mend the pools: {flaws}" if flaws else "turn on the feature gates that some devices need"
    if not funnel.left and not any(fell.values()):
        yield "install the driver, or add its ResourceSlices to the input: there are no devices at all"
