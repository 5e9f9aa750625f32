"""`explain`: what a claim, template or pod would get if it came next, or why it would get nothing."""

from collections.abc import Iterator, Sequence

import msgspec
from msgspec.structs import replace

from dra_api.types import Allocation, ClaimStatus, Metadata, ResourceClaim
from dra_reference.allocator import Stage
from dra_reference.kubectl import advice
from dra_reference.kubectl.objects import Workload
from dra_reference.kubectl.placing import Placer, Verdict
from dra_reference.kubectl.state import State
from dra_reference.kubectl.targets import Target
from dra_reference.kubectl.text import table
from dra_reference.scheduler import Pod


class Result(msgspec.Struct, rename="camel", omit_defaults=True):
    request: str
    driver: str
    pool: str
    device: str
    claim: str = ""
    """For a pod, the name of the entry in `resourceClaims`."""
    consumed_capacity: dict[str, str] | None = None


class Alternative(msgspec.Struct, rename="camel", omit_defaults=True):
    request: str
    needs: int | str
    fell: dict[Stage, int]
    left: int
    best_node: str | None
    would_help: list[str]
    claim: str = ""

    @property
    def label(self) -> str:
        return f"{self.claim}: {self.request}" if self.claim else self.request


class Explanation(msgspec.Struct, rename="camel"):
    kind: str = ""
    namespace: str = ""
    name: str = ""
    allocatable: bool | None = False
    """None: it cannot be judged."""
    settled: bool = False
    """The claim is allocated, or the pod bound, already."""
    node: str | None = None
    results: list[Result] = msgspec.field(default_factory=list)
    reasons: list[str] = msgspec.field(default_factory=list)
    alternatives: list[Alternative] = msgspec.field(default_factory=list)
    """Given unless every request has its first choice."""
    would_help: list[str] = msgspec.field(default_factory=list)


def is_open(obj: object) -> bool:
    """Whether there is anything to explain."""
    if isinstance(obj, Workload):
        waits = not (obj.pod.spec.node_name or obj.finished or obj.metadata.deletion_timestamp)
        return waits and bool(obj.pod.spec.resource_claims)
    return not (isinstance(obj, ResourceClaim) and (obj.status.allocation or obj.metadata.deletion_timestamp))


