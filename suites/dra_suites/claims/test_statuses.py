"""The pod's list of the claims that were generated for it."""

import pytest

from dra_conformance.testing import behaviour, devices


def generated(pod):
    return {
        each["name"]: each["resourceClaimName"] for each in pod["status"].get("resourceClaimStatuses", ())
    }


@behaviour("CLAIM-20")
@pytest.mark.parametrize("lost", [0, 1], ids=["first", "second"])
def test_a_lost_entry_returns_beside_the_others(scenario, lost):
    """When a pod's status lacks one of its generated claims, that is added, and the others stay listed."""
    templates = [scenario.template(), scenario.template()]
    pod = scenario.pod(*templates)
    complete = pod.wait("to get both claims", lambda obj: len(generated(obj)) == 2 and generated(obj))
    pod.wait_unschedulable()
    name = templates[lost].name

    def lose(obj):
        entries = obj["status"]["resourceClaimStatuses"]
        entries[:] = [each for each in entries if each["name"] != name]

    pod.update(lose, "status")

    with scenario.step("repair"):
        repaired = pod.wait("to list the claim again", lambda obj: name in generated(obj) and generated(obj))
        assert repaired == complete, "another entry was dropped"
    scenario.publish(devices(2))
    pod.wait_scheduled()
