"""Cases add up to verdicts, and verdicts to a report that keeps the flavor's promises or says it did not."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import msgspec

from dra_conformance import targets
from dra_conformance.model import flavors
from dra_conformance.model.cluster import Description, Setup
from dra_conformance.model.features import FEATURES, feature_of
from dra_conformance.reports.model import SCHEMA_VERSION, Case, Outcome, Report, Verdict, worst


class Scoreboard:
    def __init__(self) -> None:
        self.problems: list[str] = []
        self._cases: dict[str, dict[str, Case]] = defaultdict(dict)
        self._promises: dict[str, dict[str, str]] = defaultdict(dict)
        self._self_checks: dict[str, bool] = {}

    def add(self, told: Mapping[str, Any], seconds: float) -> bool:
        """Whether the case is new. A failed clean-up tells of it a second time."""
        cases, name = self._cases[told["id"]], told["case"]
        case = Case(
            name, Outcome(told["outcome"]), told["reason"], round(seconds, 2), told["issue"], told["tries"]
        )
        known = cases.get(name)
        if known is None or worst((known.outcome, case.outcome)) is not known.outcome:
            cases[name] = case
        self._promises[told["id"]][name] = told["promise"]
        self._self_checks[told["id"]] = told["self_check"] and self._self_checks.get(told["id"], True)
        return known is None

    def report(
        self, setup: Setup, cluster: Description | None, selected: Collection[str], *, seconds: float
    ) -> Report:
        """`selected` are the features that the user asked for. With no test there is no cluster."""
        verdicts = tuple(self._verdict(id) for id in sorted(self._cases, key=_plan_order))
        components = dict(cluster.components) if cluster else {}
        for number, kubelet in enumerate(cluster.kubelets if cluster else (), start=1):
            components[f"kubelet/{number}"] = kubelet.component
        # What kind can never do is no news. What the local backend lacks, a job has to provide.
        excuses = set(cluster.lacks.values()) if cluster and setup.backend == "kind" else set()
        return Report(
            SCHEMA_VERSION,
            setup.flavor.name,
            setup.backend,
            targets.asked_by(setup).name,
            components,
            verdicts,
            round(seconds, 1),
            problems=(*self.problems, *_broken_promises(setup, selected, verdicts, excuses)),
        )

    def _verdict(self, id: str) -> Verdict:
        cases = sorted(self._cases[id].values(), key=lambda case: case.name)
        outcome = worst(case.outcome for case in cases)
        deciding = next(case for case in cases if case.outcome is outcome)
        return Verdict(
            id,
            feature_of(id).name,
            outcome,
            deciding.reason,
            round(sum(case.seconds for case in cases), 2),
            self._promises[id][deciding.name],
            deciding.issue,
            cases=_with_short_names(cases) if len(cases) > 1 else (),
            tries=max(case.tries for case in cases),
            self_check=self._self_checks[id],
        )


def exit_status(report: Report) -> int:
    """Of a run in which no test failed."""
    if not any(verdict.outcome.judged for verdict in report.behaviours):
        return 5
    return 1 if report.problems else 0


def _broken_promises(
    setup: Setup, selected: Collection[str], verdicts: Sequence[Verdict], excuses: Collection[str]
) -> Iterator[str]:
    if setup.backend == "existing":  # It is as its owner made it, not as a flavor says.
        return
    for feature in sorted(
        flavors.promised(setup.flavor, targets.asked_by(setup).lacks).intersection(selected)
    ):
        own = [verdict for verdict in verdicts if verdict.feature == feature]
        reasons = [verdict.reason for verdict in own] or ["the flavor selects none"]
        if not any(verdict.outcome.judged or verdict.reason in excuses for verdict in own):
            commonest = max(reasons, key=reasons.count)
            yield f"{setup.flavor.name} promises {feature}, but none of its tests was judged: {commonest}"


def _with_short_names(cases: Sequence[Case]) -> tuple[Case, ...]:
    """The test's name says nothing when every case has it."""
    if len({case.name.partition("-")[0] for case in cases}) > 1:
        return tuple(cases)
    return tuple(msgspec.structs.replace(case, name=case.name.partition("-")[2]) for case in cases)


def _plan_order(id: str) -> tuple[int, str, int]:
    feature = feature_of(id)
    rank = FEATURES.index(feature) if feature in FEATURES else len(FEATURES)
    return rank, feature.prefix, int(id.rpartition("-")[2])
