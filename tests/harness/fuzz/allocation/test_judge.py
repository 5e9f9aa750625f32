"""The model must accept right answers and name what is wrong with each wrong one."""

from dataclasses import replace as with_pod

import pytest
from msgspec.structs import replace

from dra_api import types
from dra_conformance.fuzz.allocation.case import Allocated, Unanswered
from dra_conformance.fuzz.allocation.judge import judge
from dra_conformance.fuzz.allocation.params import (
    Claim,
    Config,
    Constraint,
    Demand,
    Device,
    Params,
    Request,
    Rule,
    Slice,
)
from dra_conformance.fuzz.allocation.render import render

REFUSED = Unanswered("refused", "no")
PLAIN, ONE, TWO, ALL = Device(), Demand(), Demand(count=2), Demand(all=True)
SHARED = Device(shareable=True, memory=4)
LISTED = replace(SHARED, policy="values")
ALL_AS_ADMIN = Demand(all=True, memory=3, admin=True)
FRACTIONAL = Device(shareable=True, policy="fractions")
PAIRWISE = [Device(numa=numa, also_near=(numa + 1) % 3) for numa in range(3)]
LATE = Device(binds_late=True)
MIG = Device(draws=1, groups="a")
DERIVING = Demand(derives=True)
SKIPPING = (Slice((PLAIN,), skips=True),)
ON_FIRST = types.NodeSelector(
    (
        types.NodeSelectorTerm(
            match_fields=(types.NodeSelectorRequirement("metadata.name", "In", ("t-first",)),)
        ),
    )
)


def case(devices, *requests, rules=(), slices=(), budget=1, **claim):
    """A request is a demand, or a tuple of alternatives."""
    listed = tuple(Request(each if isinstance(each, tuple) else (each,)) for each in requests)
    return render(
        Params((Claim(listed, **claim),), (Slice(tuple(devices), budget=budget), *slices), rules), "t"
    )


def gave(results, selector=ON_FIRST, config=(), **fields):
    """`results` reads like "r0=d0 r1/a1=d2"."""
    pairs = (each.split("=") for each in results.split())
    devices = tuple(types.AllocatedDevice(name, "t.example.com", "pool-0", d, **fields) for name, d in pairs)
    return Allocated("t-first", (types.Allocation(types.DeviceAllocation(devices, config), selector),))


def share(amount):
    return {"share_id": "s", "consumed_capacity": {"memory": amount}}


def claim_config(*requests):
    return (types.AllocatedConfig("FromClaim", types.OpaqueConfig("t.example.com", {"claim": 0}), requests),)


MATCH = {"constraints": (Constraint(),)}
DISTINCT = {"constraints": (Constraint(distinct=True),)}
CONFIGURED = case([PLAIN] * 2, ONE, ONE, configs=(Config(((0, None),)),))
ELSEWHERE = (Slice((PLAIN,), reach="second"),)


