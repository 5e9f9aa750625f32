"""The features that behaviours belong to. A feature's name is also its marker."""

from typing import NamedTuple


class Feature(NamedTuple):
    name: str
    prefix: str
    """Of its behaviours' ids."""
    title: str
    kep: int | None = None


FEATURES = (
    Feature("api_versions", "API", "API versions", 4381),
    Feature("slices", "SLICE", "Slice publishing", 4381),
    Feature("claims", "CLAIM", "Claim lifecycle", 4381),
    Feature("allocation", "ALLOC", "Allocation", 4381),
    Feature("scheduler_events", "QUEUE", "Scheduler events", 4381),
    Feature("prioritized_list", "PRIO", "Prioritized lists", 4816),
    Feature("taints", "TAINT", "Device taints", 5055),
    Feature("eviction", "EVICT", "Eviction", 5055),
    Feature("admin_attributes", "PATCH", "Admin attributes", 5027),
    Feature("feature_gates", "GATE", "Feature gates"),
    Feature("version_skew", "SKEW", "Version skew"),
    Feature("kubelet", "NODE", "Kubelet", 4381),
    Feature("device_health", "HEALTH", "Device health", 4680),
    Feature("admin_access", "ADMIN", "Admin access", 5018),
    Feature("authorization", "AUTHZ", "Authorization", 4381),
    Feature("device_status", "STATUS", "Device status", 4817),
    Feature("partitionable_devices", "PART", "Partitionable devices", 4815),
    Feature("consumable_capacity", "CAP", "Consumable capacity", 5075),
    Feature("binding_conditions", "BIND", "Binding conditions", 5007),
    Feature("extended_resources", "EXT", "Extended resources", 5004),
    Feature("newer_features", "NEW", "Newer features"),
)


def feature_of(behaviour_id: str) -> Feature:
    """A user's own prefix, as in ACME-01, makes a feature of its own."""
    prefix = behaviour_id.rpartition("-")[0]
    known = (feature for feature in FEATURES if feature.prefix == prefix)
    return next(known, Feature(prefix.lower(), prefix, prefix))
