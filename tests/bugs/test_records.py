import pytest

import dra_bugs
from dra_api.errors import InputError
from dra_api.releases import Version
from dra_bugs import KnownIssue

SHIPPED = dra_bugs.load_shipped()


def issue(**fields):
    defaults = {"behaviours": ("PRIO-09",), "fails_with": "", "since": "1.33"}
    return KnownIssue("id", "summary", "kube-scheduler", **defaults | fields)


def records(name):
    return [each for each in SHIPPED if each.id == name]


def own_file(folder, fields):
    path = folder / "own.yaml"
    entry = f"id: a, summary: b, component: kubelet, behaviours: [A-1], since: '1.33', {fields}"
    path.write_text(f"schemaVersion: 1\nissues: [{{{entry}}}]\n")
    return path


def test_each_shipped_record_quotes_a_promise_or_is_an_observation():
    assert [each.id for each in SHIPPED if not (each.promise or each.observation)] == []
    assert [
        each.id for each in SHIPPED if each.promise and not each.promise.link.startswith("https://")
    ] == []


def test_each_shipped_record_was_seen_only_on_releases_that_it_names():
    assert [(each.id, seen) for each in SHIPPED for seen in each.seen_on if not each.affects(seen)] == []


def test_a_release_that_merely_passed_is_not_called_the_fix():
    (record,) = records("all-mode-skips-full-devices")
    assert record.releases_in_words().endswith("1.36.8; first seen to pass on 1.37.3")
    assert not record.affects("1.37.3")


def test_a_record_claims_no_release_that_its_test_skips():
    (record,) = records("scheduler-waits-for-unserved-rules")
    assert record.affects("1.36.8")
    assert not record.affects("1.37.3")


def test_what_upstream_knew_is_not_our_find():
    known = [*records("kubernetes/kubernetes#141883"), *records("pool-status-subtracts-too-much")]
    assert [each.found_by_us for each in known] == [False] * 3


def test_a_record_accuses_upstream_only_of_what_breaks_a_promise():
    (aborts,) = records("all-mode-constraint-aborts")
    (per_pool,) = records("pool-status-default-is-per-pool")
    assert (
        "node" not in aborts.summary
    )  # An upstream test pins the error where there is no other alternative.
    assert "the API docs say" in per_pool.summary and "by design" in per_pool.summary
    assert per_pool.promise.link.startswith("https://github.com/kubernetes/api/")
    assert [bool(each.observation) for each in records("pool-status-subtracts-too-much")] == [True, False]


def test_a_fix_holds_on_its_branch_and_after_the_last():
    backported = issue(fixed_in=("1.33.6",), first_passed=("1.35.2",))
    versions = ["1.32.9", "1.33.5", "1.33.6", "1.34.9", "1.35.1", "1.35.2", "1.36.0"]
    assert [each for each in versions if backported.affects(each)] == ["1.33.5", "1.34.9", "1.35.1"]
    assert issue().affects(Version(1, 99))


def test_a_pre_release_that_passed_says_nothing_of_earlier_ones():
    versions = ["1.37.9", "1.38.0-alpha.2.40+abc", "1.38.0-beta.1", "1.38.0-rc.0", "1.38.0", "v1.38.1-eks-1"]
    assert [*filter(issue(first_passed=("1.38.0-rc.0",)).affects, versions)] == versions[:3]


def test_an_issue_can_name_some_cases():
    some = issue(behaviours=("PRIO-09[*-v1]",))
    assert some.covers("PRIO-09", "scope-v1")
    assert not some.covers("PRIO-09", "scope-v1beta1")
    assert not some.covers("PRIO-10", "scope-v1")


def test_an_issue_can_name_a_pair_of_values():
    pair = issue(values=("extended-resource", "shared"))
    assert pair.covers("PRIO-09", "bound-extended-resource+sidecar+shared")
    assert not pair.covers("PRIO-09", "bound-extended-resource+sidecar+shared-counters")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ("failsWith: '('", "failsWith of a is no regular expression"),
        ("failsWith: x, firstPassed: [soon]", "a: 'soon' is not a Kubernetes version"),
        ("failsWith: x, before: soon", "a: 'soon' is not a Kubernetes version"),
        ("failsWith: x, observation: o, promise: {text: t, link: l}", "a has both"),
    ],
)
def test_a_mistake_in_a_file_is_named(tmp_path, fields, message):
    with pytest.raises(InputError, match=rf"own\.yaml: {message}"):
        dra_bugs.load_file(own_file(tmp_path, fields))


def test_a_users_record_needs_no_promise_and_is_no_observation(tmp_path):
    (own,) = dra_bugs.load_file(own_file(tmp_path, "failsWith: x, fixedIn: ['1.34.2']"))
    assert str(own) == "a: b"