@pytest.mark.parametrize(
    ("given", "answer"),
    [
        (case([PLAIN] * 2, ONE), gave("r0=d1")),
        (case([PLAIN], TWO), REFUSED),
        (case([Device(draws=1)], ONE, slices=(Slice((Device(taken="whole"),), stale=True),)), REFUSED),
        (case([PLAIN], (TWO, ONE)), gave("r0/a1=d0")),
        (case([PLAIN, Device(taken="whole")], ALL), REFUSED),
        (case([PLAIN, Device(taint="NoSchedule")], ALL), REFUSED),
        (case([PLAIN], Demand(all=True, model="b")), REFUSED),
        (case([PLAIN], ALL, slices=ELSEWHERE), gave("r0=d0")),
        (case([Device(taken="admin")], ONE), gave("r0=d0")),
        (case([Device(taken="whole", draws=1)], Demand(admin=True)), gave("r0=d0", admin_access=True)),
        (case([Device(numa=None)], ONE, **MATCH), REFUSED),
        (case([PLAIN], Demand(tolerates="slice"), rules=(Rule(),)), REFUSED),
        (case([Device(taint="NoExecute")], Demand(tolerates="effect")), REFUSED),
        (case([Device(taint="NoSchedule")], Demand(tolerates="other-value")), REFUSED),
        (case([replace(SHARED, draws=1)], *[Demand(memory=2)] * 2), gave("r0=d0 r1=d0", **share("2Gi"))),
        (case([replace(SHARED, policy="range")], Demand(memory=3)), gave("r0=d0", **share("4Gi"))),
        (case([LISTED], Demand(memory=3)), REFUSED),
        (CONFIGURED, gave("r0=d0 r1=d1", config=claim_config("r0") * 2)),
        (case([LATE], ONE), with_pod(gave("r0=d0", binding_conditions=("Attached",)), is_bound=False)),
        (case([Device(cpus=2)], ONE), with_pod(gave("r0=d0"), cpus=2)),
        # The points that the API leaves open.
        (case([Device(cpus=2), Device(cpus=1), PLAIN], TWO), REFUSED),
        (case([PLAIN], ONE, Demand(admin=True)), REFUSED),
        (case([LISTED], Demand(memory=3, admin=True)), REFUSED),
        (case([LISTED], Demand(memory=3, admin=True)), gave("r0=d0", admin_access=True)),
        (case([LISTED, SHARED], ALL_AS_ADMIN), gave("r0=d1", admin_access=True)),
        (case([LISTED, SHARED], ALL_AS_ADMIN), gave("r0=d0 r0=d1", admin_access=True)),
        (case([SHARED], Demand(count=2, memory=1)), REFUSED),
        (case([SHARED], Demand(count=2, memory=1)), gave("r0=d0 r0=d0", **share("1Gi"))),
        (case([PLAIN, Device(model="b")], ONE, (Demand(model="a"), ONE)), gave("r0=d0 r1/a1=d1")),
    ],
)
def test_right_answers_pass(given, answer):
    assert judge(given, answer) is None


