"""`dra-conformance bugs`, and `show` for a bug."""

import json

import pytest

import dra_bugs
from dra_api.errors import InputError
from dra_conformance.cli import main
from dra_conformance.reports import bug_report

RECORDS = dra_bugs.load_shipped()


def test_bugs_passes_its_flags_on_and_gives_the_plugins_status(capfd):
    assert main(["bugs", "--kubernetes", "1.34", "--to", "1.37", "--all", "-o", "json"]) == 0
    assert json.loads(capfd.readouterr().out)["to"] == "1.37.3"
    assert main(["bugs", "--kubernetes", "1.34", "-f", "nowhere.yaml"]) == 2


@pytest.mark.parametrize(
    "word",
    [
        "134434",
        "#134434",
        "kubernetes/kubernetes#134434",
        "https://github.com/kubernetes/kubernetes/issues/134434",
    ],
)
def test_a_bug_is_found_by_its_number(word):
    assert {each.id for each in bug_report.find(word, RECORDS)} == {"kubernetes/kubernetes#134434"}


@pytest.mark.parametrize(("word", "said"), [("1", "bugs` lists"), ("tolerations-unlimted", "did you mean")])
def test_an_unknown_bug_is_refused(word, said):
    with pytest.raises(InputError, match=said):
        bug_report.find(word, RECORDS)


def test_show_prints_a_report_for_a_bug_without_a_number(capsys):
    assert main(["show", "toleration-without-effect-evicted"]) == 0
    out = capsys.readouterr().out
    assert out.startswith("# DRA: only a toleration")
    for part in ("### What happened?", "\n> ", "-k EVICT-09", '@behaviour("EVICT-09"', "seen on 1.33.4"):
        assert part in out


def test_show_does_not_call_a_release_that_merely_passed_the_fix(capsys):
    assert main(["show", "ALLOC-40"]) == 0
    out = capsys.readouterr().out
    assert "fixed in 1.37.3" not in out
    assert "first seen to pass on 1.37.3" in out


def test_every_bug_without_a_number_says_what_was_expected():
    for name in {each.id for each in RECORDS if "#" not in each.id}:
        text = bug_report.render(bug_report.find(name, RECORDS), [("run it", "source")])
        assert "\n\n###" not in text.partition("expect to happen?")[2][:5], name
