"""Device taints and the tolerations that match them (KEP-5055)."""

from collections.abc import Iterable

from dra_api.types import Taint, Toleration

NO_SCHEDULE = "NoSchedule"
NO_EXECUTE = "NoExecute"
NO_EFFECT = "None"


def tolerates(toleration: Toleration, taint: Taint) -> bool:
    """An empty effect or key in the toleration matches any. Node taints follow the same rule."""
    if toleration.effect not in ("", taint.effect) or toleration.key not in ("", taint.key):
        return False
    if toleration.operator == "Exists":
        return True
    return toleration.operator in ("", "Equal") and toleration.value == taint.value


def blocking_taints(taints: Iterable[Taint], tolerations: Iterable[Toleration]) -> list[Taint]:
    """The taints that forbid a new allocation. `None` and effects unknown to this release never do."""
    tolerations = tuple(tolerations)
    return [
        taint
        for taint in taints
        if taint.effect in (NO_SCHEDULE, NO_EXECUTE)
        and not any(tolerates(toleration, taint) for toleration in tolerations)
    ]


def format_taint(taint: Taint) -> str:
    """As `kubectl taint` spells it: `key=value:Effect`."""
    return f"{taint.key}={taint.value}:{taint.effect}" if taint.value else f"{taint.key}:{taint.effect}"
