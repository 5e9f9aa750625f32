import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dra_api.documents import load_config
from dra_api.errors import InputError
from dra_api.releases import Version
from dra_driver.config import DriverConfig, PoolConfig
from dra_driver.slices import dropped_fields, gates_behind, keep_taint_times, slice_specs

TAINT = {"key": "example.com/hot", "effect": "NoExecute"}


def specs(minor, **pool):
    return slice_specs("example.com", PoolConfig(**pool), "node", Version(1, minor), 7)


def devices(count, **fields):
    return tuple({"name": f"d{index}", **fields} for index in range(count))


@pytest.mark.parametrize(
    ("minor", "pool", "sizes"),
    [
        (34, {}, [0]),
        (34, {"devices": devices(129)}, [128, 1]),
        (34, {"devices": devices(129, taints=[TAINT])}, [128, 1]),
        (35, {"devices": devices(129, taints=[TAINT])}, [64, 64, 1]),
        (36, {"devices": devices(65, attributes={"lanes": {"ints": [1]}})}, [64, 1]),
        (36, {"devices": devices(65, attributes={"ints": {"int": 1}})}, [65]),
        (35, {"devices": devices(3), "devices_per_slice": 2}, [2, 1]),
    ],
)
def test_pool_is_split_by_the_limits_of_the_release(minor, pool, sizes):
    result = specs(minor, **pool)

    assert [len(spec.get("devices", ())) for spec in result] == sizes
    assert all(
        s["pool"] == {"name": "node", "generation": 7, "resourceSliceCount": len(sizes)} for s in result
    )


@pytest.mark.parametrize(
    ("pool", "selection"),
    [
        ({}, {"nodeName": "node"}),
        ({"all_nodes": True}, {"allNodes": True}),
        ({"node_selector": {"nodeSelectorTerms": []}}, {"nodeSelector": {"nodeSelectorTerms": []}}),
        ({"per_device_node_selection": True}, {"perDeviceNodeSelection": True}),
    ],
)
def test_slice_selects_nodes_in_one_way(pool, selection):
    [spec] = specs(34, **pool)

    assert {key: spec[key] for key in spec.keys() - {"driver", "pool"}} == selection


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.lists(st.sets(st.sampled_from("abcdefghij"), max_size=2), max_size=12), st.integers(33, 36))
def test_counters_are_where_the_release_looks_for_them(uses, minor):
    sets = tuple({"name": name, "counters": {"units": {"value": "1"}}} for name in "abcdefghij")
    pool = [
        {"name": f"d{index}", "consumesCounters": [{"counterSet": name} for name in used]}
        for index, used in enumerate(uses)
    ]

    result = specs(minor, devices=tuple(pool), counter_sets=sets, devices_per_slice=3)

    for field, wanted in (("devices", pool), ("sharedCounters", sets)):
        names = [each["name"] for spec in result for each in spec.get(field, ())]
        assert sorted(names) == sorted(each["name"] for each in wanted)
    for spec in result:
        here = {each["name"] for each in spec.get("sharedCounters", ())}
        used = {use["counterSet"] for each in spec.get("devices", ()) for use in each["consumesCounters"]}
        assert used <= here if minor < 35 else len(here) <= 8 and not (here and "devices" in spec)


def test_only_an_unchanged_taint_keeps_its_time():
    stored = {"devices": devices(1, taints=[TAINT | {"timeAdded": "then"}])}
    changed, dated = TAINT | {"value": "very"}, TAINT | {"timeAdded": "given"}

    first, second = keep_taint_times({"devices": devices(2, taints=[TAINT, changed, dated])}, [stored])[
        "devices"
    ]

    assert [taint.get("timeAdded") for taint in first["taints"]] == ["then", None, "given"]
    assert [taint.get("timeAdded") for taint in second["taints"]] == [None, None, "given"]


def test_dropped_fields_name_their_gates():
    sent = {"devices": devices(2, taints=[TAINT], allNodes=False, colour="red")}

    fields = dropped_fields(sent, {"devices": list(devices(2))})

    assert fields == ("devices[].colour", "devices[].taints")
    assert gates_behind(fields) == ("DRADeviceTaints",)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"name": "../gpu"}, "cannot name a driver"),
        ({"version": 2}, "version"),
        ({"services": []}, "services is empty"),
        ({"healthServices": []}, "healthServices is empty"),
        ({"pools": [{"partitionTypeAttribute": "example.com/size"}]}, "no device of the pool consumes"),
        ({"pools": [{}, {}]}, "2 pools are named"),
        ({"pools": [{"devices": devices(1) * 2}]}, "2 devices are named 'd0'"),
        ({"pools": [{"devices": [{}]}]}, "a name"),
        ({"pools": [{"allNodes": True, "nodeSelector": {}}]}, "only one of"),
        ({"pools": [{"devicesPerSlice": 0}]}, "at least 1"),
        ({"pools": [{"device": []}]}, "unknown field"),
    ],
)
def test_bad_config_is_refused_with_its_place(tmp_path, fields, cause):
    path = tmp_path / "devices.yaml"
    path.write_bytes(msgspec.json.encode({"name": "example.com", **fields}))

    with pytest.raises(InputError, match=rf"devices\.yaml.*{cause}"):
        load_config(path, DriverConfig)


def test_pool_wide_fields_go_to_the_slices_that_may_have_them():
    partition = {"name": "half", "consumesCounters": [{"counterSet": "card"}]}
    pool = {"devices": (partition, {"name": "plain"}), "counter_sets": ({"name": "card"},)}
    wide = {"skip_node_operations": ("*",), "partition_type_attribute": "example.com/size"}

    result = specs(37, **pool, **wide, devices_per_slice=1)

    assert [spec.get("skipNodeOperations") for spec in result] == [None, ["*"], ["*"]]
    assert [spec.get("partitionTypeAttribute") for spec in result] == [None, "example.com/size", None]
