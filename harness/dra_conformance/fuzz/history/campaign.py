"""The search: play rounds, shrink each failure of a new kind, and go on."""

import dataclasses
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from dra_conformance.backends.local.owned import OwnedCluster
from dra_conformance.fuzz.history import generate
from dra_conformance.fuzz.history.findings import Finding
from dra_conformance.fuzz.history.rounds import Result, Round
from dra_conformance.fuzz.history.shrink import shrink
from dra_conformance.fuzz.history.steps import History, Outage, traits
from dra_conformance.scenario import needs

LANES = 8
TRIES = LANES + 1
_SHRINKING_SECONDS = 150
_SHRINKING_SECONDS_IF_KNOWN = 40
_NEEDS_OF_THEMES = {
    "taints": needs.EVICTION,
    "tolerations": needs.EVICTION,
    "rules": needs.all_of("rules", needs.EVICTION, needs.RULES),
    "counters": needs.PARTITIONABLE_DEVICES,
    "extended": needs.EXTENDED_RESOURCES,
    "late": needs.BINDING_CONDITIONS,
}
_THEMES_OF_TRAITS = {
    "taint": "taints",
    "outdate": "taints",
    "add-rule": "rules",
    "edit-rule": "rules",
    "delete-rule": "rules",
} | {each: each for each in ("counters", "extended", "late")}


@dataclasses.dataclass
class HistoryCounts:
    judged: int = 0
    failed: int = 0
    unconfirmed: int = 0
    """Failures that did not come back. They are findings all the same, but are not shrunk."""


@dataclasses.dataclass
class Campaign:
    cluster: OwnedCluster
    seed: int
    tally: HistoryCounts = dataclasses.field(default_factory=HistoryCounts)
    exercised: Counter[str] = dataclasses.field(default_factory=Counter)
    _found: list[Finding] = dataclasses.field(default_factory=list)

    def run(self, histories: int, deadline: float) -> Iterator[Finding | None]:
        """Yields each finding of a new kind, and None after each round. `deadline` is monotonic."""
        for drawn in generate.rounds(self.seed, themes_of(self.cluster), LANES):
            if not (batch := drawn[: histories - self.tally.judged]) or time.monotonic() > deadline:
                return
            # What is on record is not worth the full wait. If it then looks new, it gets that when replayed.
            results = Round(self.cluster, hasty_for={each.symptom for each in self._found}).play(batch)
            self.tally.judged += len(batch)
            self.exercised.update(trait for each in batch for trait in traits(each))
            for history, result in zip(batch, results, strict=True):
                if result and (found := self._examine(history, result, deadline)):
                    yield found
            yield None

    def _examine(self, history: History, result: Result, deadline: float) -> Finding | None:
        suspect = Finding(self.cluster.description, history, result, 0, 0)
        was_hasty = any(each.symptom == suspect.symptom for each in self._found)
        is_repeat = any(each.covers(history, result) for each in self._found)
        self.tally.failed += 1
        if is_repeat or (suspect.issue and suspect.issue in (each.issue for each in self._found)):
            return None
        if time.monotonic() > deadline:  # Too late to make it small or to confirm it.
            return None if was_hasty else self._noted(dataclasses.replace(suspect, times=1, tries=1))
        until = min(
            deadline,
            time.monotonic() + (_SHRINKING_SECONDS_IF_KNOWN if suspect.issue else _SHRINKING_SECONDS),
        )
        smallest = shrink(history, self._judge(suspect.symptom, until))
        found = replay(self.cluster, smallest, suspect.symptom)
        if found is None and smallest != history:  # Hasty tries may have cut what it needs.
            found = replay(self.cluster, history, suspect.symptom)
        if found is None:
            self.tally.unconfirmed += 1
            if was_hasty or suspect.symptom == "crash":  # A delay, or another history's doing.
                return None
            found = dataclasses.replace(suspect, times=1, tries=1 + TRIES)
        return self._noted(found)

    def _noted(self, found: Finding) -> Finding | None:
        is_new = not any(each.covers(found.history, found.result) for each in self._found)
        is_new &= not (found.issue and found.issue in (each.issue for each in self._found))
        self._found.append(found)
        return found if is_new else None

    def _judge(self, symptom: str, until: float) -> Callable[[Sequence[History]], list[bool]]:
        def still_fail(histories: Sequence[History]) -> list[bool]:
            failing = set()
            for batch in _batches(histories, 1 if symptom == "crash" else 2 * LANES):
                if time.monotonic() < until:
                    results = zip(batch, Round(self.cluster, hasty_for={symptom}).play(batch), strict=True)
                    failing |= {
                        each for each, result in results if result and result.breach.symptom == symptom
                    }
            return [each in failing for each in histories]

        return still_fail


def replay(cluster: OwnedCluster, history: History, symptom: str = "") -> Finding | None:
    """Plays copies side by side; if none fails, one alone, as others' events can hide a missed retry."""
    tries = 0
    for copies in (LANES, 1):
        tries += copies
        results = Round(cluster).play([history] * copies)
        if failures := [each for each in results if each and symptom in ("", each.breach.symptom)]:
            same = sum(each.breach.symptom == failures[0].breach.symptom for each in failures)
            return Finding(cluster.description, history, failures[0], same, tries)
    return None


def themes_of(cluster: OwnedCluster) -> frozenset[str]:
    return generate.THEMES - {theme for theme, need in _NEEDS_OF_THEMES.items() if need.unmet(cluster)}


def obstacle(cluster: OwnedCluster, history: History) -> str | None:
    """What the cluster lacks for it."""
    asked = (
        _NEEDS_OF_THEMES[theme] for trait, theme in _THEMES_OF_TRAITS.items() if trait in traits(history)
    )
    return needs.first_unmet(asked, cluster)


def _batches(histories: Sequence[History], size: int) -> Iterator[list[History]]:
    by_outages: dict[tuple[Outage | None, ...], list[History]] = defaultdict(list)
    for each in dict.fromkeys(histories):
        by_outages[tuple(phase.outage for phase in each)].append(each)
    for group in by_outages.values():
        yield from (group[start : start + size] for start in range(0, len(group), size))
