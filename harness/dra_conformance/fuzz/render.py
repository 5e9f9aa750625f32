"""From a sketch to API objects. A case has its own driver, classes and nodes, so cases do not meet."""

import dataclasses
import uuid
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from msgspec.structs import replace

from dra_api import types
from dra_api.kinds import Json
from dra_conformance.fuzz import sketch
from dra_conformance.fuzz.case import Case, alternatives
from dra_conformance.fuzz.model import applies, holdings_are_valid

D = TypeVar("D", bound=types.Demand)

NAMESPACE = "dra-fuzz"
CASE_LABEL = "dra-conformance.dev/case"

_SLICE_TAINT, _RULE_TAINT = "example.com/broken", "example.com/drained"
_TOLERATIONS = {
    "everything": types.Toleration(operator="Exists"),
    "slice": types.Toleration(_SLICE_TAINT, "Equal", "fan"),
    "rule": types.Toleration(_RULE_TAINT, "Exists"),
    "effect": types.Toleration(operator="Exists", effect="NoSchedule"),
    "other-value": types.Toleration(_SLICE_TAINT, "Equal", "cable"),
}
_POLICIES = {
    "values": types.RequestPolicy("1Gi", valid_values=("1Gi", "2Gi")),
    "range": types.RequestPolicy("2Gi", valid_range=types.CapacityRange("2Gi", "4Gi", "2Gi")),
    "fractions": types.RequestPolicy("500m", valid_range=types.CapacityRange("500m", step="750m")),
}


def render(drawn: sketch.Sketch, name: str, *, counters_apart: bool = False) -> Case:
    """`counters_apart` is for the releases that want counters in a slice of their own."""
    return _Renderer(drawn, name, counters_apart).case()


def pod(name: str, case_name: str, claims: Iterable[types.ResourceClaim]) -> Json:
    uses = [
        {"name": f"c{index}", "resourceClaimName": each.metadata.name} for index, each in enumerate(claims)
    ]
    spec = {
        "containers": [{"name": "main", "image": "pause"}],
        "nodeSelector": {CASE_LABEL: case_name},
        "resourceClaims": uses,
        "serviceAccountName": NAMESPACE,
        # The nodes have no kubelet, so a cluster may taint them as not ready.
        "tolerations": [{"operator": "Exists"}],
    }
    return {"metadata": {"name": name, "namespace": NAMESPACE}, "spec": spec}


