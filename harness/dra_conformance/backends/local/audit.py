"""Which kinds a component has listed or watched, from the API server's audit log."""

import datetime
from pathlib import Path

import msgspec

POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["ResponseStarted", "ResponseComplete"],
    "rules": [
        {
            "level": "Metadata",
            "verbs": ["list", "watch"],
            "users": [
                "system:kube-controller-manager",
                "system:kube-scheduler",
                "system:serviceaccount:dra-reference:dra-reference",
            ],
        },
        {"level": "Metadata", "verbs": ["list", "watch"], "userGroups": ["system:nodes"]},
    ],
}


class _Subject(msgspec.Struct, rename="camel"):
    resource: str = ""
    api_group: str = ""


class _Request(msgspec.Struct, rename="camel"):
    request_received_timestamp: datetime.datetime
    user_agent: str = ""
    object_ref: _Subject | None = None


def watched(log: Path, component: str, since: datetime.datetime) -> set[str]:
    """As `plural.group`, or `plural` in the core group. A request that was refused counts too."""
    complete_lines = log.read_bytes().rpartition(b"\n")[0]
    return {
        f"{request.object_ref.resource}.{request.object_ref.api_group}".rstrip(".")
        for request in msgspec.json.Decoder(_Request).decode_lines(complete_lines)
        if request.object_ref
        and request.request_received_timestamp >= since
        and request.user_agent.startswith(component)
    }
