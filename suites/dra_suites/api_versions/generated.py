"""Strategies for valid specs in the shape of v1, with the fields of those gates that are on."""

from hypothesis import strategies as st

from dra_conformance.testing import NO_EXECUTE, NO_SCHEDULE, taint, toleration

LABELS = st.sampled_from(["a", "gpu", "nic0", "name", "basic", "exactly"])
TEXT = st.sampled_from(["", "text", 'é "<&>\\'])
# As the API server prints them.
QUANTITIES = st.sampled_from(["1", "250m", "3k", "16Gi"])
EXPRESSIONS = st.sampled_from(["true", "device.driver != 'é'", "'numa' in device.attributes['a.example']"])
PARAMETERS = st.dictionaries(LABELS, st.integers(-9, 9) | st.booleans() | TEXT | st.lists(TEXT, max_size=2))
ATTRIBUTES = st.one_of(
    st.fixed_dictionaries({"int": st.integers(-(2**63), 2**63 - 1)}),
    st.fixed_dictionaries({"bool": st.booleans()}),
    st.fixed_dictionaries({"string": TEXT}),
    st.fixed_dictionaries({"version": st.sampled_from(["1.2.3", "0.1.0-rc.1+build"])}),
)
TAINTS = st.builds(
    taint,
    st.sampled_from([NO_SCHEDULE, NO_EXECUTE]),
    LABELS,
    st.none() | LABELS,
    added=st.just("2025-01-02T03:04:05Z"),
)
TOLERATIONS = st.one_of(
    st.builds(toleration, st.sampled_from([None, NO_SCHEDULE]), LABELS, st.none() | LABELS),
    st.builds(toleration, st.just(NO_EXECUTE), seconds=st.integers(0, 9)),
)


def some(elements, **options):
    return st.lists(elements, min_size=1, max_size=3, **options)


def named(elements):
    """A list in which each has a name of its own."""
    by_name = st.dictionaries(LABELS, elements, min_size=1, max_size=3)
    return by_name.map(lambda items: [{"name": name, **each} for name, each in items.items()])


def record(required=None, **optional):
    """Leaves out the fields whose strategy is False, as it is when their gate is off."""
    return st.fixed_dictionaries(
        required or {}, optional={k: v for k, v in optional.items() if v is not False}
    )


def merged(*parts):
    return st.tuples(*parts).map(lambda drawn: {key: value for each in drawn for key, value in each.items()})


SELECTORS = some(EXPRESSIONS.map(lambda expression: {"cel": {"expression": expression}}))
OPAQUE = record({"opaque": record({"driver": st.just("a.example"), "parameters": PARAMETERS})})
AMOUNTS = st.dictionaries(LABELS, record({"value": QUANTITIES}), min_size=1, max_size=2)


def class_specs():
    return record(selectors=SELECTORS, config=some(OPAQUE))


@st.composite
def claim_specs(draw, gates):
    def demands(*, admin):
        mode = record({"allocationMode": st.just("All")}) | record(
            {"allocationMode": st.just("ExactCount"), "count": st.integers(1, 4)}
        )
        fields = record(
            {"deviceClassName": LABELS},
            selectors=SELECTORS,
            adminAccess=admin and "DRAAdminAccess" in gates and st.booleans(),
            tolerations="DRADeviceTaints" in gates and some(TOLERATIONS),
            capacity="DRAConsumableCapacity" in gates
            and record({"requests": record({"memory": QUANTITIES})}),
        )
        return merged(mode, fields)

    request = record({"exactly": demands(admin=True)})
    if "DRAPrioritizedList" in gates:
        request |= record({"firstAvailable": named(demands(admin=False))})
    requests = draw(named(request))
    names = [each["name"] for each in requests]
    names += [f"{each['name']}/{sub['name']}" for each in requests for sub in each.get("firstAvailable", ())]
    scope = record(requests=some(st.sampled_from(names), unique=True))
    constraint = record({"matchAttribute": LABELS.map("a.example/{}".format)})
    rest = record(constraints=some(merged(constraint, scope)), config=some(merged(OPAQUE, scope)))
    return {"devices": {"requests": requests, **draw(rest)}}


@st.composite
def slice_specs(draw, gates, driver, absent_node):
    """Complete pools that no node reaches, so that they disturb no other test."""
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [absent_node]}]}
    placement = st.sampled_from([{"nodeName": absent_node}, {"nodeSelector": {"nodeSelectorTerms": [term]}}])
    per_device = "DRAPartitionableDevices" in gates and draw(st.booleans())
    binding = record(
        {"bindingConditions": st.just(["Ready"]), "bindingFailureConditions": st.just(["Failed"])}
    )
    can_bind = {"DRADeviceBindingConditions", "DRAResourceClaimDeviceStatus"} <= gates
    fields = record(
        attributes=st.dictionaries(LABELS, ATTRIBUTES, min_size=1, max_size=3),
        capacity=AMOUNTS,
        taints="DRADeviceTaints" in gates and some(TAINTS, unique_by=lambda each: each["key"]),
        allowMultipleAllocations="DRAConsumableCapacity" in gates and st.booleans(),
        bindsToNode=can_bind and st.booleans(),
    )
    nothing = st.just({})
    device = merged(fields, placement if per_device else nothing, nothing | binding if can_bind else nothing)
    pool = {"name": "pool", "generation": draw(st.integers(0, 9)), "resourceSliceCount": 1}
    place = {"perDeviceNodeSelection": True} if per_device else draw(placement)
    return {"driver": driver, "pool": pool, **place, **draw(record(devices=named(device)))}