class _Renderer:
    def __init__(self, drawn: sketch.Sketch, name: str, counters_apart: bool) -> None:
        self.sketch, self.name, self.counters_apart = drawn, name, counters_apart
        self.driver = f"{name}.example.com"
        self.devices = [(each, device) for each in drawn.slices for device in each.devices]
        self.demands = [d for claim in drawn.claims for each in claim.requests for d in each.alternatives]

    def case(self) -> Case:
        reaches = {device.reach or each.reach for each, device in self.devices}
        nodes = ("first",) if reaches == {"first"} else ("first", "second")
        claims = tuple(self._claim(index, each) for index, each in enumerate(self.sketch.claims))
        case = Case(
            nodes={f"{self.name}-{node}": {CASE_LABEL: self.name} for node in nodes},
            classes=(self._class(False), *[self._class(True)] * any(d.narrow_class for d in self.demands)),
            slices=self._slices(),
            rules=tuple(self._rule(index, each) for index, each in enumerate(self.sketch.rules)),
            held=(),
            claims=claims,
            pod=pod(self.name, self.name, claims),
            skipping_nodes=frozenset([f"{self.name}-first"] * any(s.skips for s in self.sketch.slices)),
        )
        for holder in self._holders():
            fuller = dataclasses.replace(case, held=(*case.held, holder))
            case = fuller if holdings_are_valid(fuller) else case
        return case

    def _class(self, narrow: bool) -> types.DeviceClass:
        name = self._class_name(narrow)
        selectors = (types.Selector(types.CelSelector(f'device.driver == "{self.driver}"')),)
        config = types.ClassConfig(types.OpaqueConfig(self.driver, {"class": "narrow" if narrow else "wide"}))
        spec = types.ClassSpec(
            selectors + self._selectors("model", "a" if narrow else None),
            (config,) * self.sketch.class_config,
        )
        return types.DeviceClass(types.Metadata(name), spec)

    def _class_name(self, narrow: bool) -> str:
        return f"{self.name}-model-a" if narrow else self.name

    def _selectors(self, attribute: str, value: str | None) -> tuple[types.Selector, ...]:
        expression = f'device.attributes["{self.driver}"].{attribute} == "{value}"'
        return (types.Selector(types.CelSelector(expression)),) if value else ()

    def _slices(self) -> tuple[types.ResourceSlice, ...]:
        specs = list(self._slice_specs())
        pools = [spec.pool for spec in specs]
        return tuple(
            types.ResourceSlice(
                types.Metadata(f"{self.name}-{index}"),
                replace(spec, pool=replace(spec.pool, resource_slice_count=pools.count(spec.pool))),
            )
            for index, spec in enumerate(specs)
        )

    def _slice_specs(self) -> Iterator[types.SliceSpec]:
        first = 0
        for index, each in enumerate(self.sketch.slices):
            per_device = any(device.reach for device in each.devices)
            devices = [self._device(first + n, d, f"set-{index}") for n, d in enumerate(each.devices)]
            first += len(devices)
            spec = types.SliceSpec(self.driver, types.Pool(f"pool-{each.pool}", 1, 1 if each.stale else 2))
            if any(device.draws for device in each.devices):
                counters = (types.CounterSet(f"set-{index}", {"slots": types.Counter(str(each.budget))}),)
                if self.counters_apart:
                    where = self._where("both" if per_device else each.reach)
                    yield replace(spec, shared_counters=counters, **where)
                else:
                    spec = replace(spec, shared_counters=counters)
            if per_device:
                pairs = zip(devices, each.devices, strict=True)
                devices = [replace(made, **self._where(drawn.reach or each.reach)) for made, drawn in pairs]
            where = {"per_device_node_selection": True} if per_device else self._where(each.reach)
            yield replace(spec, devices=tuple(devices), skip_node_operations=_skipped(each), **where)

    def _where(self, reach: sketch.Reach) -> Json:
        if reach != "both":
            return {"node_name": f"{self.name}-{reach}"}
        term = types.NodeSelectorTerm((types.NodeSelectorRequirement(CASE_LABEL, "In", (self.name,)),))
        return {"node_selector": types.NodeSelector((term,))}

    def _device(self, number: int, device: sketch.Device, counter_set: str) -> types.Device:
        attributes = {}
        if any(demand.model or demand.narrow_class for demand in self.demands):
            attributes["model"] = types.Attribute(string=device.model)
        constrained = any(claim.constraints for claim in self.sketch.claims)
        if constrained and device.numa is not None:
            attributes["numa"] = (
                types.Attribute(int=device.numa)
                if device.also_near is None
                else types.Attribute(ints=(device.numa, device.also_near))
            )
        if constrained and any(demand.derives for demand in self.demands):
            attributes["rack"] = types.Attribute(int=device.rack)
        if any(other.taken for _, other in self.devices):
            attributes["id"] = types.Attribute(string=f"d{number}")
        domain = f"{self.driver}/" if device.qualified else ""
        slots = {"slots": types.Counter(str(device.draws))}
        draw = types.CounterConsumption(counter_set, slots, tuple(device.groups))
        return types.Device(
            f"d{number}",
            attributes={domain + name: value for name, value in attributes.items()},
            capacity={domain + "memory": capacity} if (capacity := _memory(device)) else {},
            consumes_counters=(draw,) if device.draws else (),
            taints=(types.Taint(_SLICE_TAINT, device.taint, "fan"),) if device.taint else (),
            allow_multiple_allocations=device.shareable,
        )

    def _rule(self, index: int, rule: sketch.Rule) -> types.DeviceTaintRule:
        number = rule.device % len(self.devices)
        selector = types.DeviceFilter(
            driver=self.driver,
            pool=f"pool-{self.devices[number][0].pool}" if rule.scope == "pool" else None,
            device=f"d{number}" if rule.scope == "device" else None,
        )
        spec = types.RuleSpec(types.Taint(_RULE_TAINT, rule.effect), selector)
        return types.DeviceTaintRule(types.Metadata(f"{self.name}-{index}"), spec)

    def _claim(self, index: int, claim: sketch.Claim) -> types.ResourceClaim:
        first = sum(len(each.requests) for each in self.sketch.claims[:index])
        requests = [self._request(f"r{first + n}", each) for n, each in enumerate(claim.requests)]
        numa = f"{self.driver}/numa"
        constraints = tuple(
            types.Constraint(_names(each.requests, requests), *(("", numa) if each.distinct else (numa, "")))
            for each in claim.constraints
        )
        requests = [_without_unused_derivations(each, constraints) for each in requests]
        configs = tuple(
            types.ClaimConfig(types.OpaqueConfig(self.driver, {"claim": n}), _names(each.requests, requests))
            for n, each in enumerate(claim.configs)
        )
        spec = types.ClaimSpec(types.DeviceClaim(tuple(requests), constraints, configs))
        return types.ResourceClaim(types.Metadata(f"{self.name}-{index}", NAMESPACE), spec)

    def _request(self, name: str, request: sketch.Request) -> types.Request:
        if len(request.alternatives) == 1:
            (only,) = request.alternatives
            return types.Request(name, types.ExactRequest(**self._demand(only), admin_access=only.admin))
        listed = (
            types.SubRequest(name=f"a{n}", **self._demand(d)) for n, d in enumerate(request.alternatives)
        )
        return types.Request(name, first_available=tuple(listed))

    def _demand(self, demand: sketch.Demand) -> Json:
        rack = types.DerivedAttribute(f"{self.driver}/numa", f'device.attributes["{self.driver}"].rack')
        return {
            "device_class_name": self._class_name(demand.narrow_class),
            "derived_attributes": (rack,) * demand.derives,
            "selectors": self._selectors("model", demand.model),
            "tolerations": (_TOLERATIONS[demand.tolerates],) if demand.tolerates else (),
            "capacity": types.CapacityRequirements({"memory": f"{demand.memory}Gi"})
            if demand.memory
            else None,
        } | ({"allocation_mode": "All"} if demand.all else {"count": demand.count})

    def _holders(self) -> Iterator[types.ResourceClaim]:
        """Each has a spec that would get it the same allocation from a scheduler."""
        for number, (each, device) in enumerate(self.devices):
            if not device.taken:
                continue
            name, admin, share = f"d{number}", device.taken == "admin", self._share(device)
            exactly = types.ExactRequest(
                self.name,
                self._selectors("id", name),
                tolerations=(_TOLERATIONS["everything"],) if device.taint or self.sketch.rules else (),
                capacity=types.CapacityRequirements(share) if share else None,
                admin_access=admin,
            )
            share_id = str(uuid.uuid5(uuid.NAMESPACE_DNS, self.driver)) if device.shareable else None
            result = types.AllocatedDevice(
                "held", self.driver, f"pool-{each.pool}", name, admin or None, share_id=share_id
            )
            results = (replace(result, consumed_capacity=share, skip_node_operations=_skipped(each)),)
            yield types.ResourceClaim(
                types.Metadata(f"{self.name}-holds-{name}", NAMESPACE),
                types.ClaimSpec(types.DeviceClaim((types.Request("held", exactly),))),
                types.ClaimStatus(types.Allocation(types.DeviceAllocation(results))),
            )

    def _share(self, device: sketch.Device) -> Json:
        capacity = _memory(device)
        if not (capacity and device.shareable):
            return {}
        amount = "1Gi" if device.taken == "part" else capacity.value
        if device.policy:
            amount = "500m" if device.policy == "fractions" else "2Gi"
        return {f"{self.driver}/memory" if device.qualified else "memory": amount}


def _memory(device: sketch.Device) -> types.Capacity | None:
    if device.shareable and device.policy:
        return types.Capacity("4Gi", _POLICIES[device.policy])
    return types.Capacity(f"{device.memory}Gi") if device.memory else None


def _skipped(drawn: sketch.Slice) -> tuple[str, ...]:
    return ("*",) * drawn.skips


def _without_unused_derivations(
    request: types.Request, constraints: Sequence[types.Constraint]
) -> types.Request:
    """The API server refuses a derived attribute that no constraint reads."""

    def kept(name: str, demand: D) -> D:
        used = any(applies(each.requests, name) for each in constraints)
        return demand if used else replace(demand, derived_attributes=())

    return replace(
        request,
        exactly=request.exactly and kept(request.name, request.exactly),
        first_available=tuple(kept(f"{request.name}/{each.name}", each) for each in request.first_available),
    )


def _names(references: Iterable[sketch.Reference], requests: Sequence[types.Request]) -> tuple[str, ...]:
    names = []
    for index, alternative in references:
        request = requests[index % len(requests)]
        listed = list(alternatives(request))
        names.append(request.name if alternative is None else listed[alternative % len(listed)])
    return tuple(dict.fromkeys(names))