class Explainer:
    def __init__(self, state: State) -> None:
        self._state = state
        self._placer = Placer(state)
        self._claims = {claim.metadata.key: claim for claim in state.objects.claims}
        self._templates = {template.metadata.key: template for template in state.objects.templates}
        self._answers: dict[bytes, Explanation] = {}

    def explain(self, target: Target) -> Explanation:
        kind, obj = target
        if kind == "pod":
            found = self._explain_pod(obj)
        elif kind == "template":
            found = self._judge([ResourceClaim(Metadata(), obj.spec.spec)])
        elif obj.status.allocation:
            found = Explanation(
                allocatable=True, settled=True, results=list(_results("", obj.status.allocation))
            )
        elif obj.metadata.deletion_timestamp:
            found = Explanation(reasons=["it is being deleted"])
        else:
            found = self._judge([ResourceClaim(Metadata(), obj.spec)])
        return replace(found, kind=kind, namespace=obj.metadata.namespace, name=obj.metadata.name)

    def _explain_pod(self, workload: Workload) -> Explanation:
        """Each claim is renamed after the pod's entry, so the pods of one Deployment ask one question."""
        pod, namespace = workload.pod, workload.metadata.namespace
        generated = {each.name: each.resource_claim_name for each in pod.status.resource_claim_statuses}
        claims: dict[str, ResourceClaim] = {}
        missing = []
        for entry in pod.spec.resource_claims:
            name = entry.resource_claim_name or generated.get(entry.name)
            template = workload.templates.get(entry.name)
            if claim := self._claims.get(f"{namespace}/{name}") if name else None:
                status = ClaimStatus(claim.status.allocation)
                claims.setdefault(
                    claim.metadata.name, ResourceClaim(Metadata(entry.name), claim.spec, status)
                )
                missing += [f"claim {name} is being deleted"] if claim.metadata.deletion_timestamp else []
            elif source := self._templates.get(f"{namespace}/{template}") if template else None:
                claims[f"/{entry.name}"] = ResourceClaim(Metadata(entry.name), source.spec.spec)
            else:
                what = f"claim {name}" if name else f"template {template}"
                missing.append(f"{what} does not exist in namespace {namespace}")

        if pod.spec.node_name:
            held = [(c.metadata.name, c.status.allocation) for c in claims.values() if c.status.allocation]
            if not missing and len(held) == len(claims):
                results = [result for each in held for result in _results(*each)]
                return Explanation(allocatable=True, settled=True, node=pod.spec.node_name, results=results)
            missing.append(
                "it sets nodeName, so no scheduler allocates its claims; use a nodeSelector instead"
            )
        if missing:
            return Explanation(reasons=missing)
        anonymous = Pod(
            Metadata(namespace=namespace, labels=pod.metadata.labels), replace(pod.spec, resource_claims=())
        )
        return self._judge(list(claims.values()), anonymous)

    def _judge(self, claims: Sequence[ResourceClaim], pod: Pod | None = None) -> Explanation:
        question = msgspec.json.encode((claims, pod))
        if question not in self._answers:
            self._answers[question] = self._in_words(claims, self._placer.place(claims, pod))
            for pool in self._state.inventory.pools():
                pool.forget()  # Or memory would grow with pools times questions.
        return self._answers[question]

    def _in_words(self, claims: Sequence[ResourceClaim], verdict: Verdict) -> Explanation:
        alternatives = [
            Alternative(
                f.request,
                f.need or "all",
                f.fell,
                f.left,
                f.node or None,
                [*advice.helps(self._state, f)],
                f.claim,
            )
            for f in verdict.funnels
        ]
        if verdict.placement is None:
            reasons, remedies = list(advice.reasons(verdict)), advice.remedies(self._state, verdict)
            refusal = Explanation(reasons=reasons, alternatives=alternatives, would_help=remedies)
            return replace(refusal, allocatable=None) if verdict.unknown else refusal
        fresh = iter(verdict.placement.allocations)
        results = [r for c in claims for r in _results(c.metadata.name, c.status.allocation or next(fresh))]
        return Explanation(
            allocatable=True, node=verdict.node or None, results=results, alternatives=alternatives
        )


def _results(claim: str, allocation: Allocation) -> Iterator[Result]:
    for each in allocation.devices.results:
        consumed = {name: str(amount) for name, amount in sorted(each.consumed_capacity.items())}
        yield Result(each.request, each.driver, each.pool, each.device, claim, consumed or None)


def render(found: Explanation) -> list[str]:
    lines = [f"{found.kind} {found.namespace}/{found.name}: {_headline(found)}"]
    lines += [f"  {reason}" for reason in found.reasons]
    for each in found.results:
        share = "".join(f" {name}={amount}" for name, amount in (each.consumed_capacity or {}).items())
        request = f"{each.claim}: {each.request}" if each.claim else each.request
        lines.append(f"  {request} -> {each.driver}/{each.pool}/{each.device}{share}")
    if found.alternatives:
        # Devices of unusable pools are rare, so that column is shown only when there are some.
        stages = [s for s in Stage if s is not Stage.POOL or found.alternatives[0].fell[Stage.POOL]]
        header = ("REQUEST", "NEEDS", "DEVICES", *(stage.name.replace("_", " ") for stage in stages), "LEFT")
        rows = [
            (
                a.label,
                a.needs,
                a.left + sum(a.fell.values()),
                *(-a.fell[stage] or "." for stage in stages),
                a.left,
            )
            for a in found.alternatives
        ]
        lines += table(header, rows, "  ")
    helps = [
        f"{each.label}: {help}" for each in found.alternatives for help in each.would_help
    ] + found.would_help
    if helps:
        lines += ["  For a better choice:" if found.allocatable else "  What would help:"]
    return lines + [f"  - {help}" for help in helps]


def _headline(found: Explanation) -> str:
    if found.allocatable is None:
        return "cannot judge"
    if found.settled:
        return f"already bound to {found.node}" if found.kind == "pod" else "already allocated"
    return f"can be allocated on {found.node or 'any node'}" if found.allocatable else "cannot be allocated"
