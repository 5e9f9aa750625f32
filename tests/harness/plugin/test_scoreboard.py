import pytest

from dra_conformance.model import flavors
from dra_conformance.model.cluster import Setup
from dra_conformance.plugin.scoreboard import broken_promises
from dra_conformance.reports.model import BehaviourResult, Outcome

LOCKED = "1.38 has locked DRADeviceTaints on"
OFF = "DRAConsumableCapacity is not on in kube-apiserver"


@pytest.mark.parametrize(("reasons", "broken"), [([LOCKED, LOCKED], 0), ([LOCKED, OFF], 1), ([], 1)])
def test_a_promised_feature_is_excused_only_if_the_release_rules_out_all_its_tests(reasons, broken):
    results = [BehaviourResult("GATE-08", "feature_gates", Outcome.SKIPPED, each, 0) for each in reasons]

    found = broken_promises(Setup(flavors.load("upgrade")), ["feature_gates"], results, ())

    assert len(list(found)) == broken
