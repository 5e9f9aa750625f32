"""Cases add up to the outcomes of behaviours, and those to what a run has left unjudged."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

import msgspec

from dra_conformance import subjects
from dra_conformance.model import flavors
from dra_conformance.model.cluster import Ability, Description, Setup
from dra_conformance.model.features import feature_of
from dra_conformance.plugin.sharing import Collected
from dra_conformance.reports import skips
from dra_conformance.reports.model import NEVER_REPORTED, BehaviourResult, Case, Outcome, Unjudged, worst
from dra_conformance.reports.tally import behaviour_order, plural

_NOT_SELECTED = "not selected; drop or widen -m and -k"


class Scoreboard:
    def __init__(self, collected: dict[str, Collected]) -> None:
        """`collected` is by pytest's node id, as everything here is."""
        self.collected = collected
        self._cases: dict[str, Case] = {}
        self._reproducers: dict[str, str] = {}

    def add(self, node_id: str, case: Case, reproducer: str = "") -> bool:
        """Whether the case is new. A failed clean-up tells of it a second time."""
        known = self._cases.get(node_id)
        if known is None or worst((known.outcome, case.outcome)) is not known.outcome:
            self._cases[node_id] = case
        if reproducer:
            self._reproducers[node_id] = reproducer
        return known is None

    def results(self) -> tuple[BehaviourResult, ...]:
        by_id: dict[str, list[tuple[Collected, Case]]] = defaultdict(list)
        for node_id, each in self.collected.items():
            if each.selected:
                silent = Case(each.case, Outcome.ERROR, NEVER_REPORTED, 0)
                by_id[each.id].append((each, self._cases.get(node_id, silent)))
        return tuple(_result(by_id[id]) for id in sorted(by_id, key=behaviour_order))

    def judged(self) -> dict[tuple[str, str], bool]:
        """By behaviour and case, whether each case that was judged has passed."""
        cases = (
            (self.collected[node_id], case) for node_id, case in self._cases.items() if case.outcome.judged
        )
        # A crossing passes with a reason if it was played without some of its row's values.
        return {
            (each.id, each.case): case.outcome is Outcome.PASSED
            for each, case in cases
            if not (case.outcome is Outcome.PASSED and case.reason)
        }

    def required_not_judged(self) -> list[Unjudged]:
        """Each case that is required counts, also where another case of its behaviour was judged."""
        found = {}
        for node_id, each in self.collected.items():
            case = self._cases.get(node_id)
            if each.required_by and (not each.selected or (case and case.outcome is Outcome.SKIPPED)):
                found[each.id] = Unjudged(each.id, case.reason if case else _NOT_SELECTED)
        return [found[id] for id in sorted(found, key=behaviour_order)]

    def exempt(self) -> list[Unjudged]:
        """The behaviours that `--require` would ask for on the local backend, and that were not judged."""
        found = {
            each.id: Unjudged(each.id, each.exemption) for each in self.collected.values() if each.exemption
        }
        for node_id, each in self.collected.items():
            if each.required_by or ((case := self._cases.get(node_id)) and case.outcome.judged):
                found.pop(each.id, None)
        return [found[id] for id in sorted(found, key=behaviour_order)]

    def reproducers(self) -> dict[str, str]:
        """By file name. That of a behaviour's worst case is the plain id."""
        files: dict[str, str] = {}
        ranks = list(reversed(Outcome))
        for node_id in sorted(
            self._reproducers, key=lambda each: (ranks.index(self._cases[each].outcome), each)
        ):
            id = self.collected[node_id].id
            others = sum(name.partition(".")[0] == id for name in files)
            files[f"{id}.{others + 1}.yaml" if others else f"{id}.yaml"] = self._reproducers[node_id]
        return files


def _result(told: list[tuple[Collected, Case]]) -> BehaviourResult:
    told.sort(key=lambda pair: pair[1].name)
    cases = [case for _, case in told]
    outcome = worst(case.outcome for case in cases)
    collected, deciding = next(pair for pair in told if pair[1].outcome is outcome)
    return BehaviourResult(
        collected.id,
        feature_of(collected.id).name,
        outcome,
        deciding.reason,
        round(sum(case.seconds for case in cases), 2),
        collected.promise,
        deciding.issue,
        cases=_with_short_names(cases) if len(cases) > 1 else (),
        tries=max(case.tries for case in cases),
        self_check=all(each.self_check for each, _ in told),
        finding=deciding.finding,
    )


def broken_promises(
    setup: Setup, selected: Collection[str], results: Sequence[BehaviourResult], excuses: Collection[str]
) -> Iterator[str]:
    if (
        setup.backend == "existing" or not subjects.asked_by(setup).has_habits
    ):  # It is as its owner made it, not as a flavor says.
        return
    for feature in sorted(
        flavors.promised(setup.flavor, subjects.asked_by(setup).lacks).intersection(selected)
    ):
        own = [result for result in results if result.feature == feature]
        reasons = [result.reason for result in own] or ["the flavor selects none"]
        if all(map(skips.is_outgrown, reasons)):
            continue
        if not any(result.outcome.judged or result.reason in excuses for result in own):
            commonest = max(reasons, key=reasons.count)
            yield f"{setup.flavor.name} promises {feature}, but none of its tests was judged: {commonest}"


def left_to_the_user(cluster: Description, results: Sequence[BehaviourResult]) -> Iterator[str]:
    """What has kept tests of DRA's core off an existing cluster, though its user could supply it."""
    skipped = Counter(each.reason for each in results if each.outcome is Outcome.SKIPPED)
    if number := skipped[reason := cluster.lacks.get(Ability.DRIVER, "")] * bool(reason):
        yield f"{plural(number, 'behaviour')} not judged: {reason}"
    if number := sum(count for reason, count in skipped.items() if reason.startswith("needs 2 nodes")):
        yield f"{plural(number, 'behaviour')} not judged: only one node takes pods; add or --tolerate one"


def _with_short_names(cases: Sequence[Case]) -> tuple[Case, ...]:
    """The test's name says nothing when every case has it."""
    if len({case.name.partition("-")[0] for case in cases}) > 1:
        return tuple(cases)
    return tuple(msgspec.structs.replace(case, name=case.name.partition("-")[2]) for case in cases)
