"""The search: judge cases in batches, shrink each failure of a new kind, and go on."""

import dataclasses
import itertools
from collections import Counter, deque
from collections.abc import Iterator

from dra_api import releases
from dra_conformance.fuzz import generate
from dra_conformance.fuzz.bench import Bench
from dra_conformance.fuzz.case import Allocated
from dra_conformance.fuzz.findings import Finding
from dra_conformance.fuzz.judge import judge
from dra_conformance.fuzz.shrink import FINDING_NAME, Reducer
from dra_conformance.fuzz.sketch import Sketch, size
from dra_conformance.fuzz.traits import traits
from dra_conformance.model.features import FEATURES

_BATCH = 30
_SPARE_EFFORT_PER_CASE = 0.3
_SKIPS_PER_CASE = 10


@dataclasses.dataclass
class CaseCounts:
    judged: int = 0
    allocated: int = 0
    failed: int = 0
    unconfirmed: int = 0
    """Failures that did not show again when tried alone."""
    avoided: int = 0
    """Cases left out, and not counted as judged, because they had all that a crash or hang needs."""


@dataclasses.dataclass
class Campaign:
    """May go on from one cluster to the next."""

    seed: int
    tally: CaseCounts = dataclasses.field(default_factory=CaseCounts)
    exercised: Counter[str] = dataclasses.field(default_factory=Counter)
    _clusters: int = 0
    _shrunk: list[Finding] = dataclasses.field(default_factory=list)
    _effort: int = 0

    def run(self, bench: Bench, cases: int) -> Iterator[Finding | None]:
        """Yields each finding of a new kind, and None after each batch."""
        goal = self.tally.judged + cases
        seed, self._clusters = self.seed + self._clusters * 10**9, self._clusters + 1
        fresh = itertools.islice(generate.sketches(seed, _features(bench)), cases * _SKIPS_PER_CASE)
        waiting: deque[Sketch] = deque()
        while self.tally.judged < goal:
            again, waiting = waiting, deque()
            usable = (each for each in itertools.chain(again, fresh) if not self._avoids(bench, each))
            batch = list(itertools.islice(usable, min(_BATCH, goal - self.tally.judged)))
            if not batch:
                return
            judged_before = self.tally.judged
            failures = self._judge(bench, batch)
            waiting.extend(batch[self.tally.judged - judged_before :])
            for drawn, failure in sorted(failures, key=lambda pair: size(pair[0])):
                if self._deserves_shrinking(failure) and (found := self._shrink(bench, drawn, failure)):
                    is_new = not self._is_on_record(found)
                    self._shrunk.append(found)
                    if is_new:
                        yield found
            yield None

    def _judge(self, bench: Bench, batch: list[Sketch]) -> list[tuple[Sketch, Finding]]:
        cases, failures = [bench.render(each) for each in batch], []
        for drawn, case, answer in zip(batch, cases, bench.answers(cases), strict=False):
            self.tally.judged += 1
            allocator = bench.subject.allocator
            self.exercised.update([*traits(case), *[f"{allocator}-allocator"] * bool(allocator)])
            self.tally.allocated += isinstance(answer, Allocated)
            if fault := judge(case, answer):
                self.tally.failed += 1
                failures.append((drawn, Finding(bench.subject, case, fault)))
        return failures

    def _avoids(self, bench: Bench, drawn: Sketch) -> bool:
        fatal = [each for each in self._shrunk if each.is_fatal and each.subject == bench.subject]
        used = traits(bench.render(drawn, FINDING_NAME)) if fatal else frozenset()
        avoided = any(each.traits <= used for each in fatal)
        self.tally.avoided += avoided
        return avoided

    def _deserves_shrinking(self, failure: Finding) -> bool:
        if any(each.covers(failure) for each in self._shrunk):
            return False
        # What looks like an issue that is on record may still hide another, so spare effort goes there.
        spare = self._effort < self.tally.judged * _SPARE_EFFORT_PER_CASE
        return spare or failure.is_fatal or not self._is_on_record(failure)

    def _is_on_record(self, finding: Finding) -> bool:
        if issue := finding.issue:  # A crash is worth its own file, even if its cause has shown before.
            return any((each.issue, each.is_fatal) == (issue, finding.is_fatal) for each in self._shrunk)
        return any(each.covers(finding) for each in self._shrunk)

    def _shrink(self, bench: Bench, drawn: Sketch, failure: Finding) -> Finding | None:
        reducer = Reducer(bench, failure)
        found = reducer.reduce(drawn)
        self._effort += reducer.effort
        self.tally.unconfirmed += found is None
        return found


def _features(bench: Bench) -> frozenset[str]:
    version = bench.cluster.version
    lacking = {
        each.fuzzed_as for each in FEATURES if not (each.exists(version) and bench.gates.get(each.gate))
    }
    if not (bench.serves_rules and all(map(bench.gates.get, releases.rule_gates(version)))):
        lacking.add("rules")
    return generate.FEATURES - lacking
