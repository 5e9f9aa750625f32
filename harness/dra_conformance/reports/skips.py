"""What the reason of a skip says about the cluster. A reason that is not known here counts as a gap."""

import re

from dra_api.releases import GATES, Version, resource_api_versions

_OUTGROWN = r"has locked \w+ on|promises this only before|^only in 1\.\d+ and|^no kubelet is older than"
_GATE_IS_ON = r"^(\w+) is not switched off in"
_API_IS_GONE = r"^resource\.k8s\.io/(\w+) is not served"
_NOT_OFFERED = (
    r" is not on in | is not served$| is served( in |$)|promises this from|only the reference promises"
    r"|does not have this feature|does not claim |is not of an older release|only a flavor that reconfigures"
)


def is_ruled_out_by(release: Version, reason: str) -> bool:
    """The release has moved on, as by locking a gate that the test needs off."""
    if found := re.match(_GATE_IS_ON, reason):
        gate = GATES.get(found[1])
        return gate is not None and gate.on_by_default(release)
    if found := re.match(_API_IS_GONE, reason):
        return found[1] not in resource_api_versions(release)
    return is_outgrown(reason)


def is_outgrown(reason: str) -> bool:
    """No cluster of this release can run the test any more."""
    return bool(re.search(_OUTGROWN, reason))


def does_not_apply(reason: str) -> bool:
    """The test is about a release or a configuration other than this cluster's, so nothing is missing."""
    return any(re.search(each, reason) for each in (_OUTGROWN, _GATE_IS_ON, _NOT_OFFERED))