@pytest.mark.parametrize(
    ("symptom", "given", "answer"),
    [
        ("wrong-refusal", case([PLAIN], (TWO, ONE)), REFUSED),
        ("wrong-refusal", case([Device(taken="whole")], ONE, slices=ELSEWHERE), REFUSED),
        ("wrong-refusal", case([PLAIN, Device(model="b")], ONE, Demand(model="a")), REFUSED),
        ("wrong-refusal", case([replace(SHARED, qualified=True)], Demand(memory=1)), REFUSED),
        ("wrong-refusal", case([Device(cpus=1)] * 3, TWO), REFUSED),
        ("bound-early", case([LATE], ONE), gave("r0=d0", binding_conditions=("Attached",))),
        ("wrong-conditions", case([LATE], ONE), with_pod(gave("r0=d0"), is_bound=False)),
        ("cpus-overdrawn", case([Device(cpus=2)] * 2, TWO), with_pod(gave("r0=d0 r0=d1"), cpus=4)),
        ("wrong-cpus", case([Device(cpus=2)], ONE), with_pod(gave("r0=d0"), cpus=1)),
        ("wrong-error", case([PLAIN], ONE), Unanswered("error", "oops")),
        ("crash", case([PLAIN], TWO), Unanswered("crash", "panic")),
        ("worse-alternative", case([PLAIN] * 2, (TWO, ONE)), gave("r0/a1=d0")),
        ("wrong-results", case([PLAIN] * 2, (ONE, ONE)), gave("r0/a0=d0 r0/a1=d1")),
        ("wrong-results", case([PLAIN] * 2, ONE), gave("r0=d0 r9=d1")),
        ("wrong-results", case([PLAIN], ONE), gave("")),
        ("wrong-count", case([PLAIN] * 2, TWO), gave("r0=d0")),
        ("not-all", case([PLAIN] * 2, ALL), gave("r0=d0")),
        ("not-all", case([LISTED, SHARED], ALL_AS_ADMIN), gave("r0=d0", admin_access=True)),
        ("repeated-device", case([PLAIN], Demand(count=2, admin=True)), gave("r0=d0 r0=d0")),
        ("wrong-device", case([PLAIN], Demand(model="b")), gave("r0=d0")),
        ("wrong-device", case([Device(model="b")], Demand(narrow_class=True)), gave("r0=d0")),
        ("wrong-device", case([Device(memory=2)], Demand(memory=3)), gave("r0=d0")),
        ("stale-device", case([PLAIN], ONE, slices=(Slice((PLAIN,), stale=True),)), gave("r0=d1")),
        ("unreachable-device", case([PLAIN], ONE, slices=ELSEWHERE), gave("r0=d1")),
        ("unreachable-device", case([Device(reach="second")], ONE), gave("r0=d0")),
        ("tainted-device", case([Device(taint="NoSchedule")], ONE), gave("r0=d0")),
        ("tainted-device", case([PLAIN], ONE, rules=(Rule("device"),)), gave("r0=d0")),
        ("device-in-use", case([Device(taken="whole")], ONE), gave("r0=d0")),
        ("device-in-use", case([PLAIN], ONE, ONE), gave("r0=d0 r1=d0")),
        ("counter-overdrawn", case([Device(draws=1), Device(draws=1, taken="whole")], ONE), gave("r0=d0")),
        ("capacity-overdrawn", case([replace(SHARED, taken="part")], ONE), gave("r0=d0", **share("4Gi"))),
        ("policy-broken", case([LISTED], Demand(memory=3)), gave("r0=d0")),
        ("constraint-broken", case([PLAIN, Device(numa=1)], TWO, **MATCH), gave("r0=d0 r0=d1")),
        ("constraint-broken", case([PLAIN] * 2, TWO, **DISTINCT), gave("r0=d0 r0=d1")),
        ("constraint-broken", case(PAIRWISE, Demand(count=3), **MATCH), gave("r0=d0 r0=d1 r0=d2")),
        ("constraint-broken", case(PAIRWISE, TWO, **DISTINCT), gave("r0=d0 r0=d1")),
        ("constraint-broken", case([Device(rack=1)] * 2, ONE, DERIVING, **MATCH), gave("r0=d0 r1=d1")),
        ("groups-mixed", case([MIG, Device(draws=1)], TWO, budget=2), gave("r0=d0 r0=d1")),
        ("groups-mixed", case([MIG, replace(MIG, groups="b", taken="whole")], ONE, budget=2), gave("r0=d0")),
        ("wrong-share", case([FRACTIONAL], Demand(memory=1)), gave("r0=d0", **share("1Gi"))),
        ("wrong-skips", case([PLAIN], ONE, slices=SKIPPING), gave("r0=d1")),
        ("wrong-node-selector", case([PLAIN], ONE, slices=ELSEWHERE), gave("r0=d0", selector=None)),
        ("wrong-share", case([SHARED], Demand(memory=1)), gave("r0=d0", **share("2Gi"))),
        ("wrong-admin-access", case([PLAIN], Demand(admin=True)), gave("r0=d0")),
        ("wrong-config", CONFIGURED, gave("r0=d0 r1=d1")),
        ("wrong-config", CONFIGURED, gave("r0=d0 r1=d1", config=claim_config())),
        ("tolerations-lost", case([PLAIN], Demand(tolerates="everything")), gave("r0=d0")),
    ],
)
def test_wrong_answers_are_named(symptom, given, answer):
    assert judge(given, answer).symptom == symptom


@pytest.mark.parametrize(("scale", "symptom"), [("huge", None), ("usual", "wrong-error")])
def test_only_a_request_too_large_for_a_fractional_range_may_end_in_an_error(scale, symptom):
    claims, slices = (Claim((Request((Demand(memory=1),)),)),), (Slice((FRACTIONAL, Device(memory=2))),)

    mistake = judge(render(Params(claims, slices, scale=scale), "t"), Unanswered("error", "overflow"))

    assert (mistake and mistake.symptom) == symptom


@pytest.mark.parametrize(("devices", "symptom"), [(2, None), (3, "wrong-refusal")])
def test_an_extended_resource_competes_with_the_pods_claims(devices, symptom):
    drawn = Params((Claim((Request((ONE,)),)),), (Slice((PLAIN,) * devices),), extended=2)

    mistake = judge(render(drawn, "t"), REFUSED)

    assert (mistake and mistake.symptom) == symptom
