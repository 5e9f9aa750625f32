import pytest

from dra_conformance.testing import REFERENCE, kinds, needing, served


@pytest.fixture(
    params=[
        pytest.param(kinds.RULE, id="native", marks=needing(served(kinds.RULE))),
        pytest.param(kinds.REFERENCE_RULE, id="custom", marks=needing(REFERENCE)),
    ]
)
def each_rule_kind(request, scenario):
    """A case for Kubernetes' DeviceTaintRule and one for the reference's custom resource."""
    scenario.rule_kind = request.param
