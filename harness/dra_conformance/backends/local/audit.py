"""What components have listed or watched, and what a guest driver has written, from the audit log."""

import datetime
from pathlib import Path

import msgspec

GUEST_NAMESPACE = "dra-drivers"
GUEST_GROUP = f"system:serviceaccounts:{GUEST_NAMESPACE}"

POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["ResponseStarted"],
    "rules": [
        {
            "level": "Metadata",
            "omitStages": ["ResponseComplete"],
            "verbs": ["list", "watch"],
            "users": [
                "system:kube-controller-manager",
                "system:kube-scheduler",
                "system:serviceaccount:dra-reference:dra-reference",
            ],
        },
        {
            "level": "Metadata",
            "omitStages": ["ResponseComplete"],
            "verbs": ["list", "watch"],
            "userGroups": ["system:nodes"],
        },
        {
            "level": "Metadata",
            "omitStages": ["RequestReceived"],
            "verbs": ["create", "update", "patch"],
            "userGroups": [GUEST_GROUP],
        },
    ],
}


class _Subject(msgspec.Struct, rename="camel"):
    resource: str = ""
    api_group: str = ""
    subresource: str = ""


class _User(msgspec.Struct):
    username: str = ""


class Answer(msgspec.Struct):
    code: int = 0
    message: str = ""


class _Request(msgspec.Struct, rename="camel"):
    request_received_timestamp: datetime.datetime
    user: _User
    response_status: Answer | None = None
    user_agent: str = ""
    object_ref: _Subject | None = None


def watched(log: Path, component: str, since: datetime.datetime) -> set[str]:
    """As `plural.group`, or `plural` in the core group. A request that was refused counts too."""
    return {
        f"{request.object_ref.resource}.{request.object_ref.api_group}".rstrip(".")
        for request in _requests(log)
        if request.object_ref
        and not request.response_status
        and request.request_received_timestamp >= since
        and request.user_agent.startswith(component)
    }


def writes(log: Path, account: str, resource: str) -> list[Answer]:
    """The answers to a guest's writes to a resource, such as `resourceclaims/status`."""
    return [
        request.response_status
        for request in _requests(log)
        if request.user.username == f"system:serviceaccount:{GUEST_NAMESPACE}:{account}"
        and request.response_status
        and request.object_ref
        and f"{request.object_ref.resource}/{request.object_ref.subresource}".rstrip("/") == resource
    ]


def _requests(log: Path) -> list[_Request]:
    complete_lines = log.read_bytes().rpartition(b"\n")[0]
    return msgspec.json.Decoder(_Request).decode_lines(complete_lines)
