"""Which nodes can take a test's pods."""

from dra_api.kinds import Json


def takes_pods(node: Json) -> bool:
    """It is a ready Linux node that no cordon or taint keeps for others."""
    conditions = {each["type"]: each["status"] for each in node.get("status", {}).get("conditions") or ()}
    spec = node.get("spec", {})
    return (
        conditions.get("Ready") == "True"
        and node["metadata"].get("labels", {}).get("kubernetes.io/os") == "linux"
        and not spec.get("unschedulable")
        and all(taint["effect"] == "PreferNoSchedule" for taint in spec.get("taints") or ())
    )
