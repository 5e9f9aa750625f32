"""The format of report.json."""

import enum
from collections.abc import Iterable

import msgspec

from dra_conformance.model.cluster import Component

SCHEMA_VERSION = 1


class Outcome(enum.StrEnum):
    """From the mildest to the worst."""

    SKIPPED = "skipped"
    PASSED = "passed"
    KNOWN_ISSUE = "known-issue"
    ERROR = "error"
    FAILED = "failed"

    @property
    def judged(self) -> bool:
        return self not in (Outcome.SKIPPED, Outcome.ERROR)


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    return max(outcomes, key=list(Outcome).index)


class _Record(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True):
    pass


class Case(_Record, frozen=True):
    name: str
    outcome: Outcome
    reason: str
    seconds: float
    issue: str = ""
    """The id of the known issue that explains the outcome."""
    tries: int = 1
    """More if it lost a race that is on record."""


class Verdict(_Record, frozen=True):
    """The outcome of one behaviour: the worst of its cases."""

    id: str
    feature: str
    outcome: Outcome
    reason: str
    seconds: float
    promise: str = ""
    issue: str = ""
    cases: tuple[Case, ...] = ()
    """Empty when there is only one."""
    tries: int = 1
    self_check: bool = False
    """It says more about this project than about the cluster, and stays out of the totals."""


class Report(_Record, frozen=True):
    schema_version: int
    flavor: str
    backend: str
    target: str
    components: dict[str, Component]
    """Kubelets stand as `kubelet/<number>`."""
    behaviours: tuple[Verdict, ...]
    seconds: float = 0.0
    problems: tuple[str, ...] = ()
    """What makes the run fail apart from its behaviours, such as a promised feature that was not judged."""
